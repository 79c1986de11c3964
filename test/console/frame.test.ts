// What all the console's pages share, in Chromium: the user's place, an absent service, the session, graphs, search, and
// a phone's width. The big states are written straight to the store.
import { afterAll, afterEach, beforeAll, expect, it } from 'vitest';
import { mintToken } from '../../lib/access/tokens.ts';
import { MAX_QUERY_LENGTH } from '../../lib/contract/resource-query.ts';
import { createStack } from '../../lib/stacks/stack.ts';
import { summarize } from '../../lib/state/summary.ts';
import { Store } from '../../lib/store/store.ts';
import { statesOf } from '../stacks/states.ts';
import { awsOf } from '../support/aws.ts';
import { startService } from '../support/service.ts';
import { makeStack } from '../support/stack.ts';
import { describeWith } from '../support/tools.ts';
import { startBrowser } from './browser.ts';
import { cutOff } from './cut-off.ts';

const BIG = '/stacks/organization/big/dev';
const LONG_PROJECT = 'payments-platform-for-the-european-region-with-a-long-name';
const ODD = `/stacks/organization/${LONG_PROJECT}/dev`;
const ALIKE = [
  '本番の顧客データベースの読み取り専用レプリカ第一',
  '本番の顧客データベースの読み取り専用レプリカ第二',
  'customer-database-replica-in-frankfurt-for-the-nightly-reports',
  'customer-database-replica-in-stockholm-for-the-nightly-reports',
  `${'W'.repeat(70)}1`,
  `${'W'.repeat(70)}2`,
];
const ADDRESS = 'aws_s3_bucket.logs["eu west"]';
const BUCKET_TYPE = 'tf-aws:index:aws_s3_bucket';
const BUCKET = `urn:pulumi:dev::${LONG_PROJECT}::${BUCKET_TYPE}::${ADDRESS}`;
const DEEP = `urn:pulumi:dev::${LONG_PROJECT}::${'acme:platform:Component$'.repeat(MAX_QUERY_LENGTH / 20)}toy:index:Thing::deep`;
const READERS = ['frankfurt', 'stockholm'].map((city) => `reports-of-the-office-in-${city}-for-every-night`);
const PATIENTLY = { timeout: 60_000 };

