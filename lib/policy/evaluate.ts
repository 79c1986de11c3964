// Runs one compiled policy in OPA's WebAssembly runtime, and reads its rules' values as conftest does.
import { type LoadedPolicy, loadPolicy } from '@open-policy-agent/opa-wasm';
import { z } from 'zod';
import { MAX_POLICY_MEMORY_BYTES, MAX_VERDICT_LENGTH, MAX_VERDICTS, megabytes } from '../model/limits.ts';
import { VERDICTS, type Verdict } from '../model/policies.ts';
import { builtIns, OF_THE_RUNTIME } from './built-ins.ts';
import { EXCEPTION_RULE, meaningOf } from './module.ts';

const PAGE_BYTES = 65_536;

type Message = Pick<Verdict, 'verdict' | 'message'>;
/** `failure` completes a sentence that begins "The policy". */
export type Evaluation = { messages: Message[] } | { failure: string };

const ResultSchema = z.tuple([z.object({ result: z.object({ rules: z.record(z.string(), z.unknown()) }) })]);

/** The functions that the module wants of its host. */
function wantedBy({ wasmInstance, mem }: LoadedPolicy): string[] {
  const { builtins, opa_json_dump: dump } = wasmInstance.exports;
  const [bytes, start] = [Buffer.from(mem.buffer), dump(builtins())];
  return Object.keys(JSON.parse(bytes.toString('utf8', start, bytes.indexOf(0, start))));
}

function textOf(item: unknown): string {
  const text = typeof item === 'object' && item !== null && 'msg' in item ? item.msg : item;
  return typeof text === 'string' ? text : JSON.stringify(text);
}

/** conftest takes any value but a set for a pass. Here a rule that holds in another shape is not lost. */
function messagesOf(rule: string, value: unknown): string[] {
  if (Array.isArray(value)) return value.map(textOf);
  if (value === false || value === null) return [];
  if (value === true) return [`The rule ${rule} holds`];
  if (typeof value !== 'object' || 'msg' in value) return [textOf(value)];
  // In Rego v1, `deny[msg] if` makes an object whose keys are the messages.
  return Object.entries(value).flatMap(([key, holds]) => (holds === false ? [] : [key]));
}

function readRules(rules: Record<string, unknown>): Message[] {
  const excepted = new Set([rules[EXCEPTION_RULE] ?? []].flat(2));
  return VERDICTS.flatMap((verdict) => {
    const texts = Object.entries(rules).flatMap(([rule, value]) => {
      const meaning = meaningOf(rule);
      return meaning?.verdict === verdict && !excepted.has(meaning.exception) ? messagesOf(rule, value) : [];
    });
    const all = [...new Set(texts)].sort();
    const rest = all.length > MAX_VERDICTS ? [`and ${all.length - MAX_VERDICTS} more`] : [];
    const shown = [...all.slice(0, MAX_VERDICTS), ...rest];
    return shown.map((text) => ({ verdict, message: text.slice(0, MAX_VERDICT_LENGTH).toWellFormed() }));
  });
}

/** `input` is JSON. Without it the policy is only loaded, which shows whether it can run here at all. */
export async function evaluate(module: Uint8Array, input: string | undefined, nowMs: number): Promise<Evaluation> {
  try {
    const functions = builtIns(nowMs);
    // The module grows its memory a page at a time, and each time V8 may collect garbage. A page costs nothing until it is used.
    const pages = MAX_POLICY_MEMORY_BYTES / PAGE_BYTES;
    const policy = await loadPolicy(module, { initial: pages, maximum: pages }, functions);
    const lacking = wantedBy(policy).filter(
      (name) => !Object.hasOwn(functions, name) && !OF_THE_RUNTIME.includes(name),
    );
    if (lacking.length > 0) return { failure: `calls ${lacking.sort().join(', ')}, which the service does not have` };
    if (input === undefined) return { messages: [] };
    const [{ result }] = ResultSchema.parse(policy.evaluate(new TextEncoder().encode(input).buffer));
    return { messages: readRules(result.rules) };
  } catch (error) {
    // The runtime throws texts as well as errors.
    const reason = error instanceof Error ? error.message : String(error);
    if (/opa_malloc|Maximum memory size/.test(reason))
      return { failure: `needs more than its ${megabytes(MAX_POLICY_MEMORY_BYTES)} of memory` };
    return { failure: `has failed: ${reason.slice(0, MAX_VERDICT_LENGTH)}` };
  }
}
