// The full name of a plugin, which says where it comes from.
import { UserError } from '../model/diagnostics.ts';
import { isTerraformPackage, localPackageName, terraformPackage } from '../model/names.ts';

export const DEFAULT_REGISTRY = 'registry.opentofu.org';
const DEFAULT_NAMESPACE = 'hashicorp';

export interface TerraformName {
  kind: 'terraform';
  host: string;
  namespace: string;
  name: string;
  /** The program named no host, so the same provider from another host is acceptable. */
  anyHost: boolean;
}

export interface PulumiName {
  kind: 'pulumi';
  name: string;
  downloadUrl: string | undefined;
}

export type PluginName = TerraformName | PulumiName;

const HOST = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d{1,5})?$/;
const NAMESPACE = /^[a-z0-9][a-z0-9_-]*$/;
const TYPE = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;
const PULUMI_NAME = /^[A-Za-z0-9][\w.-]{0,99}$/;
const DOWNLOAD_SCHEMES = ['https:', 'http:', 'github:', 'gitlab:'];

export const hostPlatform = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;

/** Reads `type`, `namespace/type` or `host/namespace/type`. */
export function parseProviderName(text: string, defaultHost = DEFAULT_REGISTRY): TerraformName {
  const parts = text.trim().toLowerCase().split('/');
  const [name = '', namespace = DEFAULT_NAMESPACE, host = defaultHost] = parts.toReversed();
  const summary = `${JSON.stringify(text)} is not a provider's source`;
  if (name.startsWith('terraform-provider-') || name.includes('_')) {
    const type = name.replace('terraform-provider-', '').replaceAll('_', '-');
    throw new UserError(summary, `A type has no underscore, and no "terraform-provider-". Did you mean "${type}"?`);
  }
  const validHost = HOST.test(host) && URL.canParse(`https://${host}`);
  if (parts.length > 3 || !TYPE.test(name) || !NAMESPACE.test(namespace) || !validHost) {
    throw new UserError(summary, 'Write namespace/type or host/namespace/type, such as hashicorp/random.');
  }
  return { kind: 'terraform', host, namespace, name, anyHost: parts.length < 3 };
}

export function parsePulumiName(name: string, downloadUrl?: string): PulumiName {
  if (!PULUMI_NAME.test(name)) {
    throw new UserError(`${JSON.stringify(name)} is not a plugin's name`, 'Use letters, digits, "-", "_" and ".".');
  }
  const scheme = downloadUrl && URL.canParse(downloadUrl) ? new URL(downloadUrl).protocol : '';
  if (downloadUrl !== undefined && !DOWNLOAD_SCHEMES.includes(scheme)) {
    throw new UserError(
      `The download URL of the plugin ${name} is not one that updraft can use`,
      'Write https://HOST/PATH, github://api.github.com/OWNER[/REPOSITORY] or gitlab://HOST/PROJECT_ID.',
    );
  }
  return { kind: 'pulumi', name, downloadUrl };
}

/** Parses a plugin's name from its package and from the `source` of its pin, its lock entry or a state. */
export function nameOf(packageName: string, source: string | undefined, defaultHost?: string): PluginName {
  if (isTerraformPackage(packageName)) return parseProviderName(source ?? localPackageName(packageName), defaultHost);
  return parsePulumiName(packageName, source === packageName || source === '' ? undefined : source);
}

export function sourceOf(plugin: PluginName): string {
  if (plugin.kind === 'pulumi') return plugin.downloadUrl ?? plugin.name;
  return `${plugin.host}/${plugin.namespace}/${plugin.name}`;
}

/** As messages name it: `hashicorp/random`, or a Pulumi plugin's `aws`. */
export function displayName(plugin: PluginName): string {
  if (plugin.kind === 'pulumi') return plugin.name;
  return plugin.anyHost ? `${plugin.namespace}/${plugin.name}` : sourceOf(plugin);
}

/** Whether `found` can serve as `wanted`. The download URL of a Pulumi plugin is not part of its identity. */
export function isSamePlugin(wanted: PluginName, found: PluginName): boolean {
  if (wanted.kind === 'pulumi' || found.kind === 'pulumi') {
    return wanted.kind === found.kind && wanted.name === found.name;
  }
  const sameHost = wanted.anyHost || wanted.host === found.host;
  return sameHost && wanted.namespace === found.namespace && wanted.name === found.name;
}

export const onAnyHost = (plugin: PluginName): PluginName =>
  plugin.kind === 'terraform' ? { ...plugin, anyHost: true } : plugin;

/** The package that a program gets when it calls the plugin by its own name. */
export const packageFor = (plugin: PluginName): string =>
  plugin.kind === 'terraform' ? terraformPackage(plugin.name) : plugin.name;
