// Decides where each plugin comes from.
import { resolve } from 'node:path';
import { UserError } from '../../model/diagnostics.ts';
import type { PluginCache } from '../cache.ts';
import { isInterpreter } from '../interpreter.ts';
import { type PluginName, parsePulumiName } from '../names.ts';
import type { Supply } from '../supply.ts';
import { DownloadSupply, type Publisher, type Watcher } from './downloads.ts';
import { FolderSupply } from './folder.ts';
import { NetworkMirror } from './mirror.ts';
import { PulumiReleases } from './pulumi.ts';
import { PythonReleases } from './python.ts';
import { Registry } from './registry.ts';
import type { Web } from './web.ts';

export interface SourceTools {
  cache: PluginCache;
  web: Web;
  watcher: Watcher;
  environment: NodeJS.ProcessEnv;
}

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/**
 * Requires HTTPS, because keys and checksums come from these servers and nobody on the way may be able to change them.
 */
function secureUrl(variable: string, text: string): URL {
  const url = URL.parse(text);
  if (url && (url.protocol === 'https:' || (url.protocol === 'http:' && LOOPBACK.test(url.hostname)))) {
    url.pathname = url.pathname.replace(/\/?$/, '/');
    return url;
  }
  throw new UserError(`${variable} is not an https:// URL`, 'Plain http:// is allowed only for this machine.');
}

/** The registry that serves the sources which name no host, if it is not OpenTofu's. */
export function configuredRegistry({ UPDRAFT_PLUGIN_REGISTRY: text }: NodeJS.ProcessEnv): URL | undefined {
  return text ? secureUrl('UPDRAFT_PLUGIN_REGISTRY', text.includes('://') ? text : `https://${text}`) : undefined;
}

export class Sources {
  /** The plugin directory, or else a filesystem mirror. */
  readonly folder: FolderSupply | undefined;
  readonly #mirror: URL | undefined;
  readonly #registry: URL | undefined;
  readonly #tools: SourceTools;
  readonly pluginDir: string | undefined;

  constructor(tools: SourceTools, pluginDir: string | undefined) {
    this.#tools = tools;
    this.pluginDir = pluginDir;
    const { cache, environment } = tools;
    const mirror = environment.UPDRAFT_PLUGIN_MIRROR;
    this.#registry = configuredRegistry(environment);
    if (pluginDir) {
      const variable = environment.UPDRAFT_PLUGIN_DIR;
      const fromVariable = variable && resolve(variable) === pluginDir;
      const unset = fromVariable ? 'UPDRAFT_PLUGIN_DIR' : 'it with --plugin-dir ""';
      const remedy = `Nothing is downloaded while one is set: put the plugin there, or unset ${unset}.`;
      this.folder = new FolderSupply(pluginDir, cache, `the plugin directory ${pluginDir}`, remedy);
    } else if (mirror?.includes('://')) {
      this.#mirror = secureUrl('UPDRAFT_PLUGIN_MIRROR', mirror);
    } else if (mirror) {
      const remedy = 'Put the plugin there, or unset UPDRAFT_PLUGIN_MIRROR.';
      this.folder = new FolderSupply(resolve(mirror), cache, `the mirror ${resolve(mirror)}`, remedy);
    }
  }

  /** The registry host for a source that names none. Undefined means OpenTofu's. */
  get defaultHost(): string | undefined {
    return this.#registry?.host;
  }

  async supplyOf(plugin: PluginName): Promise<Supply> {
    const { folder } = this;
    const onlySource = this.pluginDir !== undefined || plugin.kind === 'terraform';
    if (folder && (onlySource || (await folder.atHand(plugin)).length > 0)) return folder;
    return new DownloadSupply(this.#publisherOf(plugin), this.#tools);
  }

  #publisherOf(plugin: PluginName): Publisher {
    if (isInterpreter(plugin)) {
      const mirror = this.#tools.environment.UPDRAFT_PYTHON_MIRROR;
      return new PythonReleases(mirror ? secureUrl('UPDRAFT_PYTHON_MIRROR', mirror) : undefined, this.#tools.web);
    }
    if (plugin.kind === 'pulumi') {
      const downloadUrl = plugin.downloadUrl ?? (this.#tools.environment.UPDRAFT_PLUGIN_DOWNLOAD_URL || undefined);
      return new PulumiReleases(parsePulumiName(plugin.name, downloadUrl), this.#tools);
    }
    if (this.#mirror) return new NetworkMirror(plugin, this.#mirror, this.#tools);
    const configured = plugin.anyHost || plugin.host === this.#registry?.host ? this.#registry : undefined;
    return new Registry(plugin, configured ?? new URL(`https://${plugin.host}`), this.#tools);
  }
}
