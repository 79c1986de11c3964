import { mkdirSync, mkdtempSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ARCHIVE_TAG, ASSET_TAG, SIGNATURE } from '../../lib/model/values.ts';
import { temporaryFolder } from '../support/service.ts';

const scratch = realpathSync(temporaryFolder());

/** A file whose text starts with `#!` is executable. */
export function folderWith(files: Record<string, string | Uint8Array | { link: string }>) {
  const root = mkdtempSync(join(scratch, 'case-'));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    if (typeof content === 'object' && 'link' in content) symlinkSync(content.link, join(root, path));
    else writeFileSync(join(root, path), content, { mode: String(content).startsWith('#!') ? 0o700 : 0o600 });
  }
  return root;
}

export const asset = (fields) => ({ [SIGNATURE]: ASSET_TAG, ...fields });
export const archive = (fields) => ({ [SIGNATURE]: ARCHIVE_TAG, ...fields });
export const text = (bytes) => bytes && Buffer.from(bytes).toString();
