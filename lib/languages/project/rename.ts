// Puts a new project name into the project file and a stack file. Every other byte stays as it is.
import { isMap, isScalar, type ParsedNode, type Scalar } from 'yaml';
import { encodeLike } from '../../encoding/text.ts';
import { parseYamlFile } from './documents.ts';
import { blockText, quote } from './render.ts';

interface Splice {
  at: Scalar.Parsed;
  text: (old: string) => string;
}

function child(node: ParsedNode | null | undefined, name: string): ParsedNode | null | undefined {
  return isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === name)?.value : undefined;
}

function configKeys(root: ParsedNode | null, from: string, to: string): Splice[] {
  const maps = ['config', 'configuration'].map((name) => child(root, name));
  const keys = maps.flatMap((map) => (isMap(map) ? map.items.map(({ key }) => key) : []));
  return keys.flatMap((key) =>
    isScalar(key) && String(key.value).startsWith(`${from}:`)
      ? [{ at: key as Scalar.Parsed, text: (old: string) => old.replace(`${from}:`, `${to}:`) }]
      : [],
  );
}

function spliced(name: string, bytes: Buffer, find: (root: ParsedNode | null) => Splice[]): string {
  const { source, document } = parseYamlFile(name, bytes);
  let { text } = source;
  for (const splice of find(document.contents).sort((left, right) => right.at.range[0] - left.at.range[0])) {
    const [start, end] = splice.at.range;
    text = text.slice(0, start) + splice.text(text.slice(start, end)) + text.slice(end);
  }
  return text;
}

export function stackFileOfProject(name: string, bytes: Buffer, from: string, to: string): Buffer {
  const text = spliced(name, bytes, (root) => configKeys(root, from, to));
  return encodeLike(bytes, text);
}

/**
 * Changes the project's name, the config keys that the file declares, and the program's `${project:key}` references to
 * those keys.
 */
export function projectFileOfProject(name: string, bytes: Buffer, from: string, to: string): Buffer {
  const text = spliced(name, bytes, (root) => {
    const value = child(root, 'name');
    const spell = (old: string): string => (old.startsWith('"') ? quote(to) : blockText(to));
    return [...(isScalar(value) ? [{ at: value as Scalar.Parsed, text: spell }] : []), ...configKeys(root, from, to)];
  });
  const reference = new RegExp(String.raw`(?<!\$)\$\{${from.replaceAll('.', '\\.')}:`, 'g');
  const renamed = text.replace(reference, () => `\${${to}:`);
  return encodeLike(bytes, renamed);
}
