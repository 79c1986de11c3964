// Hooks on the real Python SDK, and what the launcher has to mend in it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { usePythonTrial } from '../sessions/python.ts';
import { PYTHON_TOOLS } from '../support/python.ts';
import { describeWith } from '../support/tools.ts';

describeWith(PYTHON_TOOLS, 'the hooks of a Python program', () => {
  const trial = usePythonTrial();

  it('run around a create that is tried again, and in a destroy', async () => {
    const stack = await trial.project.stack('hooked');
    const log = join(trial.project.scratch, 'hooks.log');
    trial.program(`
def note(line):
    with open(${JSON.stringify(log)}, "a") as file:
        print(line, file=file)
    return True

points = ["before_create", "after_create", "before_delete", "after_delete"]
hooks = {point: [pulumi.ResourceHook(point, lambda args, point=point: note(f"{point} {args.id}"))] for point in points}
retry = pulumi.ErrorHook("retry", lambda args: note(f"{args.failed_operation} failed"))
pulumi.runtime.register_resource_transform(lambda args: pulumi.ResourceTransformResult(args.props, args.opts))
Thing("db", opts=ResourceOptions(hooks=pulumi.ResourceHookBinding(**hooks, on_error=[retry]), replacement_trigger="v1"))
`);
    stack.cloud.failOnce('create', 'db');
    await stack.ok('up', '--yes', '--skip-preview');
    expect((await stack.state()).resources.find(({ id }) => id === 'db').replacementTrigger).toBe('v1');
    await stack.ok('destroy', '--yes', '--skip-preview');
    expect(readFileSync(log, 'utf8')).toBe(
      'before_create \ncreate failed\nafter_create db\nbefore_delete db\nafter_delete db\n',
    );
  });

  it('stop a change by a bare assert', async () => {
    const { errors } = await trial.failing(`
def check(args):
    assert args.new_inputs["name"] != "new"

Thing("new", opts=ResourceOptions(hooks=pulumi.ResourceHookBinding(before_create=[check])))
`);
    expect(errors).toMatchObject([{ summary: expect.stringMatching(/^Its beforeCreate hook .* failed/) }]);
    expect(trial.stack.cloud.names()).not.toContain('new');
  });

  it('do not let the deletes begin when a callback has raised', async () => {
    const { errors } = await trial.failing(`
pulumi.ResourceHook("unused", lambda args: None)
Thing("kept").url.apply(lambda url: 1 / 0)
`);
    expect(errors[0].summary).toContain('ZeroDivisionError');
  });
});
