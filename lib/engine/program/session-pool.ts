// Chooses the pool in which a session runs. A component's plugin runs in the session that asks for the component, so a
// program has to be wherever its components need to be.
import { localPackageName, packageOf } from '../../model/names.ts';
import { findPin, type Pin } from '../../model/pins.ts';
import type { PackageDescription } from '../../model/schemas.ts';
import { type ComponentWorkload, PROGRAM_POOL } from '../../model/sessions.ts';
import { DEFAULT_POOL, isPrivatePool, LONG_POOL, PROGRAM_ROUTE } from '../../model/topology.ts';
import { own } from '../../model/values.ts';
import type { Refusal } from '../pass.ts';
import { type PoolRules, readingPool } from '../tickets/pools.ts';

/** On Lambda, sessions have a function of their own. */
const forSessions = (pool: string): string => (pool === DEFAULT_POOL ? PROGRAM_POOL : pool);

/** Up to version 3, this package's SDK builds images in the program's own process. awsx brings one beside the main pin, which it seldom uses. */
const runsDockerInProgram = (pins: Pin[]): boolean => /^[0-3]\./.test(findPin(pins, 'docker')?.version ?? '');

/** `option` is the component's own `pool` option. A method runs where its component does. */
export function componentPool(rules: PoolRules, workload: ComponentWorkload, option: string | undefined): string {
  const type = workload.kind === 'construct' ? workload.goal.type : workload.token.replace(/\/[^/:]*$/, '');
  return forSessions(readingPool(rules, type, option));
}

/** The types and packages whose code may run in a program's session. */
function guestsOf(rules: PoolRules, pins: Pin[], packages: PackageDescription[]): string[] {
  const routedIn = (name: string): string[] =>
    Object.keys(rules.routes).filter((route) => route === name || route.startsWith(`${name}:`));
  return [
    ...(runsDockerInProgram(pins) ? ['docker'] : []),
    ...packages.flatMap(({ components = [], provider }) =>
      components === 'unknown' ? routedIn(localPackageName(packageOf(provider.token))) : components,
    ),
  ];
}

/** A private pool comes before the long one, since nothing else reaches its network and its owner can add any tool. */
export function programPool(rules: PoolRules, pins: Pin[], packages: PackageDescription[]): string | Refusal {
  const chosen = own(rules.routes, PROGRAM_ROUTE);
  if (chosen !== undefined) return forSessions(chosen);
  const pools = new Set(guestsOf(rules, pins, packages).map((token) => readingPool(rules, token)));
  const [first, second] = [...pools].filter(isPrivatePool).sort();
  if (second === undefined) return first ?? (pools.has(LONG_POOL) ? LONG_POOL : PROGRAM_POOL);
  return {
    summary: `Components run beside the program, but the stack's settings put them in both ${first} and ${second}`,
    detail: `Choose the program's pool with \`updraft stack settings --pool ${PROGRAM_ROUTE}=POOL\`.`,
  };
}
