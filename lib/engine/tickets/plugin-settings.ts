// A Pulumi plugin is told the stack's config for its package whichever provider it serves. pulumi-kubernetes takes its
// `strictMode` from there, which guards against the wrong cluster.
import { isTerraformPackage } from '../../model/names.ts';
import { isDynamicPackage, type Pin, pluginOfPin } from '../../model/pins.ts';
import type { PassContext } from '../pass.ts';

/** The settings travel with every batch of steps, and in one variable. */
const MAX_SETTING_LENGTH = 1_000;

/** Secrets are left out, since every command that the plugin starts inherits the variable. */
export function pluginSettings(
  { inputs: { program } }: PassContext,
  pin: Pin | undefined,
): Record<string, string> | undefined {
  if (!pin || isTerraformPackage(pin.package) || isDynamicPackage(pin.package)) return undefined;
  const prefix = `${pluginOfPin(pin).name}:`;
  const settings = Object.entries(program?.source.textConfig?.(program.config) ?? {}).flatMap(
    ([key, { text, secret }]) =>
      key.startsWith(prefix) && !secret && text.length <= MAX_SETTING_LENGTH ? [[key.slice(prefix.length), text]] : [],
  );
  return settings.length > 0 ? Object.fromEntries(settings) : undefined;
}
