// Shows what committed states hold, with secrets masked: a stack's resources and outputs, and a search of all stacks.

import { resourceTest } from '../../contract/resource-query.ts';
import type { resourceRoutes } from '../../contract/resources.ts';
import { parseStackName } from '../../model/names.ts';
import { checkpointOfVersion } from '../../stacks/history.ts';
import { ANSWER_BYTES, outlineOf, shownOutputs, shownRecords } from '../../stacks/outline.ts';
import { searchStacks } from '../../stacks/search.ts';
import { type Answers, stackOf } from '../call.ts';
import { HttpError } from '../errors.ts';
import { permits } from '../guard.ts';
import { PAGE_STACKS, readStackPage } from './stacks.ts';

export const resourceAnswers: Answers<typeof resourceRoutes> = {
  async listResources(call) {
    const { store } = call;
    const stack = await stackOf(call);
    const [version = stack.version, start = 0] = call.query().after?.split(':').map(Number) ?? [];
    const key = version === 0 ? undefined : await checkpointOfVersion(store, stack, version);
    const rows = await outlineOf(store, key);
    let end = start;
    for (let bytes = 0; end < rows.length && bytes < ANSWER_BYTES; end++) {
      bytes += Buffer.byteLength(JSON.stringify(rows[end]));
    }
    return { resources: rows.slice(start, end), next: end < rows.length ? `${version}:${end}` : undefined };
  },

  async getResource(call) {
    const { urn } = call.query();
    const found = await shownRecords(call.store, (await stackOf(call)).checkpoint, urn);
    if (found.records.length === 0) throw new HttpError(404, "The stack's committed state has no such resource.");
    return found;
  },

  async getOutputs(call) {
    return shownOutputs(call.store, (await stackOf(call)).checkpoint);
  },

  async searchResources(call) {
    const { q, after: cursor } = call.query();
    const [after, row] = cursor?.split(':') ?? [];
    // If the last page ended inside a stack, this page begins with the rest of that stack.
    const name = after && row ? parseStackName(after, { org: '' }) : undefined;
    const resumed = name && permits(call, 'read', name) ? await call.store.stacks.find(name) : undefined;
    const found = await readStackPage(call, { after });
    return searchStacks(call.store, {
      test: resourceTest(q),
      stacks: [...(resumed ? [resumed] : []), ...found.slice(0, PAGE_STACKS)],
      fromRow: resumed ? Number(row) : 0,
      hasMore: found.length > PAGE_STACKS,
    });
  },
};
