// Command lines as people who know `pulumi` write them, and their usual slips.
import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';

const service = useSharedService();

it("takes the deploy flags of a script written for pulumi's CLI", async () => {
  const stack = await makeStack(service, { toy: true });
  const thing = (value) => ({ type: 'toy:Thing', properties: { value } });
  const program = (value) => ({
    options: { refresh: 'always' },
    resources: { a: thing(value), b: thing(value) },
    outputs: { text: "it's $(false)", 'a;b': 1 },
  });
  stack.program(program(1));
  const said = await stack.ok(['update', '--yes=true', '--diff', '--suppress-permalink=true', '--suppress-outputs']);
  expect(said).toContain('2 created');
  expect(said).not.toContain('$(false)');

  const replaced = await stack.up(program(2), '--target-replace', 'a', '--refresh=false', '--suppress-outputs');
  expect(replaced.planned).toEqual(['replace a']);
  expect(replaced.text).not.toContain('$(false)');
  expect(stack.cloud.calls('read')).toEqual([]);

  const assignments = await stack.ok(['stack', 'output', '--shell']);
  expect(execFileSync('sh', ['-ec', `${assignments}printf %s "$text"`], { encoding: 'utf8' })).toBe("it's $(false)");
  expect((await stack.run(['down', '--yes=false'])).stderr).toContain('Pass --yes');

  stack.cloud.put('live', { name: 'live', region: 'north' });
  const imported = await stack.run(['import', 'toy:Thing', 'mine', 'live', '--protect=false', '--skip-preview']);
  expect(imported).toMatchObject({ code: 0, stderr: expect.stringContaining('Resources: 1 imported') });
  expect(imported.stdout + imported.stderr).not.toMatch(/protect|Outputs/);
});

it('applies nothing when the last switch says no, and keeps a message that looks like a switch', async () => {
  const stack = await makeStack(service);
  stack.program({ resources: { a: { type: 'terraform_data' } } });
  expect
    .soft(await stack.run(['up', '--yes', '--yes=false']))
    .toMatchObject({ code: 1, stderr: expect.stringContaining('Pass --yes') });
  await stack.ok(['up', '-m', '--json=false', '--yes']);
  expect(JSON.parse(await stack.ok(['stack', 'history', '--json']))).toMatchObject([{ message: '--json=false' }]);
});

it('makes a stack without selecting it, and says what a mistyped command needs', async () => {
  const stack = await makeStack(service);
  await stack.ok(['stack', 'init', 'other', '--no-select']);
  expect(JSON.parse(await stack.ok(['stack', 'ls', '--project', stack.name, '--json']))).toMatchObject([
    { name: 'dev', current: true },
    { name: 'other', current: false },
  ]);
  expect((await stack.run(['config', 'sett', 'a', 'b'])).stderr).toContain('no command `updraft config sett`');
  const { stderr } = await stack.run(['config', 'set', '--secret', 'password=marker'], { input: 'x' });
  expect(stderr).toContain('a space');
  expect(stderr).not.toContain('marker');
  stack.program({ resources: { a: { type: 'absent_thing' } } });
  expect((await stack.run(['validate'])).stderr).toContain('unset UPDRAFT_PLUGIN_DIR');
});
