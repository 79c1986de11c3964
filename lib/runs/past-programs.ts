// Finds in a stack's history what earlier runs were given: the program that made a version, for a rollback, and the
// config that was last deployed.

import { MAX_HISTORY_PAGE, type PastProgram } from '../contract/history.ts';
import type { Config } from '../model/config.ts';
import { UserError } from '../model/diagnostics.ts';
import { formatStackName } from '../model/names.ts';
import { hasVersions, type Pin } from '../model/pins.ts';
import type { RunRequest, RunWork } from '../model/runs.ts';
import { type Shelves, shelvesOf, uploadsOf } from '../model/shelves.ts';
import type { Cipher } from '../secrets/cipher.ts';
import { checkVersionKept, historyRows, readHistory, rowOfVersion, versionOfKey } from '../stacks/history.ts';
import { keysInProject } from '../stacks/operations/rename.ts';
import { stackCipher } from '../stacks/stack.ts';
import type { RunRecord } from '../store/runs.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import { UploadStore } from '../store/uploads.ts';
import { runInfo } from './journal/event-pages.ts';
import { RunJournal } from './journal/journal.ts';
import { readSetup } from './journal/setup.ts';
import { loadRequest } from './requests.ts';

/** A search through the history gives up after this many runs. */
const MAX_RUNS_SEARCHED = 200;

/** A past program, with the shelves that its bundles and plugins lie on. */
type ShelvedProgram = PastProgram & { shelves: Shelves };

/** Under the rule `all`, a run that only renews what it has read makes a version, though nobody has approved its code. */
export const isUnapproved = ({ permit }: RunRecord): boolean => permit?.access === 'propose';

const hasProgram = (run: RunRecord): boolean => run.kind === 'up' && !run.outside && !isUnapproved(run);

/** The runs whose code may be run again, and that made a version, each with that version, newest first. `after` is a position in the history. */
export async function* versionRuns(
  store: Store,
  stack: StackRecord,
  after?: string,
): AsyncIterable<[RunRecord, number]> {
  let searched = 0;
  for await (const { runId, checkpoint } of historyRows(store, stack, after)) {
    if (!checkpoint) continue;
    if (++searched > MAX_RUNS_SEARCHED) return;
    const run = await store.runs.get(runId);
    // Clean-up may have erased the run since the stack was read.
    if (run && !isUnapproved(run)) yield [run, versionOfKey(checkpoint)];
  }
}

export async function newestWithProgram(store: Store, stack: StackRecord, after?: string): Promise<number | undefined> {
  // The history may already list a version that was made after the stack's record was read.
  for await (const [run, version] of versionRuns(store, stack, after))
    if (version <= stack.version && hasProgram(run)) return version;
  return undefined;
}

async function runOfVersion(store: Store, stack: StackRecord, version: number): Promise<RunRecord> {
  const { runId, position } = await rowOfVersion(store, stack, version);
  const run = await store.runs.require(runId);
  if (hasProgram(run)) return run;
  const here = run.kind === 'up' ? 'an up that changed nothing and was not approved' : `${run.kind}, not by up`;
  const maker = run.outside ? 'the pulumi CLI, which keeps its program to itself' : here;
  const earlier = await newestWithProgram(store, stack, position);
  throw new UserError(
    `Version ${version} of ${formatStackName(stack.name)} has no program: it was made by ${maker}`,
    earlier === undefined
      ? '`updraft stack history` shows what made each version.'
      : `The nearest earlier version that has one is ${earlier}.`,
  );
}

/**
 * The pins that an old program needs besides its own. A rollback deletes the resources that were added since, and those
 * may belong to a plugin, or to a version of it, that the old program never used.
 */
async function laterPins(
  store: Store,
  stack: StackRecord,
  cipher: Cipher,
  pins: Pin[],
): Promise<Pick<RunRequest, 'pins' | 'shelves'>> {
  const hasPackage = (name: string): boolean => pins.some((pin) => pin.package === name);
  const keyOf = (name: string, version?: string): string =>
    pins.every((pin) => pin.package !== name || (pin.versioned && pin.artifact.kind === 'store')) && hasVersions(name)
      ? `${name}@${version}`
      : name;
  const missing = new Set(stack.state?.plugins.map((plugin) => keyOf(plugin.package, plugin.version)));
  // Any version can serve a provider whose record names none.
  const ticksOff = (pin: Pin): boolean =>
    [pin.version, undefined].filter((version) => missing.delete(keyOf(pin.package, version))).length > 0;
  for (const pin of pins) ticksOff(pin);
  const found: Pick<RunRequest, 'pins' | 'shelves'> = { pins: [] };
  for await (const [run] of missing.size > 0 ? versionRuns(store, stack) : []) {
    const request = run.outside ? undefined : await loadRequest(store, cipher, run);
    for (const pin of request?.pins ?? []) {
      if (pin.base || !ticksOff(pin)) continue;
      if (pin.artifact.kind !== 'store' && hasPackage(pin.package)) continue;
      if (pin.artifact.kind !== 'store') {
        throw new UserError(
          `The stack now has resources of the project's own plugin ${pin.package}, which that version's program lacks`,
          'Delete those first, with `updraft destroy --target`.',
        );
      }
      found.pins.push(pin);
      found.shelves = { ...found.shelves, ...shelvesOf({ pins: [pin], shelves: request?.shelves }) };
    }
    if (missing.size === 0) break;
  }
  return found;
}