describeWith(['chromium'], "the console's frame", () => {
  let service, browser, store: Store, page;

  async function api(method: string, path: string, body?: object) {
    const headers = { authorization: `token ${service.token}` };
    const response = await fetch(service.url + path, { method, headers, body: JSON.stringify(body) });
    expect(response.status).toBe(200);
    return response.json();
  }

  async function commit(project: string, things: object[], references: string[] = []) {
    const name = { org: 'organization', project, stack: 'dev' };
    const { id, version } = (await store.stacks.find(name)) ?? (await createStack(store, name));
    const state = statesOf(project, 'dev').deployment(things, { [ALIKE[2]]: ALIKE[4] });
    const checkpoint = await store.checkpoints.write(id, version + 1, state);
    const summary = { ...summarize(state, Date.now()), references };
    await store.stacks.change(id, (stack) => ({ ...stack, version: version + 1, checkpoint, state: summary }));
  }

  const { thing } = statesOf('big', 'dev');
  const hub = thing('hub', { inputs: { text: Array.from({ length: 300 }, (_, at) => `line ${at}`).join('\n') } });
  const commitBig = (count: number) =>
    commit('big', [
      hub,
      ...Array.from({ length: count }, (_, at) => thing(`web-${at}`, { dependencies: at < 30 ? [hub.urn] : [] })),
    ]);

  const open = (path: string, tab = page) => tab.goto(`${service.url}/console${path}`);
  const resource = (stack: string, urn: string) => `${stack}/resource?urn=${encodeURIComponent(urn)}`;
  const section = (name: string) => page.getByRole('region', { name, exact: true });
  const button = (name: string | RegExp, tab = page) => tab.getByRole('button', { name });
  const row = (name: string) => page.getByRole('link', { name: new RegExp(`^${name} `) });
  const rowNames = async (within = page) =>
    (await within.locator('.resource-row .name').allTextContents()).map((name) => name.trim());
  const scrolled = () => page.evaluate('scrollY');
  const focused = () => page.evaluate('document.activeElement.textContent');
  const cutTheLine = (tab = page) => tab.route('**/v1/**', (route) => route.abort());
  const tokensOf = async (user: string) =>
    (await api('GET', '/v1/tokens')).tokens.filter((each) => each.user === user && each.browser);

  /** Holds these requests back until `release`, so that a second press comes while the first is under way. */
  async function holdRequests(tab, pattern: string) {
    const held = { count: 0, release: () => {} };
    const released = new Promise<void>((resolve) => (held.release = resolve));
    await tab.route(pattern, (route) => ++held.count && released.then(() => route.continue()));
    return held;
  }

  /** The page's timers run as usual, and `clock.fastForward` saves waiting for them. */
  async function signInPage(user: string) {
    const tab = await browser.visitor();
    await tab.clock.install();
    await open('', tab);
    await tab
      .getByLabel('paste an access token')
      .fill((await api('POST', '/v1/tokens', { user, role: 'deploy' })).token);
    return tab;
  }

  async function signedIn(user: string) {
    const tab = await signInPage(user);
    await button('Sign in', tab).click();
    await button('Sign out', tab).waitFor();
    return tab;
  }

  beforeAll(async () => {
    [service, browser] = await Promise.all([startService(), startBrowser()]);
    store = new Store(awsOf(service).aws);
    const odd = statesOf(LONG_PROJECT, 'dev').thing;
    await commitBig(140);
    await commit(LONG_PROJECT, [
      ...ALIKE.map((name, at) => odd(name, { dependencies: at > 0 ? [odd(ALIKE[0]).urn] : [] })),
      odd('bucket', { urn: BUCKET, type: BUCKET_TYPE }),
      odd('deep', { urn: DEEP }),
      odd('shallow', { urn: odd('deep').urn }),
    ]);
    for (const reader of READERS) await commit(reader, [], [`organization/${LONG_PROJECT}/dev`]);
    page = await signedIn('ann');
  });
  afterEach(() => expect(browser.faults.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser?.stop(), service?.stop()]));

  it('"Show more", Back, a reload and a refresh keep the place in a list', async () => {
    await open(`${BIG}/resources`);
    await page.getByLabel('Filter by type').fill('web');
    await button('Show 40 more').focus();
    const atButton = await scrolled();
    await page.keyboard.press('Enter');
    await expect.poll(focused, PATIENTLY).toMatch(/^web-100 /);
    expect(await scrolled()).toBe(atButton);

    await row('web-130').focus();
    const atRow = await scrolled();
    expect(atRow).toBeGreaterThan(atButton);
    async function expectThePlace() {
      await expect.poll(focused, PATIENTLY).toMatch(/^web-130 /);
      await expect.poll(scrolled, PATIENTLY).toBe(atRow);
      expect(await page.getByLabel('Filter by type').inputValue()).toBe('web');
    }
    await page.keyboard.press('Enter');
    await section('Inputs').waitFor();
    expect(await scrolled()).toBe(0);
    await page.goBack();
    await expectThePlace();
    await page.reload();
    await expectThePlace();

    await page.keyboard.press('Shift');
    await commitBig(141);
    await page.clock.fastForward(5_000);
    await row('web-140').waitFor();
    await expectThePlace();
  });

  it('Back keeps the hits of a search, and the lines of a long value', async () => {
    await open('/search?q=web-');
    await button('Find more').press('Enter');
    await expect.poll(focused, PATIENTLY).toMatch(/^web-100 /);
    await row('web-120').click();
    await section('Inputs').waitFor();
    await page.goBack();
    await expect.poll(focused, PATIENTLY).toMatch(/^web-120 /);

    await open(resource(BIG, hub.urn));
    await button('Show more of 300 lines').click();
    await expect.poll(focused, PATIENTLY).toBe('line 200\n');
    await row('web-29').click();
    await section('Dependencies').waitFor();
    await page.goBack();
    await page.getByText('line 299').waitFor();
  });

  it('all the dependents of a resource can be reached, and the graph says how many it leaves out', async () => {
    await open(resource(BIG, hub.urn));
    await section('Around it').getByText('23 more').waitFor();
    expect(await rowNames(section('Dependents'))).toEqual(Array.from({ length: 30 }, (_, at) => `web-${at}`));
    await row('web-29').click();
    await section('Dependencies').waitFor();
    expect(await rowNames(section('Dependencies'))).toEqual(['hub']);
  });

  it('a graph shows whole names inside their boxes, of resources and of stacks', async () => {
    const titles = () =>
      page
        .locator('.node')
        .evaluateAll((nodes) =>
          nodes.map((node) => [...node.querySelectorAll('.title')].map((line) => line.textContent).join('')),
        );
    await open(`${ODD}/graph`);
    await expect.poll(titles, PATIENTLY).toEqual(expect.arrayContaining(ALIKE));
    expect(await cutOff(page)).toEqual([]);
    await open(`${ODD}/neighbours`);
    await expect.poll(titles, PATIENTLY).toEqual(expect.arrayContaining(READERS.map((name) => `${name}/dev`)));
    expect(await cutOff(page)).toEqual([]);
  });

  it('a graph of stacks that is cut lists the direct readers', async () => {
    await page.route('**/neighbours', async (route) => {
      if (!route.request().url().includes('/v1/')) return route.continue();
      await route.fulfill({ json: { ...(await api('GET', `/v1${ODD}/neighbours`)), partial: true } });
    });
    await open(`${ODD}/neighbours`);
    await section('Stacks that read it').getByRole('link', { name: READERS[1] }).click();
    await page.getByRole('heading', { name: READERS[1] }).waitFor();
    await page.unrouteAll({ behavior: 'wait' });
  });

  it.each([
    ['a URN', ` ${BUCKET} `, ADDRESS],
    ["an export's line", `"urn": ${JSON.stringify(BUCKET)},`, ADDRESS],
    ['a URN that is longer than a query may be', DEEP, 'deep'],
    ['an address in quotes', `'${ADDRESS}'`, ADDRESS],
    ["an export's type", BUCKET_TYPE, ADDRESS],
  ])('%s is found by the search and by the filter', async (_, pasted, name) => {
    await open(`${ODD}/resources`);
    await page.getByLabel('Filter by type').fill(pasted);
    await expect.poll(rowNames, PATIENTLY).toEqual([name]);
    await page.getByLabel('Search resources').focus();
    await page.keyboard.insertText(pasted);
    await page.keyboard.press('Enter');
    await page.getByText('1 resource found in a search of').waitFor();
    expect(await rowNames()).toEqual([name]);
  });

  it('a page says that it is out of date while the service is away, and then follows, even if it never loaded', async () => {
    const banner = page.getByText('This page is out of date');
    await open(`${BIG}/resources?q=web-14`);
    await row('web-140').waitFor();
    await cutTheLine();
    await page.clock.fastForward(5_000);
    await banner.waitFor();
    expect(await rowNames()).toEqual(['web-14', 'web-140']);
    await commitBig(142);
    await page.unrouteAll({ behavior: 'wait' });
    await row('web-141').waitFor();
    await banner.waitFor({ state: 'hidden' });

    await page.route('**/v1/**', (route) => route.fulfill({ status: 503 }));
    await open('/search?q=name:hub');
    await page.getByText('HTTP status 503').waitFor();
    await page.unrouteAll({ behavior: 'wait' });
    await row('hub').waitFor();
    await banner.waitFor({ state: 'hidden' });
  });

  it('a page that has stopped polling for want of a reader says so', async () => {
    await open(BIG);
    await section('Outputs').waitFor();
    await page.clock.fastForward('11:00');
    await page.getByText('Nobody has used it for ten minutes').waitFor();
    await page.keyboard.press('Shift');
    await page.getByText('This page is out of date').waitFor({ state: 'hidden' });
  });

  it('signing in twice leaves one token, and other tabs are told of a sign-out', async () => {
    const tab = await signInPage('bo');
    const sent = await holdRequests(tab, '**/v1/sign-in-codes');
    await button('Sign in', tab).dblclick();
    await tab.keyboard.press('Enter');
    sent.release();
    await tab.getByRole('heading', { name: 'Stacks' }).waitFor();
    expect(sent.count).toBe(1);
    const [first, ...others] = await tokensOf('bo');
    expect(others).toEqual([]);

    const other = await tab.context().newPage();
    await open(`#code=${(await api('POST', '/v1/sign-in-codes')).code}`, other);
    await button('Sign out', other).waitFor();
    expect((await api('GET', '/v1/tokens')).tokens.map(({ id }) => id)).not.toContain(first.id);
    await button('Sign out', other).click();
    await other.getByText('You have signed out').waitFor();
    await tab.getByText('You signed out in another tab').waitFor();
    await tab.context().close();
  });

  it('a sign-out that does not reach the service warns that the token lives, and can be tried again', async () => {
    const tab = await signedIn('cy');
    const [{ id }] = await tokensOf('cy');
    await cutTheLine(tab);
    await button('Sign out', tab).click();
    await tab.getByText('the token may still work').waitFor();
    await tab.getByText(`updraft token revoke ${id}`).waitFor();
    expect(await tab.evaluate('JSON.stringify([localStorage, sessionStorage])')).not.toContain('upd_');
    await tab.setViewportSize({ width: 360, height: 700 });
    expect(await cutOff(tab)).toEqual([]);
    await tab.unrouteAll({ behavior: 'wait' });
    await button('Try again', tab).click();
    await tab.getByText('You have signed out').waitFor();
    expect(await tokensOf('cy')).toEqual([]);
    await tab.context().close();
  });

  it('a session that was revoked, or has expired, says which', async () => {
    const tab = await signedIn('di');
    await api('DELETE', `/v1/tokens/${(await tokensOf('di'))[0].id}`);
    await tab.reload();
    await tab.getByText('Your session was revoked').waitFor();
    const old = await mintToken(store, { user: 'di', role: 'read', secrets: false, expiresAtMs: Date.now() - 1 });
    await tab.evaluate((text) => localStorage.setItem('updraft.sign-in', text), JSON.stringify(old));
    await tab.reload();
    await tab.getByText(/Your session expired at \d{4}/).waitFor();
    await tab.context().close();
  });

  it('nothing is cut off on any page at 360 pixels, and Back keeps what is unfolded', async () => {
    const stack = await makeStack(service, { toy: true, name: 'shop' });
    const path = '/stacks/organization/shop/dev';
    const program = (size: number) => ({
      resources: Object.fromEntries(
        ALIKE.map((name, at) => [`r${at}`, { type: 'toy:index:Thing', name, properties: { name: `n${at}`, size } }]),
      ),
    });
    await stack.up(program(1), '--message', ALIKE.join(' '));
    await api('PUT', `/v1${path}/settings`, { approval: 'all' });
    stack.program(program(2));
    const { stderr } = await stack.run(['up', '--yes', '--detach']);
    const proposal = /\/console(\/runs\/\S+)/.exec(stderr)[1];
    const applied = `/runs/${(await api('GET', `/v1${path}/status`)).last.id}`;

    await page.setViewportSize({ width: 360, height: 700 });
    const pages = {
      '': LONG_PROJECT,
      '/search?q=replica': ALIKE[3],
      '/nowhere': 'There is no such page',
      [applied]: 'Timeline',
      [proposal]: 'size: 1 => 2',
      [path]: 'Version 1',
      [`${path}/history`]: ALIKE[3],
      [`${path}/previews`]: 'Needs approval',
      [ODD]: ALIKE[4],
      [`${ODD}/resources`]: ALIKE[3],
      [resource(ODD, DEEP)]: DEEP,
      [resource(ODD, statesOf(LONG_PROJECT, 'dev').thing(ALIKE[0]).urn)]: 'Dependents',
      [`${ODD}/graph`]: 'toy:index:Thing',
      [`${ODD}/neighbours`]: 'An arrow leads',
    };
    for (const [address, text] of Object.entries(pages)) {
      await open(address);
      await page.getByText(text).filter({ visible: true }).first().waitFor();
      await expect.poll(() => page.locator('.loading').count(), PATIENTLY).toBe(0);
      expect.soft(await cutOff(page), address).toEqual([]);
    }

    await open(proposal);
    await button('Reject…').click();
    expect(await cutOff(page)).toEqual([]);

    await open(applied);
    const change = section('Changes').getByRole('listitem').filter({ hasText: ALIKE[3] });
    await change.locator('summary').press('Enter');
    await change.getByText('size: 1').waitFor();
    await page.getByRole('link', { name: 'organization/shop/dev' }).click();
    await section('Recent runs').waitFor();
    await page.goBack();
    await change.getByText('size: 1').waitFor();
  });

  it('a double click on a confirmation sends one request', async () => {
    const [{ id }] = (await api('GET', '/v1/stacks/organization/shop/dev/approvals')).runs;
    const tab = await signedIn('ed');
    const sent = await holdRequests(tab, `**/v1/runs/${id}/reject*`);
    await open(`/runs/${id}`, tab);
    await button('Reject…', tab).click();
    await button('Reject the plan', tab).dblclick();
    await tab.keyboard.press('Enter');
    sent.release();
    await tab.getByText('ed rejected this plan').waitFor();
    expect(sent.count).toBe(1);
  });
});
