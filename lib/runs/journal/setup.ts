// The setup of a run: the facts that are fixed when it is admitted, and stored in its first journal entry. The stack's
// record may change during a run, and every turn must still give the engine the same inputs.

import type { Ledger, LedgerTable } from '../../engine/ledger.ts';
import { ONLY } from '../../engine/tables.ts';
import type { Deployment } from '../../model/checkpoint.ts';
import type { Config } from '../../model/config.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { Access } from '../../model/isolation.ts';
import type { StackName } from '../../model/names.ts';
import type { Pin } from '../../model/pins.ts';
import type { PolicyInfo } from '../../model/policies.ts';
import type { RunRequest } from '../../model/runs.ts';
import type { SharedBasis } from '../../model/shared.ts';
import type { Shelves } from '../../model/shelves.ts';
import type { ApprovalRule } from '../../model/stacks.ts';
import type { WatchedTicket } from '../../model/steps.ts';
import type { Cipher } from '../../secrets/cipher.ts';
import { decryptDeployment } from '../../secrets/deployments.ts';
import { applyLateResults, type LateResult } from '../../state/late-results.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';

export interface Setup
  extends Pick<
    StackRecord,
    'checkpoint' | 'version' | 'settingsVersion' | 'settings' | 'environment' | 'overrides' | 'recordedDrift'
  > {
  /** The config of the stack's org and project that reaches the run. Their variables are in `environment`. */
  sharedConfig?: Config;
  sharedBasis?: SharedBasis;
  /** The rule that the run's plan has to satisfy before it is applied. */
  gate?: ApprovalRule;
  /** Absent if no policy judges the run. */
  policies?: RunPolicies;
  /** Release 0.1.0 noted none. */
  access?: Access;
  /** The saved plan that the run follows is untrusted, so the run makes one of its own. */
  plansAgain?: true;
  /** The run that has the written files with which this one begins. */
  files?: string;
  /** Plugins that the state needs and the request lacks, or has in too old a version. */
  borrowed?: BorrowedPlugin[];
  /** Makes random values, such as generated names, the same in a plan and its apply. */
  seed: string;
  startedAtMs: number;
  /** What workers of earlier runs have reported after being taken for dead. */
  late: LateResult[];
  /** The stack's watched tickets that still owe a result. */
  watched: WatchedTicket[];
}

/** The policies that judge a run, and what they are told of its stack. */
export interface RunPolicies {
  all: PolicyInfo[];
  stack: StackName;
  tags: Record<string, string>;
  /** What they take for the present time. */
  atMs: number;
}

/** A plugin that the run takes from an earlier run: see coordinator/borrowed-plugins.ts. */
export interface BorrowedPlugin {
  pin: Pin;
  /** The earlier run's bundles, if the plugin is part of the project or is the SDK's host of dynamic providers. */
  files?: Pick<RunRequest, 'bundle' | 'dependencies'>;
  /** The Python on which the code in those bundles runs. */
  interpreter?: Pin;
  /** Where the earlier run found the plugin, or those bundles. */
  shelves?: Shelves;
}

const setupTable = (ledger: Ledger): LedgerTable<Setup> => ledger.table('setup');
export const readSetup = (ledger: Ledger): Setup | undefined => setupTable(ledger).get(ONLY);
export const writeSetup = (ledger: Ledger, setup: Setup): void => setupTable(ledger).set(ONLY, setup);

/** By pool: the run's key for that pool's tickets, wrapped by KMS. */
export const keysTable = (ledger: Ledger): LedgerTable<string> => ledger.table('keys');

/** The state that a run starts from, decrypted. */
export interface Base {
  /** The state as it was committed. */
  checkpoint: Deployment;
  /** The same state with the late results applied. The engine works from this. */
  base: Deployment;
  /** Tells the user what the late results have settled. */
  notes: Diagnostic[];
}

export async function loadBase(store: Store, cipher: Cipher, setup: Setup): Promise<Base> {
  const checkpoint = decryptDeployment(await store.checkpoints.read(setup.checkpoint), cipher);
  return { checkpoint, ...applyLateResults(checkpoint, setup.late) };
}
