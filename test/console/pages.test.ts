// The console in Chromium, on the built service. The tests are one story about one stack, in order.
import { afterAll, afterEach, beforeAll, expect, it } from 'vitest';
import { startService } from '../support/service.ts';
import { filesUnder, makeStack } from '../support/stack.ts';
import { describeWith } from '../support/tools.ts';
import { startBrowser } from './browser.ts';

const HOSTILE = '<script>';
const MARKUP = '<img src=x onerror=alert(1)>';
const SECRET = 'hunter2-in-clear';
const STACK = 'organization/shop/dev';

const program = (size: number, value = MARKUP) => ({
  resources: {
    first: {
      type: 'toy:index:Thing',
      name: HOSTILE,
      properties: { name: 'a', value, password: { 'fn::secret': SECRET } },
    },
    beside: { type: 'toy:index:Thing', properties: { name: 'b' } },
    last: { type: 'toy:index:Thing', properties: { name: 'c', size, value: '${first.url}' } },
  },
  outputs: { note: MARKUP, password: '${first.password}' },
});

describeWith(['chromium'], 'the console', () => {
  let service, browser, stack, page;
  const answers: Promise<string>[] = [];

  async function api(method: string, path: string, body?: object) {
    const headers = { authorization: `token ${service.token}` };
    const response = await fetch(service.url + path, { method, headers, body: JSON.stringify(body) });
    expect(response.status).toBe(200);
    return response.json();
  }
  const section = (name: string) => page.getByRole('region', { name, exact: true });
  const step = (name: string) => section('Changes').getByRole('listitem').filter({ hasText: name });
  const status = (text: string) => page.getByRole('status').filter({ hasText: text }).waitFor();
  const press = (name: string) => page.getByRole('button', { name }).press('Enter');

  /** Gives the link that the run prints. */
  async function detach(...args: string[]) {
    const { stdout, stderr } = await stack.run([...args, '--detach']);
    expect(stdout).not.toContain('/console');
    return /^View it at (\S+)$/m.exec(stderr)[1];
  }

  async function signInAs(user: string, role: string) {
    const { token } = await api('POST', '/v1/tokens', { user, role });
    await press('Sign out');
    await page.getByLabel('paste an access token').fill(token);
    await page.keyboard.press('Enter');
    await page.getByText(`${user} ${role}`).waitFor();
    expect(await page.evaluate('JSON.stringify(localStorage)')).not.toContain(token);
  }

  beforeAll(async () => {
    [service, browser] = await Promise.all([startService(), startBrowser()]);
    [stack, page] = await Promise.all([makeStack(service, { toy: true, name: 'shop' }), browser.visitor()]);
    page.on('response', (response) => response.url().includes('/v1/') && answers.push(response.text().catch(String)));
  });
  afterEach(() => expect(browser.faults.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser?.stop(), service?.stop()]));

  it("a run's link waits for a sign-in, and then follows the run to its end", async () => {
    stack.program(program(1));
    const release = stack.cloud.hold('create', 'last');
    const link = await detach('up', '--yes', '--message', MARKUP);
    const response = await page.goto(link);
    expect(response.headers()['content-security-policy']).toMatch(/^default-src 'none'; script-src 'sha256-[^ ]+';/);
    expect((await fetch(link, { headers: { 'if-none-match': response.headers().etag } })).status).toBe(304);
    await page.getByRole('heading', { name: 'Sign in' }).waitFor();

    const signInLink = (await stack.ok(['console'])).trim();
    expect(signInLink).toMatch(new RegExp(`^${service.url}/console/stacks/${STACK}#code=[\\w-]+$`));
    const other = await page.context().newPage();
    await other.goto(signInLink);
    await other.getByRole('region', { name: 'Under way' }).getByText(MARKUP).waitFor();
    expect(await other.evaluate('location.href + JSON.stringify(localStorage)')).not.toMatch(
      new RegExp(`#code|${service.token}`),
    );
    await other.close();

    await page.getByText('Applying: 2 of 3 done, 1 running').waitFor();
    await step('last').getByText('Running').waitFor();
    release();
    await status('Succeeded');
    await section('Outputs').getByText('[secret]').waitFor();
    const critical = section('Timeline')
      .getByRole('listitem')
      .filter({ has: page.getByRole('img', { name: 'critical path' }) });
    expect(await critical.locator('.name').allTextContents()).toEqual([HOSTILE, 'last']);
  });

  it('names and values are text, and secrets are masked, on every page that shows them', async () => {
    expect(await page.getByRole('heading', { level: 1 }).textContent()).toBe(MARKUP);
    await step(HOSTILE).locator('summary').press('Enter');
    await step(HOSTILE).getByText(`+ value: "${MARKUP}"`).waitFor();
    await page.getByRole('link', { name: STACK }).click();
    await section('Outputs').getByText(MARKUP).waitFor();
    await page.getByRole('link', { name: 'Graph' }).click();
    await page.locator('.node').getByText(HOSTILE, { exact: true }).waitFor();
    await page.keyboard.type('/name:<scr\n');
    await status('1 resource found in a search of 1 stack');
    await page.getByRole('link', { name: HOSTILE }).press('Enter');
    await section('Inputs').getByText(MARKUP).waitFor();
    await section('Inputs').getByText('[secret]').waitFor();
    await page.getByRole('link', { name: 'Resources' }).click();
    await page.getByRole('link', { name: HOSTILE }).waitFor();
    expect(await page.locator('#app script, #app img').count()).toBe(0);
    expect((await Promise.all(answers)).join()).not.toMatch(new RegExp(`${SECRET}|ciphertext`));
    expect((await api('GET', '/v1/audit?action=secret')).entries).toEqual([]);
    const logs = filesUnder(`${service.data}/logs`).map(({ read }) => read());
    expect(logs.join()).not.toContain(service.token);
  });

  it('a plan is refused to a reader and to its author, and is applied when a colleague approves it', async () => {
    await api('PUT', `/v1/stacks/${STACK}/settings`, { approval: 'all' });
    // This makes the plan's events too big for a page of them.
    stack.program(program(2, 'x'.repeat(600_000)));
    await page.goto(await detach('up', '--yes'));
    await status('Needs approval');
    await step('last').getByText('~ size: 1 => 2').waitFor();
    expect((await Promise.all(answers)).some((text) => text.startsWith('{"gzip"'))).toBe(true);
    async function approve() {
      await press('Approve…');
      await press('Approve and apply');
    }
    await page.getByText("other than the run's author").waitFor();

    await signInAs('rita', 'read');
    await page.getByText('This needs the role deploy, and this token has the role read').waitFor();
    expect(stack.cloud.get('c').size).toBe(1);

    await signInAs('bo', 'deploy');
    await approve();
    await status('Succeeded');
    await step('last').getByText('~ size: 1 => 2').waitFor();
    await section('Details').getByText('bo', { exact: true }).waitFor();
    expect(stack.cloud.get('c').size).toBe(2);
  });

  it('a plan is rejected with a reason, and a run is cancelled', async () => {
    await page.goto(await detach('destroy', '--yes'));
    await press('Reject…');
    await page.getByLabel('Why').fill('not today');
    await press('Reject the plan');
    await status('Rejected');
    const { decision } = await api('GET', `/v1/runs/${page.url().split('/').at(-1)}`);
    expect(decision).toMatchObject({ verdict: 'rejected', by: 'bo', reason: 'not today' });

    await api('PUT', `/v1/stacks/${STACK}/settings`, {});
    const release = stack.cloud.hold('delete', 'last');
    await page.goto(await detach('destroy', '--skip-preview'));
    await step('last').getByText('Running').waitFor();
    await press('Cancel…');
    await press('Cancel the run');
    await status('Cancelling');
    release();
    await status('Cancelled');
    expect(stack.cloud.names()).toContain('a');
  });

  it('the list of stacks shows what a drift check found, and fits a phone', async () => {
    stack.cloud.remove('a');
    await page.goto(await detach('drift'));
    await section('Drift').getByText('is reported gone').waitFor();
    await expect
      .poll(async () => (await api('GET', `/v1/stacks/${STACK}/status`)).drift?.drifted, { timeout: 60_000 })
      .toBe(1);
    await page.setViewportSize({ width: 360, height: 700 });
    await page.goto(service.url);
    await page.getByRole('link', { name: 'shop/dev' }).getByText('Drifted').waitFor();
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  });
});
