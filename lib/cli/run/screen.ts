// Standard output during a run: lines that stay, and on a terminal a few lines of progress below them that are redrawn
// in place.
import type { Output } from '../output.ts';

const ERASE_BELOW = '\r\x1b[J';
// With wrapping off, each line takes exactly one row however wide it is, so the number of rows to erase is known.
const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';
const DEFAULT_ROWS = 24;

export class Screen {
  #live: string[] = [];
  #used = false;
  #gapOwed = false;
  readonly #output: Output;

  constructor(output: Output) {
    this.#output = output;
    output.beforeRemark = () => this.#makeWay();
  }

  get rows(): number {
    return this.#output.stdout.rows || DEFAULT_ROWS;
  }

  print(lines: string[]): void {
    if (lines.length === 0) return;
    this.#makeWay();
    this.#output.printRendered(lines);
    this.#used = true;
  }

  #makeWay(): void {
    this.draw([]);
    if (this.#gapOwed) this.#output.printRendered(['']);
    this.#gapOwed = false;
  }

  /** Puts one empty line between what has been printed and whatever comes next. */
  gap(): void {
    this.#gapOwed = this.#used;
  }

  block(lines: string[]): void {
    if (lines.length === 0) return;
    this.gap();
    this.print(lines);
    this.gap();
  }

  draw(lines: string[]): void {
    if (!this.#output.live || lines.join('\n') === this.#live.join('\n')) return;
    const erase = this.#live.length > 0 ? `\x1b[${this.#live.length}A${ERASE_BELOW}` : '';
    this.#output.stdout.write(lines.length > 0 ? `${erase}${WRAP_OFF}${lines.join('\n')}\n${WRAP_ON}` : erase);
    this.#live = lines;
  }
}
