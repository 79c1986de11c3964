// The ambient AWS settings: the `AWS_*` variables and files of a shell. In local mode they decide which account the
// plugins act on, so the CLI and the local server compare digests of theirs.
import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

/** The CLI sends the digest of its settings to its own local server in this header. */
export const AMBIENT_HEADER = 'x-updraft-ambient';

/** These variables do not affect the account. updraft itself sets the second. */
const IRRELEVANT = ['AWS_PAGER', 'AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED'];

export function ambientSettings(): Record<string, string> {
  const given = Object.entries(process.env).filter(
    ([name, value]) => /^AWS_\w+$/i.test(name) && value && !IRRELEVANT.includes(name),
  );
  return {
    // AWS's single sign-on keeps its tokens under HOME, and no other variable can name that place.
    HOME: homedir(),
    AWS_CONFIG_FILE: join(homedir(), '.aws', 'config'),
    AWS_SHARED_CREDENTIALS_FILE: join(homedir(), '.aws', 'credentials'),
    ...Object.fromEntries(given),
  };
}

function contentOf(path = ''): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** A digest of each `AWS_*` variable, so that a run can tell which one has changed. A file counts by its content. */
export function ambientDigests(key: string): string {
  const { HOME: _home, ...settings } = ambientSettings();
  const digests = Object.entries(settings).flatMap(([name, value]) => {
    const text = /^AWS_(CONFIG|SHARED_CREDENTIALS)_FILE$/.test(name) ? contentOf(value) : value;
    return text ? [`${name}=${createHmac('sha256', key).update(text).digest('hex')}`] : [];
  });
  return digests.join(',');
}

/**
 * All the settings as one text, which holds credentials. It includes the files, since a warm provider does not read
 * them again.
 */
export function ambientText(): string {
  const settings = ambientSettings();
  const files = [settings.AWS_CONFIG_FILE, settings.AWS_SHARED_CREDENTIALS_FILE].map((path) => contentOf(path));
  return JSON.stringify([Object.entries(settings).sort(), files]);
}

/** The digest is keyed, so that nobody can test a guess at the credentials against it. */
export function ambientDigest(key: string, text = ambientText()): string {
  return createHmac('sha256', key).update(text).digest('hex');
}
