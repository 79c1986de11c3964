// JSON of any size. Node.js holds no string longer than 512 MB, so the longest list of a large document is broken into
// lines, and each line is written and parsed by itself. The whole is still ordinary JSON.

const LINE_CHARACTERS = 4 * 2 ** 20;
const NEW_LINE = 10;

type Document = Record<string, unknown>;

function longestListIn(document: unknown): [string, unknown[]] | undefined {
  const isMap = typeof document === 'object' && document !== null && !Array.isArray(document);
  const lists = Object.entries(isMap ? document : {}).filter(([, value]) => Array.isArray(value));
  return (lists as [string, unknown[]][]).sort(([, left], [, right]) => right.length - left.length)[0];
}

/** Yields the JSON in pieces. A small document is one piece, on one line. */
export function* jsonInLines(document: unknown): Generator<string> {
  const [name, list = []] = longestListIn(document) ?? [];
  if (name === undefined) {
    yield JSON.stringify(document);
    return;
  }
  const { [name]: _list, ...rest } = document as Document;
  let head = JSON.stringify({ ...rest, [name]: [] }).slice(0, -']}'.length);
  let line = '';
  for (const [index, item] of list.entries()) {
    if (line.length > LINE_CHARACTERS) {
      yield `${head}\n${line}`;
      [head, line] = ['', ''];
    }
    line += (index === 0 ? '' : ',') + JSON.stringify(item ?? null);
  }
  yield head === '' ? `\n${line}\n]}` : `${head}${line}]}`;
}

export function parseJsonInLines(json: Buffer): unknown {
  const [first, last] = [json.indexOf(NEW_LINE), json.lastIndexOf(NEW_LINE)];
  if (first === -1) return JSON.parse(json.toString());
  const document: Document = JSON.parse(json.toString('utf8', 0, first) + json.toString('utf8', last));
  const list = Object.values(document).at(-1) as unknown[];
  for (let start = first + 1; start < last; ) {
    const end = json.indexOf(NEW_LINE, start);
    const items: unknown[] = JSON.parse(`[${json.toString('utf8', start, end).replace(/^,/, '')}]`);
    for (const item of items) list.push(item);
    start = end + 1;
  }
  return document;
}
