import { expect, it } from 'vitest';
import { countsText, describeReach } from '../../lib/display/counts.ts';
import { lastRecorded } from '../../lib/display/drift.ts';
import { changesOf } from '../../lib/display/outcomes.ts';
import { secret } from '../../lib/model/values.ts';

const urnOf = (name) => `urn:pulumi:dev::shop::toy:index:Thing::${name}`;
const step = (action, more = {}, name = 'db') => ({ type: 'planned', urn: urnOf(name), action, changes: [], ...more });
const call = (operation, outcome = 'finished', replacing = false) => ({
  urn: urnOf('db'),
  operation,
  outcome,
  replacing,
  startMs: 0,
  endMs: 1,
});
const half = (operation, outcome = 'finished') => call(operation, outcome, true);
const succeeded = (counts) => ({ status: 'succeeded', counts });
const cancelled = { status: 'cancelled', counts: {} };
const outcomes = (plan, spans, result, inDoubt = []) => changesOf(plan, { result, spans, inDoubt: new Set(inDoubt) });

it.each([
  ['a replacement that is not needed', step('replace'), [], { same: 1 }, 'same'],
  ['a replacement that shrinks to an update', step('replace'), [call('update')], { update: 1 }, 'update'],
  ['a replacement that shrinks to its options', step('replace', { options: [{}] }), [], { update: 1 }, 'update'],
  ['an update that shrinks to a move', step('update', { previousUrn: urnOf('old') }), [], { move: 1 }, 'move'],
  ['an update of the state alone', step('update', { stateOnly: true }), [], { update: 1 }, 'update'],
  ['an update of what has gone meanwhile', step('update'), [call('create')], { create: 1 }, 'create'],
  ['a delete of what the program declares after all', step('delete'), [], { same: 1 }, 'same'],
  ['a delete that shrinks to a forget', step('delete'), [], { forget: 1 }, 'forget'],
  ['a delete of what was deleted earlier', step('delete'), [], { delete: 1 }, 'delete'],
  ['an import with an update', step('import'), [call('update')], { import: 1 }, 'import'],
  [
    'a create that is tried again',
    step('create'),
    [call('create', 'errored'), call('create')],
    { create: 1 },
    'create',
  ],
])('says what became of %s', (_, planned, spans, counts, action) => {
  expect(outcomes([planned], spans, succeeded(counts))).toMatchObject([{ action, progress: 'done' }]);
});

it('does not guess which of two deletes without a call has been counted', () => {
  const changes = outcomes([step('delete'), step('delete', {}, 'web')], [], succeeded({ delete: 1, same: 1 }));
  expect(changes.map(({ action }) => action)).toEqual(['uncalled', 'uncalled']);
});

it.each([
  [[half('create')], undefined, 'half done', 'created the replacement; the original is not deleted yet'],
  [[half('delete')], undefined, 'half done', 'deleted the original; the replacement is not created yet'],
  [[half('create')], cancelled, 'half done', 'created the replacement; the original was not deleted by this run'],
  [[half('delete')], cancelled, 'half done', 'deleted the original; the replacement was not created by this run'],
  [
    [half('delete'), half('create', 'errored')],
    cancelled,
    'failed',
    'deleted the original; failed to create the replacement',
  ],
  [
    [half('create'), half('delete', 'running')],
    cancelled,
    'unfinished',
    'created the replacement; the run ended while deleting the original',
  ],
  [
    [half('create')],
    succeeded({ replace: 1 }),
    'done',
    'created the replacement; the original was not deleted by this run',
  ],
  [[half('create'), half('delete')], cancelled, 'done', undefined],
  [[], cancelled, 'not run', undefined],
])('says which half of a replacement is done: %#', (spans, result, progress, halves) => {
  const [change] = outcomes([step('replace')], spans, result);
  expect([change.progress, change.halves?.join('; ')]).toEqual([progress, halves]);
});

it('says that a replacement is in doubt once its original has gone', () => {
  const [change] = outcomes([step('replace')], [half('delete'), half('create', 'errored')], cancelled, [urnOf('db')]);
  expect(change).toMatchObject({
    progress: 'in doubt',
    halves: ['deleted the original', 'in doubt: cut off while creating the replacement'],
  });
});

it.each([
  ['refresh', true, undefined, '1 changed, 3 reported gone'],
  ['refresh', false, 'waiting', '1 to update in the state, 3 to remove from the state'],
  ['refresh', false, undefined, '1 updated in the state, 3 removed from the state'],
  ['up', true, undefined, '1 to update, 3 to delete'],
  ['up', false, 'waiting', '1 to update, 3 to delete'],
  ['up', false, undefined, '1 updated, 3 deleted'],
])('words the counts of %s, read-only %s, approval %s', (kind, readOnly, approval, text) => {
  expect(countsText({ kind, readOnly, result: { approval, counts: { update: 1, delete: 3 } } })).toBe(text);
});

it('tells an approver when nothing is deleted for real', () => {
  for (const kind of ['refresh', 'import', 'import-state', 'state-delete', 'state-protect', 'remove-stack'])
    expect(describeReach({ kind })).toContain('Nothing in the cloud');
  expect(describeReach({ kind: 'destroy', result: { counts: { forget: 1 } } })).toContain('is not deleted');
  expect(describeReach({ kind: 'destroy', result: { counts: { delete: 1 } } })).toBeUndefined();
});

it('names a drifted object by its id and its names, and keeps their masks', () => {
  const before = { content: 'hello', user_name: secret(null), path: '', filename: '/a', id: '1' };
  expect(lastRecorded({ values: { before } })).toEqual([
    ['id', '1'],
    ['filename', '/a'],
    ['user_name', secret(null)],
  ]);
});
