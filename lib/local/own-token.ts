// The server's own admin token, by which the CLI finds, uses and stops it. A revoked one is replaced, never revived.
import { findToken, newToken, registerToken } from '../access/tokens.ts';
import type { Table } from '../store/ports.ts';
import type { DataFolder } from './data-folder.ts';

const ADMIN = { user: 'admin', role: 'admin' } as const;

export class OwnToken {
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly table: Table,
    private readonly folder: DataFolder,
  ) {}

  /** Makes a new one unless the service knows this one, and says whether it did. Calls take turns. */
  ensure(): Promise<boolean> {
    const next = this.#last.then(() => this.#replaceIfUnknown());
    this.#last = next.catch(() => undefined);
    return next;
  }

  async #replaceIfUnknown(): Promise<boolean> {
    if (await findToken(this.table, this.folder.installation.token)) return false;
    const token = newToken();
    // In this order a crash leaves no admin token that nobody holds.
    this.folder.replaceToken(token);
    await registerToken(this.table, token, ADMIN);
    return true;
  }
}
