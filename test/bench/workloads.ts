// What is measured: each workload's resources, its commands, its peers and its targets.

export type Action = 'up' | 'preview' | 'destroy';
export type Shape = 'pets' | 'chain' | 'sleeps' | 'things' | 'groups';
export type Peer = 'tofu' | 'tofu (logs off)' | 'tofu -parallelism=200' | 'pulumi';

export interface Workload {
  shape: Shape;
  size: number;
  /** In order, each with the most of the first peer's time that it should take. */
  targets: Partial<Record<Action, number>>;
  rounds: number;
  /** With the rounds that each takes, which are fewer for the slow. */
  peers: Partial<Record<Peer, number>>;
}

export const WORKLOADS: Record<string, Workload> = {
  small: { shape: 'pets', size: 10, targets: { up: 1.25 }, rounds: 9, peers: { tofu: 9 } },
  wide: {
    shape: 'pets',
    size: 1_000,
    targets: { up: 0.6, preview: 0.6, destroy: 0.6 },
    rounds: 5,
    peers: { tofu: 5, 'tofu (logs off)': 5 },
  },
  huge: { shape: 'pets', size: 10_000, targets: { up: 0.4 }, rounds: 3, peers: { tofu: 2, 'tofu (logs off)': 2 } },
  chain: { shape: 'chain', size: 100, targets: { up: 1.5, destroy: 1.5 }, rounds: 5, peers: { tofu: 5 } },
  sleep: {
    shape: 'sleeps',
    size: 200,
    targets: { up: 0.25 },
    rounds: 3,
    peers: { tofu: 1, 'tofu -parallelism=200': 3 },
  },
  plugin: { shape: 'things', size: 1_000, targets: { up: 0.1 }, rounds: 3, peers: { pulumi: 1 } },
};

export function describeWork(shape: Shape, size: number): string {
  const count = size.toLocaleString('en-US');
  return {
    pets: `${count} \`random_pet\``,
    chain: `a chain of ${count}`,
    sleeps: `${count} \`time_sleep\` of 1 s`,
    things: `${count} on a Pulumi plugin`,
    groups: `${count} in two groups`,
  }[shape];
}

const numbers = (size: number) => Array.from({ length: size }, (_, index) => index);

export function yamlResources(shape: Shape, size: number): object {
  const forEach = numbers(size).map(String);
  const half = { type: 'random_pet', forEach: forEach.slice(size / 2) };
  const link = (index) => ({
    type: 'random_pet',
    properties: index ? { keepers: { after: `\${r${index - 1}.id}` } } : {},
  });
  return {
    pets: () => ({ r: { type: 'random_pet', forEach } }),
    groups: () => ({
      first: half,
      second: { ...half, forEach: [...half.forEach], options: { dependsOn: ['${first}'] } },
    }),
    chain: () => Object.fromEntries(numbers(size).map((index) => [`r${index}`, link(index)])),
    sleeps: () => ({ r: { type: 'time_sleep', forEach, properties: { create_duration: '1s' } } }),
    things: () => ({ r: { type: 'toy:index:Thing', forEach, properties: { value: '${each.key}' } } }),
  }[shape]();
}

export function hclProgram(shape: Shape, size: number): string {
  const link = (index) =>
    `resource "random_pet" "r${index}" {${index ? ` keepers = { after = random_pet.r${index - 1}.id } ` : ''}}\n`;
  if (shape === 'chain') return numbers(size).map(link).join('');
  if (shape === 'pets') return `resource "random_pet" "r" { count = ${size} }\n`;
  return `resource "time_sleep" "r" {\n  count = ${size}\n  create_duration = "1s"\n}\n`;
}

export const nodeProgram = (size: number): string =>
  `const { CustomResource } = require('@pulumi/pulumi');
for (let n = 0; n < ${size}; n++) new CustomResource('toy:index:Thing', 'r-' + n, { value: String(n) });\n`;
