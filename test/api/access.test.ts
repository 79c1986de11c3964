import { generateKeyPair, UnsecuredJWT } from 'jose';
import { afterAll, afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { mintToken, newToken } from '../../lib/access/tokens.ts';
import { PARTITIONS } from '../../lib/model/topology.ts';
import { AuditLog } from '../../lib/store/audit.ts';
import { DynamoTable } from '../../lib/store/aws/table.ts';
import { BackendClaims } from '../../lib/store/backend-claims.ts';
import { TokenStore } from '../../lib/store/tokens.ts';
import { JOB, startIssuer } from '../access/issuer.ts';
import { base64, callerOf as callerWith, refusal, runRequest, startApi, type TestApi, TOKEN } from './support.ts';

const S = '/v1/stacks/acme/shop/dev';
const P = '/api/stacks/acme/shop/dev';
const DAY_MS = 86_400_000;

let api: TestApi;
beforeAll(async () => {
  api = await startApi();
  await api.shelve();
  await api.call('POST', S);
});
afterAll(() => api.stop());

const callerOf =
  (token: string, headers = {}) =>
  (method: string, path: string, body?: unknown) =>
    callerWith(api, token, headers)(method, path, body);
const admin = callerOf(TOKEN);

async function holder(request, by = admin) {
  const { status, body } = await by('POST', '/v1/tokens', request);
  expect({ status, body }).toMatchObject({ status: 200 });
  return Object.assign(callerOf(body.token), { made: body });
}

const logged = async (query: string, by = admin) => (await by('GET', `/v1/audit?${query}`)).body.entries;

let failing: { mockRestore(): void } | undefined;
afterEach(() => failing?.mockRestore());
function failWrites(when: (item) => boolean) {
  failing?.mockRestore();
  const put = DynamoTable.prototype.put;
  failing = vi.spyOn(DynamoTable.prototype, 'put').mockImplementation(function (item, condition) {
    return when(item) ? Promise.reject(new Error('throttled')) : put.call(this, item, condition);
  });
}

describe('a token', () => {
  it('makes none beyond its role, scope, secrets, lifetime or user', async () => {
    const bo = await holder({ user: 'bo', role: 'plan', scope: 'acme/shop', lifetimeSeconds: 3600 });
    for (const [request, text] of [
      [{ role: 'deploy' }, 'role plan'],
      [{ scope: 'acme' }, 'reaches only'],
      [{ scope: 'acme/shop2' }, 'reaches only'],
      [{ secrets: true }, 'secrets'],
      [{ lifetimeSeconds: 3601 }, 'expires sooner'],
      [{ lifetimeSeconds: null }, 'expires sooner'],
      [{ user: 'cy' }, 'Only an admin'],
    ]) {
      expect(await bo('POST', '/v1/tokens', { role: 'read', ...request })).toEqual(refusal(403, text));
    }
    const { expiresAtMs, id: parent } = bo.made;
    const { made } = await holder({ role: 'plan' }, bo);
    expect(made).toMatchObject({ user: 'bo', scope: 'acme/shop', secrets: false, expiresAtMs, parent });
    const lasting = (await holder({ role: 'admin' })).made;
    expect(lasting.secrets).toBe(false);
    expect(Math.round((lasting.expiresAtMs - lasting.createdAtMs) / DAY_MS)).toBe(90);
  });

  it('lists and revokes only those that it could have made', async () => {
    const terms = { user: 'di', role: 'deploy', scope: 'north', lifetimeSeconds: 3600 };
    const beyond = [
      { role: 'admin' },
      { scope: 'south' },
      { secrets: true },
      { lifetimeSeconds: null },
      { user: 'ed' },
    ];
    const others = await Promise.all(beyond.map((more) => holder({ ...terms, lifetimeSeconds: 60, ...more })));
    const di = await holder(terms);
    const child = await holder({ role: 'read', scope: 'north/a' }, di);
    const grandchild = await holder({ role: 'read' }, child);
    const listed = (await di('GET', '/v1/tokens')).body.tokens.map(({ id }) => id);
    expect(listed.sort()).toEqual([di, child, grandchild].map(({ made }) => made.id).sort());
    for (const other of others) {
      expect((await di('DELETE', `/v1/tokens/${other.made.id}`)).status).toBe(404);
      expect((await other('GET', '/v1/service')).status).toBe(200);
    }
    expect((await di('DELETE', `/v1/tokens/${child.made.id}`)).body.ended).toEqual([grandchild.made.id]);
    expect(await child('GET', '/v1/service')).toEqual(refusal(401, 'revoked'));
    expect((await di('GET', '/v1/service')).body).toMatchObject({ defaultOrg: 'north', token: { role: 'deploy' } });
  });

  it('is told that it has expired, and is cleared away long after', async () => {
    const [lately, old] = [newToken(), Array.from({ length: 30 }, newToken)];
    const expired = (days) => ({ user: 'old', role: 'read' as const, expiresAtMs: Date.now() - days * DAY_MS });
    await api.store.open(TokenStore).register(lately, expired(1));
    for (const token of old) await api.store.open(TokenStore).register(token, expired(8));
    for (let count = 0; count < 12; count++) await mintToken(api.store, { user: 'new', role: 'read' });
    expect((await Promise.all(old.map((token) => api.store.open(TokenStore).find(token)))).includes(undefined)).toBe(
      true,
    );
    expect(await callerOf(lately)('GET', '/v1/service')).toEqual(refusal(401, 'expired at'));
    const users = async (query) => (await admin('GET', `/v1/tokens${query}`)).body.tokens.map(({ user }) => user);
    expect(await users('')).not.toContain('old');
    expect(await users('?all=true')).toContain('old');
  });
});

describe('roles', () => {
  it('plan previews, deploy changes, and admin overrides a freeze', async () => {
    const [plan, deploy] = [await holder({ role: 'plan' }), await holder({ role: 'deploy' })];
    const preview = runRequest({ work: { kind: 'up', mode: 'preview', options: {} } });
    for (const { made } of [plan, deploy]) await api.shelve(made.token);
    expect((await plan('PUT', `${S}/runs/preview-1`, preview)).status).toBe(200);
    expect(await plan('PUT', `${S}/runs/change-01`, runRequest())).toEqual(refusal(403, 'role deploy'));
    expect((await deploy('PUT', `${S}/runs/change-01`, runRequest())).status).toBe(200);
    expect((await plan('POST', '/v1/runs/change-01/cancel', { cancel: 'now' })).status).toBe(403);
    const read = await holder({ role: 'read' });
    expect(await read('POST', '/v1/runs/change-01/cancel', { cancel: 'now' })).toEqual(refusal(403, 'role deploy'));
    expect(await read('PUT', `${S}/runs/change-03`, runRequest())).toEqual(refusal(403, 'role deploy'));

    expect((await deploy('PUT', `${S}/freeze`, { reason: 'why' })).status).toBe(200);
    const override = runRequest({ overrideFreeze: true });
    expect(await deploy('PUT', `${S}/runs/change-02`, override)).toEqual(refusal(403, 'role admin'));
    expect(await deploy('DELETE', `${S}/freeze`)).toEqual(refusal(403, 'role admin'));
    expect((await admin('PUT', `${S}/runs/change-02`, override)).status).toBe(200);
    expect((await admin('DELETE', `${S}/freeze`)).status).toBe(200);
  });

  it('of the settings, deploy changes only the pools', async () => {
    const deploy = await holder({ role: 'deploy' });
    const settings = { approval: 'destructive', readers: ['acme/web/*'] };
    await admin('PUT', `${S}/settings`, settings);
    expect((await deploy('PUT', `${S}/settings`, { ...settings, pools: { aws: 'long' } })).status).toBe(200);
    for (const change of [
      { approval: undefined },
      { readers: ['*/*/*'] },
      { deployRole: 'arn:aws:iam::123456789012:role/a' },
    ]) {
      expect(await deploy('PUT', `${S}/settings`, { ...settings, ...change })).toEqual(refusal(403, 'role admin'));
    }
    await admin('PUT', `${S}/settings`, {});
    expect((await logged('action=stack.settings'))[0].detail).toContain('approval=null');
  });

  it("a run goes with its stack's present name", async () => {
    await admin('POST', '/v1/stacks/acme/shop/before');
    await admin('PUT', '/v1/stacks/acme/shop/before/runs/moved-run', runRequest());
    const { id, name } = await api.store.stacks.find({ org: 'acme', project: 'shop', stack: 'before' });
    await api.store.stacks.change(id, (stack) => ({ ...stack, name: { ...name, stack: 'after' } }));
    for (const [stack, status] of [
      ['before', 403],
      ['after', 200],
    ]) {
      const reader = await holder({ role: 'read', scope: `acme/shop/${stack}` });
      expect((await reader('GET', '/v1/runs/moved-run')).status).toBe(status);
    }
  });
});

describe('the audit log', () => {
  const seal = async () => (await admin('POST', `${P}/encrypt`, { plaintext: base64('marker') })).body.ciphertext;

  it('has each reveal, and a secret does not leave without its entry', async () => {
    const ciphertext = await seal();
    const [blind, reader] = [
      await holder({ role: 'admin' }),
      await holder({ role: 'read', secrets: true, user: 'fay' }),
    ];
    expect(await blind('POST', `${P}/batch-decrypt`, { ciphertexts: [ciphertext] })).toEqual(refusal(403, 'secrets'));
    expect((await blind('POST', `${P}/batch-decrypt`, { ciphertexts: null })).status).toBe(200);
    const reveal = async () => [
      await reader('POST', `${P}/decrypt`, { ciphertext }),
      await reader('POST', `${P}/batch-decrypt`, { ciphertexts: [ciphertext, await seal()] }),
    ];
    expect((await reveal()).map(({ status }) => status)).toEqual([200, 200]);
    const entry = { action: 'secret.reveal', target: 'acme/shop/dev', tokenId: reader.made.id, result: 'done' };
    expect(await logged('user=fay')).toMatchObject([
      { ...entry, detail: '2 secrets' },
      { ...entry, detail: '1 secret' },
    ]);
    failWrites(({ pk }) => pk === PARTITIONS.audit);
    expect(await reveal()).toEqual([refusal(503, 'could not answer'), refusal(503, 'could not answer')]);
  });

  it("has one entry for the pulumi CLI's burst of single calls, written by the first that can", async () => {
    const { token } = (await holder({ role: 'read', secrets: true, user: 'gus' })).made;
    const [pulumi, ciphertext] = [callerOf(token, { 'user-agent': 'pulumi-cli/1 (3.125.0; linux)' }), await seal()];
    failWrites(({ pk }) => pk === PARTITIONS.audit);
    expect((await pulumi('POST', `${P}/decrypt`, { ciphertext })).status).toBe(503);
    failing.mockRestore();
    for (let count = 0; count < 5; count++)
      expect((await pulumi('POST', `${P}/decrypt`, { ciphertext })).status).toBe(200);
    expect(await logged('user=gus')).toHaveLength(1);
  });

  it('is written ahead of a change, and never holds a value', async () => {
    const hal = await holder({ role: 'deploy', user: 'hal' });
    const set = async (name) => (await hal('PUT', `${S}/env/${name}`, { value: 'marker', secret: true })).status;
    expect([await set('A'), await set('B=marker')]).toEqual([204, 400]);
    failWrites(({ pk }) => pk === PARTITIONS.audit);
    expect(await set('NEVER')).toBe(503);
    failWrites(({ pk, data }) => pk === PARTITIONS.audit && data.includes('"done"'));
    expect(await set('C')).toBe(204);
    expect((await hal('GET', `${S}/env`)).body.variables.map(({ name }) => name)).toEqual(['A', 'C']);
    const entries = await logged('user=hal&action=variable');
    expect(entries.map(({ result, detail }) => [result, detail])).toEqual([
      ['unknown', undefined],
      ['refused', undefined],
      ['done', 'A'],
    ]);
    expect(JSON.stringify(await logged('limit=500'))).not.toMatch(/marker|upd_/);
  });

  it('pages newest first, within a time and a scope', async () => {
    for (const day of [1, 2, 3, 4, 5, 6]) {
      const target = day === 3 ? 'west2' : `west/p${day}`;
      await api.store.open(AuditLog).record({ atMs: day * DAY_MS, user: `u${day}`, action: 'stack.create', target });
    }
    const west = await holder({ role: 'admin', scope: 'west' });
    const query = '/v1/audit?since=1970-01-03T00:00:00Z&until=1970-01-07T00:00:00Z&limit=2';
    const first = (await west('GET', query)).body;
    const second = (await west('GET', `${query}&after=${first.next}`)).body;
    expect([first, second].map(({ entries }) => entries.map(({ user }) => user))).toEqual([['u5', 'u4'], ['u2']]);
    expect(second.next).toBeUndefined();
    expect(await logged('scope=west/p4', west)).toMatchObject([{ user: 'u4' }]);
    expect(await west('GET', '/v1/audit?scope=west2')).toEqual(refusal(403, 'reaches only'));
  });
});

describe('OIDC', () => {
  let issuer: Awaited<ReturnType<typeof startIssuer>>;
  const claimsOf = (claims) => Object.entries(claims).map(([name, pattern]) => ({ name, pattern }));
  const add = (name: string, { claims = {}, ...fields }, by = admin) =>
    by('PUT', `/v1/oidc/rules/${name}`, {
      ...{ issuer: issuer.url, audience: JOB.aud, role: 'plan', scope: 'acme/shop', ...fields },
      claims: claimsOf({ repository: 'acme/*', ...claims }),
    });
  const exchange = async (idToken, rule?: string) =>
    api.call('POST', '/v1/oidc/exchange', {
      body: { idToken: await idToken, rule },
      headers: { authorization: undefined },
    });

  beforeAll(async () => {
    issuer = await startIssuer();
    await add('any', {});
    await add('main', { claims: { ref: 'refs/heads/main' }, role: 'deploy', lifetimeSeconds: 600 });
  });
  afterAll(() => issuer.stop());

  it('gives the widest grant that matches, or the one that is named, and fetches the keys once', async () => {
    const { body } = await exchange(issuer.sign());
    expect(body).toMatchObject({ user: 'ci:main', role: 'deploy', scope: 'acme/shop', secrets: false });
    expect(Math.round((body.expiresAtMs - body.createdAtMs) / 60_000)).toBe(10);
    expect((await callerOf(body.token)('GET', S)).status).toBe(200);
    expect((await logged('action=token.exchange'))[0]).toMatchObject({
      tokenId: body.id,
      detail: expect.stringContaining(JOB.sub),
    });
    expect((await exchange(issuer.sign(), 'any')).body.role).toBe('plan');
    expect((await exchange(issuer.sign({ ref: 'refs/heads/main2', aud: ['x', JOB.aud] }))).body.role).toBe('plan');
    expect(issuer.asked).toEqual(['/.well-known/openid-configuration', '/keys']);
  });

  it('refuses an ID token that is forged, out of date or not matched, and calls no other issuer', async () => {
    const [stranger, now] = [await startIssuer(), Math.floor(Date.now() / 1000)];
    for (const [idToken, text] of [
      ['a.b.c', 'not a JWT'],
      [issuer.sign({}, (await generateKeyPair('RS256')).privateKey), 'signature'],
      [issuer.sign({}, new Uint8Array(32), 'HS256'), 'not valid'],
      [new UnsecuredJWT({ ...JOB, iss: issuer.url, exp: now + 60 }).encode(), 'not valid'],
      [issuer.sign({ exp: now - 120 }), 'expired'],
      [issuer.sign({ exp: undefined }), 'exp'],
      [issuer.sign({ nbf: now + 120 }), 'nbf'],
      [issuer.sign({ aud: 'another' }), 'aud is another'],
      [issuer.sign({ repository: 'acme2/shop' }), 'No trust rule accepts'],
      [issuer.sign({ repository: undefined }), 'No trust rule accepts'],
      [stranger.sign(), 'names the issuer'],
    ]) {
      expect(await exchange(idToken)).toEqual(refusal(401, text));
    }
    expect(await exchange(issuer.sign({ ref: 'other' }), 'main')).toEqual(refusal(401, 'named main'));
    expect(stranger.asked).toEqual([]);
    await add('lost', { issuer: `${stranger.url}/lost` });
    expect(await exchange(stranger.sign({ iss: `${stranger.url}/lost` }))).toEqual(refusal(503, 'cannot get the keys'));
    stranger.stop();
  });

  it("takes the pulumi CLI's form", async () => {
    const ask = async (fields) =>
      api.call('POST', '/api/oauth/token', {
        bytes: Buffer.from(String(new URLSearchParams({ subject_token: await issuer.sign(), scope: '', ...fields }))),
        headers: { authorization: undefined, 'content-type': 'application/x-www-form-urlencoded' },
      });
    const { body } = await ask({ audience: 'urn:pulumi:org:acme', scope: 'team:any', expiration: '7200' });
    expect(body.expires_in).toBeLessThanOrEqual(3600);
    expect((await callerOf(body.access_token)('GET', '/v1/service')).body.user).toBe('ci:any');
    expect((await ask({ audience: 'urn:pulumi:org:other' })).status).toBe(401);
  });

  it('a rule stays within the token that makes it, and takes its tokens with it', async () => {
    const owner = await holder({ role: 'admin', scope: 'acme/blog', lifetimeSeconds: 300 });
    expect(await add('blog', {}, owner)).toEqual(refusal(403, 'reaches only'));
    expect(await add('blog', { scope: undefined, secrets: true }, owner)).toEqual(refusal(403, 'secrets'));
    expect(await add('blog', { scope: undefined, claims: { repository: '*' } }, owner)).toEqual(
      refusal(400, 'other people'),
    );
    expect(await add('main', { scope: undefined }, owner)).toEqual(refusal(409, 'already'));
    expect((await owner('DELETE', '/v1/oidc/rules/main')).status).toBe(404);
    for (const _twice of [1, 2]) expect((await add('blog', { scope: undefined }, owner)).status).toBe(200);
    expect((await owner('GET', '/v1/oidc/rules')).body.rules).toMatchObject([{ name: 'blog', scope: 'acme/blog' }]);

    expect(await exchange(issuer.sign())).toEqual(refusal(400, '--oidc-rule'));
    const { token, expiresAtMs } = (await exchange(issuer.sign(), 'blog')).body;
    expect(expiresAtMs).toBe(owner.made.expiresAtMs);
    const child = await holder({ role: 'read' }, callerOf(token));
    expect((await owner('DELETE', '/v1/oidc/rules/blog')).status).toBe(204);
    for (const call of [callerOf(token), child]) expect((await call('GET', '/v1/service')).status).toBe(401);
  });
});

describe('the address of a Terraform state', () => {
  const address = 's3://states/net';
  const claim = (by, stack, wanted = address) => by('PUT', `/v1/stacks/${stack}/backend-address`, { address: wanted });
  async function foundBy(reader: string) {
    const [org, project, stack] = reader.split('/');
    return (await api.store.open(BackendClaims).find(address, { org, project, stack }))?.name.project;
  }

  it("leads to a stack only within the claiming token's scope and the stack's org", async () => {
    for (const project of ['side', 'net', 'rival']) {
      await admin('POST', `/v1/stacks/moved/${project}/dev`);
      const { id } = await api.store.stacks.find({ org: 'moved', project, stack: 'dev' });
      await api.store.stacks.change(id, (stack) => ({ ...stack, checkpoint: 'any' }));
    }
    const [side, net] = await Promise.all(
      ['side', 'net'].map((name) => holder({ role: 'deploy', scope: `moved/${name}` })),
    );
    expect((await claim(side, 'moved/side/dev')).body.backend).toEqual({ address, scope: 'moved/side' });
    expect([await foundBy('moved/side/prod'), await foundBy('moved/app/dev')]).toEqual(['side', undefined]);

    expect((await claim(admin, 'moved/net/dev')).body.backend.scope).toBe('moved');
    const readers = ['moved/side/prod', 'moved/app/dev', 'acme/shop/dev'];
    expect(await Promise.all(readers.map(foundBy))).toEqual(['net', 'net', undefined]);
    expect((await claim(admin, 'moved/rival/dev')).status).toBe(409);
    expect((await admin('GET', '/v1/stacks/moved/rival/dev')).body.backend).toBeUndefined();
    expect((await claim(net, 'moved/net/dev', null)).status).toBe(403);
    expect((await claim(admin, 'moved/net/dev', 'net.tfstate')).status).toBe(400);

    await claim(admin, 'moved/net/dev', null);
    expect((await claim(admin, 'moved/rival/dev')).status).toBe(200);
    expect(await foundBy('moved/app/dev')).toBe('rival');
  });
});
