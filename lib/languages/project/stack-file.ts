// Finds and parses a stack file, `Pulumi.STACK.yaml`.
import { existsSync, readFileSync } from 'node:fs';
import { basename, extname, resolve } from 'node:path';
import { type Config, type ConfigValue, fullConfigKey } from '../../model/config.ts';
import { messageOf, UserError } from '../../model/diagnostics.ts';
import { MAX_CONFIG_DEPTH } from '../../model/limits.ts';
import type { StackName } from '../../model/names.ts';
import { refuseCalls } from './config.ts';
import { parseYamlFile, type YamlFile } from './documents.ts';
import { describeNode, hideNode, isAnchored, isNull, type MapEntry, type ScalarNode, type YamlNode } from './nodes.ts';
import { Problems, rangeOf } from './places.ts';
import type { Project } from './project.ts';
import { nearest } from './suggestions.ts';
import { KEY_RULE } from './trees.ts';

const EXTENSIONS = ['.yaml', '.yml', '.json'];
const KNOWN_KEYS = ['config', 'secretsprovider', 'encryptedkey', 'encryptionsalt', 'environment'];

export interface StackFileTarget {
  root: string;
  project: Project;
  stack: StackName;
  /** The value of `--config-file`. */
  configFile?: string;
}

export interface StackFile {
  name: string;
  yaml: YamlFile;
  config: Config;
  /** From each key of `config` to the way the file spells it. */
  spellings: Map<string, string>;
  /** Present if the file's secrets are encrypted with a passphrase. */
  salt?: string;
}

/**
 * Gives the stack files that exist, the one with the project file's extension first. If none exists, gives the one to
 * make.
 */
export function stackFilePaths({ root, project, stack }: StackFileTarget): [string, ...string[]] {
  const stem = resolve(root, project.stackConfigDir.replaceAll('\\', '/'), `Pulumi.${stack.stack}`);
  const preferred = stem + extname(project.file);
  const [first = preferred, ...others] = [...new Set([preferred, ...EXTENSIONS.map((each) => stem + each)])].filter(
    existsSync,
  );
  return [first, ...others];
}

/** A file that does not exist reads as empty. */
export function readStackBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return Buffer.alloc(0);
    throw new UserError(`Cannot read ${path}`, messageOf(error));
  }
}

/**
 * Without a plain space after the colon, YAML reads `secure:TEXT` as one text, and the ciphertext would be deployed as
 * the value.
 */
function checkSpaceAfterColon(node: ScalarNode, problems: Problems): void {
  const { text } = node.file;
  if (!/^(secure:|[\w.-]+:\u00a0)/.test(node.text)) return;
  const line = text.slice(text.lastIndexOf('\n', node.offset) + 1, node.offset + 1);
  if (!/^\s+[\w.-]$/.test(line)) return;
  hideNode(node);
  problems.error(node, 'A plain space must follow the colon of this key', 'Add one, or quote the line if it is text.');
}

export function configValueOf(node: YamlNode, problems: Problems, depth = 0): ConfigValue {
  if (node.kind === 'scalar') checkSpaceAfterColon(node, problems);
  if (node.kind === 'scalar') return { kind: node.type === 'string' ? 'string' : 'plain', text: node.text };
  if (depth === MAX_CONFIG_DEPTH)
    problems.error(node, `A config value may be nested at most ${MAX_CONFIG_DEPTH} levels deep`);
  const convert = (child: YamlNode): ConfigValue => configValueOf(child, problems, depth + 1);
  if (node.kind === 'list') return { kind: 'list', items: node.items.map(convert) };
  const secure = node.entries.size === 1 ? node.entries.get('secure')?.value : undefined;
  if (secure?.kind === 'scalar' && secure.type === 'string') {
    // The line is hidden from messages, because people sometimes type a secret here in clear.
    hideNode(secure);
    return { kind: 'secure', ciphertext: secure.text };
  }
  return {
    kind: 'map',
    entries: Object.fromEntries([...node.entries].map(([key, { value }]) => [key, convert(value)])),
  };
}

