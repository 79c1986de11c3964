import { expect, it } from 'vitest';
import { componentPool, programPool } from '../../lib/engine/program/session-pool.ts';

const CHART = 'kubernetes:helm.sh/v4:Chart';
const COMPONENTS = { eks: ['eks:index:Cluster'], kubernetes: [CHART], awsx: ['awsx:ecr:Image'], bare: 'unknown' };

function poolOfProgram(plugins: string[], routes = {}) {
  const pins = plugins.map((each) => each.split('@')).map(([name, version = '9.0.0']) => ({ package: name, version }));
  const describe = ({ package: name }) => ({
    provider: { token: `pulumi:providers:${name}` },
    components: COMPONENTS[name],
  });
  return programPool({ routes }, pins, pins.map(describe));
}

it.each([
  [['aws', 'awsx', 'command', 'docker@4.5.0', 'docker-build', 'bare'], {}, '_program'],
  [['aws', 'eks'], {}, 'long'],
  [['kubernetes'], {}, 'long'],
  [['docker@3.6.1'], {}, 'long'],
  [['aws'], { aws: 'private', 'aws:rds/instance:Instance': 'long' }, '_program'],
  [['awsx'], { awsx: 'long' }, 'long'],
  [['bare'], { 'bare:index:Site': 'private' }, 'private'],
  [['eks', 'kubernetes'], { kubernetes: 'private' }, 'private'],
  [['kubernetes'], { [CHART]: 'private' }, 'private'],
  [['kubernetes'], { 'kubernetes:core/v1:Secret': 'private' }, 'long'],
  [['kubernetes'], { kubernetes: 'lambda' }, '_program'],
  [['eks'], { program: 'lambda' }, '_program'],
  [['eks', 'kubernetes'], { eks: 'one', kubernetes: 'two', program: 'two' }, 'two'],
])('a program with %j and the settings %j runs in %s', (plugins, routes, pool) =>
  expect(poolOfProgram(plugins, routes)).toBe(pool),
);

it('does not choose between two private pools', () => {
  expect(poolOfProgram(['eks', 'kubernetes'], { eks: 'one', kubernetes: 'two' })).toEqual({
    summary: expect.stringContaining('both one and two'),
    detail: expect.stringContaining('--pool program=POOL'),
  });
});

it.each([
  ['awsx:ecr:Image', {}, undefined, '_program'],
  ['awsx:ecr:Image', { program: 'long' }, undefined, '_program'],
  [CHART, {}, undefined, 'long'],
  [CHART, { kubernetes: 'one' }, undefined, 'one'],
  [CHART, { kubernetes: 'one', [CHART]: 'two' }, undefined, 'two'],
  [CHART, { kubernetes: 'one' }, 'lambda', '_program'],
])('%s and its methods, with the settings %j and the option %s, run in %s', (type, routes, option, pool) => {
  expect(componentPool({ routes }, { kind: 'construct', goal: { type } }, option)).toBe(pool);
  expect(componentPool({ routes }, { kind: 'call', token: `${type}/method` }, option)).toBe(pool);
});
