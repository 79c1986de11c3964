// The one tenant that a Lambda environment or a job serves for its whole life.
import assert from 'node:assert';
import type { Assignment } from '../model/assignments.ts';
import { UserError } from '../model/diagnostics.ts';
import type { Report } from '../model/provider.ts';
import { type ServiceEnvironment, schemaRoot } from '../model/topology.ts';
import { connectWorker } from '../store/aws/connect.ts';
import { StsRoles } from '../store/aws/roles.ts';
import type { WorkerAws } from '../store/ports.ts';
import { WorkerStore } from '../store/worker-store.ts';
import { tryFence } from './fence.ts';
import { createProviderHost, type OwnHost } from './host/host.ts';

export interface Connected {
  store: WorkerStore;
  host: OwnHost;
  /** Sessions have a host of their own, so that no step sees what a program writes, in a pool as on Lambda. */
  sessionHost: OwnHost;
  tryFence(report: Report): Promise<void>;
}

export class Tenant {
  readonly #environment: ServiceEnvironment;
  #served: { tenant: string; host: OwnHost; sessionHost: OwnHost; store: WorkerStore } | undefined;

  constructor(environment: ServiceEnvironment) {
    this.#environment = environment;
  }

  /** `newest` gives the ticket's assignment as last renewed. The SDK asks for it again before its credentials expire. */
  connect(newest: () => Assignment): Connected {
    const { tenant, pool } = newest();
    // This is checked before anything of the ticket is opened, in case Lambda should ever mix two tenants.
    assert(!this.#served || this.#served.tenant === tenant, 'this process has served another tenant');
    const credentials = async () => ({
      ...newest().credentials,
      expiration: new Date(newest().credentials.expiresAtMs),
    });
    const aws = connectWorker(this.#environment, { credentials });
    const store = new WorkerStore(aws);
    const newHost = (): OwnHost =>
      createProviderHost({
        // A provider outlives the ticket that started it, so it reads its schema with the last ticket's credentials.
        schemas: { root: schemaRoot(pool, tenant), blobs: () => (this.#served?.store ?? store).artifacts },
        platform: this.#environment.UPDRAFT_PLATFORM,
        environment: process.env,
      });
    const { host, sessionHost } = this.#served ?? { host: newHost(), sessionHost: newHost() };
    this.#served = { tenant, host, sessionHost, store };
    return { store, host, sessionHost, tryFence: (report) => this.#tryFence(newest(), aws, report) };
  }

  async #tryFence(assignment: Assignment, aws: WorkerAws, report: Report): Promise<void> {
    const { tenant, readOnlyRefusal } = assignment;
    const standing = {
      aws: connectWorker(this.#environment),
      roles: new StsRoles(),
      runRole: this.#environment.UPDRAFT_RUN_ROLE,
    };
    await tryFence({ address: assignment, tenant, aws, standing }, report);
    if (readOnlyRefusal)
      throw new UserError(`STS refuses the session policies of a run that may only read: ${readOnlyRefusal}`);
  }

  async close(): Promise<void> {
    await this.#served?.host.close();
    await this.#served?.sessionHost.close();
  }
}
