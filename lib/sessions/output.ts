// Passes what a program prints and logs on to the user: with secrets masked, within limits, and with places in the
// source.

import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import type { TraceReader } from '../languages/roles.ts';
import { CALLER_MARK } from '../languages/sdk.ts';
import { type Diagnostic, errorDiagnostic } from '../model/diagnostics.ts';
import { MAX_OUTPUT_BYTES, SHOWN_OUTPUT_BYTES } from '../model/sessions.ts';
import { isAsset, isMap, isSecret, type Value } from '../model/values.ts';
import { MASK, SecretTexts } from '../secrets/secret-texts.ts';
import { shorten } from '../worker/work-ticket.ts';
import { type EngineChannel, failure } from './channel.ts';

/**
 * Lines wait this long before they are sent, so that a secret which arrives right after them is still masked in them.
 */
const GATHER_MS = 100;
/**
 * A line that is indented, or that closes a bracket, is part of a printed object or trace, and stays with the line
 * before.
 */
const MESSAGE_END = /\r?\n(?![ \t\]})])/;
/** Each line costs an event however short it is, so it counts as this much more against the limits. */
const LINE_OVERHEAD_BYTES = 64;

const TOO_MUCH = errorDiagnostic(
  `The program has printed more than ${MAX_OUTPUT_BYTES / 2 ** 20} MB, and was stopped`,
  'Look for a loop that prints without end.',
);
const CUT_SHORT: Diagnostic = {
  severity: 'warning',
  summary: `The program has printed more than ${SHOWN_OUTPUT_BYTES / 1024} KB, so the rest is not shown`,
};

export interface Sink {
  write(bytes: Buffer): void;
  end(): void;
}

export class ProgramOutput {
  readonly #channel: EngineChannel;
  readonly #traces: TraceReader;
  readonly texts = new SecretTexts();
  readonly #repeats = new Map<string, number>();
  readonly #pending: Diagnostic[] = [];
  #timer: NodeJS.Timeout | undefined;
  #printedBytes = 0;
  #shownBytes = 0;
  hasLoggedError = false;

  constructor(channel: EngineChannel, traces: TraceReader) {
    this.#channel = channel;
    this.#traces = traces;
  }

  /** Remembers the texts of the secrets in a value, so that they are masked wherever they are printed. */
  learnSecrets(value: Value, hidden = false): void {
    if (isSecret(value)) this.learnSecrets(value.value, true);
    else if (isAsset(value)) this.learnSecrets(value.text ?? null, hidden);
    else if (Array.isArray(value)) for (const item of value) this.learnSecrets(item, hidden);
    else if (isMap(value)) {
      // The code of a dynamic provider is skipped. It is marked secret only because it may have captured secrets.
      for (const [key, item] of Object.entries(value)) if (key !== '__provider') this.learnSecrets(item, hidden);
    } else if (hidden && (typeof value === 'string' || typeof value === 'number')) this.texts.learn(value, true);
  }

  isSecret(text: string): boolean {
    return this.texts.has(text);
  }

  /** Gives a sink for the stdout or the stderr of a process. */
  openSink(): Sink {
    const decoder = new StringDecoder();
    let unfinished = '';
    const print = (text: string): void => {
      for (const message of stripVTControlCharacters(text).trimEnd().split(MESSAGE_END)) {
        const [[, caller = ''] = []] = message.matchAll(CALLER_MARK);
        const summary = message.replace(CALLER_MARK, '');
        if (summary.trim()) this.#queue({ severity: 'info', summary, range: this.#traces.placeOf(caller) });
      }
    };
    const write = (bytes: Buffer): void => {
      if (!this.#count(bytes.length) || this.#shownBytes > SHOWN_OUTPUT_BYTES) return;
      const text = decoder.write(bytes);
      const end = text.lastIndexOf('\n') + 1;
      if (end > 0) print(unfinished + text.slice(0, end));
      unfinished = end > 0 ? text.slice(end) : unfinished + text;
    };
    return { write, end: () => print(this.#printedBytes > MAX_OUTPUT_BYTES ? '' : unfinished) };
  }

  log(diagnostic: Diagnostic): void {
    if (!this.#count(diagnostic.summary.length + LINE_OVERHEAD_BYTES)) return;
    // The first error is shown even past the limit, so that the user is told why the run fails.
    this.#queue(diagnostic, diagnostic.severity === 'error' && !this.hasLoggedError);
    this.hasLoggedError ||= diagnostic.severity === 'error';
  }

  /** Makes a diagnostic fit to show: with secrets masked, with its trace explained, and shortened. */
  forDisplay(diagnostic: Diagnostic): Diagnostic {
    const hide = (text: string): string => (this.isSecret(text.trim()) ? MASK : this.texts.hide(text));
    const { summary, detail } = diagnostic;
    const shown = this.#traces.explain({ ...diagnostic, summary: hide(summary), detail: detail && hide(detail) });
    const { range } = shown;
    return shorten(range?.source ? { ...shown, range: { ...range, source: hide(range.source) } } : shown);
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const diagnostic of this.#pending.splice(0).map((each) => this.forDisplay(each))) {
      const key = JSON.stringify(diagnostic);
      const repeat = diagnostic.severity === 'info' ? (this.#repeats.get(key) ?? 0) : 0;
      this.#repeats.set(key, repeat + 1);
      this.#channel.note({ kind: 'log', diagnostic, repeat });
    }
  }

  #count(bytes: number): boolean {
    this.#printedBytes += bytes;
    if (this.#printedBytes > MAX_OUTPUT_BYTES) this.#channel.end(failure(TOO_MUCH));
    return this.#printedBytes <= MAX_OUTPUT_BYTES;
  }

  #queue(diagnostic: Diagnostic, always = false): void {
    const isFull = (): boolean => this.#shownBytes > SHOWN_OUTPUT_BYTES;
    if (isFull() && !always) return;
    this.#shownBytes += diagnostic.summary.length + LINE_OVERHEAD_BYTES;
    this.#pending.push(diagnostic, ...(isFull() ? [CUT_SHORT] : []));
    this.#timer ??= setTimeout(() => this.flush(), GATHER_MS);
  }
}
