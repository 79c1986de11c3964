// Reads the audit log, reads and sets the installation's retention, and erases removed stacks.

import type { adminRoutes } from '../../contract/admin.ts';
import { encloses } from '../../model/access.ts';
import { formatStackName, StackNameSchema } from '../../model/names.ts';
import { describeRetention } from '../../model/retention.ts';
import { eraseStack, retentionInfo, setRetention } from '../../retention/admin.ts';
import { AuditLog } from '../../store/audit.ts';
import type { Answers } from '../call.ts';
import { HttpError } from '../errors.ts';
import { audit, demandOver } from '../guard.ts';
import { readPath } from '../requests.ts';

/** The scope of the whole installation. */
const EVERYTHING = undefined;

export const adminAnswers: Answers<typeof adminRoutes> = {
  async getAuditLog(call) {
    const { scope, user, action, token: tokenId, since: sinceMs, until: untilMs, ...page } = call.query();
    // A caller who asks for more than the token's scope gets the entries within the token's scope.
    const narrower = encloses(scope, call.holder.scope) ? call.holder.scope : scope;
    demandOver(call, 'admin', narrower);
    return call.store.open(AuditLog).read({ scope: narrower, user, action, tokenId, sinceMs, untilMs }, page);
  },

  async getRetention(call) {
    demandOver(call, 'admin', EVERYTHING);
    return retentionInfo(call.store);
  },

  async setRetention(call) {
    demandOver(call, 'admin', EVERYTHING);
    const { retention } = call.body();
    const before = await setRetention(call.store, retention ?? undefined);
    const detail = `keep history ${describeRetention(retention)} (was ${describeRetention(before)})`;
    await audit(call, { action: 'retention.set', detail });
    return retentionInfo(call.store);
  },

  async eraseStack(call) {
    const name = formatStackName(readPath(call.event, StackNameSchema));
    const { id } = call.body();
    const stack = await call.store.stacks.read(id);
    if (!stack?.removed || formatStackName(stack.name) !== name)
      throw new HttpError(404, `No removed stack named ${name} has that id.`);
    await audit(call, { action: 'stack.erase', detail: id });
    await eraseStack(call.store, id, Date.now());
  },
};
