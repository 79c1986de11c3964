// All that the CLI writes passes through here. Results go to standard output, and remarks and errors to standard error.

import { renderDiagnostic } from '../display/terminal/diagnostics.ts';
import { plain, withColor } from '../display/terminal/text.ts';
import { type Paint, toJson, withoutColor } from '../display/text.ts';
import type { Diagnostic } from '../model/diagnostics.ts';
import { isOn } from './command-line.ts';

export const COLOR_CHOICES = ['auto', 'always', 'never'] as const;
export type ColorChoice = (typeof COLOR_CHOICES)[number];

export class Output {
  color: ColorChoice = 'auto';
  /** Set by a command that prints JSON messages, so that its errors and warnings become messages too. */
  diagnosticSink?: (diagnostic: Diagnostic) => void;

  /** Set while live progress is on the terminal, which must be erased before a remark is written below it. */
  beforeRemark?: () => void;

  constructor(
    readonly stdout: NodeJS.WriteStream,
    readonly stderr: NodeJS.WriteStream,
    readonly env: NodeJS.ProcessEnv,
  ) {}

  /** One line or more of a command's result, stripped of control sequences. */
  print(text: string): void {
    this.stdout.write(`${plain(text)}\n`);
  }

  /**
   * Gives a script the exact text, which may be a key or a file's content. On a terminal, control sequences are still
   * stripped.
   */
  printExact(text: string): void {
    if (this.stdout.isTTY) this.print(text);
    else this.stdout.write(`${text}\n`);
  }

  /**
   * Prints one value. A single line gets a line ending. A value of several lines is taken for a file, such as a key, so
   * a script gets it with nothing added.
   */
  printValue(text: string): void {
    if (text.includes('\n') && !this.stdout.isTTY) this.stdout.write(text);
    else this.printExact(text);
  }

  printJson(value: unknown): void {
    this.stdout.write(`${toJson(value, 2)}\n`);
  }

  /**
   * Prints lines as they are. The renderer must already have stripped control sequences from users' text, and may have
   * added colour.
   */
  printRendered(lines: string[]): void {
    if (lines.length > 0) this.stdout.write(`${lines.join('\n')}\n`);
  }

  /** A remark on standard error, stripped of control sequences. */
  note(text: string): void {
    this.beforeRemark?.();
    this.stderr.write(`${plain(text)}\n`);
  }

  warn(summary: string, detail?: string): void {
    this.report({ severity: 'warning', summary, detail });
  }

  report(diagnostic: Diagnostic): void {
    if (this.diagnosticSink) {
      this.diagnosticSink(diagnostic);
      return;
    }
    this.beforeRemark?.();
    this.stderr.write(`${renderDiagnostic(diagnostic, this.#paintFor(this.stderr)).join('\n')}\n`);
  }

  /**
   * An output that writes everything to standard error. A command uses it for progress when its standard output is
   * meant to be redirected into a file.
   */
  aside(): Output {
    return Object.assign(new Output(this.stderr, this.stderr, this.env), { color: this.color });
  }

  /** Colours for standard output. */
  get paint(): Paint {
    return this.#paintFor(this.stdout);
  }

  /** Whether standard output may be redrawn in place. */
  get live(): boolean {
    return this.#isTerminal(this.stdout) && !isOn(this.env.CI);
  }

  #isTerminal(stream: NodeJS.WriteStream): boolean {
    return stream.isTTY === true && this.env.TERM !== 'dumb';
  }

  #paintFor(stream: NodeJS.WriteStream): Paint {
    const colored = this.color === 'auto' ? this.#isTerminal(stream) && !this.env.NO_COLOR : this.color === 'always';
    return colored ? withColor : withoutColor;
  }
}
