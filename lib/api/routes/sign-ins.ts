// Signing a browser in to the console.
import { describeGrant } from '../../access/grants.ts';
import { issueCode, redeemCode } from '../../access/sign-ins.ts';
import { SignInCodeSchema, SignInRequestSchema } from '../../contract/console-api.ts';
import { type NewToken, NewTokenSchema } from '../../model/access.ts';
import { HttpError } from '../errors.ts';
import { type Route, route, type WithBody } from '../route.ts';

async function signIn(call: WithBody<typeof SignInRequestSchema>): Promise<NewToken> {
  const { code } = call.body();
  const minted = code && (await redeemCode(call.store.aws.table, code, Date.now()));
  if (!minted) throw new HttpError(401, 'The sign-in link has been used, or is too old. Run `updraft console` again.');
  const { id, user, scope, parent } = minted;
  const detail = `${id} by token ${parent}: ${describeGrant(minted)}`;
  await call.trail.add({ action: 'token.sign-in', user, target: scope, detail });
  return minted;
}

export const signInRoutes: Route[] = [
  route({
    method: 'POST',
    path: '/v1/sign-in-codes',
    summary: 'Make a code that signs a browser in',
    notes: 'It works once, within two minutes.',
    needs: 'token',
    unaudited: 'The sign-in that it leads to is recorded',
    gives: SignInCodeSchema,
    answer: ({ store, holder }) => issueCode(store.aws.table, holder, Date.now()),
  }),
  route({
    method: 'POST',
    path: '/v1/sign-ins',
    summary: 'Exchange a sign-in code for a token',
    notes: 'The token lasts 12 hours at most, has at most the role `deploy`, and never the right to secrets.',
    needs: 'nothing',
    audit: 'token.sign-in',
    body: SignInRequestSchema,
    gives: NewTokenSchema,
    answer: signIn,
  }),
];
