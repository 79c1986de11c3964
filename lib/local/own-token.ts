// The server's own admin token, by which the CLI finds, uses and stops it. A revoked one is replaced, never revived.

import { newToken } from '../access/tokens.ts';
import type { Store } from '../store/store.ts';
import { TokenStore } from '../store/tokens.ts';
import type { DataFolder } from './data-folder.ts';

const ADMIN = { user: 'admin', role: 'admin' } as const;

export class OwnToken {
  readonly #tokens: TokenStore;
  readonly #folder: DataFolder;
  #last: Promise<unknown> = Promise.resolve();

  constructor(store: Store, folder: DataFolder) {
    this.#tokens = store.open(TokenStore);
    this.#folder = folder;
  }

  /** Makes a new one unless the service knows this one, and says whether it did. Calls take turns. */
  ensure(): Promise<boolean> {
    const next = this.#last.then(() => this.#replaceIfUnknown());
    this.#last = next.catch(() => undefined);
    return next;
  }

  async #replaceIfUnknown(): Promise<boolean> {
    if (await this.#tokens.find(this.#folder.installation.token)) return false;
    const token = newToken();
    // In this order a crash leaves no admin token that nobody holds.
    this.#folder.replaceToken(token);
    await this.#tokens.register(token, ADMIN);
    return true;
  }
}
