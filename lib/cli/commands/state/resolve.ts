// `updraft state resolve`: settles the creates that are in doubt. A first run looks for each resource, a person or a
// flag decides what became of it, and a second run records those decisions.
import { readFile } from 'node:fs/promises';
import { resolve as resolvePath } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { z } from 'zod';
import type { DoubtWithFinding } from '../../../display/steps.ts';
import { countFindings, renderDoubt } from '../../../display/terminal/doubts.ts';
import { oneLine } from '../../../display/terminal/text.ts';
import { plural } from '../../../display/text.ts';
import { decodeText } from '../../../encoding/text.ts';
import { resourcesInDoubt } from '../../../model/checkpoint.ts';
import { messageOf, UserError } from '../../../model/diagnostics.ts';
import { displayUrn, formatStackName, parseUrn, type Urn } from '../../../model/names.ts';
import type { Resolution, RunWork } from '../../../model/runs.ts';
import type { CliContext } from '../../context.ts';
import { ask, confirm } from '../../prompt.ts';
import type { RunFlags } from '../../run/flags.ts';
import { openView } from '../../run/follow.ts';
import { RunStarter } from '../../run/starter.ts';
import { performRun } from '../../run/submit.ts';
import type { RunView } from '../../run/view.ts';
import { fetchDeployment, findUrn } from '../../stacks.ts';

export interface ResolveFlags extends RunFlags {
  id?: string;
  absent?: boolean;
  asFound?: boolean;
  decisions?: string;
}

const resource = z.string().min(1);
const DecisionsSchema = z.array(
  z.union([
    z.strictObject({ resource, id: z.string().min(1) }),
    z.strictObject({ resource, found: z.literal(true) }),
    z.strictObject({ resource, absent: z.literal(true) }),
  ]),
);
type Decisions = z.infer<typeof DecisionsSchema>;

export async function resolve(context: CliContext, names: string[], flags: ResolveFlags): Promise<void> {
  const view = openView(context, flags);
  const given = await givenDecisions(context, names, flags);
  if (given?.length === 0) return view.notice('There are no decisions, so nothing was changed.');
  const [stack, client] = [await context.stack(), await context.client()];
  const { version } = await client.stack(stack);
  const urns = resourcesInDoubt(await fetchDeployment(client, stack, 'committed')).map(({ urn }) => urn);
  const urnOf = urnFinder(urns, formatStackName(stack));
  const perform = async (starter: RunStarter, work: RunWork): Promise<void> => {
    if ((await starter.perform(work)).result.status !== 'succeeded') context.exitCode = 1;
  };
  if (given) {
    // The run checks a URN itself, under the stack's lock.
    const decisions = given.map(({ resource: name, ...rest }) => ({
      urn: name.startsWith('urn:pulumi:') ? name : urnOf(name),
      ...rest,
    }));
    refuseRepeats(decisions);
    return perform(await RunStarter.open(context, view, 'resolve', flags), { kind: 'resolve', decisions });
  }

  const chosen = new Set(names.length > 0 ? names.map(urnOf) : urns);
  if (chosen.size === 0) return view.notice(`Nothing is in doubt in ${formatStackName(stack)}.`);
  const starter = await RunStarter.open(context, view, 'resolve', flags);
  const doubts = await look(context, starter, view, chosen);
  if (!doubts) return;
  if (!flags.json) show(context, doubts);
  const asks = context.interactive && !flags.json;
  if (!flags.asFound && !asks && doubts.length > 0) {
    if (flags.json) return;
    throw new UserError(
      'Nothing was decided, since there is no terminal to ask at',
      'Pass --as-found to go by what is found as planned or absent, name resources with --id ID or --absent, or pass --decisions FILE.',
    );
  }
  const decisions = flags.asFound ? doubts.flatMap(asFound) : await askAbout(context, doubts);
  const left = doubts.length - (decisions?.length ?? 0);
  // If nothing is left to decide, results that arrived late have settled every doubt, and a run is still needed to
  // record that.
  if (decisions && (decisions.length > 0 || left === 0))
    await perform(starter.atVersion(version), { kind: 'resolve', decisions });
  if (left === 0) return;
  view.notice(`${plural(left, 'resource')} left undecided. \`updraft state resolve\` asks about each at a terminal.`);
  context.exitCode = 1;
}

