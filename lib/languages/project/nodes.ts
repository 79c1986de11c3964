// The tree of a parsed YAML file, in the form that our readers want: aliases and merge keys are resolved, and every
// scalar keeps its own text.
import { type Alias, isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { UserError } from '../../model/diagnostics.ts';
import { MAX_DOCUMENT_DEPTH, MAX_EXPANDED_CHARACTERS, MAX_EXPANDED_VALUES } from '../../model/limits.ts';
import { errorAt, type Place, type Problems, rangeOf, type SourceFile } from './places.ts';

export interface ScalarNode extends Place {
  kind: 'scalar';
  /** The type that YAML gives the scalar. A number is later read from `text`, so that no digit is lost. */
  type: 'string' | 'number' | 'boolean' | 'null';
  text: string;
  end: number;
}
interface ListNode extends Place {
  kind: 'list';
  items: YamlNode[];
}
export interface MapEntry extends Place {
  key: string;
  value: YamlNode;
}
export interface MapNode extends Place {
  kind: 'map';
  entries: Map<string, MapEntry>;
}
export type YamlNode = ScalarNode | ListNode | MapNode;

export const isNull = (node: YamlNode): boolean => node.kind === 'scalar' && node.type === 'null';

/** Whether the entry's value has an anchor, as in `key: &name value`. */
export const isAnchored = ({ file, offset, value }: MapEntry): boolean =>
  /:\s*&/.test(file.text.slice(offset, value.offset));

export function describeNode(node: YamlNode): string {
  if (node.kind !== 'scalar') return `a ${node.kind}`;
  return node.type === 'null' ? 'nothing' : `a ${node.type}`;
}

/** Keeps every line that a node's scalars are written on out of diagnostics. */
export function hideNode(node: YamlNode): void {
  if (node.kind === 'scalar') node.file.hide(node.offset, Math.max(node.offset, node.end - 1));
  else if (node.kind === 'list') node.items.forEach(hideNode);
  else for (const entry of node.entries.values()) hideNode(entry.value);
}

export function tooDeep(place: Place): UserError {
  const summary = `${place.file.name} is nested more than ${MAX_DOCUMENT_DEPTH} levels deep`;
  return new UserError([errorAt(place, summary, 'Flatten it, or look for a bracket that is never closed.')]);
}

interface Anchored {
  node: YamlNode;
  values: number;
  characters: number;
  height: number;
}

/**
 * Builds our tree from the `yaml` package's. An alias shares its anchor's node, but counts against the limits as a full
 * copy, because a reader will walk it as one.
 */
export class NodeBuilder {
  readonly #file: SourceFile;
  readonly #problems: Problems;
  readonly #anchors = new Map<string, Anchored>();
  readonly #seen = { values: 0, characters: 0, depth: 0 };
  readonly #aliased = { values: 0, characters: 0 };

  constructor(file: SourceFile, problems: Problems) {
    this.#file = file;
    this.#problems = problems;
  }

  build(parsed: ParsedNode | null, depth: number, offset: number): YamlNode {
    if (parsed === null) return this.#nothing(offset);
    if (isAlias(parsed)) return this.#alias(parsed, depth);
    if (depth > MAX_DOCUMENT_DEPTH) throw tooDeep({ file: this.#file, offset });
    const before = { ...this.#seen };
    this.#seen.values++;
    this.#seen.depth = depth;
    if (parsed.anchor) this.#anchors.delete(parsed.anchor);
    const node = this.#convert(parsed, depth);
    if (parsed.anchor) {
      const [values, characters] = [this.#seen.values - before.values, this.#seen.characters - before.characters];
      this.#anchors.set(parsed.anchor, { node, values, characters, height: this.#seen.depth - depth });
    }
    this.#seen.depth = Math.max(this.#seen.depth, before.depth);
    return node;
  }

  #convert(parsed: Exclude<ParsedNode, Alias.Parsed>, depth: number): YamlNode {
    const offset = parsed.range[0];
    if (isScalar(parsed)) return this.#scalar(parsed);
    if (isMap(parsed)) return this.#map(parsed, depth);
    const items = parsed.items.map((item) => this.build(item, depth + 1, offset));
    return { kind: 'list', items, file: this.#file, offset };
  }

  #nothing(offset: number): ScalarNode {
    return { kind: 'scalar', type: 'null', text: '', file: this.#file, offset, end: offset };
  }

  #scalar({ value, source, range }: Scalar.Parsed): ScalarNode {
    const type = value === null ? 'null' : (typeof value as ScalarNode['type']);
    const text = typeof value === 'string' ? value : source;
    this.#seen.characters += text.length;
    return { kind: 'scalar', type, text, file: this.#file, offset: range[0], end: range[1] };
  }

  #map(parsed: YAMLMap.Parsed, depth: number): MapNode {
    const entries = new Map<string, MapEntry>();
    const merged: YamlNode[] = [];
    for (const pair of parsed.items) {
      const key = this.build(pair.key, depth + 1, parsed.range[0]);
      const value = this.build(pair.value, depth + 1, key.offset);
      const first = key.kind === 'scalar' ? entries.get(key.text) : undefined;
      const isPlain = isScalar(pair.key) && pair.key.type === 'PLAIN';
      if (key.kind !== 'scalar') {
        this.#problems.error(
          key,
          `A key must be text, not ${describeNode(key)}`,
          'Quote text that starts with { or [.',
        );
      } else if (isPlain && /^[\s\u200b]/.test(key.text)) {
        // The character looks like indentation and is not, so the key would land at the wrong level.
        this.#problems.error(
          key,
          'This line is indented with a non-breaking or invisible space',
          'Retype it with spaces.',
        );
      } else if (isPlain && key.text === '<<') {
        merged.push(value);
      } else if (first) {
        const detail = `It is first given on line ${rangeOf(first).line}. Remove or rename one of them.`;
        this.#problems.error(key, `The key ${JSON.stringify(key.text)} is given twice`, detail);
      } else {
        entries.set(key.text, { key: key.text, value, file: this.#file, offset: key.offset });
      }
    }
    for (const source of merged.flatMap((node) => (node.kind === 'list' ? node.items : [node]))) {
      if (source.kind !== 'map') this.#problems.error(source, `<< merges maps, and this is ${describeNode(source)}`);
      else for (const [key, entry] of source.entries) if (!entries.has(key)) entries.set(key, entry);
    }
    return { kind: 'map', entries, file: this.#file, offset: parsed.range[0] };
  }

  #alias(alias: Alias.Parsed, depth: number): YamlNode {
    const place = { file: this.#file, offset: alias.range[0] };
    const anchored = this.#anchors.get(alias.source);
    if (!anchored) {
      const detail = 'An anchor (&name) must be complete before its alias. Quote text that starts with *.';
      this.#problems.error(place, 'This alias has no anchor', detail);
      return this.#nothing(place.offset);
    }
    for (const count of [this.#seen, this.#aliased]) {
      count.values += anchored.values;
      count.characters += anchored.characters;
    }
    if (this.#aliased.values > MAX_EXPANDED_VALUES || this.#aliased.characters > MAX_EXPANDED_CHARACTERS) {
      const limit = `${MAX_EXPANDED_VALUES} values or ${MAX_EXPANDED_CHARACTERS} characters`;
      const summary = `The aliases of ${this.#file.name} expand to more than ${limit}`;
      throw new UserError([errorAt(place, summary, 'Use fewer aliases inside anchors.')]);
    }
    if (depth + anchored.height > MAX_DOCUMENT_DEPTH) throw tooDeep(place);
    this.#seen.depth = Math.max(this.#seen.depth, depth + anchored.height);
    return anchored.node;
  }
}
