// A run's page in Chromium, on the built service. The tests are one story about one stack, in order.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, it } from 'vitest';
import { WITH_OPA } from '../support/policies.ts';
import { startService } from '../support/service.ts';
import { makeStack } from '../support/stack.ts';
import { describeWith } from '../support/tools.ts';
import { startBrowser } from './browser.ts';

const PATH = '/v1/stacks/organization/shop/dev';
const SECRET = 'hunter2-in-clear';
const RULES = `package main
warn contains "mind the bill" if true
needs_approval contains "the platform team must look" if true
deny contains "too big" if input.resource_changes[_].change.after.size > 8
`;

const thing = (properties: object) => ({ type: 'toy:index:Thing', properties });

/** `region` is unknown in a plan that creates `seed`, and is always "north". */
const program = (webKey: number, size = 1) => ({
  variables: {
    region: { 'fn::invoke': { function: 'toy:index:echo', arguments: { value: '${seed.apiKey}' }, return: 'region' } },
  },
  resources: {
    seed: thing({ name: 'seed', password: { 'fn::secret': SECRET } }),
    db: thing({ key: '${region}' }),
    cache: thing({ key: '${region}', size: 2 }),
    web: thing({ key: webKey, size }),
  },
  outputs: { size },
});

describeWith(['chromium', 'opa', 'local'], "a run's page", () => {
  let service, browser, stack, page, firstRun;

  async function api(method: string, path: string, body?: object, token = service.token) {
    const headers = { authorization: `token ${token}` };
    const response = await fetch(service.url + path, { method, headers, body: JSON.stringify(body) });
    return { status: response.status, ...(response.status !== 204 && (await response.json())) };
  }
  const section = (name: string) => page.getByRole('region', { name, exact: true });
  const row = (name: string, of = 'Changes') =>
    section(of)
      .getByRole('listitem')
      .filter({ has: page.locator('.name').getByText(name, { exact: true }) });
  const status = (text: string) => page.getByRole('status').filter({ hasText: text }).waitFor();
  const button = (name: string) => page.getByRole('button', { name });
  const runPath = () => `/v1/runs/${page.url().split('/').at(-1)}`;
  const linkIn = (stderr: string) => /^View it at (\S+)$/m.exec(stderr)[1];

  async function open(args: string[], of = stack) {
    await page.goto(linkIn((await of.run([...args, '--detach'])).stderr));
    return page.url();
  }

  /** Gives the token. */
  async function signIn(terms?: object) {
    const { token } = terms ? await api('POST', '/v1/tokens', terms) : service;
    const { code } = await api('POST', '/v1/sign-in-codes', undefined, token);
    const address = page.url();
    await page.goto('about:blank');
    await page.goto(`${service.url}/console#code=${code}`);
    await button('Sign out').waitFor();
    if (address !== 'about:blank') await page.goto(address);
    return token;
  }

  /** The button is off, and the page has the very message with which the route refuses. */
  async function expectRefused(label: string, act: string, token: string, reason: string, body?: object) {
    const refusal = await api('POST', `${runPath()}/${act}`, body, token);
    expect(refusal.message).toContain(reason);
    await page
      .locator('.refusal')
      .filter({ hasText: refusal.message.replaceAll('`', '') })
      .waitFor();
    expect(await button(label).isDisabled()).toBe(true);
  }

  beforeAll(async () => {
    [service, browser] = await Promise.all([startService(), startBrowser()]);
    [stack, page] = await Promise.all([makeStack(service, { toy: true, name: 'shop' }), browser.visitor()]);
    const resources = { db: thing({ key: 'north' }), cache: thing({ key: 'north' }), web: thing({ key: 1, size: 1 }) };
    await Promise.all([stack.up({ resources }), signIn()]);
  });
  afterEach(() => expect(browser.faults.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser?.stop(), service?.stop()]));

  it('says what became of replacements that an unknown input had forced', async () => {
    stack.program(program(1));
    firstRun = await open(['up', '--yes']);
    await status('Succeeded');
    await row('db').getByText('unchanged', { exact: true }).waitFor();
    expect(await row('db').textContent()).toMatch(/Not needed.*The plan was to replace it\./);
    expect(await row('cache').textContent()).toMatch(/update.*Done.*The plan was to replace it\./);
    expect(stack.cloud.changes().slice(3)).toEqual(['create seed', 'update cache']);
  });

  it('says which half of a replacement is done, and follows a cancel by someone else', async () => {
    const planner = await signIn({ user: 'pia', role: 'plan' });
    stack.program(program(2));
    stack.cloud.hold('delete', 'web');
    await open(['up', '--yes']);
    await expect.poll(() => stack.cloud.changes(), { timeout: 60_000 }).toContain('delete web');
    await row('web').getByText('Created the replacement. Deleting the original.').waitFor();
    await expectRefused('Cancel…', 'cancel', planner, 'needs the role deploy', { cancel: 'finish' });
    await api('POST', `${runPath()}/cancel`, { cancel: 'finish' });
    await status('Cancelling');
    await api('POST', `${runPath()}/cancel`, { cancel: 'now' });
    await status('Cancelled');
    await row('web').getByText('Created the replacement. Failed to delete the original.').waitFor();
  });

  it('turns Approve off for a reader, the author, a frozen stack and a stale plan, and says why', async () => {
    await api('PUT', `${PATH}/settings`, { approval: 'all' });
    stack.cloud.remove('seed');
    await open(['refresh', '--yes']);
    await status('Needs approval');
    const reader = await signIn({ user: 'rita', role: 'read' });
    await expectRefused('Approve…', 'approve', reader, 'needs the role deploy');
    await expectRefused('Reject…', 'reject', reader, 'needs the role deploy', {});
    await expectRefused('Approve…', 'approve', await signIn(), "other than the run's author");
    expect(await button('Reject…').isEnabled()).toBe(true);

    const bo = await signIn({ user: 'bo', role: 'deploy' });
    await button('Approve…').click();
    await api('PUT', `${PATH}/freeze`, { reason: 'the sale' });
    await expectRefused('Approve and apply', 'approve', bo, 'the sale');
    await page.keyboard.press('Escape');
    await api('DELETE', `${PATH}/freeze`);
    await api('PUT', `${PATH}/env/MODE`, { value: 'other', secret: false });
    await expectRefused('Approve…', 'approve', bo, 'is stale');
    await status('Stale');
  });

  it('catches up with a decision that was made while the service was out of reach', async () => {
    const failed = page.waitForEvent('requestfailed');
    await page.context().setOffline(true);
    await api('POST', `${runPath()}/reject`, { reason: 'too late' });
    await failed;
    await page.context().setOffline(false);
    await status('Rejected');
    await page.getByText('too late').waitFor();
  });

  it('says that a refresh removes records, and deletes nothing', async () => {
    await open(['refresh', '--yes']);
    await status('Needs approval');
    await button('Approve…').click();
    expect(await page.getByRole('dialog').textContent()).toMatch(
      /1 to remove from the state.*Nothing in the cloud is created, changed or deleted/,
    );
    expect(await stack.ok(['approvals'])).toContain('Plan: 1 to remove from the state');
    await button('Approve and apply').click();
    await status('Succeeded');
    await page.locator('.lede').getByText('1 removed from the state').waitFor();
    await row('seed', 'Drift').getByText('id: "seed"').waitFor();
    expect(JSON.stringify(await api('GET', `${runPath()}/events`))).not.toContain(SECRET);
    await page.goBack();
    await page.getByRole('link', { name: 'See the apply' }).waitFor();
    await page.goto(`${service.url}/console/stacks/organization/shop/dev/history`);
    await page.getByRole('link', { name: 'Refresh' }).getByText('1 removed from the state').waitFor();
    await api('PUT', `${PATH}/settings`, {});
  });

  it("shows policies' verdicts, and what a preview does downstream", async () => {
    const app = await makeStack(service, { toy: true, name: 'app' });
    const shop = { type: 'pulumi:pulumi:StackReference', properties: { name: 'organization/shop/dev' } };
    await app.up({ resources: { shop, site: thing({ size: '${shop.outputs["size"]}' }) } });
    app.write({ 'rules.rego': RULES });
    await app.ok(['policy', 'add', 'rules', 'rules.rego', '--scope', 'organization/app'], { env: WITH_OPA });
    stack.program(program(2, 9));
    await page.goto(linkIn((await stack.run(['preview', '--downstream'])).stderr));
    const below = section('organization/app/dev');
    await page.getByText('1 downstream stack would fail because of this change').waitFor();
    await below.getByRole('listitem').filter({ hasText: 'Policy rules denies' }).getByText('too big').waitFor();
    await below.getByRole('listitem').filter({ hasText: 'Policy rules warns' }).getByText('mind the bill').waitFor();
    await below.getByRole('link', { name: 'site' }).waitFor();
    await below.getByRole('link', { name: 'Its plan' }).click();
    await page.getByRole('link', { name: 'See the upstream plan' }).waitFor();
    await signIn({ user: 'al', role: 'read', scope: 'organization/app' });
    await page.getByText('It cannot be applied.').waitFor();
    expect(await page.getByRole('link', { name: 'See the upstream plan' }).count()).toBe(0);

    await signIn();
    app.program({ resources: { site: thing({ size: 3 }) } });
    await open(['up', '--yes'], app);
    await section('Diagnostics').getByText('the platform team must look').waitFor();
    await status('Needs approval');
    await expectRefused('Approve…', 'approve', service.token, "other than the run's author");
  });

  it('leads to its own stack and resources after a rename, and to none after a removal', async () => {
    await stack.ok(['stack', 'rename', 'live']);
    // The old name is freed just after the CLI has heard of the run's end.
    await expect.poll(async () => (await api('POST', PATH)).status, { timeout: 60_000 }).toBeLessThan(300);
    await page.goto(firstRun);
    await section('Details').getByText('organization/shop/dev').waitFor();
    await row('db').getByRole('link').click();
    await section('Inputs').getByText('key').waitFor();
    expect(decodeURIComponent(page.url())).toContain('/shop/live/resource?urn=urn:pulumi:live::shop::');
    await page.goBack();
    await row('db').getByRole('link').waitFor();
    // The refresh has removed its record, so it has no page.
    expect(await row('seed').getByRole('link').count()).toBe(0);
    const crumbs = page.getByRole('navigation', { name: 'Breadcrumbs' }).getByRole('link');
    expect(await crumbs.last().getAttribute('href')).toBe('/console/stacks/organization/shop/live');
    const { token } = await api('POST', '/v1/tokens', { role: 'read', scope: 'organization/shop/dev' });
    const outsider = await api('GET', `${runPath()}/status`, undefined, token);
    expect(outsider).toMatchObject({ status: 403, message: expect.not.stringContaining('live') });

    await stack.ok(['stack', 'rm', 'live', '--force', '--yes']);
    await page.reload();
    await page.getByText("This run's stack, organization/shop/live, has been removed").waitFor();
    expect(await page.locator('main a[href*="/stacks/"]').count()).toBe(0);
  });

  it('says which file has drifted, and only what its provider has reported', async () => {
    const files = await makeStack(service, { name: 'files' });
    const filename = join(files.scratch, 'motd.txt');
    await files.up({ resources: { motd: { type: 'local_file', properties: { filename, content: 'hello' } } } });
    const [{ id }] = await files.records('motd');
    writeFileSync(filename, 'edited');
    const { stdout, stderr } = await files.run(['drift']);
    expect(stdout).toContain('is reported gone by its provider');
    expect(stdout).toContain(`# last recorded with id: "${id}", filename: "${filename}"`);
    await page.goto(linkIn(stderr));
    await row('motd', 'Drift').getByText(`id: "${id}" filename: "${filename}"`).waitFor();
    await page.locator('.lede').getByText('1 reported gone').waitFor();
    await row('motd', 'Drift').getByRole('link').click();
    await section('Inputs').getByText(filename).waitFor();
  });
});
