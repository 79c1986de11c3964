// The configuration of a package's default provider: the config keys in the package's namespace.
import { isTerraformPackage, localPackageName } from '../../model/names.ts';
import { own, secret, type Value, type ValueMap } from '../../model/values.ts';
import type { Problems } from '../project/places.ts';
import { configDatum } from './config.ts';
import { Conformer, type Mismatch } from './conform.ts';
import type { Setting } from './evaluation.ts';
import { ANY } from './shapes.ts';
import { quote, suggest } from './suggestions.ts';

const AUTONAMING = 'pulumi:autonaming';

export function providerConfig(setting: Setting, packageName: string): ValueMap {
  return read(setting, packageName).config;
}

export function checkProviderConfig(setting: Setting, problems: Problems): void {
  const { template } = setting;
  if (setting.scope === 'all' && (own(setting.config, AUTONAMING) || template.projectConfig.has(AUTONAMING))) {
    const detail = 'New resources would not get the names that it asks for. Remove it, and name them in the program.';
    problems.error(template.projectConfig.get(AUTONAMING)?.at, `${AUTONAMING} is not supported`, detail);
  }
  for (const packageName of Object.keys(setting.packages)) {
    for (const { key, summary, detail } of read(setting, packageName).mismatches) {
      problems.error(own(setting.config, key) ? undefined : template.projectConfig.get(key)?.at, summary, detail);
    }
  }
}

function read(
  { config, template, packages }: Setting,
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
      // The namespace may be shared, with the project or with a Pulumi plugin of the same name.
      if (namespace === template.project || (namespace !== packageName && own(packages, namespace))) continue;
      // Pulumi's plugins read keys that their schemas leave out.
      if (isTerraformPackage(packageName)) {
        const detail = suggest(name, Object.keys(schema.inputs), 'settings');
        mismatches.push({ key, path: [], summary: `Config ${quote(key)} is not a setting of ${namespace}`, detail });
        continue;
      }
    }
    const conformer = new Conformer({
      subject: `Config ${quote(key)}`,
      definitions: schema?.definitions,
      idOf: () => null,
    });
    const value = conformer.take(configDatum(given, declaration?.shape) ?? null, property?.shape ?? ANY);
    mismatches.push(...conformer.mismatches.map((mismatch) => ({ ...mismatch, key })));
    if (value !== null) entries.push([name, property?.secret || declaration?.secret ? secret(value) : value]);
  }
  return { config: Object.fromEntries(entries), mismatches };
}
