// A shell's AWS settings. They decide which account local mode's plugins act on, so the CLI and the server compare theirs.
import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

/** The CLI sends its digest to its own local mode in this header. */
export const AMBIENT_HEADER = 'x-updraft-ambient';

/** The second is set by updraft itself. */
const IRRELEVANT = ['AWS_PAGER', 'AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED'];

export function ambientSettings(): Record<string, string> {
  const given = Object.entries(process.env).filter(
    ([name, value]) => /^AWS_\w+$/i.test(name) && value && !IRRELEVANT.includes(name),
  );
  return {
    // AWS's single sign-on keeps its tokens here, and no other variable can name the place.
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

/** Covers the files too, since a warm provider does not read them again. It holds credentials. */
export function ambientText(): string {
  const settings = ambientSettings();
  const files = [settings.AWS_CONFIG_FILE, settings.AWS_SHARED_CREDENTIALS_FILE].map((path) => contentOf(path));
  return JSON.stringify([Object.entries(settings).sort(), files]);
}

/** `key` keeps the digest from being guessed at. */
export function ambientDigest(key: string, text = ambientText()): string {
  return createHmac('sha256', key).update(text).digest('hex');
}
