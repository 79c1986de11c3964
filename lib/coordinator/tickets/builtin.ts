// The built-in provider. It reads other stacks' checkpoints, which no worker may, so it runs in the coordinator.
import { mayRead } from '../../access/permissions.ts';
import { isRoot } from '../../model/checkpoint.ts';
import { type Diagnostic, UserError } from '../../model/diagnostics.ts';
import { formatStackName, STACK_REFERENCE_TYPE, type StackName } from '../../model/names.ts';
import type { Provider } from '../../model/provider.ts';
import type { RunRequest } from '../../model/runs.ts';
import type { Claim, Outcome, Step, StepResult } from '../../model/steps.ts';
import type { ValueMap } from '../../model/values.ts';
import { builtinProvider, describeBuiltin } from '../../providers/builtin.ts';
import { perform } from '../../runs/steps/perform.ts';
import { givenValues, type StepTools } from '../../runs/steps/tools.ts';
import { decryptDeployment } from '../../secrets/deployments.ts';
import { SecretTexts } from '../../secrets/secret-texts.ts';
import { lostKeys } from '../../stacks/output-keys.ts';
import { stackCipher } from '../../stacks/stack.ts';
import type { Store } from '../../store/store.ts';

/** The committed outputs of the stack `name`, for a run of the stack `from`. */
async function readOutputs(store: Store, from: StackName, name: StackName): Promise<ValueMap> {
  const stack = await store.stacks.find(name);
  // One answer for both, so that a program cannot learn which stacks exist.
  if (!stack || !mayRead(from, stack)) {
    const grant = `updraft stack settings --stack ${formatStackName(name)} --reader ${formatStackName(from)}`;
    const remedy = `If there is, it has not been granted to this one. An admin grants it with \`${grant}\`.`;
    throw new UserError(`There is no stack ${formatStackName(name)} to refer to`, remedy);
  }
  const stored = await store.checkpoints.read(stack.checkpoint);
  const roots = stored.resources.filter(isRoot);
  const open = decryptDeployment(
    { ...stored, resources: roots, pending_operations: [] },
    await stackCipher(store, stack),
  );
  return open.resources[0]?.outputs ?? {};
}

/** A trigger looks before it starts a run, but an output can go between that look and this read. */
function checkExpected(name: StackName, outputs: ValueMap, expected: RunRequest['expectedOutputs']): ValueMap {
  const stack = formatStackName(name);
  const [lost] = lostKeys(expected?.find((each) => each.stack === stack)?.keys ?? [], outputs);
  if (lost === undefined) return outputs;
  throw new UserError(
    `The output ${lost} of ${stack} has gone since this run was started`,
    'A trigger does not apply that unattended. Run `updraft up` to see the plan.',
  );
}

async function performStep(provider: Provider, id: string, step: Step, claims: Claim[]): Promise<StepResult> {
  const diagnostics: Diagnostic[] = [];
  const secrets = new SecretTexts(...givenValues(step));
  const tools: StepTools = {
    secrets,
    config: {},
    provider: async () => provider,
    describe: async (wanted) => describeBuiltin(wanted),
    // Only the state changes, so a claim need not be written ahead. It reaches the journal with the result.
    claim: async (operation, inputs) => void claims.push({ step: id, operation, inputs }),
    report: (diagnostic) => diagnostics.push(secrets.scrub(diagnostic)),
  };
  const ended = (outcome: Outcome): StepResult => ({ step: id, outcome, diagnostics, elapsedMs: 0 });
  try {
    if (step.kind === 'find' && step.type === STACK_REFERENCE_TYPE && (typeof step.id !== 'string' || !step.id)) {
      throw new UserError('A stack reference needs the name of a stack, as plain text that is not secret');
    }
    return ended(await perform(step, tools));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    for (const diagnostic of error.diagnostics) tools.report(diagnostic);
    return ended({ status: 'failed' });
  }
}

export async function performBuiltins(
  store: Store,
  from: StackName,
  steps: { id: string; step: Step }[],
  expected?: RunRequest['expectedOutputs'],
): Promise<{ claims: Claim[]; results: StepResult[] }> {
  const provider = builtinProvider(from, async (name) =>
    checkExpected(name, await readOutputs(store, from, name), expected),
  );
  const claims: Claim[] = [];
  return { claims, results: await Promise.all(steps.map(({ id, step }) => performStep(provider, id, step, claims))) };
}
