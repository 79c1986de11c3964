// Unknown outputs in the real SDKs' stack references, and downstream previews under Ctrl-C and in the console.

import { join } from 'node:path';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { startBrowser } from '../console/browser.ts';
import { jsonLines } from '../support/cli.ts';
import { makePythonProject, PYTHON_TOOLS } from '../support/python.ts';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';
import { describeWith } from '../support/tools.ts';
import { toyCloud } from '../support/toy.ts';
import { makeTypeScriptProject } from '../support/typescript.ts';

const service = useSharedService();

const net = (revision: number, more = {}) => ({
  resources: { subnet: { type: 'terraform_data', properties: { triggers_replace: revision } } },
  outputs: { subnet: '${subnet.id}', zone: 'z', both: { subnet: '${subnet.id}', zone: 'z' }, ...more },
});

async function downstreamOf(upstream) {
  const { stdout } = await upstream.run(['preview', '--downstream', '--json']);
  const stacks = jsonLines(stdout).flatMap(({ type, downstream }) => (type === 'downstream_stack' ? downstream : []));
  return Object.fromEntries(stacks.map((each) => [each.stack.split('/').at(-1), each]));
}

/** Each program has the stacks `things`, `relay` and `plain`, and takes the same outputs in the same ways. */
async function expectUnknowns(upstream) {
  // A withheld output gives the outputs another form inside the program.
  for (const more of [{}, { password: { 'fn::secret': 'not-granted' } }]) {
    upstream.program(net(2, more));
    const { things, relay, plain } = await downstreamOf(upstream);
    const changed = things.changes.map(({ resource, properties }) => [resource.resource_name, properties.at(-1).after]);
    expect(changed, JSON.stringify(things.diagnostics)).toEqual(
      ['applied', 'caught', 'got', 'lifted', 'part', 'required', 'whole'].map((name) => [name, '(known after apply)']),
    );
    expect([relay.changes, relay.outputs]).toEqual([[], { subnet: { action: 'update', sensitive: false } }]);
    expect(plain).toMatchObject({
      verdict: 'undecided',
      diagnostics: [{ summary: expect.stringContaining('"subnet"') }],
    });
  }
}

const JAVASCRIPT = `
const pulumi = require('@pulumi/pulumi');
const net = new pulumi.StackReference('organization/js-net/dev');
const thing = (name, value) => new pulumi.CustomResource('toy:index:Thing', name, { name, value }, { version: '1.0.0' });
const stack = pulumi.getStack();
for (const [key, suffix] of stack === 'things' ? [['subnet', ''], ['zone', '-known']] : []) {
  thing('got' + suffix, net.getOutput(key));
  thing('required' + suffix, pulumi.interpolate\`in-\${net.requireOutput(key)}\`);
  thing('lifted' + suffix, net.outputs[key]);
  thing('part' + suffix, net.getOutput('both')[key]);
  thing('applied' + suffix, net.outputs.apply((all) => 'in-' + all[key]));
  thing('caught' + suffix, net.outputs.apply((all) => { try { return all[key]; } catch { return 'fallback'; } }));
}
if (stack === 'things') {
  thing('whole', net.getOutput('both').apply(JSON.stringify));
  thing('missing', net.getOutput('missing').apply((value) => value ?? 'none'));
  thing('awaited', net.getOutputValue('zone'));
}
if (stack === 'relay') Object.assign(exports, { subnet: net.getOutput('subnet'), zone: net.getOutput('zone') });
if (stack === 'plain') thing('plain', net.requireOutputValue('subnet'));
`;

let upstream;
beforeAll(async () => {
  upstream = await makeStack(service, { name: 'js-net' });
  await upstream.up(net(1));
  const project = makeTypeScriptProject(service, 'js-app');
  project.settings({ runtime: { name: 'nodejs', options: { typescript: false } }, main: 'main.js' });
  project.write({ 'main.js': JAVASCRIPT });
  for (const name of ['plain', 'relay', 'things']) await (await project.stack(name)).ok('up', '--yes');
});

