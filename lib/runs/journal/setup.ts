// What a run's first journal entry fixes, so that every coordinator of the run works from the same facts.

import { applyLateResults, type LateResult } from '../../engine/doubts.ts';
import type { Ledger, LedgerTable } from '../../engine/ledger.ts';
import { ONLY } from '../../engine/tables.ts';
import type { Deployment } from '../../model/checkpoint.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { Pin } from '../../model/pins.ts';
import type { RunRequest } from '../../model/runs.ts';
import type { ApprovalRule } from '../../model/stacks.ts';
import type { WatchedTicket } from '../../model/steps.ts';
import type { Cipher } from '../../secrets/cipher.ts';
import { decryptDeployment } from '../../secrets/deployments.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';

export interface Setup
  extends Pick<StackRecord, 'checkpoint' | 'version' | 'settingsVersion' | 'settings' | 'environment' | 'overrides'> {
  /** The rule that the run's plan has to satisfy before it is applied. */
  gate?: ApprovalRule;
  /** Plugins that the state needs and the request lacks, or has in too old a version. */
  borrowed?: BorrowedPlugin[];
  seed: string;
  startedAtMs: number;
  late: LateResult[];
  /** The stack's watched tickets that still owe a result. */
  watched: WatchedTicket[];
}

/** A plugin that the run takes from an earlier run: see coordinator/borrowed-plugins.ts. */
export interface BorrowedPlugin {
  pin: Pin;
  /** The earlier run's bundles, if the plugin is part of the project or is the SDK's host of dynamic providers. */
  files?: Pick<RunRequest, 'bundle' | 'dependencies'>;
}

const setupTable = (ledger: Ledger): LedgerTable<Setup> => ledger.table('setup');
export const readSetup = (ledger: Ledger): Setup | undefined => setupTable(ledger).get(ONLY);
export const writeSetup = (ledger: Ledger, setup: Setup): void => setupTable(ledger).set(ONLY, setup);

/** By pool: the run's key, wrapped. */
export const keysTable = (ledger: Ledger): LedgerTable<string> => ledger.table('keys');

export interface Base {
  /** As it was committed. */
  checkpoint: Deployment;
  /** With the late results laid over it. */
  base: Deployment;
  notes: Diagnostic[];
}

export async function loadBase(store: Store, cipher: Cipher, setup: Setup): Promise<Base> {
  const checkpoint = decryptDeployment(await store.checkpoints.read(setup.checkpoint), cipher);
  return { checkpoint, ...applyLateResults(checkpoint, setup.late) };
}
