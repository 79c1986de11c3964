// Says how stacks stand, and which stacks read each other.
import assert from 'node:assert';
import type { StackStatus, statusRoutes } from '../../contract/statuses.ts';
import { formatStackName } from '../../model/names.ts';
import { ANSWER_BYTES } from '../../stacks/outline.ts';
import { neighboursOf, statusesOf } from '../../triggers/statuses.ts';
import { type Answers, stackOf, storeAndAmbient } from '../call.ts';
import { PAGE_STACKS, readStackPage } from './stacks.ts';

/** Neighbours are looked for among this many stacks. */
const MAX_STACKS = 10_000;

export const statusAnswers: Answers<typeof statusRoutes> = {
  async listStatuses(call) {
    const query = call.query();
    const found = await readStackPage(call, query);
    const page = found.slice(0, PAGE_STACKS);
    const wanted = page.filter(({ name }) => {
      const { org = name.org, project = name.project } = query;
      return name.org === org && name.project === project;
    });
    const stacks: StackStatus[] = [];
    let bytes = 0;
    for (const status of await statusesOf(storeAndAmbient(call), wanted)) {
      if (bytes > ANSWER_BYTES) break;
      stacks.push(status);
      bytes += Buffer.byteLength(JSON.stringify(status));
    }
    const last = stacks.length < wanted.length ? stacks.at(-1) : page.length < found.length && page.at(-1);
    return { stacks, next: last ? formatStackName(last.name) : undefined };
  },

  async getStatus(call) {
    const [status] = await statusesOf(storeAndAmbient(call), [await stackOf(call)]);
    assert(status, 'every stack has a status');
    return status;
  },

  async getNeighbours(call) {
    const { store, holder } = call;
    const stack = await stackOf(call);
    const inScope = await store.stacks.list({ prefix: holder.scope ? `${holder.scope}/` : '', limit: MAX_STACKS });
    return neighboursOf(store, formatStackName(stack.name), [stack, ...inScope.filter(({ id }) => id !== stack.id)]);
  },
};
