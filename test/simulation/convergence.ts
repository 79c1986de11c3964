// Once the faults stop, every run ends by itself, and an operator who does what updraft says gets what the program says.
import { isDeepStrictEqual } from 'node:util';
import type { Deployment, Resource } from '../../lib/model/checkpoint.ts';
import { providerReference } from '../../lib/model/names.ts';
import type { RunWork } from '../../lib/model/runs.ts';
import { reveal, SECRET_TAG, type Value, type ValueMap } from '../../lib/model/values.ts';
import { isManaged } from '../../lib/state/records.ts';
import { type Design, type Entry, find, PROVIDER_NAMES } from './design.ts';
import { driftOf } from './drift.ts';
import { expanded, propertiesOf, urnOf } from './programs.ts';
import { echoOf, regionOf } from './provider.ts';
import type { Run } from './records.ts';
import type { Simulation } from './simulation.ts';

const MAX_ATTEMPTS = 12;
const ELSEWHERE = /may point somewhere else/;
const GUARDED = /is protected|has `prevent_destroy`/;

/** The refusals that a program can earn, and the edit that each one asks for. Any other error is a failure. */
const REMEDIES: [RegExp, (entry: Entry, isNamed: boolean) => void][] = [
  [GUARDED, (entry) => Object.assign(entry.options, { protect: undefined })],
  [/says `deleteBeforeReplace: false`/, (entry) => Object.assign(entry.options, { deleteBeforeReplace: undefined })],
  [
    /claim to be the old|take each other's place|same alias/,
    (entry) => Object.assign(entry.options, { aliases: undefined }),
  ],
  [
    /says `import`|cannot be imported|says `get`|No resource has the id|resource to import/,
    (entry, isNamed) =>
      isNamed && Object.assign(entry, { get: undefined, options: { ...entry.options, import: undefined } }),
  ],
];

function check(holds: unknown, problem: () => string): asserts holds {
  if (!holds) throw Object.assign(new Error(), { stack: problem() });
}

async function awaitEveryRun(simulation: Simulation): Promise<void> {
  const { records, world } = simulation;
  for (const run of records.runs.values()) {
    check(!run.isAccepted || (await simulation.wait(run)), () => `${run.id} does not end`);
  }
  // An outage that has begun runs its course.
  while (simulation.cloud.inFlight.size > 0 || world.timeline.nowMs < world.timeline.calmAtMs)
    await world.timeline.sleep(1_000);
}

/** The model has one account, so an operator who is asked whether a provider is still in the right place says yes. */
async function perform(simulation: Simulation, design: Design, work: RunWork): Promise<Run> {
  const run = await simulation.perform(design, work);
  if (!run.errors.some((error) => ELSEWHERE.test(error))) return run;
  const accepted = { acceptProviderChanges: PROVIDER_NAMES };
  if ('options' in work) return simulation.perform(design, { ...work, options: { ...work.options, ...accepted } });
  if (work.kind !== 'resolve') return run;
  // `state resolve` has no such flag, so its error asks for an `up` first.
  await simulation.perform(design, { kind: 'up', mode: 'apply', options: accepted });
  return simulation.perform(design, work);
}

async function settleDoubts(simulation: Simulation, design: Design): Promise<void> {
  for (const doubt of simulation.doubts()) {
    if (!simulation.doubts().some(({ step }) => step === doubt.step)) continue;
    const { errors } = await perform(simulation, design, simulation.resolution(doubt));
    check(
      !simulation.doubts().some(({ step }) => step === doubt.step),
      () => `${doubt.resource.urn} stays in doubt: ${errors}`,
    );
  }
}

/** Edits the program as the errors of a refused run advise. */
async function remedy(simulation: Simulation, design: Design, run: Run): Promise<Design> {
  const mended = structuredClone(design);
  check(run.errors.length > 0, () => `${run.id} ends as ${run.end?.result.status}, and does not say why`);
  for (const error of run.errors) {
    const edit = REMEDIES.find(([pattern]) => pattern.test(error))?.[1];
    // Create-first spreads, so only a resource that says `deleteBeforeReplace: true` can still be in its way.
    const isEarned =
      !error.includes('`deleteBeforeReplace: false`') ||
      design.entries.some((each) => each.options.deleteBeforeReplace);
    check(edit && isEarned, () => `with no fault, ${run.id} fails: ${error}`);
    for (const entry of mended.entries) edit(entry, error.endsWith(`(${urnOf(design, entry)})`));
  }
  if (run.errors.some((error) => error.includes('is protected'))) await simulation.unprotectAll();
  return mended;
}

