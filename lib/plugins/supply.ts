// A Supply is where pinning gets plugins from. sources/ has the two kinds: a folder, and downloads with their cache.
import type { PluginContent } from './artifact.ts';
import type { Hashes } from './lock.ts';
import type { PluginName } from './names.ts';

export interface Offer {
  version: string;
  /** Absent if the platforms are not known, or if the plugin runs anywhere. */
  platforms?: string[] | undefined;
}

export interface Target {
  plugin: PluginName;
  version: string;
  platform: string;
}

/** A plugin's files on this machine, which have just been hashed. */
export interface Copy {
  source: string;
  content: PluginContent;
  sha256: string;
  /** The SHA-256 of the archive that the files came from, if they came from one. */
  archive?: string | undefined;
  /** How messages name this copy. */
  where: string;
  /** The hashes that the publisher gives for the archives of every platform. */
  archives: Hashes;
}

export interface Supply {
  /** Where this supply looks, for messages. */
  readonly place: string;
  /** What the user can do about a plugin that this supply lacks. */
  readonly remedy: string;
  /** What the user can do about a copy that has changed. */
  repair(target: Target): string;
  /** The versions that can be had without a download. */
  atHand(plugin: PluginName): Promise<Offer[]>;
  /** The versions that can be downloaded. Given `exact`, a source may offer that version without listing the others. */
  published(plugin: PluginName, exact: string | undefined): Promise<Offer[]>;
  /** Returns undefined if there is no such release. If `check` throws for a download, the download is not kept. */
  obtain(target: Target, check: (copy: Copy) => void): Promise<Copy | undefined>;
  /** The hashes for other platforms, as far as they can be had without a download. */
  otherHashes(target: Target): Promise<{ sha256: Hashes; archives: Hashes }>;
}

export const servesPlatform = (offer: Offer, platform: string): boolean => offer.platforms?.includes(platform) ?? true;
