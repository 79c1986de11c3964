// What every state operation is given and returns. A state operation is a run that replaces a stack's checkpoint or
// name without a program or a provider. It holds the stack's lock. Its result may be computed more than once, or only
// to be shown to an approver, so nothing may take effect until the run commits it.
import type { Deployment } from '../../model/checkpoint.ts';
import type { Diagnostic } from '../../model/diagnostics.ts';
import type { Counts } from '../../model/events.ts';
import type { StackName } from '../../model/names.ts';
import type { Cipher } from '../../secrets/cipher.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { StackRecord } from '../../store/stacks.ts';
import type { Store } from '../../store/store.ts';

export interface OperationContext {
  store: Store;
  run: RunRecord;
  /** The stack's record, as read under the lock. */
  stack: StackRecord;
  cipher: Cipher;
  nowMs: number;
  /** In local mode: the digests of the shell's AWS settings. */
  ambient?: string;
}

/** A state operation that cannot be done throws a UserError instead, and the stack stays as it was. */
export interface OperationResult {
  /**
   * The next version of the state, with secrets encrypted by the stack's key. If absent, the checkpoint stays as it is.
   */
  deployment?: Deployment;
  rename?: StackName;
  remove?: true;
  counts?: Counts;
  /** What was done, and any warnings. An approver reads them too. */
  notes?: Diagnostic[];
  /** The operation can lose track of a resource or expose one to deletion, so approval rules count it as a delete. */
  destructive: boolean;
  /** The last deployed program still describes the state, so triggers may go on running it. */
  keepsProgram?: boolean;
  /** Running that program again would undo the operation, so a trigger must ask for approval first. */
  overrulesProgram?: boolean;
}
