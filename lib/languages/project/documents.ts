// Parses a user's YAML or JSON file. Every such file passes through here, so that the limits on size and depth apply to
// all.

import assert from 'node:assert';
import { Composer, type CST, type Document, type ErrorCode, Lexer, Parser, type YAMLError } from 'yaml';
import { decodeText, notText } from '../../encoding/text.ts';
import { UserError } from '../../model/diagnostics.ts';
import { MAX_DOCUMENT_BYTES, MAX_DOCUMENT_DEPTH } from '../../model/limits.ts';
import { isNull, NodeBuilder, tooDeep, type YamlNode } from './nodes.ts';
import { Problems, SourceFile } from './places.ts';

export interface YamlFile {
  /** The file's name, and its text without a byte order mark. */
  source: SourceFile;
  /** The tree for reading. An empty file is a null scalar. */
  root: YamlNode;
  /** The tree for editing, as the `yaml` package made it: with comments, source tokens and unresolved aliases. */
  document: Document.Parsed;
}

/** After the first few syntax errors, the rest mostly follow from those. */
const MAX_SYNTAX_ERRORS = 5;

const QUOTE_OR_INDENT = 'Check the indentation here and just above, and quote text that holds ": ".';
const REMEDIES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  BAD_INDENT: 'Line up the entries of one map or list, and close every bracket.',
  BAD_DQ_ESCAPE: 'Double the backslash, or use single quotes.',
  BAD_SCALAR_START: 'Put the value in quotes.',
  BLOCK_AS_IMPLICIT_KEY: QUOTE_OR_INDENT,
  MULTILINE_IMPLICIT_KEY: 'Check the indentation, and that a space follows each colon.',
  TAG_RESOLVE_FAILED: 'Tags have no meaning here. Quote text that starts with "!".',
};

/**
 * Common causes of a syntax error, with their remedies. The parser's position is often a little off, so each pattern is
 * tried on the line that the parser names and on the line below.
 */
const CULPRITS: [RegExp, string][] = [
  [/\u00a0/, 'There is a non-breaking space here, as in text copied from a web page. Retype it as a space.'],
  [/^```/m, 'Remove the ``` lines of Markdown around it.'],
  [/^ *\/\//m, 'A comment starts with #, not //.'],
  [/^(<{7}|={7}|>{7})/m, 'Resolve the merge conflict.'],
  [/[[{].*(?<!["'])\$\{/, 'Inside [ ] or { }, put quotes around "${...}".'],
  [/^ *\t+[^\s"{}\]]/m, 'Indent with spaces, not tabs.'],
];
const CULPRIT_REACH = 1000;

/** Throws a UserError, with file and line, for anything but one well-formed document within the limits. */
export function parseYamlFile(name: string, bytes: Uint8Array): YamlFile {
  if (bytes.length > MAX_DOCUMENT_BYTES) {
    const summary = `${name} is larger than the limit of ${MAX_DOCUMENT_BYTES / 2 ** 20} MB`;
    throw new UserError(summary, 'Move large values into files of their own.');
  }
  const text = decodeText(name, bytes);
  if (text.includes('\0')) throw notText(name);
  // A lone carriage return ends a line in YAML, but the parser does not take it so.
  const source = new SourceFile(name, text.replace(/\r(?!\n)/g, '\n'));
  try {
    return parse(source);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    // The file's structure is not known, so its secrets can only be guessed from how its lines look.
    source.hideLikelySecrets();
    for (const { range } of error.diagnostics) {
      if (range && source.isHiddenLine(range.line)) delete range.source;
    }
    throw error;
  }
}

function parse(source: SourceFile): YamlFile {
  // The package's own check for repeated keys takes quadratic time, so NodeBuilder checks for them instead.
  const options = { schema: 'core', resolveKnownTags: false, uniqueKeys: false, keepSourceTokens: true } as const;
  const documents = [...new Composer(options).compose(tokensOf(source), true, source.text.length)];
  const problems = new Problems();
  const errors = documents.flatMap(({ errors, warnings }) => [
    ...errors,
    ...warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED'),
  ]);
  if (errors.length > 0) source.hideLikelySecrets();
  for (const error of errors.slice(0, MAX_SYNTAX_ERRORS)) reportSyntax(source, error, problems);
  problems.throwIfFailed();

  const builder = new NodeBuilder(source, problems);
  const files = documents.map((document) => ({ source, document, root: builder.build(document.contents, 0, 0) }));
  const [first = files[0], second] = files.filter(({ root }) => !isNull(root));
  if (second) {
    const detail = 'Remove the "---" line and merge them.';
    problems.error(second.root, `${source.name} holds more than one YAML document`, detail);
  }
  problems.throwIfFailed();
  assert(first, 'The composer is told to make a document even of an empty file');
  return first;
}

/** Watches the depth while parsing, so that a file of brackets is refused before it is read to its end. */
function* tokensOf(source: SourceFile): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(source.text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > MAX_DOCUMENT_DEPTH + 2) throw tooDeep({ file: source, offset: parser.offset });
  }
  yield* parser.end();
}

function reportSyntax(file: SourceFile, error: YAMLError, problems: Problems): void {
  const { name, text } = file;
  const offset = Math.min(error.pos[0], Math.max(text.trimEnd().length - 1, 0));
  const start = offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
  const lines = text
    .slice(start, start + CULPRIT_REACH)
    .split('\n', 2)
    .join('\n');
  // The parser's message may quote the line, so it is not shown if the line may hold a secret.
  const hidden = file.isHiddenLine(file.rangeAt(offset).line);
  const cause = hidden ? error.code.toLowerCase().replaceAll('_', ' ') : error.message.slice(0, 200);
  const remedy = CULPRITS.find(([pattern]) => pattern.test(lines))?.[1] ?? REMEDIES[error.code];
  problems.error({ file, offset }, `${name} is not valid YAML: ${cause}`, remedy);
}
