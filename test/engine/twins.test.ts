// Two records can stand for one object. Deleting one of them never takes the object from the other.
import { describe, expect, it } from 'vitest';
import { parseUrn } from '../../lib/model/names.ts';
import { applyLateResults } from '../../lib/state/late-results.ts';
import { Accounts } from './accounts.ts';
import { type Goals, TF_THING } from './goals.ts';
import { type Row, TestStack, table } from './harness.ts';

const thing = (key: string, value = 'v', more = {}) => ({ type: TF_THING, inputs: { key, value }, ...more });
const [ARNS, NAMES] = [{}, { hasArns: false }];
const [FILES, ATTACHMENTS] = [
  { ...NAMES, idIsContent: true },
  { ...NAMES, idIsRandom: true },
];

interface Case extends Omit<Row, 'steps' | 'before' | 'after'> {
  between?(cloud: Accounts, stack: TestStack): unknown;
  /** What the run does to the cloud. */
  changes: string[];
  /** Something that the run says. */
  says?: string;
  /** What a second `up` still has to do. */
  later?: string[];
}

/** Afterwards the cloud holds exactly what the goals say, and the state knows it. */
function row(kind: Partial<Accounts>, first: Goals, { between, changes, says, later = [], ...rest }: Case): Row {
  let cloud: Accounts;
  return {
    ...rest,
    steps: [],
    async before(stack) {
      cloud = Object.assign(new Accounts(stack), kind);
      expect((await stack.run({ goals: first })).errors).toEqual([]);
      await between?.(cloud, stack);
      cloud.changes.length = 0;
    },
    async after(stack, { events }) {
      expect(cloud.changes.splice(0).map((change) => change.replace('111/', ''))).toEqual(changes);
      if (says) expect(JSON.stringify(events)).toContain(says);
      cloud.failing = [];
      expect((await stack.run({ goals: rest.goals })).errors).toEqual([]);
      expect(cloud.changes.map((change) => change.replace('111/', ''))).toEqual(later);
      const wanted = Object.values(rest.goals).map(({ inputs }) => [`111/${inputs.key}`, inputs]);
      expect(Object.fromEntries(cloud.objects)).toEqual(Object.fromEntries(wanted));
      expect(stack.state.pending_operations).toEqual([]);
      const check = await stack.run({ goals: rest.goals, work: { kind: 'refresh', mode: 'preview' } });
      expect(check.result).toMatchObject({ status: 'succeeded', changed: false });
    },
  };
}

const old = { old: thing('x') };
const renamed = { goals: { fresh: thing('x') }, plan: ['create fresh', 'delete old'], says: 'may be the same object' };
const rewritten = { ...renamed, goals: { fresh: thing('x', 'new') } };

table('a renamed key keeps its object', {
  'that has an ARN': row(ARNS, old, {
    ...rewritten,
    changes: ['create x'],
    result: { counts: { create: 1, forget: 1 } },
  }),
  'whose id is its name': row(NAMES, old, { ...renamed, changes: ['create x'] }),
  'whose id is its name, with new content': row(NAMES, old, { ...rewritten, changes: ['create x'] }),
  'whose id is its content': row(FILES, old, { ...renamed, changes: ['create x'] }),
  'whose id is its content, with new content': row(FILES, old, { ...rewritten, changes: ['create x'] }),
  'whose id is random': row(ATTACHMENTS, old, { ...renamed, changes: ['create x', 'delete x', 'create x'] }),
  'with no preview': row(FILES, old, { goals: renamed.goals, work: { mode: 'apply' }, changes: ['create x'] }),
  'when making it again fails': row(
    ATTACHMENTS,
    { ...old, twin: thing('x') },
    {
      goals: { twin: thing('x') },
      between: (cloud) => cloud.failing.push('create 111/x'),
      errors: [/refuses/],
      changes: ['delete x'],
      later: ['create x'],
    },
  ),
  'when the run stops before it has looked': row(
    ATTACHMENTS,
    { ...old, y: thing('y') },
    {
      goals: renamed.goals,
      between: (cloud) => cloud.failing.push('delete 111/y'),
      errors: [/refuses/],
      changes: ['create x', 'delete x'],
      later: ['create x', 'delete y'],
    },
  ),
});

