// The ways round an approval rule, through the API's handler, with the coordinator called by hand.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { packBundle } from '../../lib/bundles/pack.ts';
import { coordinate } from '../../lib/coordinator/coordinator.ts';
import { loadBundledProgram } from '../../lib/coordinator/start-engine.ts';
import { PACES } from '../../lib/model/limits.ts';
import { systemClock } from '../../lib/runs/services.ts';
import { TriggerStore } from '../../lib/store/triggers.ts';
import { checkSameSettings } from '../../lib/triggers/ambient-check.ts';
import { JOB, startIssuer } from '../access/issuer.ts';
import { folderWith } from '../bundles/project.ts';
import { callerOf, refusal, runRequest, startApi, type TestApi, TOKEN } from './support.ts';

const PROGRAM = 'name: shop\nruntime: yaml\nresources:\n  thing: { type: terraform_data }\n';
const ROLE = 'arn:aws:iam::123456789012:role/other';
const PROFILE = { value: 'other', secret: false };
const up = (mode, more = {}) => ({ kind: 'up', mode, options: {}, ...more });

let api: TestApi;
let issuer: Awaited<ReturnType<typeof startIssuer>>;
let [bundle, bytes, admin, bo, cy] = [];

/** A caller who has uploaded the program. */
async function holding(token: string) {
  await api.shelve(token, bundle, bytes);
  return callerOf(api, token);
}

const tokenOf = async (user, by = admin) =>
  holding((await by('POST', '/v1/tokens', { role: 'deploy', user })).body.token);

beforeAll(async () => {
  [api, issuer] = await Promise.all([startApi(), startIssuer()]);
  ({ sha256: bundle, bytes } = await packBundle(folderWith({ 'Pulumi.yaml': PROGRAM }), []));
  admin = callerOf(api, TOKEN);
  [bo, cy] = [await tokenOf('bo'), await tokenOf('cy')];
});
afterAll(() => {
  issuer.stop();
  return api.stop();
});

async function finish(runId: string) {
  const services = {
    store: api.store,
    clock: systemClock,
    pace: PACES.standard,
    observer: { log() {}, count() {} },
    pools: { available: ['lambda', 'long'], workerSeconds: 900 },
    loadProgram: loadBundledProgram,
  };
  await coordinate(services, { v: 1, kind: 'wake', runId }, () => 300_000);
  return (await admin('GET', `/v1/runs/${runId}`)).body;
}

async function stackWith(settings: object) {
  const name = { org: 'acme', project: 'shop', stack: randomUUID() };
  const path = `/v1/stacks/acme/shop/${name.stack}`;
  await admin('POST', path);
  await admin('PUT', `${path}/settings`, settings);
  async function run(work: object = up('plan-and-apply'), by = bo) {
    const { status, body } = await by('PUT', `${path}/runs/${randomUUID()}`, runRequest({ bundle, work }));
    expect({ status, body }).toMatchObject({ status: 200 });
    return finish(body.id);
  }
  return { name, path, run };
}

const approve = ({ id }, by = cy) => by('POST', `/v1/runs/${id}/approve`);

describe("a run's status", () => {
  it.each([
    ['has been removed', { removed: { atMs: 1, by: 'ana' } }],
    ['runs waiting', { queue: Array.from({ length: 100 }, (_, at) => `run-${at}`) }],
  ])('has the refusal that an approval meets, which then decides nothing: %s', async (reason, fields) => {
    const { name, run } = await stackWith({ approval: 'all' });
    const proposal = await run();
    const status = async () => (await cy('GET', `/v1/runs/${proposal.id}/status`)).body;
    expect((await status()).refusals).toEqual({});
    await api.store.stacks.change((await api.store.stacks.find(name)).id, (stack) => ({ ...stack, ...fields }));
    const refused = await approve(proposal);
    expect(refused).toEqual(refusal(409, reason));
    expect((await status()).refusals).toEqual({ approve: refused.body.message });
  });
});

