// One request's entry in the audit log. The entry is written before the change, and again with the result. So if the
// function dies in between, the log holds an entry whose result is unknown, and there is never a change with no entry.

import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import type { Holder } from '../access/tokens.ts';
import type { Route } from '../contract/route.ts';
import type { Scope } from '../model/access.ts';
import { type AuditEvent, AuditLog, newAuditKey } from '../store/audit.ts';
import type { Store } from '../store/store.ts';

/** What an answer tells the log. `user` is for a route that has checked a proof other than a token. */
type Description = Pick<AuditEvent, 'action' | 'target' | 'detail'> & { user?: string };

export class AuditTrail {
  readonly #log: AuditLog;
  readonly #holder: Holder | undefined;
  readonly #event: APIGatewayProxyEventV2;
  readonly #atMs = Date.now();
  readonly #key = newAuditKey(this.#atMs);
  /** What the request's own entry says. It is absent if the route has no `audit` action. */
  #ownEntry: Description | undefined;
  #target: Scope;
  #described = false;
  #begun = false;

  /** `holder` is undefined on a route that needs no token. */
  constructor(store: Store, route: Route, event: APIGatewayProxyEventV2, holder: Holder | undefined) {
    this.#log = store.open(AuditLog);
    this.#event = event;
    this.#holder = holder;
    this.#ownEntry = route.audit === undefined ? undefined : { action: route.audit };
  }

  /** The entry's target is the first scope against which the caller's rights were checked. */
  concerns(target: Scope): void {
    this.#target ??= target;
  }

  /** A stranger must not be able to fill the log. So a request without a token is recorded only once it has succeeded. */
  async begin(): Promise<void> {
    if (!this.#ownEntry || !this.#holder) return;
    await this.#log.record({ ...this.#eventOf(this.#ownEntry), result: 'unknown' }, this.#key);
    this.#begun = true;
  }

  /** The first call fills in the request's own entry, if it has one. Every other call writes a separate entry at once. */
  async add(description: Description): Promise<void> {
    if (!this.#ownEntry || this.#described) {
      return this.#log.record({ ...this.#eventOf(description), atMs: Date.now() });
    }
    this.#ownEntry = description;
    this.#described = true;
  }

  async end(result: 'done' | 'refused'): Promise<void> {
    if (!this.#ownEntry || (!this.#holder && result === 'refused')) return;
    // The path's other parameters are recorded only on success. Until the route has accepted them they may be anything,
    // even a secret that was typed in the wrong place.
    const { org: _org, project: _project, stack: _stack, ...others } = this.#event.pathParameters ?? {};
    const detail = this.#ownEntry.detail ?? ((result === 'done' && Object.values(others).join(' ')) || undefined);
    await this.#log.record({ ...this.#eventOf(this.#ownEntry), detail, result }, this.#key).catch((error) => {
      // If the log already holds the first entry, a failure here must not hide the result of the change from the caller.
      if (!this.#begun) throw error;
    });
  }

  #eventOf({ action, target, detail, user }: Description): AuditEvent {
    return {
      atMs: this.#atMs,
      user: user ?? this.#holder?.user ?? 'anonymous',
      action,
      target: target ?? this.#target,
      detail,
      tokenId: this.#holder?.id,
      address: this.#event.requestContext.http.sourceIp,
    };
  }
}
