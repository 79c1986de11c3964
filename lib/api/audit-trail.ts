// One request's entry in the audit log. It is written ahead of the change and again with the result, so that a
// function which dies between the two leaves an entry whose result is unknown, never a change with no entry.

import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import type { Holder } from '../access/tokens.ts';
import type { Route } from '../contract/route.ts';
import type { Scope } from '../model/access.ts';
import { type AuditEvent, AuditLog, newAuditKey } from '../store/audit.ts';
import type { Store } from '../store/store.ts';

export type Particulars = Pick<AuditEvent, 'action' | 'target' | 'detail'> & { user?: string };

export class AuditTrail {
  readonly #log: AuditLog;
  readonly #holder: Holder | undefined;
  readonly #event: APIGatewayProxyEventV2;
  readonly #atMs = Date.now();
  readonly #key = newAuditKey(this.#atMs);
  /** Absent if the route names no action. */
  #own: Particulars | undefined;
  #target: Scope;
  #described = false;
  #begun = false;

  /** There is no holder on a route that checks a proof of its own. */
  constructor(store: Store, route: Route, event: APIGatewayProxyEventV2, holder: Holder | undefined) {
    this.#log = store.open(AuditLog);
    this.#event = event;
    this.#holder = holder;
    this.#own = route.audit === undefined ? undefined : { action: route.audit };
  }

  /** The first thing that the caller's rights were judged against is what the request is about. */
  concerns(target: Scope): void {
    this.#target ??= target;
  }

  /** A stranger must not be able to write to the log, so without a holder only success is recorded. */
  async begin(): Promise<void> {
    if (!this.#own || !this.#holder) return;
    await this.#log.record({ ...this.#entry(this.#own), result: 'unknown' }, this.#key);
    this.#begun = true;
  }

  /** The first fills in the request's own entry, if it has one. Any other is written now. */
  async add(particulars: Particulars): Promise<void> {
    if (!this.#own || this.#described) {
      return this.#log.record({ ...this.#entry(particulars), atMs: Date.now() });
    }
    this.#own = particulars;
    this.#described = true;
  }

  async end(result: 'done' | 'refused'): Promise<void> {
    if (!this.#own || (!this.#holder && result === 'refused')) return;
    // Until the route has accepted them, the path's other parts may be anything, even a secret in the wrong place.
    const { org: _org, project: _project, stack: _stack, ...others } = this.#event.pathParameters ?? {};
    const detail = this.#own.detail ?? ((result === 'done' && Object.values(others).join(' ')) || undefined);
    await this.#log.record({ ...this.#entry(this.#own), detail, result }, this.#key).catch((error) => {
      // The entry is there, and the caller must still hear what became of the change.
      if (!this.#begun) throw error;
    });
  }

  #entry({ action, target, detail, user }: Particulars): AuditEvent {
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
