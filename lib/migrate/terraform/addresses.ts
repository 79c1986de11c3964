// Parses the addresses of modules, resources and providers in a Terraform state.
import { UserError } from '../../model/diagnostics.ts';
import { IDENTIFIER } from './state-file.ts';

const KEY = String.raw`\[(?:\d+|"(?:[^"\\]|\\.)*")\]`;
const MODULE = String.raw`module\.${IDENTIFIER}(?:${KEY})?`;
const MODULE_STEP = new RegExp(String.raw`module\.(${IDENTIFIER})(${KEY})?(?:\.|$)`, 'guy');
// The second form of a provider's name is Terraform 0.12's.
const PROVIDER = new RegExp(
  String.raw`^((?:${MODULE}\.)*)provider(?:\["([^"]+)"\]|\.(${IDENTIFIER}))(?:\.(${IDENTIFIER})(${KEY})?)?$`,
  'u',
);
const ANY_KEY = new RegExp(KEY, 'gu');

/** The two public registries serve the same providers, so their host is dropped from a source. */
const PUBLIC_HOST = /^registry\.(terraform\.io|opentofu\.org)\//;
export const BUILTIN_SOURCE = 'terraform.io/builtin/terraform';

export interface ModuleStep {
  /** The module's address, from the root down to this step. */
  address: string;
  /** Its name, with its key if it has one. */
  label: string;
}

export interface ProviderAddress {
  source: string;
  /** Empty for the root module's default configuration. */
  labels: string[];
}

const damaged = (what: string, text: string): UserError =>
  new UserError(`This Terraform state is damaged: ${JSON.stringify(text.slice(0, 200))} is not the address of ${what}`);

/** A key is only ever made part of a name, so an escaped control character stays as it is written. */
const keyText = (key: string): string => key.replace(/^\["?|"?\]$/g, '').replace(/\\(["\\])|[$%]([$%]\{)/g, '$1$2');

export function parseModule(address: string): ModuleStep[] {
  const steps = [...address.matchAll(MODULE_STEP)].map(({ 0: whole, 1: name, 2: key, index }) => ({
    address: address.slice(0, index + whole.length).replace(/\.$/, ''),
    label: key ? `${name}-${keyText(key)}` : String(name),
  }));
  if ((steps.at(-1)?.address ?? '') !== address) throw damaged('a module', address);
  return steps;
}

/** What the configuration calls a resource or module, whichever instance of it this is. */
export const withoutKeys = (address: string): string => address.replace(ANY_KEY, '');

export const shortSource = (source: string): string => source.replace(PUBLIC_HOST, '').replace(/^-\//, 'hashicorp/');

export function parseProvider(address: string): ProviderAddress {
  const [whole, module = '', source, legacyName, alias, key] = PROVIDER.exec(address) ?? [];
  if (!whole) throw damaged('a provider', address);
  const short = shortSource(source ?? `-/${legacyName}`);
  const modules = parseModule(module.slice(0, -1)).map(({ label }) => label);
  return {
    source: short === 'hashicorp/terraform' ? BUILTIN_SOURCE : short,
    labels: [...modules, ...(alias ? [alias] : []), ...(key ? [keyText(key)] : [])],
  };
}