function entriesOf(node: YamlNode | undefined, what: string, problems: Problems): Map<string, MapEntry> {
  if (node?.kind === 'map') return node.entries;
  if (node && !isNull(node)) {
    node.file.hideLikelySecrets();
    problems.error(
      node,
      `${what} must be a map, not ${describeNode(node)}`,
      'Write lines of `key: value`, with a space after the colon.',
    );
  }
  return new Map();
}

function readConfig(
  node: YamlNode | undefined,
  project: string,
  problems: Problems,
): Pick<StackFile, 'config' | 'spellings'> {
  const entries = new Map<string, MapEntry>();
  for (const entry of entriesOf(node, 'config', problems).values()) {
    refuseCalls(entry.value, problems);
    const key = fullConfigKey(entry.key, project);
    const first = key === undefined ? undefined : entries.get(key);
    if (key === undefined) problems.error(entry, `${JSON.stringify(entry.key)} is not a config key`, KEY_RULE);
    else if (first)
      problems.error(entry, `${key} is set twice`, `Line ${rangeOf(first).line} sets it as ${first.key}. Remove one.`);
    else entries.set(key, entry);
    if (entry.key === 'secure' && entry.value.kind === 'scalar' && entry.value.type === 'string') {
      hideNode(entry.value);
      problems.error(
        entry,
        '`secure` is not under a key',
        `Indent it under its key, or write ${project}:secure for a key of that name.`,
      );
    }
  }
  return {
    config: Object.fromEntries([...entries].map(([key, { value }]) => [key, configValueOf(value, problems)])),
    spellings: new Map([...entries].map(([key, entry]) => [key, entry.key])),
  };
}

function readSalt(top: Map<string, MapEntry>, problems: Problems): string | undefined {
  const text = (key: string): string | undefined => {
    const node = top.get(key)?.value;
    if (!node || isNull(node)) return undefined;
    return node.kind === 'scalar'
      ? node.text || undefined
      : problems.error(node, `${key} must be text, not ${describeNode(node)}`);
  };
  const [provider = 'default', salt] = [text('secretsprovider'), text('encryptionsalt')];
  const entry = top.get('secretsprovider');
  if (entry && !['default', 'service', 'passphrase'].includes(provider)) {
    problems.error(
      entry,
      `The secrets provider ${JSON.stringify(provider.split('://')[0])} is not supported`,
      'Run `pulumi stack change-secrets-provider passphrase` first, or remove this line and set each secret again.',
    );
  } else if (entry && provider === 'passphrase' && salt === undefined) {
    problems.error(
      entry,
      'The passphrase secrets provider needs an encryptionsalt',
      'Restore that line, or remove this one to have the service encrypt secrets.',
    );
  }
  return salt;
}

function checkTopLevel(top: Map<string, MapEntry>, problems: Problems): void {
  for (const entry of top.values()) {
    const { key, value } = entry;
    const isEmpty = isNull(value) || (value.kind === 'list' && value.items.length === 0);
    if (key === 'environment' && !isEmpty) {
      problems.error(
        entry,
        'Pulumi ESC environments are not supported',
        'Remove `environment`, and set its values with `updraft config set` or `updraft env set`.',
      );
    } else if (!KNOWN_KEYS.includes(key) && !key.startsWith('x-') && (key.includes(':') || !isAnchored(entry))) {
      // If the key were ignored, a default would be deployed in place of the value that was meant.
      hideNode(value);
      const near = nearest(key, KNOWN_KEYS);
      const detail = near
        ? `Did you mean "${near}"?`
        : 'Config values go under `config:`, indented. Start a key of your own with "x-".';
      problems.error(entry, `${JSON.stringify(key)} does not belong at the top level`, detail);
    }
  }
}

/** Throws a UserError that lists all that is wrong with the file. */
export function parseStackFile(path: string, bytes: Uint8Array, project: string): StackFile {
  const name = basename(path);
  const yaml = parseYamlFile(name, bytes);
  const problems = new Problems();
  const top = entriesOf(yaml.root, name, problems);
  checkTopLevel(top, problems);
  const salt = readSalt(top, problems);
  const config = readConfig(top.get('config')?.value, project, problems);
  problems.throwIfFailed();
  return { name, yaml, ...config, salt };
}
