// The lines of a project's .updraftignore that name a package: `node_modules/NAME`, a path in it, or `!node_modules/NAME`.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { reading } from '../../../bundles/directory.ts';
import { readPatterns } from '../../../bundles/ignored.ts';
import { packageNameIn } from './package-file.ts';

export interface PackageRules {
  /** Each a package's name, or that and a path. */
  omitted: Set<string>;
  added: string[];
}

export function readPackageRules(root: string): PackageRules {
  const file = join(root, '.updraftignore');
  const text = existsSync(file) ? reading(file, () => readPatterns(file)) : '';
  const lines = [...text.matchAll(/^(!?)\/?node_modules\/(\S+?)\/?[ \t]*$/gm)];
  return {
    omitted: new Set(lines.flatMap(([, keep, path = '']) => (keep ? [] : path))),
    added: lines.flatMap(([, keep, path = '']) => (keep && packageNameIn(path)) || []),
  };
}
