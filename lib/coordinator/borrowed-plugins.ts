// A client chooses a run's plugins from the state that it sees, and the runs ahead in the queue may then change that
// state: they may add resources of another plugin, or write with a newer version. So when a run gets the lock, it
// borrows the plugins that it lacks from the runs that wrote the state.

import { UserError } from '../model/diagnostics.ts';
import { BUILTIN_PACKAGE, isTerraformPackage, localPackageName, TERRAFORM_BUILTIN } from '../model/names.ts';
import {
  DYNAMIC_PACKAGE,
  findPin,
  isDynamicPackage,
  type Pin,
  PYTHON_PACKAGE,
  runsProjectCode,
  type StatePlugin,
} from '../model/pins.ts';
import type { RunRequest } from '../model/runs.ts';
import { type Shelves, shelvesOf } from '../model/shelves.ts';
import { isSamePlugin, nameOf, onAnyHost } from '../plugins/names.ts';
import { isOlder, newestFirst, parseVersion } from '../plugins/versions.ts';
import type { BorrowedPlugin } from '../runs/journal/setup.ts';
import { versionRuns } from '../runs/past-programs.ts';
import { RequestStore } from '../store/requests.ts';
import type { StackRecord } from '../store/stacks.ts';
import type { Store } from '../store/store.ts';
import type { OpenRun } from './context.ts';

/**
 * The newest version of this plugin that has written to the state, if that is newer than the pin. A plugin that is part
 * of the project is never too old, because its version numbers promise nothing.
 */
function newerVersionInState(pin: Pin, written: StatePlugin[]): string | undefined {
  const pinned = parseVersion(pin.version);
  if (pin.artifact.kind !== 'store' || !pinned) return undefined;
  const isSame = (source: string): boolean =>
    isSamePlugin(onAnyHost(nameOf(pin.package, pin.source)), nameOf(pin.package, source));
  const versions = written.flatMap(({ package: name, source, version = '' }) => {
    const parsed = name === pin.package ? parseVersion(version) : undefined;
    return parsed && isOlder(pinned, parsed) && (source === undefined || isSame(source)) ? parsed : [];
  });
  return newestFirst(versions)[0];
}

/**
 * The request's pin for a package, unless that is too old for the state. Dynamic providers also need the packages'
 * bundle.
 */
function usablePin(request: RunRequest, name: string, written: StatePlugin[]): Pin | undefined {
  // A project that has changed its language has the packages of the other one.
  const dynamic = findPin(request.pins, PYTHON_PACKAGE) ? PYTHON_PACKAGE : DYNAMIC_PACKAGE;
  if (isDynamicPackage(name) && (name !== dynamic || !request.dependencies)) return undefined;
  const pin = findPin(request.pins, name);
  const others = request.pins.filter((each) => each.package === name);
  return pin && [pin, ...others].find((each) => !each.base && !newerVersionInState(each, written));
}

const wroteState = (pin: Pin, written: StatePlugin[]): boolean =>
  !pin.base && written.some((each) => each.package === pin.package && each.version === pin.version);

function refuseDowngrade(pins: Pin[], written: StatePlugin[]): void {
  for (const pin of pins) {
    const newer = newerVersionInState(pin, written);
    const isOutdone = pins.some((each) => each.package === pin.package && !newerVersionInState(each, written));
    if (!newer || isOutdone || pin.base) continue;
    throw new UserError(
      `This run has ${localPackageName(pin.package)} ${pin.version}, and the stack's state has since been written by ${newer}`,
      `Nothing was changed. An older version may not be able to read the state, so run the command again from a project that has ${newer} or later.`,
    );
  }
}

/**
 * Returns undefined if nothing needs to be borrowed. Throws if the run's own plugin is too old and none can replace it.
 */
export async function borrowPlugins(
  store: Store,
  { request, cipher }: OpenRun,
  stack: StackRecord,
): Promise<BorrowedPlugin[] | undefined> {
  const { work, pins, ignoreOverrides: isRollback } = request;
  if (['probe', 'validate', 'untaint'].includes(work.kind)) return undefined;
  const written = stack.state?.plugins ?? [];
  // The run's own Terraform provider may be older than the state's, since the engine compares their schema versions.
  const binding = isRollback ? [] : written.filter((plugin) => !isTerraformPackage(plugin.package));
  // An `up` never trades the version that its program asks for against a borrowed one, so it is refused instead. A
  // rollback is the exception, since it is meant to go back to older versions.
  if (work.kind === 'up') refuseDowngrade(pins, binding);
  const isServed = (name: string): boolean =>
    [BUILTIN_PACKAGE, TERRAFORM_BUILTIN].includes(name) || Boolean(usablePin(request, name, binding));
  const lacking = new Set(written.map((plugin) => plugin.package).filter((name) => !isServed(name)));
  const borrowed: BorrowedPlugin[] = [];
  for await (const [run] of lacking.size > 0 ? versionRuns(store, stack) : []) {
    const lender = run.outside ? undefined : await store.open(RequestStore).read(cipher, run);
    for (const name of lacking) {
      const pin = lender && usablePin(lender, name, written);
      if (!pin) continue;
      const { bundle, dependencies, shelves } = lender;
      const files = runsProjectCode(pin) ? { bundle, dependencies } : undefined;
      const interpreter = files && findPin(lender.pins, PYTHON_PACKAGE);
      const uploads = { ...files, pins: interpreter ? [pin, interpreter] : [pin], shelves };
      borrowed.push({ pin, files, interpreter, shelves: shelvesOf(uploads) });
      // The state may have been written by several versions, and each is to serve its own resources.
      for (const each of lender.pins.filter(
        (other) => other !== pin && wroteState(other, written) && other.package === name,
      ))
        borrowed.push({ pin: each, files, shelves: shelvesOf({ pins: [each], shelves }) });
      lacking.delete(name);
    }
    if (lacking.size === 0) break;
  }
  refuseDowngrade(
    pins.filter((pin) => lacking.has(pin.package)),
    written,
  );
  return borrowed.length > 0 ? borrowed : undefined;
}

/**
 * The pins that a run works with: its own, and the borrowed ones beside them or in their place. Dynamic providers need no pin here.
 */
export function pinsOfRun({ pins }: RunRequest, borrowed: BorrowedPlugin[] = []): Pin[] {
  const lent = borrowed.map(({ pin }) => pin).filter((pin) => pin.package !== DYNAMIC_PACKAGE);
  const stays = (pin: Pin): boolean =>
    !lent.some((each) => each.package === pin.package && (!pin.versioned || each.version === pin.version));
  return [...pins.filter(stays), ...lent];
}

/** The shelves of a run's own uploads, and of the borrowed ones. */
export function shelvesOfRun({ shelves }: RunRequest, borrowed: BorrowedPlugin[] = []): Shelves {
  return Object.assign({}, ...borrowed.map((each) => each.shelves), shelves);
}
