// The pages of stacks in Chromium, beside what the CLI says. The tests are one story about one stack, in order.
import { afterAll, afterEach, beforeAll, expect, it } from 'vitest';
import { startService } from '../support/service.ts';
import { makeStack } from '../support/stack.ts';
import { describeWith } from '../support/tools.ts';
import { startBrowser } from './browser.ts';

const PATIENCE = { timeout: 60_000, interval: 200 };
const PATTERN = { source: ['aws.ecr'] };

const program = (size: number) => ({
  config: { tag: { type: 'string', default: 'v1' } },
  resources: {
    first: { type: 'toy:index:Thing', properties: { name: 'a', size, value: '${tag}' } },
    last: { type: 'toy:index:Thing', properties: { name: 'b', size, value: '${first.url}' } },
  },
  outputs: { tag: '${tag}' },
});

describeWith(['chromium'], "the console's stacks", () => {
  let service, browser, stack, page, list;
  let name = 'organization/shop/dev';
  let requests = 0;
  const underWay = new Set();

  function send(method: string, path: string, body?: object, token = service.token) {
    const headers = { authorization: `token ${token}` };
    return fetch(`${service.url}/v1${path}`, { method, headers, body: JSON.stringify(body) });
  }
  async function api(method: string, path: string, body?: object, token?: string) {
    const response = await send(method, path, body, token);
    const text = await response.text();
    expect(response.ok, text).toBe(true);
    return text && JSON.parse(text);
  }
  const addTrigger = (trigger: string, spec: object, more = {}) =>
    api('PUT', `/stacks/${name}/triggers/${trigger}`, { v: 1, requestId: `request-${++requests}`, spec, ...more });
  function fire(trigger: string, detail = {}) {
    const event = { id: `${++requests}`, source: 'aws.ecr', 'detail-type': 'Push', time: new Date(), detail };
    return api('POST', `/stacks/${name}/trigger-events`, { trigger, events: [event] });
  }

  const open = (tab = '') => page.goto(`${service.url}/console/stacks/${name}${tab}`);
  const section = (title: string) => page.getByRole('region', { name: title, exact: true });
  const heading = (text: string) => page.locator('.heading').getByText(text, { exact: true });
  const notice = (text: string) => page.locator('.notice').filter({ hasText: text });
  const listed = (text: string) => list.getByRole('link', { name: name.slice(13) }).getByText(text, { exact: true });
  const trigger = (title: string) =>
    section('Triggers')
      .getByRole('listitem')
      .filter({ has: page.getByRole('heading', { name: title }) });

  /** Waits for an open page to change by itself. Its clock is put forward, so that it need not wait for its next look. */
  async function follows(locator, count = 1) {
    // No event ends a request whose page has gone.
    underWay.clear();
    const look = async () => {
      await locator.page().keyboard.press('Shift');
      // A page gives a request up after 35 seconds of its clock, which a slow answer must not be made to outlast.
      if (underWay.size === 0) await page.clock.fastForward(15_000);
      return locator.count();
    };
    await expect.poll(look, PATIENCE).toBe(count);
  }

  beforeAll(async () => {
    [service, browser] = await Promise.all([startService(), startBrowser()]);
    [stack, page] = await Promise.all([makeStack(service, { toy: true, name: 'shop' }), browser.visitor()]);
    await page.clock.install();
    const context = page.context();
    context.on('request', (request) => underWay.add(request));
    for (const end of ['requestfinished', 'requestfailed']) context.on(end, (request) => underWay.delete(request));
    await page.goto((await stack.ok(['console'])).trim());
    await heading('Not deployed').waitFor();
    list = await page.context().newPage();
    await list.goto(`${service.url}/console`);
  });
  afterEach(() => expect(browser.faults.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser?.stop(), service?.stop()]));

  it('an update that failed half way outlasts a refresh and a rename, and shows on its plan', async () => {
    stack.program(program(1));
    await stack.ok(['preview', '--save-plan', 'plan.json']);
    stack.cloud.failOnce('create', 'last');
    expect((await stack.run(['up', '--plan', 'plan.json', '--message', 'Broke'])).code).toBe(1);
    await follows(heading('Update failed'));
    await stack.ok(['refresh', '--yes']);
    await stack.ok(['stack', 'rename', 'prod']);
    name = 'organization/shop/prod';

    await follows(listed('Update failed'));
    await list.getByRole('button', { name: 'Needs attention 1' }).waitFor();
    await open('/previews');
    await page.locator('.run-row').getByText('Apply failed').waitFor();
    await page.getByRole('link', { name: 'Overview' }).click();
    await heading('Update failed').waitFor();
    await notice('An update failed half way').getByText('updraft up', { exact: true }).waitFor();
    await notice('An update failed half way').getByRole('link', { name: 'See the run' }).click();
    await page.getByRole('heading', { name: 'Broke' }).waitFor();
    const [shown, table] = await Promise.all([stack.ok(['stack']), stack.ok(['stack', 'ls'])]);
    expect(table).toMatch(/^prod\* .* update failed$/m);
    expect(shown).toMatch(/Status: +update failed\n.*An update failed half way/s);
    expect(shown).toContain(`updraft watch ${page.url().split('/').at(-1)}`);

    await open();
    await stack.up();
    await follows(heading('Succeeded'));
    expect(await page.locator('.notice').count()).toBe(0);
    await section('Recent runs').getByText('Version 3').waitFor();
  });

  it('a drift check that fails is shown as that, and never as no drift', async () => {
    await addTrigger('check', { on: 'event', action: 'drift', pattern: PATTERN });
    stack.cloud.failOnce('read', 'last');
    await fire('check');
    await follows(heading('Drift check failed'));
    await section('Details').getByRole('link', { name: 'Unknown: the last check failed' }).waitFor();
    await notice('The last drift check failed').getByRole('link', { name: 'See the run' }).waitFor();
    await follows(trigger('check').getByRole('link', { name: 'Failed' }));
    await follows(listed('Drift check failed'));
    const [shown, json] = await Promise.all([stack.ok(['stack']), stack.ok(['stack', 'ls', '--json'])]);
    expect(shown).toMatch(/Drift: +unknown: the last check failed/);
    expect(JSON.parse(json)).toMatchObject([{ conditions: ['drift check failed'], needsAttention: true }]);

    // A check by hand says what the drift is, but not that the trigger works.
    await stack.ok(['drift']);
    await follows(section('Details').getByRole('link', { name: /^None/ }));
    await notice('The trigger check failed').waitFor();
    await follows(listed('Trigger failed'));
  });

  it('an open page follows tags, settings, variables and triggers, and shows all of a trigger', async () => {
    const secret = 'whsec_c2FtcGxlLXNlY3JldC1mb3ItZXZlbnRz';
    const set = { 'shop:tag': 'detail.image-tag' };
    await api('DELETE', `/stacks/${name}/triggers/check`);
    await api('PATCH', `/stacks/${name}/tags`, { team: 'blue' });
    await api('PUT', `/stacks/${name}/settings`, { approval: 'destructive' });
    await stack.ok(['env', 'set', 'COLOUR', 'green']);
    await addTrigger('image', { on: 'event', action: 'up', pattern: PATTERN, set });
    await addTrigger('yearly', { on: 'schedule', action: 'drift', cron: '0 6 1 1 *', timeZone: 'Asia/Tokyo' });
    await addTrigger('expiry', { on: 'ttl', action: 'destroy', atMs: Date.UTC(2999, 0) });
    await addTrigger('hook', { on: 'webhook', action: 'preview' }, { secret });
    await follows(trigger('hook').getByText(/\/v1\/hooks\/.+\/hook$/));
    await follows(page.locator('.notice, .badge'), 0);
    expect(await trigger('check').count()).toBe(0);
    await follows(section('Details').filter({ hasText: /Deletes and replacements.*team=blue/ }));
    await follows(section('Variables').getByText('green'));
    await follows(listed('team=blue'));
    expect(await trigger('image').textContent()).toContain(
      'Pattern{"source":["aws.ecr"]}Setsshop:tag from detail.image-tagNextOn the next event that matchesLastNever fired',
    );
    expect(await trigger('yearly').textContent()).toMatch(/Next\d{4}-12-31 21:00:00 UTC/);
    expect(await trigger('expiry').textContent()).toContain('Next2999-01-01 00:00:00 UTC');
    expect(await page.content()).not.toContain(secret);
  });

  it("a reader's open page turns stale when an event's value is deployed upstream", async () => {
    const reader = await makeStack(service, { toy: true, name: 'app' });
    await reader.up({
      resources: { shop: { type: 'pulumi:pulumi:StackReference', properties: { name } } },
      outputs: { tag: '${shop.outputs.tag}' },
    });
    const other = await page.context().newPage();
    await other.goto(`${service.url}/console/stacks/organization/app/dev`);
    await other.getByRole('region', { name: 'Outputs' }).getByText('v1').waitFor();
    await fire('image', { 'image-tag': 'v2' });
    await follows(trigger('image').getByRole('link', { name: 'Succeeded' }));
    await follows(section('Held config').getByText(/^shop:tagv2Set by image, [^.]+$/));
    await follows(other.getByText(`The outputs of ${name} have changed`));
    await follows(list.getByRole('link', { name: 'app/dev' }).getByText('Stale'));
    await other.close();
  });

  it('previews list the plans that were rejected or wait, and a destroyed stack says so', async () => {
    const { token } = await api('POST', '/tokens', { user: 'bo', role: 'deploy' });
    async function propose() {
      await stack.run(['destroy', '--yes']);
      // The CLI hears of a run's end just before the stack lists it.
      const waiting = async () => (await api('GET', `/stacks/${name}/approvals`)).runs;
      await expect.poll(waiting, PATIENCE).toHaveLength(1);
      return (await waiting())[0].id;
    }
    await api('POST', `/runs/${await propose()}/reject`, {});
    await open('/previews');
    const statuses = () => page.locator('.run-row .status').allInnerTexts();
    const proposal = await propose();
    await follows(page.locator('.run-row').getByText('Needs approval'));
    await follows(listed('Needs approval'));
    expect((await statuses()).map((text) => text.trim())).toEqual([
      'Needs approval',
      'Rejected',
      'Succeeded',
      'Failed',
      'Apply failed',
    ]);
    await api('POST', `/runs/${proposal}/approve`, undefined, token);
    await follows(heading('Destroyed'));
    await follows(page.locator('.run-row').getByText('Approved'));
    await follows(listed('Destroyed'));

    const outsider = await api('POST', '/tokens', { user: 'eve', role: 'read', scope: 'organization/app' });
    expect((await send('GET', `/stacks/${name}/previews`, undefined, outsider.token)).status).toBe(403);
  });

  it('older previews stay open as the list is read again, and after Back', async () => {
    // The service is asked for pages of two, so that five runs make three pages.
    await page.route(/\/previews\?/, (route) =>
      route.continue({ url: route.request().url().replace('limit=50', 'limit=2') }),
    );
    await page.reload();
    await page.getByRole('button', { name: 'Show older previews' }).click();
    await follows(page.locator('.run-row'), 4);
    await page.locator('.run-row').last().click();
    await page.waitForURL(/\/runs\//);
    await page.goBack();
    await follows(page.locator('.run-row'), 4);
    await page.getByRole('button', { name: 'Show older previews' }).click();
    await follows(page.locator('.run-row'), 5);
    expect(await page.getByRole('button', { name: 'Show older previews' }).count()).toBe(0);
  });
});
