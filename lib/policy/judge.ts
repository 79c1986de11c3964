// Runs policies in a thread of their own, under limits of time and memory. A policy that does not finish denies.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { toExactJson } from '../encoding/exact-json.ts';
import { messageOf } from '../model/diagnostics.ts';
import { POLICY_SECONDS } from '../model/limits.ts';
import type { PolicyInfo, Verdict } from '../model/policies.ts';
import type { Evaluation } from './evaluate.ts';

/** This limits what the host's built-in functions take. The module's own memory has a limit too. */
const HEAP_MB = 512;

export interface RunnablePolicy extends Pick<PolicyInfo, 'name' | 'scope' | 'readsTags'> {
  /** In base64. */
  module: string;
}

export type Judge = (policies: RunnablePolicy[], input: object, nowMs: number) => Promise<Verdict[]>;

type Run = (module: string, input: string | undefined, nowMs: number) => Promise<Evaluation>;

/** `entry` is the bundle of thread.ts. */
async function inThread<T>(entry: string | URL, seconds: number, work: (run: Run) => Promise<T>): Promise<T> {
  const thread = new Worker(entry, { env: {}, execArgv: [], resourceLimits: { maxOldGenerationSizeMb: HEAP_MB } });
  try {
    await once(thread, 'message');
    return await work(async (module, input, nowMs) => {
      const signal = AbortSignal.timeout(seconds * 1000);
      thread.postMessage({ module: Buffer.from(module, 'base64'), input, nowMs });
      try {
        return (await once(thread, 'message', { signal }))[0];
      } catch (error) {
        return {
          failure: signal.aborted ? `took more than its ${seconds} seconds` : `has failed: ${messageOf(error)}`,
        };
      }
    });
  } finally {
    await thread.terminate();
  }
}

export function judgeIn(entry: string | URL, seconds = POLICY_SECONDS): Judge {
  return (policies, input, nowMs) =>
    inThread(entry, seconds, async (run) => {
      const verdicts: Verdict[] = [];
      const texts = new Map<boolean, string>();
      for (const { name, scope, readsTags, module } of policies) {
        if (!texts.has(readsTags))
          texts.set(readsTags, toExactJson(readsTags ? input : { ...input, stack_tags: undefined }));
        const evaluation = await run(module, texts.get(readsTags), nowMs);
        // The run is denied, and the thread may still be busy, so the other policies are not asked.
        if ('failure' in evaluation)
          return [...verdicts, { name, scope, verdict: 'deny', message: `The policy ${evaluation.failure}` }];
        for (const each of evaluation.messages) verdicts.push({ name, scope, ...each });
      }
      return verdicts;
    });
}

/** Says why a module could judge no plan, in words that follow "The policy". */
export async function flawOf(entry: string, module: string): Promise<string | undefined> {
  const evaluation = await inThread(entry, POLICY_SECONDS, (run) => run(module, undefined, 0));
  return 'failure' in evaluation ? evaluation.failure : undefined;
}
