// Which of a run's pins serves a request or a provider's record, and what the default provider of a version is called.
import { isDeepStrictEqual } from 'node:util';
import compare from 'semver/functions/compare.js';
import valid from 'semver/functions/valid.js';
import type { Resource } from '../model/checkpoint.ts';
import { isTerraformPackage, packageOf } from '../model/names.ts';
import { downloadUrlOf, findPin, type Pin, type PluginChoice, pluginChoiceOf } from '../model/pins.ts';

export const isOlderVersion = (version: string, than: string): boolean =>
  Boolean(valid(version) && valid(than)) && compare(version, than) < 0;

const plainPinsOf = (pins: Pin[], name: string): Pin[] => pins.filter((pin) => pin.package === name && !pin.base);

/** The project's own plugin serves every version that it has no build of, since its numbers promise nothing. */
function exactly(pins: Pin[], version: string): Pin | undefined {
  const [main] = pins;
  if (!main?.versioned) return main;
  return (
    pins.find((pin) => pin.version === version) ?? (main.artifact.kind === 'bundle' ? { ...main, version } : undefined)
  );
}

function parameterised(plugin: Pin | undefined, name: string, { version = '', base }: PluginChoice): Pin | undefined {
  return (
    plugin && base && { ...plugin, package: name, version, versioned: true, base: { ...base, version: plugin.version } }
  );
}

/** The pin of the very version that a program asks for. No other will do. */
export function pinAskedFor(pins: Pin[], name: string, choice: PluginChoice = {}): Pin | undefined {
  const { version, base } = choice;
  if (base) return parameterised(exactly(plainPinsOf(pins, base.name), base.version), name, choice);
  const main = findPin(pins, name);
  if (version === undefined || !main) return main;
  if (isTerraformPackage(name)) return main.version === version ? main : undefined;
  if (!main.versioned) return main;
  return (
    exactly(plainPinsOf(pins, name), version) ?? pins.find((pin) => pin.package === name && pin.version === version)
  );
}

/** The version that wrote the record, or else the next newer one, which can read it. */
export function pinOfRecord(pins: Pin[], provider: Pick<Resource, 'type' | 'inputs'>): Pin | undefined {
  const name = packageOf(provider.type);
  const choice = pluginChoiceOf(provider.inputs);
  // The record of an explicit provider may have its base plugin's version in place of its package's.
  const isAsBase = choice.base?.version === choice.version;
  const declared =
    choice.base && isAsBase && pins.find((pin) => pin.package === name && isDeepStrictEqual(pin.base, choice.base));
  if (declared) return declared;
  const candidates = plainPinsOf(pins, choice.base?.name ?? name);
  const { version } = choice.base ?? choice;
  const newer = candidates.filter((pin) => isOlderVersion(version ?? '', pin.version));
  const plugin =
    (version === undefined ? undefined : exactly(candidates, version)) ??
    newer.sort((a, b) => compare(a.version, b.version))[0] ??
    candidates[0];
  return choice.base ? parameterised(plugin, name, choice) : (plugin ?? findPin(pins, name));
}

/** As Pulumi names it: `default_6_0_0`, and then the download URL, if there is one, in the letters of a name. */
export function defaultProviderName(version: string, url: string | undefined): string {
  const numbers = version.replace(/^([^-+]*)-/, '$1.').replace(/[^A-Za-z0-9-]/g, '_');
  const place = url?.split('/').flatMap((part) => part.replace(/[^\w.-]/g, '_') || []);
  return ['default', numbers, ...(place ? [place.join('/')] : [])].join('_');
}

export const defaultProviderNameOf = (pin: Pin): string =>
  pin.versioned ? defaultProviderName(pin.version, downloadUrlOf(pin)) : 'default';
