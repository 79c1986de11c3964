import { expect } from 'vitest';
import { describeCall } from '../../lib/display/steps.ts';
import { errorDiagnostic } from '../../lib/model/diagnostics.ts';
import { NotBegunError, ProviderError, ProviderLostError } from '../../lib/model/provider.ts';
import { secret } from '../../lib/model/values.ts';
import { type Row, table } from './harness.ts';

const a = (value) => ({ a: { inputs: { key: 'v1', value } } });
const destroy = { work: { kind: 'destroy' } } as const;
const pendingOf = (stack) => stack.state.pending_operations.map(({ type }) => type);
const callsOf = ({ events }) => events.filter((event) => 'operation' in event).map(describeCall);

/** Each call that would change the cloud throws the next of these, once it is claimed. */
const throwing =
  (...errors: ((old) => Error)[]) =>
  (stack) => {
    const left = [...errors];
    const fail = async (old?) => Promise.reject(left.shift()?.(old));
    stack.wrap = (provider) => {
      const plan = provider.plan.bind(provider);
      return Object.assign(provider, {
        delete: ({ old }) => fail(old),
        plan: async (request) => ({ ...(await plan(request)), apply: fail }),
      });
    };
  };
const [notBegun, lost] = [() => new NotBegunError(), () => new ProviderLostError('It died')];

function cancelled(row: Partial<Row>, calls: string[], pending: string[] = []): Row {
  return {
    before: throwing(notBegun),
    steps: [],
    result: { status: 'cancelled' },
    ...row,
    after(stack, ran) {
      expect([callsOf(ran), pendingOf(stack)]).toEqual([calls, pending]);
      row.after?.(stack, ran);
    },
  };
}

table('a step that is claimed, and then does not begin', {
  'a create leaves nothing': cancelled({ goals: a('new') }, []),
  'a delete leaves nothing': cancelled({ state: a('old'), ...destroy }, []),
  'a create that was announced is not run': cancelled({ goals: a('new'), claimsApart: true }, ['creating', 'not run']),
  'a delete that was announced is not run': cancelled({ state: a('old'), ...destroy, claimsApart: true }, [
    'deleting',
    'not run',
  ]),
  'an update does not keep the secrets that it never sent': cancelled(
    {
      state: a('old'),
      goals: a(secret('never sent')),
      claimsApart: true,
      after: (stack) => expect(JSON.stringify(stack.state)).not.toMatch(/__sent|never sent/),
    },
    ['updating', 'not run'],
  ),
  'an earlier attempt that began still counts': cancelled(
    { state: a('old'), ...destroy, claimsApart: true, before: throwing(lost, notBegun) },
    ['deleting', 'failed to delete'],
    ['deleting'],
  ),
  "an earlier run's interruption still counts": cancelled(
    {
      state: a('old'),
      ...destroy,
      claimsApart: true,
      before(stack) {
        stack.state.pending_operations.push({ type: 'updating', resource: stack.record('a') as never });
        throwing(notBegun)(stack);
      },
    },
    ['deleting', 'not run'],
    ['updating'],
  ),
});

const halfDeleted = (outputs) =>
  throwing(
    (old) => new ProviderError([errorDiagnostic('In use')], { ...old, outputs: { ...old.outputs, ...outputs } }),
  );

table('a delete that fails', {
  'records the state that it returns': {
    state: a('old'),
    ...destroy,
    before: halfDeleted({ left: 'half' }),
    steps: [],
    errors: ['a: In use'],
    after: (stack) => expect([stack.record('a')?.outputs?.left, pendingOf(stack)]).toEqual(['half', []]),
  },
  'keeps secret what holds a secret, or is named as one': {
    state: { a: { ...a(secret('hunter2-hunter2')).a, additionalSecretOutputs: ['token'] } },
    ...destroy,
    before: halfDeleted({ left: 'was hunter2-hunter2', token: 'renewed' }),
    steps: [],
    errors: ['a: In use'],
    after: (stack) =>
      expect(stack.record('a')?.outputs).toMatchObject({
        left: secret('was hunter2-hunter2'),
        token: secret('renewed'),
      }),
  },
});
