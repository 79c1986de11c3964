// Assumes a stack's deploy role through STS.
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import { type Connection, clientSettings, SMALL_CALLS } from './clients.ts';

export interface RoleCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken: string;
  expiresAtMs: number;
}

/** Workers already run as a role, and a role assumed from a role lasts an hour at most. */
const SESSION_SECONDS = 3600;

/** STS takes 2 to 64 characters from a small alphabet. */
const legalSessionName = (name: string): string =>
  name
    .replace(/[^\w+=,.@-]/g, '-')
    .slice(0, 64)
    .padEnd(2, '-');

export async function assumeRole(
  role: string,
  sessionName: string,
  connection: Connection = {},
): Promise<RoleCredentials> {
  const client = new STSClient(clientSettings(connection, SMALL_CALLS));
  try {
    const { Credentials: given } = await client.send(
      new AssumeRoleCommand({
        RoleArn: role,
        RoleSessionName: legalSessionName(sessionName),
        DurationSeconds: SESSION_SECONDS,
      }),
    );
    if (!given?.AccessKeyId || !given.SecretAccessKey || !given.SessionToken || !given.Expiration) {
      throw new Error(`STS answered without credentials for ${role}`);
    }
    return {
      accessKeyId: given.AccessKeyId,
      secretAccessKey: given.SecretAccessKey,
      sessionToken: given.SessionToken,
      expiresAtMs: given.Expiration.getTime(),
    };
  } finally {
    client.destroy();
  }
}
