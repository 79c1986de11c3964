// A deploy role's credentials, for plugins. The worker keeps them fresh in a private file, and the plugin's AWS SDK
// reads that file through `credential_process` whenever the ones that it holds run out.
import { mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, UserError } from '../../model/diagnostics.ts';
import { DEPLOY_ROLE_TAG } from '../../model/topology.ts';
import { removeTree, replaceFile } from '../../plugins/disk.ts';
import { Memo } from './memo.ts';

const CHECK_EVERY_MS = 60_000;
/** Sessions last an hour. Renewing at half time leaves room for STS to fail for a while. */
const RENEW_WITHIN_MS = 30 * 60_000;
/** SDKs are told that credentials end this much sooner, so that no request is signed with their last seconds. */
const MARGIN_MS = 5 * 60_000;

export type AssumeRole = (
  role: string,
  sessionName: string,
) => Promise<{ accessKeyId: string; secretAccessKey: string; sessionToken: string; expiresAtMs: number }>;

/** One role, assumed for one run, for as long as one plugin process lives. */
export class RoleSession {
  private readonly renewals = new Memo<void>(0);
  private expiresAtMs = 0;
  private timer: NodeJS.Timeout | undefined;

  private constructor(
    private readonly assume: () => ReturnType<AssumeRole>,
    private readonly role: string,
    private readonly directory: string,
  ) {}

  static async open(assumeRole: AssumeRole, role: string, runId: string, parent: string): Promise<RoleSession> {
    const session = new RoleSession(() => assumeRole(role, runId), role, await mkdtemp(join(parent, 'role-')));
    try {
      await session.renew();
      await writeFile(session.configFile, `[default]\ncredential_process = cat "${session.file}"\n`, { mode: 0o600 });
    } catch (error) {
      await session.close();
      throw error;
    }
    // A renewal that fails is tried again; if they all do, the plugin reports its expired credentials.
    session.timer = setInterval(() => session.renew().catch(() => undefined), CHECK_EVERY_MS).unref();
    return session;
  }

  get configFile(): string {
    return join(this.directory, 'config');
  }

  private get file(): string {
    return join(this.directory, 'credentials.json');
  }

  /** Does nothing while they are fresh. Timers stand still in a frozen Lambda, so a reused process needs this first. */
  async renew(): Promise<void> {
    if (this.expiresAtMs - Date.now() > RENEW_WITHIN_MS) return;
    await this.renewals.get('', async () => {
      const keys = await this.assume().catch((error: unknown) => {
        if (error instanceof UserError) throw error;
        throw new UserError(
          `The worker could not assume the role ${this.role}: ${messageOf(error)}`,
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
      await replaceFile(this.file, JSON.stringify(document), 0o600);
      this.expiresAtMs = keys.expiresAtMs;
    });
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    await removeTree(this.directory);
  }
}
