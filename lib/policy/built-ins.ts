// The built-in functions that a compiled policy leaves to its host. None of them reaches a file or the network.
import { createHash } from 'node:crypto';
import { RE2JS } from 're2js';
import semver from 'semver';
import { FORMATTER } from './module.ts';
import { sprintf } from './sprintf.ts';

/** OPA's JavaScript runtime brings these itself. */
export const OF_THE_RUNTIME = ['json.is_valid', 'regex.split', 'yaml.is_valid', 'yaml.marshal', 'yaml.unmarshal'];

/** As in OPA, a call with an argument that is of the wrong type, or is malformed, is undefined. */
function onTexts(compute: (...texts: string[]) => unknown): (...given: unknown[]) => unknown {
  return (...given) => {
    try {
      return given.every((each) => typeof each === 'string') ? compute(...given) : undefined;
    } catch {
      return undefined;
    }
  };
}

const hashing = (algorithm: string) => onTexts((text) => createHash(algorithm).update(text).digest('hex'));
const isVersion = (text: unknown): boolean => typeof text === 'string' && semver.valid(text) !== null;

function replaceMatches(text: string, pattern: string, template: string): string {
  const expression = RE2JS.compile(pattern);
  const matcher = expression.matcher(text);
  const groupOf = (name: string): string | null => {
    const number = /^\d+$/.test(name) ? Number(name) : expression.namedGroups()[name];
    return typeof number === 'number' && number <= matcher.groupCount() ? matcher.group(number) : null;
  };
  let [result, end] = ['', -1];
  while (matcher.find()) {
    // Go passes over an empty match that touches the match before it.
    if (matcher.end() === end) continue;
    const expanded = template.replace(/\$(?:\$|(\w+)|\{(\w+)\})/g, (_, bare, braced) =>
      (bare ?? braced) ? (groupOf(bare ?? braced) ?? '') : '$',
    );
    result += text.slice(Math.max(end, 0), matcher.start()) + expanded;
    end = matcher.end();
  }
  return result + text.slice(Math.max(end, 0));
}

const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)$/;
const NS_PER_MS = 1e6;

/** `nowMs` is when the run began, so that every judgement of one run sees the same time. */
export function builtIns(nowMs: number): Record<string, (...given: never[]) => unknown> {
  return {
    [FORMATTER]: sprintf,
    trace: () => true,
    'time.now_ns': () => nowMs * NS_PER_MS,
    'time.parse_rfc3339_ns': onTexts((text) =>
      RFC_3339.test(text) && !Number.isNaN(Date.parse(text)) ? Date.parse(text) * NS_PER_MS : undefined,
    ),
    'regex.replace': onTexts(replaceMatches),
    'strings.count': onTexts((text, part) => (part === '' ? [...text].length + 1 : text.split(part).length - 1)),
    'semver.is_valid': isVersion,
    'semver.compare': onTexts((left, right) => semver.compare(left, right)),
    'crypto.md5': hashing('md5'),
    'crypto.sha1': hashing('sha1'),
    'crypto.sha256': hashing('sha256'),
  };
}
