// Policies as OPA compiles them and the service runs them.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { compilePolicy } from '../../lib/policy/compile.ts';
import { flawOf } from '../../lib/policy/judge.ts';
import { isModuleOf } from '../../lib/policy/module.ts';
import { compile, THREAD, verdictsOf } from '../support/policies.ts';
import { describeWith, toolPath } from '../support/tools.ts';

const main = (rules: string) => ({ 'main.rego': `package main\n${rules}\n` });

it('says how to get opa', async () => {
  await expect(compilePolicy([{ name: 'a.rego', text: '' }], { PATH: '/nowhere' })).rejects.toThrow('brew install opa');
});

describeWith(['opa'], 'policies', () => {
  it('keeps a rule that holds in a shape that conftest would take for a pass', async () => {
    const rules =
      'deny[msg] if msg := "a key"\nwarn if true\nneeds_approval := "a text"\ndefault deny_never := false\nwarn_of(x) := x';
    expect(await verdictsOf(main(rules), {})).toEqual([
      'deny: a key',
      'needs_approval: a text',
      'warn: The rule warn holds',
    ]);
  });

  it('gives the tags only to a policy that names them', async () => {
    const input = { stack_tags: { env: 'prod' }, author: 'ana' };
    expect(await verdictsOf(main('warn contains key if input[key]'), input)).toEqual(['warn: author']);
    expect(await verdictsOf(main('warn contains input.stack_tags.env'), input)).toEqual(['warn: prod']);
  });

  it.each([
    ['fails', 'x := 1 if input.a\nx := 2 if input.a\nwarn contains "x" if x', /has failed: .*conflict/],
    [
      'is slow',
      'r := numbers.range(1, 9999)\nwarn contains "x" if { r[_] + r[_] + r[_] == 0 }',
      /took more than its 0.5 seconds/,
    ],
    ['reaches out', 'warn contains "x" if opa.runtime()', /calls opa.runtime/],
  ])('denies if the policy %s', async (_, rules, reason) => {
    const verdicts = await verdictsOf(main(rules), { a: true }, _ === 'is slow' ? 0.5 : undefined);
    expect(verdicts).toEqual([expect.stringMatching(new RegExp(`^deny: The policy ${reason.source}`))]);
  });

  it.each([
    [{ 'a.rego': 'package other\ndeny contains "x"' }, 'no rule `deny`'],
    [main('import data.lib.tags\ndeny contains "x" if tags.missing'), 'refers to data.lib.tags, which none'],
    [main('deny contains msg if { nothing(msg) }'), /main\.rego:2.*undefined function nothing/],
    [main('deny[msg] { msg := 1 }\n\nwarn[msg] { msg := }'), 'unexpected }'],
  ])('refuses %j', async (files, message) => {
    await expect(compile(files)).rejects.toThrow(message);
  });

  it('ties a module to its text', async () => {
    const [one, two] = await Promise.all(['1', '2'].map((text) => compile(main(`deny contains "${text}"`))));
    expect([isModuleOf(one), isModuleOf({ ...one, files: two.files })]).toEqual([true, false]);
  });

  const examples = join(import.meta.dirname, '../../examples/policies');
  it.each(readdirSync(examples))('passes the tests of the example %s, which the service can run', async (name) => {
    expect(execFileSync(toolPath('opa'), ['test', join(examples, name)], { encoding: 'utf8' })).toMatch(/^PASS/);
    const { module } = await compile({ 'policy.rego': readFileSync(join(examples, name, 'policy.rego'), 'utf8') });
    expect(await flawOf(THREAD, module)).toBeUndefined();
  });
});
