// Prints a program as YAML that reads back exactly.
import { MAX_DOCUMENT_BYTES } from '../../model/limits.ts';
import { toYaml } from '../declaration.ts';
import type { ProgramParts } from './translate.ts';

const PART_BYTES = MAX_DOCUMENT_BYTES / 2;

/** The program as the texts of one file or more, none near the limit of a file's size. */
export function programTexts(program: ProgramParts): string[] {
  const texts: string[] = [];
  let [text, bytes] = ['', 0];
  for (const [section, declarations] of Object.entries(program)) {
    let heading = `\n${section}:\n`;
    for (const [name, declaration] of declarations) {
      const lines = toYaml({ [section]: new Map([[name, declaration]]) }).slice(section.length + 2);
      if (bytes > 0 && bytes + Buffer.byteLength(lines) > PART_BYTES) {
        texts.push(text);
        [text, bytes, heading] = ['', 0, `\n${section}:\n`];
      }
      text += heading + lines;
      bytes += Buffer.byteLength(lines);
      heading = '';
    }
  }
  return [...texts, text];
}