function firstDifference(before: Deployment, after: Deployment): string {
  const place = before.resources.findIndex((resource, index) => !isDeepStrictEqual(resource, after.resources[index]));
  const [old, now] = [before.resources[place] ?? {}, after.resources[place] ?? {}];
  const field = Object.keys({ ...old, ...now }).find((name) => !isDeepStrictEqual(old[name], now[name])) ?? '';
  return `${field} of ${old.urn} from ${JSON.stringify(old[field])} to ${JSON.stringify(now[field])}`;
}

/** When a run learns late that a value is secret, only the next run marks the copies that were recorded earlier. */
function onlyHidesMore(before: Deployment, after: Deployment): boolean {
  // An id is marked by masking it, and keeping it as a secret output.
  const withIdMarked = ({ outputs: { __id, ...outputs } = {}, ...record }: Resource) => ({
    ...record,
    id: __id ?? record.id ?? null,
    outputs,
  });
  const [old, now] = [before, after].map(({ resources }) => resources.map(withIdMarked) as unknown as Value);
  const secrets = (value: Value) => JSON.stringify(value).split(SECRET_TAG).length;
  return isDeepStrictEqual(reveal(old), reveal(now)) && secrets(now) > secrets(old);
}

const succeeded = (run: Run) => run.end?.result.status === 'succeeded';

async function checkNoDrift(simulation: Simulation, design: Design): Promise<Design> {
  const run = await simulation.perform(design, { kind: 'refresh', mode: 'preview', options: {} });
  check(succeeded(run), () => `with no fault, a drift check fails: ${run.errors}`);
  check(!run.end?.result.changed, () => `after an up --refresh there is drift: ${JSON.stringify(driftOf(run))}`);
  return design;
}

/** Such a `get` may come before the update of what it reads, and then only the next run sees the new values. */
const readsItsOwn = ({ books }: Simulation, { entries }: Design) =>
  entries.some(({ get }) => get && books.recordOf(get));

async function deployUntilSettled(simulation: Simulation, wanted: Design): Promise<Design> {
  const { random } = simulation.world;
  const { meddled } = simulation.drift;
  const options = meddled ? { refresh: true } : {};
  const up = (design: Design) =>
    perform(simulation, design, { kind: 'up', mode: random.chance(0.3) ? 'plan-and-apply' : 'apply', options });
  let design = wanted;
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    let run = await up(design);
    if (succeeded(run)) {
      checkCloud(simulation, expanded(design));
      if (meddled) return checkNoDrift(simulation, design);
      if (readsItsOwn(simulation, design)) return design;
      const before = simulation.records.committed;
      run = await simulation.perform(design, { kind: 'up', mode: 'apply', options: {} });
      const { changed, counts } = run.end?.result ?? {};
      check(!succeeded(run) || !changed, () => `a second up changes something: ${JSON.stringify(counts)}`);
      check(
        !succeeded(run) ||
          before === simulation.records.committed ||
          onlyHidesMore(before, simulation.records.committed),
        () => `a second up rewrites ${firstDifference(before, simulation.records.committed)}`,
      );
      if (succeeded(run)) return design;
    }
    design = await remedy(simulation, design, run);
  }
  throw new Error(`no up succeeds in ${MAX_ATTEMPTS} attempts`);
}