async function givenDecisions(
  context: CliContext,
  names: string[],
  { id, absent, decisions: file }: ResolveFlags,
): Promise<Decisions | undefined> {
  if (id === '') throw new UserError('The id is empty', 'Give the id that the resource has, or pass --absent.');
  if (id !== undefined && names.length !== 1)
    throw new UserError('--id is for one resource', 'Name that one, or give many ids with --decisions FILE.');
  if (absent && names.length === 0)
    throw new UserError('Name the resources that are absent', '`updraft state resolve` alone goes through them all.');
  if (id !== undefined) return names.map((name) => ({ resource: name, id }));
  if (absent) return [...new Set(names)].map((name) => ({ resource: name, absent }));
  if (file === undefined) return undefined;
  if (names.length > 0) throw new UserError('--decisions takes no resources', 'Name them in the file.');
  return readDecisions(context, file);
}

async function readDecisions({ stdin, cwd }: CliContext, file: string): Promise<Decisions> {
  const name = file === '-' ? 'standard input' : file;
  const bytes = await (file === '-' ? buffer(stdin) : readFile(resolvePath(cwd, file))).catch((error) => {
    throw new UserError(`Cannot read ${name}: ${messageOf(error)}`, 'Check the path given to --decisions.');
  });
  const remedy =
    'Give a JSON list. Each item has "resource", a name or URN, and one of "id": "ID", "found": true and "absent": true.';
  const text = decodeText(name, bytes);
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch {
    // The parser's message is not shown because it quotes the text, and an id in it may be a secret.
    throw new UserError(`The decisions in ${name} are not JSON`, remedy);
  }
  const parsed = DecisionsSchema.safeParse(data);
  if (parsed.success) return parsed.data;
  const [index] = parsed.error.issues[0]?.path ?? [];
  throw new UserError(
    index === undefined
      ? `The decisions in ${name} are not a list`
      : `Item ${Number(index) + 1} of ${name} is not a decision`,
    remedy,
  );
}

/** Returns a function that finds the URN that a name stands for, among those in doubt. */
function urnFinder(urns: Urn[], stack: string): (name: string) => Urn {
  const [all, byName] = [new Set(urns), new Map<string, Urn[]>()];
  for (const urn of urns) if (!byName.get(parseUrn(urn).name)?.push(urn)) byName.set(parseUrn(urn).name, [urn]);
  return (name) => {
    const urn = all.has(name) ? name : findUrn(name, byName.get(name) ?? []);
    if (urn !== undefined) return urn;
    throw new UserError(
      `No resource named ${JSON.stringify(name)} is in doubt in ${stack}`,
      '`updraft stack` shows those that are.',
    );
  };
}

function refuseRepeats(decisions: Resolution[]): void {
  const seen = new Set<Urn>();
  for (const { urn } of decisions) {
    if (seen.has(urn)) throw new UserError(`There are two decisions about ${displayUrn(urn)}`, 'Keep one of them.');
    seen.add(urn);
  }
}

/**
 * Runs the search, and returns what it found for the chosen resources. Returns undefined if the run found nothing of
 * use, in which case its errors have been shown.
 */
async function look(
  context: CliContext,
  { client, stack, prepared }: RunStarter,
  view: RunView,
  chosen: Set<Urn>,
): Promise<DoubtWithFinding[] | undefined> {
  const doubts: DoubtWithFinding[] = [];
  const watcher: RunView = {
    begin: (run) => view.begin(run),
    notice: (text) => view.notice(text),
    report: (diagnostic) => view.report(diagnostic),
    end: (result) => view.end(result),
    leave: () => view.leave(),
    show(all, waitingFor) {
      const events = all.filter((event) => event.type !== 'in-doubt' || chosen.has(event.urn));
      for (const event of events)
        if (event.type === 'in-doubt' && event.finding) doubts.push({ ...event, finding: event.finding });
      view.show(events, waitingFor);
    },
  };
  const { result, interrupted } = await performRun(
    client,
    stack,
    { ...prepared.request, work: { kind: 'look' } },
    watcher,
  );
  view.end(result);
  if (result.status === 'succeeded' && !interrupted) return doubts;
  context.exitCode = 1;
  // If only some providers failed, what the others found can still be decided on.
  const isOfUse = result.status === 'failed' && doubts.some(({ finding }) => finding.status !== 'unknown');
  return isOfUse && !interrupted ? doubts : undefined;
}

