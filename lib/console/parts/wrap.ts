// Breaks a label into lines for a drawing, where the browser does not wrap text by itself.

/** A line ends best after a space or a separator, or before a key in brackets. */
const BREAKS = /(?<=[\s./:_-])|(?=\[)/;
const graphemes = new Intl.Segmenter();

/** No character is left out, since two names may differ in any one. */
export function wrap(text: string, fits: (line: string) => boolean): string[] {
  if (fits(text)) return [text];
  const pieces = text
    .split(BREAKS)
    .flatMap((word) => (fits(word) ? word : Array.from(graphemes.segment(word), ({ segment }) => segment)));
  const lines: string[] = [];
  let line = '';
  for (const piece of pieces) {
    if (line === '' || fits(line + piece)) line += piece;
    else {
      lines.push(line);
      line = piece;
    }
  }
  return [...lines, line];
}
