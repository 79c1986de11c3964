// Holds a stack's state to what really exists: the toy's cloud, and a folder of files.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { ToyCall } from '../support/toy.ts';
import { ALWAYS_DELETED_FIRST, FILES, type Revision, THINGS } from './program.ts';
import { nameIn, type Stack } from './stack.ts';

type State = Awaited<ReturnType<Stack['state']>>;

/** `id` is a thing's name or a file's path. */
interface Existing {
  id: string;
  resource: string;
  revision: string;
}

const idOf = ({ inputs }) => inputs.name ?? inputs.filename;
const isVisible = (record) => idOf(record) !== undefined;

/** Where a thing's calls of one kind began. A crash may have had one repeated. */
const startsOf = (calls: ToyCall[], method: string, resource: string): number[] =>
  calls.flatMap((call, at) =>
    call.phase === 'start' && call.method === method && call.resource === resource ? [at] : [],
  );

function assertBefore(earlier: number[], later: number[], order: string): void {
  assert(earlier.length > 0 && later.length > 0, `A call is missing: ${order}`);
  assert(Math.max(...earlier) < Math.min(...later), `The order was broken: ${order}`);
}

export class Truth {
  constructor(
    private readonly stack: Stack,
    private readonly folder: string,
  ) {}

  private existing(): Existing[] {
    const { cloud } = this.stack;
    const things = cloud.names().map((id) => {
      const { tags, key, value } = cloud.get(id);
      return { id, resource: tags.resource, revision: `${key}/${value}` };
    });
    const files = readdirSync(this.folder).map((name) => {
      const id = join(this.folder, name);
      return { id, resource: name.split('.')[0], revision: readFileSync(id, 'utf8') };
    });
    return [...things, ...files];
  }

  /** `changes` are the toy's, in the run that was hit. */
  checkAfterCrash({ records, doubts }: State, changes: string[]): void {
    const known = [...records.filter((record) => !record.pendingReplacement), ...doubts].map(idOf);
    const existing = this.existing();
    const forgotten = existing.filter(({ id }) => !known.includes(id));
    assert.deepEqual(forgotten, [], 'These exist, and are neither in the state nor in doubt');
    const twice = (list: string[]) => list.filter((each, index) => list.indexOf(each) !== index);
    const copies = existing.map(({ resource, revision }) => `${resource} ${revision}`);
    assert.deepEqual(twice(copies), [], 'These exist twice');
    assert.deepEqual(twice(changes.filter((change) => change.startsWith('create'))), [], 'These were begun twice');
  }

  /** `calls` are the toy's changes, from the run that was hit until the stack converged. */
  checkReplacementOrder(calls: ToyCall[], { deleteFirst }: Revision): void {
    for (const [name, source] of Object.entries(THINGS)) {
      const [creates, deletes] = ['create', 'delete'].map((method) => startsOf(calls, method, name));
      // A thing that is replaced too must go before the one that it uses.
      if (deleteFirst || [name, source].includes(ALWAYS_DELETED_FIRST))
        assertBefore(deletes, creates, `delete ${name}, then create it`);
      else assertBefore(creates, deletes, `create ${name}, then delete the old one`);
    }
  }

  checkDestroyOrder(calls: ToyCall[]): void {
    for (const [name, source] of Object.entries(THINGS).filter(([, each]) => each))
      assertBefore(
        startsOf(calls, 'delete', name),
        startsOf(calls, 'delete', source),
        `delete ${name}, then ${source}`,
      );
  }

  /** Looks for each resource in doubt as its owner would, and says what was found. Gives how many did exist. */
  async settle({ doubts }: State): Promise<number> {
    const found = doubts.filter((doubt) => this.existing().some(({ id }) => id === idOf(doubt)));
    for (const doubt of doubts) {
      const { name, filename } = doubt.inputs;
      // The local provider cannot import a file, so one that exists is removed by hand.
      if (filename) rmSync(filename, { force: true });
      const answer = name && found.includes(doubt) ? ['--id', name] : ['--absent'];
      await this.stack.ok(['state', 'resolve', doubt.urn, ...answer, '--no-wait']);
    }
    return found.length;
  }

  /** With no revision, nothing may be left. */
  checkConverged({ records, doubts }: State, revision: Revision | undefined): void {
    const existing = this.existing();
    const wanted = revision ? [...Object.keys(THINGS), ...FILES] : [];
    assert.deepEqual(
      existing.map((each) => `${each.resource} ${each.revision}`).sort(),
      wanted.map((name) => `${name} ${revision?.key}/${revision?.value}`).sort(),
    );
    assert.deepEqual(records.filter(isVisible).map(idOf).sort(), existing.map(({ id }) => id).sort());
    const unseen = records.filter((record) => !isVisible(record)).map(({ urn }) => nameIn(urn));
    assert.deepEqual([unseen.sort(), doubts], [revision ? ['pet', 'wait'] : [], []]);
  }
}