function show({ output }: CliContext, doubts: DoubtWithFinding[]): void {
  for (const doubt of doubts) output.printRendered(['', ...renderDoubt(doubt, output.paint)]);
  if (doubts.length > 0) output.print(`\n${doubts.length} in doubt: ${countFindings(doubts)}.`);
}

function asFound({ urn, finding }: DoubtWithFinding): Resolution[] {
  if (finding.status === 'found') return [{ urn, found: true }];
  return finding.status === 'absent' ? [{ urn, absent: true }] : [];
}

/** Asks about the doubts, grouped by what was found. Returns undefined if the person gives up. */
async function askAbout(context: CliContext, doubts: DoubtWithFinding[]): Promise<Resolution[] | undefined> {
  const decisions: Resolution[] = [];
  for (const status of ['found', 'absent', 'differs', 'unknown'] as const) {
    const group = doubts.filter(({ finding }) => finding.status === status);
    const made = group.length > 0 ? await askAboutGroup(context, status, group) : [];
    if (!made) return undefined;
    for (const decision of made) decisions.push(decision);
  }
  if (decisions.length === 0) return decisions;
  const absent = decisions.filter((decision) => 'absent' in decision).length;
  const question = `Adopt ${decisions.length - absent}, and record ${absent} as absent?`;
  return (await confirm(context, question)) ? decisions : undefined;
}

/** Asks until the answer is one of the choices or its first letter. An empty answer takes the last choice. */
async function choose<Choice extends string>(
  context: CliContext,
  question: string,
  choices: Choice[],
): Promise<Choice | undefined> {
  const menu = choices.map((choice) => `[${choice[0]}]${choice.slice(1)}`).join(', ');
  for (;;) {
    const answer = (await ask(context, `${question} ${menu}: `))?.trim().toLowerCase();
    if (!answer) return answer === undefined ? undefined : choices.at(-1);
    const choice = choices.find((each) => each === answer || each[0] === answer);
    if (choice) return choice;
  }
}

const GROUP_QUESTIONS = {
  found: 'found as planned. Adopt them?',
  absent: 'absent. Record that, so that the next `up` creates them?',
  differs: "found, but not as planned: half made, or somebody else's. Adopt them?",
  unknown: 'unknown. Have you looked, and seen that none of them exists?',
};

async function askAboutGroup(
  context: CliContext,
  status: DoubtWithFinding['finding']['status'],
  group: DoubtWithFinding[],
): Promise<Resolution[] | undefined> {
  const { output } = context;
  const isFound = status === 'found' || status === 'differs';
  const question = `\n${group.length} are ${GROUP_QUESTIONS[status]}`;
  // A resource can have an id and still be `unknown`, if a provider whose settings have changed found it. A group with
  // such a resource is never recorded as absent all at once.
  const isAlike = group.length > 1 && group.every(({ finding }) => isFound || finding.id === undefined);
  const all = isAlike ? await choose(context, question, ['yes', 'skip them', 'one by one']) : 'one by one';
  if (all === 'yes') return group.map(({ urn }) => (isFound ? { urn, found: true } : { urn, absent: true }));
  if (all !== 'one by one') return all && [];
  const decisions: Resolution[] = [];
  for (const doubt of group) {
    const { urn } = doubt;
    output.aside().printRendered(['', ...renderDoubt(doubt, output.aside().paint)]);
    const choices = [...(isFound ? ['take what was found'] : []), 'id to adopt', 'absent', 'skip'];
    const choice = await choose(context, 'What became of it?', choices);
    const id = choice === 'id to adopt' ? await ask(context, `The id of ${oneLine(displayUrn(urn))}: `) : '';
    if (choice === undefined || id === undefined) return undefined;
    if (id.trim()) decisions.push({ urn, id: id.trim() });
    else if (choice === 'absent') decisions.push({ urn, absent: true });
    else if (choice === 'take what was found') decisions.push({ urn, found: true });
  }
  return decisions;
}
