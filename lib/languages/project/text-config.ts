// Config as Pulumi's SDKs and plugins take it: text, with the project file's defaults filled in.
import { type OpenConfig, type OpenConfigValue, plainToJson } from '../../model/config.ts';
import type { TextConfig } from '../../model/sessions.ts';
import { mapValues } from '../../model/values.ts';
import { holdsSecret } from '../yaml/config.ts';
import type { Template } from '../yaml/declarations.ts';

/** Keys are sorted, as Pulumi sorts them. */
function jsonOf(value: OpenConfigValue): string {
  if (value.kind === 'list') return `[${value.items.map(jsonOf).join(',')}]`;
  if (value.kind === 'map') {
    const entries = Object.entries(value.entries).sort(([left], [right]) => (left < right ? -1 : 1));
    return `{${entries.map(([key, item]) => `${JSON.stringify(key)}:${jsonOf(item)}`).join(',')}}`;
  }
  return value.kind === 'plain' ? plainToJson(value.text) : JSON.stringify(value.text);
}

export function textConfig(config: OpenConfig, { projectConfig }: Template): TextConfig {
  const defaults = [...projectConfig].flatMap(([key, { fallback }]) => (fallback ? [[key, fallback] as const] : []));
  return mapValues({ ...Object.fromEntries(defaults), ...config }, (value, key) => ({
    text: 'text' in value ? value.text : jsonOf(value),
    secret: holdsSecret(value) || projectConfig.get(key)?.secret === true,
  }));
}
