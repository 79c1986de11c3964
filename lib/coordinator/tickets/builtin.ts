// Performs the tickets of the built-in provider (providers/builtin.ts) inside the coordinator. That provider reads
// other stacks' checkpoints, which no worker may do. Its tickets are never queued and have no record in the store.

import type { Decider } from '../../engine/engine.ts';
import type { TicketRow } from '../../engine/tables.ts';
import type { TicketNews } from '../../engine/tickets/dispatcher.ts';
import { isRoot } from '../../model/checkpoint.ts';
import { type Diagnostic, UserError } from '../../model/diagnostics.ts';
import { STACK_READ } from '../../model/downstream.ts';
import { formatStackName, STACK_REFERENCE_TYPE, type StackName } from '../../model/names.ts';
import type { Provider } from '../../model/provider.ts';
import type { RunRequest } from '../../model/runs.ts';
import type { Claim, Outcome, Step, StepResult } from '../../model/steps.ts';
import type { SharedOutputs } from '../../model/withheld-outputs.ts';
import { builtinProvider, describeBuiltin } from '../../providers/builtin.ts';
import { assumedOutputs } from '../../runs/assumed-plans.ts';
import { share, sightOf } from '../../runs/references.ts';
import { perform } from '../../runs/steps/perform.ts';
import { givenValues, type StepTools } from '../../runs/steps/tools.ts';
import { decryptDeployment } from '../../secrets/deployments.ts';
import { SecretTexts } from '../../secrets/secret-texts.ts';
import { lostKeys } from '../../stacks/output-keys.ts';
import { stackCipher } from '../../stacks/stack.ts';
import { BackendClaims } from '../../store/backend-claims.ts';
import type { Store } from '../../store/store.ts';
import type { AdmittedRun, OpenRun } from '../context.ts';

type Reading = OpenRun & Partial<Pick<AdmittedRun, 'setup'>>;

export async function performBuiltinTicket(
  store: Store,
  open: Reading,
  engine: Decider,
  row: TicketRow,
): Promise<TicketNews> {
  // These steps change nothing but the state, so a run that is stopping can leave them undone.
  const steps = engine.status?.stop ? [] : engine.describeTicket(row).steps;
  const providerFor = (report: StepTools['report']): Provider =>
    builtinProvider(open.run.stack, {
      async outputsOf(name) {
        if (open.request.namesReads) report({ severity: 'info', summary: STACK_READ, detail: formatStackName(name) });
        const shared = await readOutputs(store, open, name);
        checkExpectedOutputs(name, shared, open.request.expectedOutputs);
        return shared;
      },
      stackAt: async (address) => (await store.open(BackendClaims).find(address, open.run.stack))?.name,
    });
  const claims: Claim[] = [];
  const results = await Promise.all(steps.map(({ id, step }) => performStep(providerFor, id, step, claims)));
  return { pool: row.pool, ticket: row.ticket, claims, results, closed: true };
}

async function performStep(
  providerFor: (report: StepTools['report']) => Provider,
  id: string,
  step: Step,
  claims: Claim[],
): Promise<StepResult> {
  const diagnostics: Diagnostic[] = [];
  const secrets = new SecretTexts(...givenValues(step));
  const tools: StepTools = {
    secrets,
    config: {},
    provider: async () => providerFor(tools.report),
    describe: async (wanted) => describeBuiltin(wanted),
    // Nothing but the state changes, so the claim need not be stored first. It reaches the journal with the result.
    claim: async (operation, inputs) => void claims.push({ step: id, operation, inputs }),
    report: (diagnostic) => diagnostics.push(secrets.scrub(diagnostic)),
  };
  const resultOf = (outcome: Outcome): StepResult => ({ step: id, outcome, diagnostics, elapsedMs: 0 });
  try {
    if (step.kind === 'find' && step.type === STACK_REFERENCE_TYPE && (typeof step.id !== 'string' || !step.id)) {
      throw new UserError('A stack reference needs the name of a stack, as plain text that is not secret');
    }
    return resultOf(await perform(step, tools));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    for (const diagnostic of error.diagnostics) tools.report(diagnostic);
    return resultOf({ status: 'failed' });
  }
}

/** The outputs of the stack `name`, as far as the run may have them: those that it assumes, or else the committed ones. */
async function readOutputs(store: Store, { run, setup }: Reading, name: StackName): Promise<SharedOutputs> {
  const [from, stack] = [run.stack, await store.stacks.find(name)];
  const sight = await sightOf(store, { id: run.stackId, name: from }, stack, { searchesHistory: true });
  // A missing stack and a forbidden one get the same error, so that a program cannot learn which stacks exist.
  if (!stack || sight === 'none') {
    const grant = `updraft stack settings --stack ${formatStackName(name)} --reader ${formatStackName(from)}`;
    const remedy = [
      'If it was renamed, give the program its new name, which `updraft stack ls --all` shows.',
      `If it exists, this stack is not one of its readers. An admin adds it with \`${grant}\`.`,
    ].join('\n');
    throw new UserError(`There is no stack ${formatStackName(name)} to refer to`, remedy);
  }
  const assumed = await assumedOutputs(store, run, stack);
  if (assumed) return { ...share(assumed.after, sight), types: assumed.types };
  const stored = await store.checkpoints.read(stack.checkpoint);
  const root = stored.resources.find(isRoot);
  // A run that release 0.1.0 admitted ends under the rules that it began with. What is withheld is never decrypted.
  const { outputs, withheld } = share(root?.outputs ?? {}, setup && !setup.access ? 'all' : sight);
  const roots = root ? [{ ...root, outputs }] : [];
  const open = decryptDeployment(
    { ...stored, resources: roots, pending_operations: [] },
    await stackCipher(store, stack),
  );
  return { outputs: open.resources[0]?.outputs ?? {}, withheld, types: root?.outputTypes };
}

/**
 * A trigger checks that the outputs which a program reads still exist before it starts a run. An output can be removed
 * between that check and this read, so the trigger passes the list along and it is checked again.
 */
function checkExpectedOutputs(
  name: StackName,
  { outputs, withheld = [] }: SharedOutputs,
  expected: RunRequest['expectedOutputs'],
): void {
  const stack = formatStackName(name);
  const keys = expected?.find((each) => each.stack === stack)?.keys ?? [];
  // A program that uses a withheld output fails by itself, and says how to grant it.
  const [lost] = lostKeys(
    keys.filter(([output = '']) => !withheld.includes(output)),
    outputs,
  );
  if (lost === undefined) return;
  throw new UserError(
    `The output ${lost} of ${stack} has gone since this run was started`,
    'A trigger does not apply that unattended. Run `updraft up` to see the plan.',
  );
}
