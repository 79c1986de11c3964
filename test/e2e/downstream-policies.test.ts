// What the policies of a downstream stack say of the plan that a change would give it.
import { expect, it } from 'vitest';
import { jsonLines } from '../support/cli.ts';
import { WITH_OPA } from '../support/policies.ts';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';
import { describeWith } from '../support/tools.ts';

const RULES = `package main
deny contains "db must stay" if { some each in input.resource_changes; "delete" in each.change.actions }
needs_approval contains "db is touched" if { some each in input.resource_changes; "update" in each.change.actions }
`;

describeWith(['opa'], 'a downstream plan', () => {
  const service = useSharedService();

  it("shows its stack's verdicts, and fails the command if it is denied", async () => {
    const [net, app] = await Promise.all(['net', 'app'].map((name) => makeStack(service, { name: `ruled-${name}` })));
    await net.up({ outputs: { subnet: 'a', zone: 'a' } });
    await app.up({
      resources: {
        net: { type: 'pulumi:pulumi:StackReference', properties: { name: 'organization/ruled-net/dev' } },
        db: {
          type: 'terraform_data',
          properties: { triggers_replace: '${net.outputs.subnet}', input: '${net.outputs.zone}' },
        },
      },
    });
    app.write({ 'rules.rego': RULES });
    await app.ok(['policy', 'add', 'rules', 'rules.rego', '--scope', 'organization/ruled-app'], { env: WITH_OPA });

    net.program({ outputs: { subnet: 'a', zone: 'b' } });
    const held = await net.ok(['preview', '--downstream', '--json']);
    expect(jsonLines(held).at(-2).downstream).toMatchObject({
      verdict: 'changes',
      diagnostics: expect.arrayContaining([
        expect.objectContaining({ policy: expect.objectContaining({ verdict: 'needs_approval' }) }),
      ]),
    });

    net.program({ outputs: { subnet: 'b', zone: 'a' } });
    const { code, stdout } = await net.run(['preview', '--downstream', '--markdown']);
    expect(stdout).toMatch(/fails because of this change[\s\S]*policy rules denies: db must stay[\s\S]*"db": replace/);
    expect(code).toBe(1);
  });
});
