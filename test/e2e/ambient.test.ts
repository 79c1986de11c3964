// Local mode and the AWS settings of the shell: a run never reaches another account than the one it was asked for in.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { isChange, makeStack, thing } from '../crash/stack.ts';

const [staging, production] = ['staging', 'production'].map((AWS_PROFILE) => ({ env: { AWS_PROFILE } }));

async function loggedOut(onTestFinished) {
  const stack = await makeStack(undefined, { a: thing({ value: 1 }) });
  onTestFinished(async () => {
    await stack.run(['serve', '--stop']);
    stack.remove();
  });
  const envOf = ({ pid }) => stack.cloud.calls('configure').find((call) => call.pid === pid).env;
  const changes = () => stack.cloud.calls().filter(isChange);
  return { ...stack, envOf, profiles: () => changes().map((call) => envOf(call).AWS_PROFILE) };
}

it.concurrent('restarts an idle server, refuses a busy one, and never resumes a run', async ({ onTestFinished }) => {
  const stack = await loggedOut(onTestFinished);
  await stack.ok(['up', '--yes'], staging);
  const [name] = stack.cloud.names();
  const made = stack.cloud.get(name);
  stack.cloud.remove(name);
  const elsewhere = await stack.run(['destroy', '--yes'], production);
  expect(elsewhere).toMatchObject({ code: 1, stderr: expect.stringMatching(/somewhere else.*shell's AWS_PROFILE/s) });
  stack.cloud.put(name, made);

  stack.declare({ a: thing({ value: 2 }), b: thing({}, { dependsOn: ['${a}'] }) });
  const release = stack.cloud.hold('update', 'a');
  await stack.ok(['up', '--yes', '--detach'], production);
  await stack.inside('update', 'a');
  expect(stack.profiles()).toEqual(['staging', 'production']);

  const refused = await stack.run(['up', '--yes'], staging);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/other AWS settings.*busy with run/) });
  expect(await stack.ok(['stack'], staging)).toContain('held by run');

  process.kill(JSON.parse(readFileSync(join(stack.home, 'local/service.json'), 'utf8')).pid, 'SIGKILL');
  const watched = await stack.run(['watch'], staging);
  release();
  expect(watched.stderr).toMatch(/Cancelled run .* begun with other AWS settings/);
  expect([watched.code, stack.profiles()]).toEqual([1, ['staging', 'production']]);
  // The only reads were the two checks of the new profile.
  expect(stack.cloud.calls('read').map((call) => stack.envOf(call).AWS_PROFILE)).toEqual(['production', 'production']);
});

it.concurrent('sees a change to the credentials file, and spares a server in the foreground', async ({
  onTestFinished,
}) => {
  const stack = await loggedOut(onTestFinished);
  const options = { env: { AWS_SHARED_CREDENTIALS_FILE: join(stack.home, 'keys') } };
  await stack.ok(['serve', '--stop']);
  const serve = stack.start(['serve'], options);
  await serve.printed(/is serving/);
  await stack.ok(['validate'], options);

  stack.write({ '../home/keys': '[default]\naws_access_key_id = another\n' });
  const refused = await stack.run(['up', '--yes'], options);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/other AWS settings.*serve --stop/) });
  expect([serve.child.exitCode, stack.cloud.changes()]).toEqual([null, []]);
});