function checkCloud({ records, cloud }: Simulation, design: Design): void {
  const { resources, pending_operations: pending } = records.committed;
  const recordOf = (entry: Entry) => resources.find(({ urn }) => urn === urnOf(design, entry)) as Resource;
  const fill = (_whole: string, label: string, field: string | undefined) => {
    if (!field) return design.config.password;
    const record = recordOf(find(design, label) as Entry);
    const properties = cloud.things.get(record.id as string)?.properties ?? (reveal(record.outputs ?? {}) as ValueMap);
    return String(field === 'id' ? record.id : field === 'echo' ? echoOf(properties.value) : properties[field]);
  };
  check(pending.length === 0, () => `after an up, ${pending[0].resource.urn} is still ${pending[0].type}`);
  const stray = resources.find(
    (each) =>
      each.delete ||
      each.pendingReplacement ||
      each.initErrors ||
      (isManaged(each) && !design.entries.some((entry) => recordOf(entry) === each)),
  );
  check(!stray, () => `after an up, the state still has ${JSON.stringify(stray).slice(0, 500)}`);
  for (const entry of design.entries) {
    if (design.isHcl && entry.kind !== 'thing') continue;
    const record = recordOf(entry);
    check(record, () => `after an up, the state lacks ${urnOf(design, entry)}`);
    if (entry.kind !== 'thing' || entry.get) continue;
    const thing = cloud.things.get(record.id as string);
    check(thing, () => `after an up, ${record.urn} does not exist`);
    const wanted = JSON.parse(JSON.stringify(propertiesOf(design, entry)).replace(/\$\{(\w+)(?:\.(\w+))?\}/g, fill));
    if (entry.invokes) wanted.value = echoOf(wanted.value);
    const ignored = entry.options.ignoreChanges?.map((path) => path.split('.')[0]) ?? [];
    const wrong = ['key', 'home', 'value', 'tags'].find(
      (name) => !ignored.includes(name) && !isDeepStrictEqual(wanted[name], thing.properties[name]),
    );
    check(
      !wrong,
      () =>
        `after an up, ${record.urn} has ${JSON.stringify(thing.properties[wrong as string])} for ${wrong}, not ${JSON.stringify(wanted[wrong as string])}`,
    );
    const provider = resources.find(({ urn, id }) => providerReference(urn, id ?? '') === record.provider) as Resource;
    const chosen = find(design, entry.provider);
    check(
      !chosen || provider === recordOf(chosen),
      () => `after an up, ${record.urn} has the provider ${provider.urn}`,
    );
    check(
      entry.package !== 'sim' || thing.region === regionOf(provider.inputs ?? {}),
      () => `after an up, ${record.urn} is in ${thing.region}`,
    );
  }
}

async function destroy(simulation: Simulation, wanted: Design): Promise<void> {
  const { records, cloud, books, world } = simulation;
  const attempt = (design: Design) =>
    perform(simulation, design, {
      kind: 'destroy',
      mode: world.random.chance(0.15) ? 'plan-and-apply' : 'apply',
      options: {},
    });
  let run = await attempt(wanted);
  if (!succeeded(run) && run.errors.every((error) => GUARDED.test(error))) {
    await simulation.unprotectAll();
    run = await attempt(wanted.isHcl ? await remedy(simulation, wanted, run) : wanted);
  }
  check(succeeded(run), () => `with no fault, a destroy fails: ${run.errors}`);
  check(
    records.committed.resources.length === 0,
    () => `a destroy leaves ${records.committed.resources[0].urn} in the state`,
  );
  const left = [...cloud.things.values()].find((thing) => !books.isReleased(thing));
  check(!left, () => `a destroy leaves ${left?.id} in the cloud`);
}

/**
 * If a person wrongly said that a create never happened, and its worker did report the thing, some run must warn of it.
 */
function checkOrphans({ cloud, books, records }: Simulation, told: Set<string>): void {
  const warnings = [...records.runs.values()].flatMap(({ events }) => [...events.plan, ...events.apply]);
  for (const { id, madeBy } of cloud.things.values()) {
    if (!madeBy || books.lastRecords.has(id) || !told.has(id)) continue;
    const isReported = warnings.some(
      (event) => event.type === 'diagnostic' && event.diagnostic.summary.includes(`"${id}"`),
    );
    check(isReported, () => `${id} is an orphan that its worker reported, and no run says so`);
  }
}

export async function converge(simulation: Simulation, wanted: Design): Promise<void> {
  const { world, records, service } = simulation;
  world.faults.stop();
  world.timeline.trace?.('THE FAULTS STOP');
  await awaitEveryRun(simulation);
  await simulation.publish(wanted.upstream);
  await settleDoubts(simulation, wanted);
  const design = await deployUntilSettled(simulation, wanted);
  const told = simulation.referee.reportedOrphans();
  await destroy(simulation, design);
  checkOrphans(simulation, told);
  const untilMs = world.timeline.nowMs + 10 * 60_000;
  while (service.activeRuns().length > 0 && world.timeline.nowMs < untilMs) await world.timeline.sleep(1_000);
  check(service.activeRuns().length === 0, () => `${service.activeRuns()} stays on the sweeper's list`);
  check(records.stack.queue.length === 0, () => `${records.stack.queue} stays in the queue`);
}
