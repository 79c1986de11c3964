// Works out the configuration of a package's default provider from the config keys in the package's namespace.

import assert from 'node:assert';
import { isTerraformPackage, localPackageName } from '../../model/names.ts';
import { own, secret, type Value, type ValueMap } from '../../model/values.ts';
import type { Problems } from '../project/places.ts';
import { quote, suggest } from '../project/suggestions.ts';
import { configDatum } from './config-values.ts';
import { Conformer, type Mismatch } from './conform.ts';
import type { YamlContext } from './evaluation.ts';
import { ANY } from './shapes.ts';

const AUTONAMING = 'pulumi:autonaming';

export function providerConfig(context: YamlContext, packageName: string): ValueMap {
  return read(context, packageName).config;
}

export function checkProviderConfig(context: YamlContext, problems: Problems): void {
  const { template } = context;
  if (context.scope === 'all' && (own(context.config, AUTONAMING) || template.projectConfig.has(AUTONAMING))) {
    const detail = 'New resources would not get the names that it asks for. Remove it, and name them in the program.';
    problems.error(template.projectConfig.get(AUTONAMING)?.at, `${AUTONAMING} is not supported`, detail);
  }
  for (const packageName of Object.keys(context.packages)) {
    for (const { key, summary, detail } of read(context, packageName).mismatches) {
      problems.error(own(context.config, key) ? undefined : template.projectConfig.get(key)?.at, summary, detail);
    }
  }
}

function read(
  { config, template, packages, sharedKeys }: YamlContext,
  packageName: string,
): { config: ValueMap; mismatches: (Mismatch & { key: string })[] } {
  const schema = own(packages, packageName)?.provider;
  const namespace = localPackageName(packageName);
  const keys = new Set([...template.projectConfig.keys(), ...Object.keys(config)]);
  const entries: [string, Value][] = [];
  const mismatches: (Mismatch & { key: string })[] = [];
  for (const key of [...keys].filter((each) => each.startsWith(`${namespace}:`)).sort()) {
    const name = key.slice(namespace.length + 1);
    const declaration = template.projectConfig.get(key);
    const given = own(config, key) ?? declaration?.fallback;
    const property = own(schema?.inputs, name);
    if (!given) continue;
    if (!property && schema && !schema.open) {
      // The key may not be this provider's, if the project or a Pulumi plugin has the same namespace.
      if (namespace === template.project || (namespace !== packageName && own(packages, namespace))) continue;
      // Only a Terraform provider refuses an unknown key. Pulumi's plugins read keys that their schemas leave out.
      if (isTerraformPackage(packageName)) {
        // A shared key may be meant for another project's Pulumi plugin of this name.
        if (sharedKeys?.has(key)) continue;
        const detail = suggest(name, Object.keys(schema.inputs), 'settings');
        mismatches.push({ key, path: [], summary: `Config ${quote(key)} is not a setting of ${namespace}`, detail });
        continue;
      }
    }
    const conformer = new Conformer({
      subject: `Config ${quote(key)}`,
      definitions: schema?.definitions,
      idOf: () => null,
      refuse: () => assert.fail('config holds no outputs of other stacks'),
    });
    const value = conformer.take(configDatum(given, declaration?.shape) ?? null, property?.shape ?? ANY);
    mismatches.push(...conformer.mismatches.map((mismatch) => ({ ...mismatch, key })));
    if (value !== null) entries.push([name, property?.secret || declaration?.secret ? secret(value) : value]);
  }
  return { config: Object.fromEntries(entries), mismatches };
}
