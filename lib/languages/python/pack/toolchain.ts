// What pip, uv and Poetry projects each turn into: lists of exact packages, which uv installs without choosing anything.
import type { Uv, UvCall } from './uv.ts';

export interface Batch extends UvCall {
  /** By this name uv knows the format of `text`. */
  file: 'requirements.txt' | 'pylock.toml';
  text: string;
}

export interface Resolution {
  /** A package in a folder is always installed as editable, so that an edit of its code needs no new install. */
  batches: Batch[];
  /** The folders and files on this machine that packages come from. */
  localPaths: string[];
  /** The packages that only development needs. They are sent only if the program imports them. */
  development: string[];
  /** More folders that the program imports from. */
  importRoots: string[];
}

export interface Toolchain {
  /** All that decides the resolution, but for its local paths. It is asked again after `resolve`. */
  inputs(): Promise<unknown>;
  resolve(uv: Uv): Promise<Resolution>;
}
