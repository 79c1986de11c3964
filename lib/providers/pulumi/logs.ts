// Pulumi's Engine service, whose address a plugin or a program is given at its start, and to which it sends its logs.
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { Report } from '../../model/provider.ts';
import type { SecretTexts } from '../../secrets/secret-texts.ts';
import type { Method } from '../process/rpc.ts';
import type { Handler } from '../process/serve.ts';
import { type LogRequest, message } from './protocol.ts';

const SEVERITIES = [undefined, 'info', 'warning', 'error'] as const;
const MAX_WAITING_LINES = 20;
/** Pulumi's markup for colours, such as `<{%fg 1%}>`. */
const COLOUR_MARKUP = /<\{%[^%]{0,40}%\}>/g;

export interface Listener {
  urn?: string;
  /** The call has the plugin's process to itself, so it takes the lines about any resource. */
  hearsAll?: boolean;
  report: Report;
}

/** Returns undefined for a line that is not shown: a debug line, a status message or a blank line. */
export function readLogLine({ severity: level, text, urn, ephemeral }: LogRequest): Diagnostic | undefined {
  const severity = SEVERITIES[level];
  if (!severity || (ephemeral && severity === 'info')) return undefined;
  const summary = text.replace(COLOUR_MARKUP, '').trimEnd();
  return summary ? { severity, summary, ...(urn && { urn }) } : undefined;
}

/** Hands each line to the call in flight for its resource. A line about no resource goes to the oldest call. */
export class LogRouter {
  readonly #listeners = new Set<Listener>();
  /** Lines that came while no call was listening, as during Configure. */
  readonly #waiting: Diagnostic[] = [];
  readonly #secrets: SecretTexts;

  constructor(secrets: SecretTexts) {
    this.#secrets = secrets;
  }

  async during<T>({ urn, hearsAll, report }: Listener, action: () => Promise<T>): Promise<T> {
    const listener = { urn, hearsAll, report };
    this.#listeners.add(listener);
    for (const line of this.#waiting.splice(0)) report(line);
    try {
      return await action();
    } finally {
      this.#listeners.delete(listener);
    }
  }

  deliver(request: LogRequest): void {
    const line = readLogLine(request);
    if (!line) return;
    const { severity, urn } = line;
    const summary = this.#secrets.hide(line.summary);
    const listeners = [...this.#listeners];
    const owner = listeners.find((each) => each.hearsAll || each.urn === request.urn);
    if (owner) owner.report({ severity, summary, urn });
    // A warm process serves one stack after another, so a late line about a resource could reach the wrong stack.
    else if (urn) return;
    else if (listeners[0]) listeners[0].report({ severity, summary });
    else if (this.#waiting.length < MAX_WAITING_LINES) this.#waiting.push({ severity, summary });
  }
}

export function engineHandlers(onLog: (line: LogRequest) => void): Handler[] {
  const method = (name: string, request: string): Method => ({
    path: `/pulumirpc.Engine/${name}`,
    request: message(request),
    response: message('Empty'),
  });
  return [
    { method: method('Log', 'LogRequest'), handle: (line: LogRequest) => void onLog(line) },
    // Any version is accepted. A feature that updraft lacks is refused when it is used, which gives a clearer message.
    { method: method('RequirePulumiVersion', 'Empty'), handle: () => undefined },
  ];
}
