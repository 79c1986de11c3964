// A YAML program is held to the limits that the manual gives.
import { expect, it, vi } from 'vitest';
import { pulumiDeploymentOf } from '../../lib/migrate/pulumi/state-file.ts';
import { emptyDeployment } from '../../lib/model/checkpoint.ts';
import { secret, ValueMapSchema } from '../../lib/model/values.ts';
import { refusals, run, succeed } from './driver.ts';

vi.mock('../../lib/model/limits.ts', async (original) => ({ ...(await original()), MAX_PROGRAM_RESOURCES: 6 }));

function nested(levels: number) {
  const lines = Array.from({ length: levels }, (_, index) => `  v${index + 1}: ["\${v${index}}"]`);
  return `\nvariables:\n  v0: x\n${lines.join('\n')}\noutputs: { it: "\${v${levels}}" }`;
}

it('lets references build a value of 200 levels, and no deeper', () => {
  expect(JSON.stringify(succeed(nested(200)).outputs.it)).toBe(`${'['.repeat(200)}"x"${']'.repeat(200)}`);
  expect(refusals(nested(201))[0]).toContain('200 levels');
});

it('can keep the deepest value as a secret, and import a state that holds it', () => {
  const { outputs } = succeed(nested(200));
  expect(ValueMapSchema.safeParse({ it: secret(outputs.it) }).success).toBe(true);
  const stateWith = (fields: object) => {
    const stack = {
      urn: 'urn:pulumi:dev::app::pulumi:pulumi:Stack::app-dev',
      type: 'pulumi:pulumi:Stack',
      custom: false,
    };
    return { version: 3, deployment: { ...emptyDeployment(), resources: [{ ...stack, ...fields }] } };
  };
  expect(pulumiDeploymentOf('state.json', stateWith({ outputs })).resources[0].outputs).toEqual(outputs);
  expect(() => pulumiDeploymentOf('state.json', stateWith({ outputs: { deeper: outputs } }))).toThrow('200 levels');
  expect(() => pulumiDeploymentOf('state.json', stateWith({ unknown: outputs }))).toThrow('200 levels');
});

it('counts the resources of a forEach whose items are known only during the run', () => {
  const program = (items: string) => `
variables:
  items: { "fn::split": [",", "\${list.prefix}"] }
resources:
  list: { type: random_pet, properties: { prefix: "${items}" } }
  first: { type: random_pet, forEach: "\${items}" }
  second: { type: random_pet, forEach: "\${items}" }`;
  expect(run(program('a,b')).errors).toEqual([]);
  expect(run(program('a,b,c')).errors).toEqual([expect.stringContaining('more than the limit of 6 resources')]);
});