describe('what decides where a run acts', () => {
  const CHANGES = {
    'a new variable': (path) => admin('PUT', `${path}/env/AWS_PROFILE`, PROFILE),
    'a removed variable': (path) => admin('DELETE', `${path}/env/OLD`),
    'the deploy role': (path) => admin('PUT', `${path}/settings`, { approval: 'all', deployRole: ROLE }),
    'the pools': (path) => admin('PUT', `${path}/settings`, { approval: 'all', pools: { aws: 'long' } }),
  };

  it("is an admin's to change under the rule all, and a deployer's otherwise", async () => {
    for (const [approval, statuses] of [
      ['all', [403, 403, 403]],
      ['destructive', [204, 204, 200]],
    ]) {
      const { path } = await stackWith({ approval });
      const answers = [
        await bo('PUT', `${path}/env/AWS_PROFILE`, PROFILE),
        await bo('DELETE', `${path}/env/AWS_PROFILE`),
        await bo('PUT', `${path}/settings`, { approval, pools: { aws: 'long' } }),
      ];
      expect(answers.map(({ status }) => status)).toEqual(statuses);
    }
  });

  it.each(Object.keys(CHANGES))('makes a proposal stale: %s', async (what) => {
    const { path, run } = await stackWith({ approval: 'all' });
    await admin('PUT', `${path}/env/OLD`, PROFILE);
    const proposal = await run();
    await CHANGES[what](path);
    expect(await approve(proposal)).toEqual(refusal(409, 'stale'));
    const { runs } = (await cy('GET', `${path}/previews`)).body;
    expect(runs.find(({ id }) => id === proposal.id).stale).toContain('changed');
    expect((await cy('GET', `${path}/approvals`)).body.runs).toEqual([]);
  });

  it.each([up('plan-and-apply'), { kind: 'import', type: 'terraform_data', name: 'a', id: 'a', protect: false }])(
    'stops an approved $kind that has not begun',
    async (work) => {
      const { path, run } = await stackWith({ approval: 'all' });
      const approved = await approve(await run(work));
      await CHANGES['a new variable'](path);
      expect((await finish(approved.body.id)).result).toMatchObject({ status: 'stale' });
    },
  );

  it('makes a saved plan stale, on any stack', async () => {
    const { path, run } = await stackWith({});
    const plan = await run(up('preview'));
    await bo('PUT', `${path}/env/AWS_PROFILE`, PROFILE);
    expect((await run(up('apply', { plan: plan.id }))).result).toMatchObject({
      status: 'stale',
      message: expect.stringContaining('variables'),
    });
  });

  it('leaves a proposal alone when it is set to what it was, as do tags and readers', async () => {
    const { path, run } = await stackWith({ approval: 'all' });
    await admin('PUT', `${path}/env/AWS_PROFILE`, PROFILE);
    const proposal = await run();
    await admin('PUT', `${path}/env/AWS_PROFILE`, PROFILE);
    await admin('DELETE', `${path}/env/ABSENT`);
    await admin('PUT', `${path}/settings`, { approval: 'all', readers: [], pools: {} });
    await bo('PATCH', `${path}/tags`, { team: 'web' });
    expect((await finish((await approve(proposal)).body.id)).result.status).toBe('succeeded');
  });

  it("includes local mode's AWS settings", async () => {
    const { run } = await stackWith({ approval: 'all' });
    const planned = await api.store.runs.require((await run()).id);
    const check = (ambient) => checkSameSettings({ store: api.store, ambient }, { ...planned, ambient: 'staging' });
    await expect(check('staging')).resolves.toBeUndefined();
    await expect(check('production')).rejects.toThrow('other AWS settings');
  });

  it('cannot be passed off as the value of an event', async () => {
    const { path } = await stackWith({});
    const request = runRequest({ bundle, eventValues: {} });
    expect(await bo('PUT', `${path}/runs/${randomUUID()}`, request)).toEqual(refusal(400, 'eventValues'));
  });
});

describe('an author', () => {
  async function job(claims: object, fields = {}) {
    const rule = `rule-${randomUUID()}`;
    const terms = { issuer: issuer.url, audience: JOB.aud, role: 'deploy', ...fields };
    await admin('PUT', `/v1/oidc/rules/${rule}`, { ...terms, claims: [{ name: 'repository', pattern: 'acme/*' }] });
    const { body } = await admin('POST', '/v1/oidc/exchange', { idToken: await issuer.sign(claims), rule });
    return holding(body.token);
  }

  it.each([
    ['bo', { actor: 'bo' }],
    ['bo', { actor: 'Bo' }],
    ['bo', { user_login: 'bo' }],
    ['bo@acme.com', { actor: 'bo' }],
    ['b.o@acme.com', { user_login: 'bo', user_email: 'B.O@acme.com' }],
    ['bo', { actor: 'Octo-Bo' }, { actors: { 'octo-bo': 'bo' } }],
    ['bo', { started_by: 'bo' }, { actorClaim: 'started_by' }],
  ])('is also %s, when the job has the claims %j', async (user, claims, fields = {}) => {
    const { run } = await stackWith({ approval: 'all' });
    const proposal = await run(undefined, await job(claims, fields));
    expect(await approve(proposal, await tokenOf(user))).toEqual(refusal(409, "other than the run's author"));
    expect((await approve(proposal)).status).toBe(200);
  });

  it('stays one through the tokens and triggers that the job makes', async () => {
    const { name, path, run } = await stackWith({ approval: 'all' });
    const made = await tokenOf(undefined, await job({ actor: 'bo' }));
    const { code } = (await made('POST', '/v1/sign-in-codes')).body;
    const browser = await holding((await made('POST', '/v1/sign-ins', { code })).body.token);
    expect(await approve(await run(undefined, browser), bo)).toEqual(refusal(409, 'author'));
    await made('PUT', `${path}/triggers/up`, { v: 1, requestId: randomUUID(), spec: { on: 'upstream', action: 'up' } });
    const { triggers } = await api.store.open(TriggerStore).get((await api.store.stacks.find(name)).id);
    expect(triggers).toMatchObject([{ coauthors: ['bo'] }]);
  });

  it('cannot approve through a job, or under another spelling', async () => {
    const { run } = await stackWith({ approval: 'all' });
    const proposal = await run();
    for (const by of [await job({ actor: 'bo' }), await tokenOf('Bo')])
      expect(await approve(proposal, by)).toEqual(refusal(409, 'author'));
  });

  it('is not someone of the same name at another domain', async () => {
    const { run } = await stackWith({ approval: 'all' });
    const proposal = await run(undefined, await tokenOf('bo@acme.com'));
    expect((await approve(proposal, await tokenOf('bo@partner.com'))).status).toBe(200);
  });
});

describe("a stack's name", () => {
  it('is not freed without approval, for a stack with no rule to take', async () => {
    const { name, run } = await stackWith({ approval: 'destructive' });
    const rename = await run({ kind: 'rename-stack', to: { ...name, stack: `${name.stack}-old` } });
    expect(rename.result.approval).toBe('waiting');
  });

  it('keeps its rule when the stack is removed and made again', async () => {
    const { path, run } = await stackWith({ approval: 'destructive' });
    await finish((await approve(await run({ kind: 'remove-stack', force: true }))).body.id);
    expect((await bo('POST', path.slice(0, -1))).body.settings).toEqual({});
    expect((await bo('POST', path)).body.settings).toEqual({ approval: 'destructive' });
  });
});