const createFirst = { a: thing('x', 'v', { deleteBeforeReplace: false }) };
const replaced = { goals: createFirst, options: { replaces: ['*::a'] }, plan: ['replace a'] };

table('an object outlasts', {
  'a create-first replacement that lands on it': row(NAMES, createFirst, { ...replaced, changes: ['create x'] }),
  'such a replacement under a new id': row(ATTACHMENTS, createFirst, {
    ...replaced,
    changes: ['create x', 'delete x', 'create x'],
  }),
  'an old copy that a later run deletes': row(NAMES, createFirst, {
    between(_cloud, stack) {
      stack.state.resources.push({ ...stack.record('a'), delete: true });
    },
    goals: createFirst,
    plan: ['forget a'],
    changes: [],
  }),
  'the removal of one of two records, which the plan shows': row(
    FILES,
    { ...old, twin: thing('x') },
    {
      goals: { twin: thing('x') },
      plan: ['forget old'],
      changes: [],
    },
  ),
  'a destroy of one of two records': row(
    ATTACHMENTS,
    { ...old, twin: thing('x') },
    {
      goals: { twin: thing('x') },
      work: { kind: 'destroy' },
      options: { targets: ['*::old'] },
      says: 'may be the same object',
      changes: ['delete x', 'create x'],
    },
  ),
  'the delete-first replacement of its twin': row(
    FILES,
    { a: thing('x') },
    {
      goals: { b: thing('x'), a: thing('y', 'v', { dependsOn: ['b'] }) },
      changes: ['create x', 'delete x', 'create y', 'create x'],
    },
  ),
});

table('another object is deleted', {
  'although its id is the same': row(FILES, old, { goals: { fresh: thing('y') }, changes: ['create y', 'delete x'] }),
  'although one that stays has its id': row(
    FILES,
    { ...old, b: thing('y') },
    {
      goals: { b: thing('y') },
      plan: ['delete old'],
      changes: ['delete x'],
    },
  ),
  'although it has the same name in another account': row(
    NAMES,
    {
      p: { type: 'pulumi:providers:tf-mock', inputs: { account: '222' } },
      old: thing('x', 'v', { provider: 'p' }),
    },
    { goals: renamed.goals, changes: ['create x', 'delete 222/x'] },
  ),
});

describe('the create that makes a resource again is in doubt like any other', () => {
  const goals = { twin: thing('x') };
  const doubtsIn = ({ pending_operations }) =>
    pending_operations.filter(({ type }) => type === 'creating').map(({ resource }) => parseUrn(resource.urn).name);
  async function stackWithTwins() {
    const stack = new TestStack();
    Object.assign(new Accounts(stack), ATTACHMENTS);
    await stack.run({ goals: { ...old, ...goals } });
    return stack;
  }

  it('in an export, from its claim until its result', async () => {
    const stack = await stackWithTwins();
    const doubts = [];
    await stack.run({ goals, claimsApart: true, onEntry: (state) => doubts.push(...doubtsIn(state)) });
    expect(doubts).toEqual(['twin']);
    expect(doubtsIn(stack.state)).toEqual([]);
  });

  it('when the run is salvaged, until the next run adopts its result', async () => {
    const stack = await stackWithTwins();
    let result;
    const salvagesAt = ({ claims, results }) => {
      [result] = results;
      return claims.some(({ operation }) => operation === 'create');
    };
    await stack.run({ goals, salvagesAt });
    expect(doubtsIn(stack.state)).toEqual(['twin']);
    stack.state = applyLateResults(stack.state, [{ step: `run-2/${result.step}`, outcome: result.outcome }]).base;
    expect(stack.record('twin')).toMatchObject({ id: result.outcome.state.id });
    expect(await stack.run({ goals })).toMatchObject({ errors: [], result: { changed: false } });
  });
});
