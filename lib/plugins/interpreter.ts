// Python's interpreter as a plugin: how python-build-standalone names its archives, and which of their files are kept.
// One version of CPython is built again and again, so a version here ends in the build's date: 3.13.15+20260929.
import { PYTHON_PACKAGE } from '../model/pins.ts';
import type { PluginName } from './names.ts';

const TRIPLES: Record<string, string> = {
  linux_amd64: 'x86_64-unknown-linux-gnu',
  linux_arm64: 'aarch64-unknown-linux-gnu',
  darwin_amd64: 'x86_64-apple-darwin',
  darwin_arm64: 'aarch64-apple-darwin',
};
const ARCHIVE = /^cpython-(3\.\d+\.\d+\+\d{8})-(.+)-install_only_stripped\.tar\.gz$/;
const EXECUTABLE = /^python\/bin\/python3\.\d+$/;
const LIBRARY = /^python\/(lib\/(?:python3\.\d+\/.+|[^/]+\.(?:so[\d.]*|dylib)))$/;
const UNUSED = /^lib\/python3\.\d+\/(site-packages|idlelib|test|config-[^/]+)\/|\/__pycache__\//;

export const isInterpreter = ({ kind, name }: Pick<PluginName, 'kind' | 'name'>): boolean =>
  kind === 'pulumi' && name === PYTHON_PACKAGE;

/** The name by which compilers and Python's tools know one of our platforms. */
export const tripleOf = (platform: string): string | undefined => TRIPLES[platform];

/** Gives nothing for a pre-release, another kind of build, or a platform that no service runs on. */
export function parseArchiveName(file: string): { version: string; platform: string } | undefined {
  const [, version, triple] = ARCHIVE.exec(file) ?? [];
  const platform = Object.keys(TRIPLES).find((each) => TRIPLES[each] === triple);
  return version && platform ? { version, platform } : undefined;
}

/**
 * Where a file of the archive goes, if it is kept. The rest is headers, manuals and pip, and terminal descriptions whose
 * names differ only by case, which would give a Mac another hash. Changing this would break every lock file.
 */
export function placeInInterpreter(member: string): string | undefined {
  if (EXECUTABLE.test(member)) return 'bin/python3';
  const path = LIBRARY.exec(member)?.[1];
  return path && !UNUSED.test(path) ? path : undefined;
}
