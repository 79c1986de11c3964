// Gives a plugin the credentials of a stack's deploy role. A plugin may run for longer than credentials last, so they
// are not passed as variables. The worker keeps fresh ones in a private file, and the plugin's AWS SDK reads that file
// through `credential_process` whenever its own copy expires.

import { mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { removeTree, replaceFile } from '../../disk/folders.ts';
import { messageOf, UserError } from '../../model/diagnostics.ts';
import { DEPLOY_ROLE_TAG } from '../../model/topology.ts';
import { Memo } from './memo.ts';

const CHECK_EVERY_MS = 60_000;
/** A role session lasts an hour. Renewing it at half time leaves room for STS to fail for a while. */
const RENEW_WITHIN_MS = 30 * 60_000;
/** The file gives an expiry this much earlier than the real one, so that no request is signed at the last second. */
const MARGIN_MS = 5 * 60_000;

export type AssumeRole = (
  role: string,
  sessionName: string,
) => Promise<{ accessKeyId: string; secretAccessKey: string; sessionToken: string; expiresAtMs: number }>;

/** One role, assumed for one run and renewed for as long as one plugin process lives. `RoleSession.open` makes it. */
export class RoleSession {
  readonly #renewals = new Memo<void>(0);
  #expiresAtMs = 0;
  #timer: NodeJS.Timeout | undefined;
  readonly #assume: () => ReturnType<AssumeRole>;
  readonly #role: string;
  readonly #directory: string;

  constructor(assume: () => ReturnType<AssumeRole>, role: string, directory: string) {
    this.#assume = assume;
    this.#role = role;
    this.#directory = directory;
  }

  static async open(assumeRole: AssumeRole, role: string, runId: string, parent: string): Promise<RoleSession> {
    const session = new RoleSession(() => assumeRole(role, runId), role, await mkdtemp(join(parent, 'role-')));
    try {
      await session.renew();
      await writeFile(session.configFile, `[default]\ncredential_process = cat "${session.#file}"\n`, { mode: 0o600 });
    } catch (error) {
      await session.close();
      throw error;
    }
    // The next tick repeats a renewal that fails. If every try fails, the plugin reports its expired credentials.
    session.#timer = setInterval(() => session.renew().catch(() => undefined), CHECK_EVERY_MS).unref();
    return session;
  }

  /** The AWS config file to give the plugin. */
  get configFile(): string {
    return join(this.#directory, 'config');
  }

  get #file(): string {
    return join(this.#directory, 'credentials.json');
  }

  /**
   * Assumes the role again, unless the credentials are still fresh. Timers stand still while Lambda is frozen, so the
   * host also calls this before it reuses a process.
   */
  async renew(): Promise<void> {
    if (this.#expiresAtMs - Date.now() > RENEW_WITHIN_MS) return;
    await this.#renewals.get('', async () => {
      const keys = await this.#assume().catch((error: unknown) => {
        if (error instanceof UserError) throw error;
        throw new UserError(
          `The worker could not assume the role ${this.#role}: ${messageOf(error)}`,
          `The role's trust policy must allow the worker's role, and its tag ${DEPLOY_ROLE_TAG} must name the installation.`,
        );
      });
      const document = {
        Version: 1,
        AccessKeyId: keys.accessKeyId,
        SecretAccessKey: keys.secretAccessKey,
        SessionToken: keys.sessionToken,
        Expiration: new Date(keys.expiresAtMs - MARGIN_MS).toISOString(),
      };
      await replaceFile(this.#file, JSON.stringify(document), 0o600);
      this.#expiresAtMs = keys.expiresAtMs;
    });
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await removeTree(this.#directory);
  }
}
