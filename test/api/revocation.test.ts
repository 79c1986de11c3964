// What ends with a revoked token, and what an admin chooses for.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { DynamoTable } from '../../lib/store/aws/table.ts';
import { JOB, startIssuer } from '../access/issuer.ts';
import { callerOf, refusal, startApi, type TestApi, TOKEN } from './support.ts';

const S = '/v1/stacks/acme/shop/dev';

let api: TestApi;
let issuer: Awaited<ReturnType<typeof startIssuer>>;
let admin: ReturnType<typeof callerOf>;
beforeAll(async () => {
  [api, issuer] = await Promise.all([startApi(), startIssuer()]);
  admin = callerOf(api, TOKEN);
  await admin('POST', S);
});
afterAll(() => {
  issuer.stop();
  return api.stop();
});

const holding = ({ token, id }) => Object.assign(callerOf(api, token), { id });
const make = async (by, request = {}) => holding((await by('POST', '/v1/tokens', { role: 'deploy', ...request })).body);
const revoke = ({ id }, query = '', by = admin) => by('DELETE', `/v1/tokens/${id}${query}`);
const working = (...tokens) => Promise.all(tokens.map(async (by) => (await by('GET', '/v1/service')).status === 200));

it('ends the tokens that it made for its own user, and theirs', async () => {
  const [bo, unrelated] = [await make(admin, { user: 'bo' }), await make(admin, { user: 'bo' })];
  const child = await make(bo);
  const grandchild = await make(child);
  const { body } = await revoke(bo);
  expect(await working(bo, child, grandchild, unrelated)).toEqual([false, false, false, true]);
  expect([body.ended.sort(), body.survivors]).toEqual([[child.id, grandchild.id].sort(), []]);
});

it('spares the successor that revokes it, until an earlier maker is revoked too', async () => {
  const first = await make(admin, { user: 'cy' });
  const second = await make(first);
  const [third, stray] = [await make(second), await make(second)];
  const fourth = await make(third);
  await revoke(second, '', third);
  expect(await working(second, stray, third, fourth)).toEqual([false, false, true, true]);
  await revoke(first);
  expect(await working(third, fourth)).toEqual([false, false]);
});

it.each(['at once', 'afterwards'])('leaves the rest to an admin, who may end it %s', async (when) => {
  const [name, di] = [randomUUID(), await make(admin, { user: 'di', role: 'admin' })];
  const ed = await make(di, { user: 'ed' });
  const eds = await make(ed);
  const claims = [{ name: 'repository', pattern: 'acme/*' }];
  await di('PUT', `/v1/oidc/rules/${name}`, { issuer: issuer.url, audience: JOB.aud, role: 'deploy', claims });
  const job = holding((await di('POST', '/v1/oidc/exchange', { idToken: await issuer.sign(), rule: name })).body);
  const addTrigger = (by, trigger) =>
    by('PUT', `${S}/triggers/${trigger}`, {
      v: 1,
      requestId: name,
      spec: { on: 'upstream', action: 'up' },
      replace: true,
    });
  await addTrigger(await make(di), 'theirs');
  await addTrigger(admin, 'ours');
  const rest = { rules: [name], triggers: [{ stack: 'acme/shop/dev', name: 'theirs' }] };

  if (when === 'afterwards') {
    const { body } = await revoke(di);
    expect([body.survivors.sort(), body.left]).toEqual([[ed.id, eds.id, job.id].sort(), rest]);
    expect(await working(di, ed, eds, job)).toEqual([false, true, true, true]);
    expect(await revoke(eds, '?all=true', ed)).toEqual(refusal(403, 'role admin'));
  }
  expect((await revoke(di, '?all=true')).body).toMatchObject({ survivors: [], removed: rest });
  expect(await working(di, ed, eds, job, admin)).toEqual([false, false, false, false, true]);
  expect((await admin('GET', '/v1/oidc/rules')).body.rules).toEqual([]);
  expect((await admin('GET', `${S}/triggers`)).body.triggers).toMatchObject([{ name: 'ours' }]);
});

it('hands out no token that was being made while its maker was revoked', async () => {
  const fay = await make(admin, { user: 'fay' });
  const put = DynamoTable.prototype.put;
  const spy = vi.spyOn(DynamoTable.prototype, 'put').mockImplementation(async function (item, condition) {
    if (item.parent === fay.id) await revoke(fay);
    return put.call(this, item, condition);
  });
  expect(await fay('POST', '/v1/tokens', { role: 'read' })).toEqual(refusal(401, 'revoked'));
  spy.mockRestore();
  expect((await admin('GET', '/v1/tokens')).body.tokens.filter(({ user }) => user === 'fay')).toEqual([]);
});

it.each([1, 2, 3])('can be repeated after it broke off at deletion %i', async (failing) => {
  const gus = await make(admin, { user: 'gus' });
  const child = await make(gus);
  const grandchild = await make(child);
  const deleteMany = DynamoTable.prototype.deleteMany;
  let count = 0;
  const spy = vi.spyOn(DynamoTable.prototype, 'deleteMany').mockImplementation(function (keys) {
    return keys.length > 0 && ++count === failing
      ? Promise.reject(new Error('throttled'))
      : deleteMany.call(this, keys);
  });
  await revoke(gus);
  spy.mockRestore();
  await revoke(gus);
  expect(await working(gus, child, grandchild)).toEqual([false, false, false]);
});