it('keeps an unknown to the one output in JavaScript', () => expectUnknowns(upstream));

it('cancels the previews under way at Ctrl-C, and reports what it has', async () => {
  upstream.program(net(2));
  const running = upstream.start(['preview', '--downstream']);
  await running.printed(/Previewing downstream/);
  running.child.kill('SIGINT');
  const { code, stdout } = await running.done;
  expect([code, stdout]).toEqual([1, expect.stringContaining('This was cancelled, so stacks may be missing.')]);
  const [, id] = /js-app\/things[\s\S]*?View it at \S+\/(\S+)/.exec(stdout);
  expect((await upstream.run(['watch', id])).stderr).toContain('cancelled');
});

describeWith(['chromium'], 'the console', () => {
  it('leads from a preview to its downstream plans, and back', async () => {
    upstream.program(net(2));
    const { stderr } = await upstream.run(['preview', '--downstream']);
    const [, link] = /^View it at (\S+)$/m.exec(stderr);
    const browser = await startBrowser();
    onTestFinished(browser.stop);
    const page = await browser.visitor();
    await page.goto((await upstream.ok(['console'])).trim());
    await page.getByRole('button', { name: 'Sign out' }).waitFor();
    await page.goto(link);
    const things = page.getByRole('region', { name: 'organization/js-app/things' });
    await things.getByRole('region', { name: 'Caused by this change' }).getByText('lifted', { exact: true }).waitFor();
    await things.getByRole('link', { name: 'Its plan' }).click();
    await page.getByText('It cannot be applied.').waitFor();
    await page.getByRole('link', { name: 'See the upstream plan' }).click();
    await things.waitFor();
    expect([page.url(), browser.faults]).toEqual([link, []]);
  });
});

const PYTHON = `
import asyncio, json, pulumi
net = pulumi.StackReference("organization/py-net/dev")
def thing(name, value):
    pulumi.CustomResource("toy:index:Thing", name, {"name": name, "value": value}, pulumi.ResourceOptions(version="1.0.0"))
def caught(all, key):
    try:
        return all.get(key)
    except:
        return "fallback"
async def details(name):
    return (await net.get_output_details(name)).value
stack = pulumi.get_stack()
for key, suffix in [("subnet", ""), ("zone", "-known")] if stack == "things" else []:
    thing("got" + suffix, net.get_output(key))
    thing("required" + suffix, pulumi.Output.concat("in-", net.require_output(key)))
    thing("lifted" + suffix, net.outputs[key])
    thing("part" + suffix, net.get_output("both")[key])
    thing("applied" + suffix, net.outputs.apply(lambda all, key=key: "in-" + all[key]))
    thing("caught" + suffix, net.outputs.apply(lambda all, key=key: caught(all, key)))
if stack == "things":
    thing("whole", net.get_output("both").apply(json.dumps))
    thing("missing", net.get_output("missing").apply(lambda value: value or "none"))
    thing("awaited", details("zone"))
if stack == "relay":
    pulumi.export("subnet", net.get_output("subnet"))
    pulumi.export("zone", net.get_output("zone"))
if stack == "plain":
    thing("plain", details("subnet"))
`;

describeWith(PYTHON_TOOLS, 'Python', () => {
  it('keeps an unknown to the one output', async () => {
    const network = await makeStack(service, { name: 'py-net' });
    await network.up(net(1));
    const project = makePythonProject(service, 'py-app', { '__main__.py': PYTHON });
    for (const name of ['plain', 'relay', 'things']) {
      await project.ok(['stack', 'init', name]);
      await project.ok(['config', 'set', 'toy:cloud', toyCloud(join(project.scratch, name)).path]);
      await project.ok(['up', '--yes']);
    }
    await expectUnknowns(network);
  });
});