async function configOfRun(store: Store, stack: StackRecord, run: RunRecord): Promise<Config> {
  const { config, heldKeys = [] } = await loadRequest(store, await stackCipher(store, stack), run);
  // A rollback's config also has the values that events had set, which never came from a stack file.
  const fromFile = Object.fromEntries(Object.entries(config).filter(([key]) => !heldKeys.includes(key)));
  // The stack may have moved to another project since.
  return keysInProject(fromFile, run.stack.project, stack.name.project);
}

/**
 * The runs that `deployedConfig` reads: the last `up` or `import` that succeeded, and the newest one after it that
 * failed but changed the state.
 */
export async function configuredRuns(
  store: Store,
  stack: StackRecord,
): Promise<{ succeeded?: RunRecord; failed?: RunRecord }> {
  let searched = 0;
  let failed: RunRecord | undefined;
  for await (const { runId, checkpoint } of historyRows(store, stack)) {
    if (++searched > MAX_RUNS_SEARCHED) break;
    const run = await store.runs.get(runId);
    if (run?.kind !== 'up' && run?.kind !== 'import') continue;
    if (run.end?.result.status === 'succeeded') return { succeeded: run, failed };
    if (checkpoint) failed ??= run;
  }
  return { failed };
}

/**
 * The config of the last `up` or `import` that succeeded. A run that failed since may have failed because of its
 * config, so it counts only if it changed the state and there is no other config.
 */
export async function deployedConfig(store: Store, stack: StackRecord): Promise<Config | undefined> {
  const { succeeded, failed } = await configuredRuns(store, stack);
  const config = succeeded && (await configOfRun(store, stack, succeeded));
  if (config && (!failed || Object.keys(config).length > 0)) return config;
  return failed && configOfRun(store, stack, failed);
}

/** A request to do this work with the program, config and plugins of the run `basedOn`. */
export async function repeatedRequest(
  store: Store,
  stack: StackRecord,
  basedOn: string,
  work: RunWork,
): Promise<RunRequest> {
  const deployed = await loadRequest(store, await stackCipher(store, stack), await store.runs.require(basedOn));
  const { v, bundle, dependencies, config, inputVariables, pins, shelves } = deployed;
  return { v, work, bundle, dependencies, config, inputVariables, pins, shelves, basedOn };
}

/**
 * The version of a `state move` that the program of `version` may not know of. The guards in the state end once the
 * code has moved, so an older program would then create what has left, or delete what has arrived.
 */
async function moveUnknownTo(store: Store, stack: StackRecord, version: number): Promise<number | undefined> {
  let after: string | undefined;
  do {
    const { entries, next } = await readHistory(store, stack, { limit: MAX_HISTORY_PAGE, after });
    for (const { run, checkpoint, version: made } of entries) {
      if (run.move && checkpoint) return made;
      // Only a whole deployment has passed the guards. A targeted or failed one may still have run the old code.
      if (made <= version && checkpoint && run.end?.commit?.deployed?.partial === false) return undefined;
    }
    after = next;
  } while (after !== undefined);
  return undefined;
}

async function readProgram(store: Store, stack: StackRecord, version: number): Promise<ShelvedProgram> {
  const run = await runOfVersion(store, stack, version);
  if (run.stack.project !== stack.name.project) {
    throw new UserError(
      `The program of version ${version} is of the project ${run.stack.project}, which the stack has since left`,
      'Check out that program, give it the new project name, and run `updraft up`.',
    );
  }
  const move = await moveUnknownTo(store, stack, version);
  if (move !== undefined) {
    throw new UserError(
      `The program of version ${version} could undo the \`state move\` that made version ${move} of ${formatStackName(stack.name)}`,
      [
        'It could create again what has moved out, or delete what has moved in.',
        'Roll back to a version that a whole `up` made after the move. Or check out the old program, change it to match the move, and run `updraft up`.',
      ].join('\n'),
    );
  }
  const cipher = await stackCipher(store, stack);
  const [{ work, bundle, dependencies, config, inputVariables, pins, shelves, heldKeys }, { ledger }] =
    await Promise.all([loadRequest(store, cipher, run), RunJournal.load(store, cipher, run)]);
  const { targets, excludes } = 'options' in work ? work.options : {};
  const overrides = readSetup(ledger)?.overrides;
  const later = await laterPins(store, stack, cipher, pins);
  return {
    version,
    run: runInfo(run),
    partial: run.end?.result.status !== 'succeeded' || Boolean(targets ?? excludes),
    program: {
      bundle,
      dependencies,
      config: { ...config, ...overrides },
      inputVariables,
      heldKeys: overrides ? Object.keys(overrides) : heldKeys,
      pins: [...pins, ...later.pins],
    },
    shelves: { ...later.shelves, ...shelves },
  };
}

/**
 * The program of the version `wanted`, or else of the newest version that has one. Clean-up then spares its bundle and
 * plugins for a day, so that the rollback which follows finds them.
 */
export async function pastProgram(
  store: Store,
  stack: StackRecord,
  nowMs: number,
  wanted?: number,
): Promise<ShelvedProgram> {
  const version = wanted ?? (await newestWithProgram(store, stack));
  if (version === undefined) throw new UserError(`No version of ${formatStackName(stack.name)} has a program`);
  try {
    const past = await readProgram(store, stack, version);
    await store.open(UploadStore).noteUse(uploadsOf({ ...past.program, shelves: past.shelves }), nowMs);
    return past;
  } finally {
    // Clean-up marks a version before it erases any part of it. So if the version is unmarked now, all that was read
    // above was complete. If it is marked, this error replaces whichever one a missing part may have caused.
    checkVersionKept(await store.stacks.get(stack.id), version);
  }
}
