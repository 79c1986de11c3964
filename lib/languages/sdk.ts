// What a session and the runner of any language agree on, beyond Pulumi's own protocol.

import type { Diagnostic } from '../model/diagnostics.ts';
import { NOT_KNOWN_YET } from '../model/diagnostics.ts';

/**
 * A runner may have its program write this mark before each printed text. The mark holds the caller's line of the
 * stack trace, so that the text can be shown with its place in the user's code.
 */
// biome-ignore lint/suspicious/noControlCharactersInRegex: no program prints these characters itself
export const CALLER_MARK = /\x1e([^\x1e\x1f\n]*)\x1f/g;

/** Taking a stack trace is slow, and no more printed lines than this are ever shown. */
export const MAX_CALLER_MARKS = 4096;

/** Pulumi's SDKs do not report a call of `unsecret`, so a runner reports each one as an invoke of this function. */
export const DISCLOSE_TOKEN = 'pulumi:updraft:disclose';

/** A runner reports by an invoke of this function that the program has asked whether it runs in a preview. */
export const DRY_RUN_TOKEN = 'pulumi:updraft:askedDryRun';

/**
 * This variable names a file. A runner makes it when a preview ends in which no callback of the program was skipped
 * for an unknown value. Without the file, the program may register more in the apply.
 */
export const WHOLE_VARIABLE = 'UPDRAFT_RAN_WHOLE';

/**
 * If this variable names a file, the guard on files that were left out writes its diagnostic there and kills the
 * process, so that the program cannot catch the error. Otherwise the guard throws.
 */
export const REPORT_VARIABLE = 'UPDRAFT_GUARD_REPORT';

export const EARLY_EXIT = 'The program exited before it had registered all its resources';

/** The SDKs do not say what an invoke depends on. A runner asks this function whether the plan leaves those `urns` as they are. */
export const SETTLED_TOKEN = 'pulumi:updraft:settled';

/**
 * A withheld output of another stack reaches a program as a text: this mark, and then the error to fail with. A runner
 * makes reading it fail. If the text gets past that, the monitor refuses any value that holds it.
 */
export const WITHHELD_MARK = 'withheld-7c1d0b6e-53a9-4f0e-9a44-d2b8e6f1c305:';

/** This variable is set in a preview that assumes other stacks' plans, where an output of theirs may be unknown. */
export const ASSUMES_VARIABLE = 'UPDRAFT_ASSUMES_PLANS';

/** How a runner ends the error for such an output, if the program asks for it in a form that cannot be unknown. */
export const PLAIN_UNKNOWN = `${NOT_KNOWN_YET} that stack is deployed, and the program reads it as a plain value`;

/** The parallelism that an SDK is given. It is no limit at all, because the engine enforces the run's own. */
export const PARALLEL = 2 ** 31 - 1;

/** The error for a feature of Pulumi's SDKs that the service lacks. */
export function unsupported(feature: string): Diagnostic {
  const detail = 'Remove it, or deploy this stack with the pulumi CLI.';
  return { severity: 'error', summary: `updraft does not support ${feature}`, detail };
}

/** An SDK blames the CLI's version for whatever a monitor does not offer. */
export function unsupportedIn(message: string): Diagnostic | undefined {
  const feature = /^.*The Pulumi CLI does not support (.+?)\. Please update the Pulumi CLI/.exec(message)?.[1];
  return feature === undefined ? undefined : unsupported(feature);
}
