// Shows plugins being fetched, on standard error.

import { oneLine } from '../../display/terminal/text.ts';
import type { Watcher } from '../../plugins/sources/downloads.ts';
import type { Output } from '../output.ts';

const REDRAW_MS = 100;
/** In a log, a line this often shows that a long download is alive. */
const LOG_MS = 10_000;
const CLEAR_LINE = '\r\x1b[K';

export const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;

export class TerminalWatcher implements Watcher {
  private shown = { label: '', atMs: 0 };
  private drawn = false;

  constructor(private readonly output: Output) {}

  note(text: string): void {
    this.clear();
    this.output.note(text);
  }

  warn(summary: string, detail?: string): void {
    this.clear();
    this.output.warn(summary, detail);
  }

  progress(label: string, bytes: number, total: number | undefined): void {
    const { stderr } = this.output;
    const live = this.output.live && stderr.isTTY;
    if (label === this.shown.label && Date.now() - this.shown.atMs < (live ? REDRAW_MS : LOG_MS)) return;
    this.shown = { label, atMs: Date.now() };
    const line = oneLine(`${label}: ${megabytes(bytes)}${total ? ` of ${megabytes(total)}` : ''}`);
    this.drawn = live;
    stderr.write(live ? CLEAR_LINE + line.slice(0, (stderr.columns || 80) - 1) : `${line}\n`);
  }

  clear(): void {
    if (this.drawn) this.output.stderr.write(CLEAR_LINE);
    this.drawn = false;
  }
}
