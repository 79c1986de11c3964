// The coordinator's part in policies: it finds those that apply, runs them for the engine, and judges the runs that
// change the state without a plan.

import { isDeepStrictEqual } from 'node:util';
import type { Decider, Decision, News } from '../engine/engine.ts';
import { foldLedger } from '../engine/fold.ts';
import { encloses } from '../model/access.ts';
import { type Deployment, emptyDeployment } from '../model/checkpoint.ts';
import { UserError } from '../model/diagnostics.ts';
import type { RunEvent } from '../model/events.ts';
import { NewerFormatError } from '../model/formats.ts';
import { formatStackName, isSameStack, rootUrn, type StackName } from '../model/names.ts';
import type { JudgedPlan } from '../model/plan-base.ts';
import type { PolicyInfo, Verdict } from '../model/policies.ts';
import { changesState, type RunResult } from '../model/runs.ts';
import { policyInput } from '../policy/input.ts';
import type { RunnablePolicy } from '../policy/judge.ts';
import { digestOfContent } from '../policy/module.ts';
import type { RunPolicies } from '../runs/journal/setup.ts';
import type { Versions } from '../runs/plans.ts';
import { proposalEnd } from '../runs/proposals.ts';
import { stateChangeAsPlan } from '../state/state-change.ts';
import { denies, holdOf, verdictDiagnostic } from '../state/verdicts.ts';
import { PolicyStore } from '../store/policies.ts';
import type { RunEnd, RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import type { CoordinatorServices, OpenRun, Turn } from './context.ts';
import { ticketCountsOf } from './prepare-end.ts';

/** Undefined if no policy judges the run. A trigger's drift check is not judged, because nothing ever applies it. */
export async function policiesOf(
  { store, clock }: CoordinatorServices,
  { run, request: { work } }: OpenRun,
  stack: StackRecord,
): Promise<RunPolicies | undefined> {
  const isDriftCheck = work.kind === 'refresh' && run.readOnly && run.cause !== undefined;
  if (isDriftCheck || !('mode' in work || changesState(work))) return undefined;
  const all = await store.open(PolicyStore).over(stack.name);
  return all.length > 0 ? { all, stack: stack.name, tags: stack.tags ?? {}, atMs: clock.nowMs() } : undefined;
}

type JudgePlan = (plan: JudgedPlan) => Promise<Verdict[]>;

/** The function that it returns reads the policies' modules when it is first called. */
export function judgeOf({ store, judge }: CoordinatorServices, { run }: OpenRun, policies: RunPolicies): JudgePlan {
  const load = async (info: PolicyInfo): Promise<RunnablePolicy | Verdict> => {
    const content = await store.open(PolicyStore).readContent(info.digest);
    if (content && digestOfContent(content) === info.digest) return { ...info, module: content.module };
    const message = 'The policy is missing from the bucket, or is damaged. An admin must add it again.';
    return { name: info.name, scope: info.scope, verdict: 'deny', message };
  };
  let loaded: (RunnablePolicy | Verdict)[] | undefined;
  return async (plan) => {
    loaded ??= await Promise.all(policies.all.map(load));
    const input = policyInput(plan, { ...policies, author: run.author, operation: run.kind });
    const runnable = loaded.filter((each) => 'module' in each);
    return [...loaded.filter((each) => 'verdict' in each), ...(await judge(runnable, input, policies.atMs))];
  };
}

/** Advances the engine, and answers its questions until it has a decision. */
export async function decide(engine: Decider, news: News, judge: JudgePlan | undefined): Promise<Decision> {
  const { nowMs, resend, ready, wanted } = news;
  let decision = engine.advance(news);
  while (decision.question && judge)
    decision = engine.advance({ nowMs, resend, ready, wanted, verdicts: await judge(decision.question) });
  return decision;
}

interface Judgement {
  events: RunEvent[];
  isDenied: boolean;
  /** The digest of what needs approval, unless that is what this run was approved for. */
  heldByPolicy?: string;
}

/** The states' secrets may be open or encrypted. */
async function judgeStateChange(
  services: CoordinatorServices,
  open: OpenRun,
  policies: RunPolicies,
  { before, after }: { before: Deployment; after: Deployment },
): Promise<Judgement> {
  const verdicts = await judgeOf(services, open, policies)(stateChangeAsPlan(before, after));
  const [atMs, hold] = [services.clock.nowMs(), holdOf(verdicts)];
  return {
    events: verdicts.map((each) => ({ type: 'diagnostic', atMs, diagnostic: verdictDiagnostic(each) })),
    isDenied: denies(verdicts),
    heldByPolicy: hold === open.request.approvedHold ? undefined : hold,
  };
}

/** The end of a run whose change of the state may not be made, or not yet. */
export function refusalOf(
  { isDenied, heldByPolicy }: Judgement,
  run: RunRecord,
  versions: Versions,
  { atMs, counts }: Pick<RunResult, 'atMs' | 'counts'>,
): RunEnd | undefined {
  if (isDenied) return { result: { status: 'failed', atMs, counts: {}, changed: false }, ticketCounts: {} };
  return heldByPolicy ? proposalEnd(run, versions, { atMs, counts, changed: true, heldByPolicy }) : undefined;
}

/** Judges a state operation. With no state `after`, the stack is removed. */
export async function judgeOperation(
  services: CoordinatorServices,
  open: OpenRun,
  stack: StackRecord,
  policies: RunPolicies,
  after = emptyDeployment(),
): Promise<Judgement> {
  // A damaged state can still be replaced or removed.
  const before = await services.store.checkpoints.read(stack.checkpoint).catch((error) => {
    if (!(error instanceof UserError) || error instanceof NewerFormatError) throw error;
    return emptyDeployment();
  });
  return judgeStateChange(services, open, policies, { before, after });
}

type Party = OpenRun & { stack: StackRecord; after: Deployment };

/** Each stack's policies judge its own next state. One approval covers what both have held. */
export async function judgeMove(services: CoordinatorServices, source: Party, dest: Party): Promise<Judgement> {
  const judgements: Judgement[] = [];
  for (const party of [source, dest]) {
    const policies = await policiesOf(services, party, party.stack);
    const unapproved = { ...party, request: { ...party.request, approvedHold: undefined } };
    if (policies) judgements.push(await judgeOperation(services, unapproved, party.stack, policies, party.after));
  }
  const hold = judgements.flatMap(({ heldByPolicy }) => heldByPolicy ?? []).join('+') || undefined;
  return {
    events: judgements.flatMap(({ events }) => events),
    isDenied: judgements.some(({ isDenied }) => isDenied),
    heldByPolicy: hold === source.request.approvedHold ? undefined : hold,
  };
}

/**
 * Judges what an `import`, a `resolve` or an `untaint` is about to record. Such a run has changed nothing in the world, so
 * it can still be dropped whole. Then this gives its `end`, and leaves out the summary of what it has done.
 */
export async function judgeEdit(
  services: CoordinatorServices,
  turn: Turn,
  result: RunResult,
  events: RunEvent[],
): Promise<{ events: RunEvent[]; end?: RunEnd }> {
  const { run, request, setup, base, journal } = turn;
  if (!setup.policies || 'mode' in request.work) return { events };
  const after = foldLedger(base, journal.ledger, { id: run.id, root: rootUrn(run.stack) });
  if (isDeepStrictEqual(after, base)) return { events };
  const judgement = await judgeStateChange(services, turn, setup.policies, { before: base, after });
  const refusal = refusalOf(judgement, run, setup, result);
  if (!refusal) return { events: [...events, ...judgement.events] };
  const end = { ...refusal, ticketCounts: ticketCountsOf(journal.ledger) };
  return { events: [...events.filter(({ type }) => type !== 'summary'), ...judgement.events], end };
}

/** No policy may be left behind by a rename. A policy can also go by the name, so it takes someone who could remove them all. */
export async function checkRename(
  store: Store,
  { request }: OpenRun,
  policies: RunPolicies,
  to: StackName,
): Promise<void> {
  if (isSameStack(to, policies.stack)) return;
  const [from, name] = [formatStackName(policies.stack), formatStackName(to)];
  const kept = new Set((await store.open(PolicyStore).over(to)).map(({ digest }) => digest));
  const left = policies.all.find(({ digest }) => !kept.has(digest));
  if (left)
    throw new UserError(
      `As ${name}, the stack would be out of reach of the policy ${left.name} of ${left.scope}`,
      `An admin must first add the same policy with \`--scope ${name}\`, or remove it.`,
    );
  const { adminOf } = request;
  const beyond = policies.all.find(({ scope }) => adminOf === undefined || !encloses(adminOf || undefined, scope));
  if (beyond)
    throw new UserError(
      `The policy ${beyond.name} applies to ${from}, and may go by its name`,
      `Only an admin of ${beyond.scope} may give the stack another.`,
    );
}
