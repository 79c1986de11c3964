// Calls of a provider's functions. A Terraform data source is such a function.

import assert from 'node:assert';
import { UserError } from '../../model/diagnostics.ts';
import { displayType, TERRAFORM_REMOTE_STATE } from '../../model/names.ts';
import type { DeferRequest, InvokeRequest } from '../../model/program.ts';
import { IN_S3_KEY, S3_STATE } from '../../model/remote-state.ts';
import type { Outcome } from '../../model/steps.ts';
import { containsUnknown } from '../../model/values.ts';
import { diffProperties } from '../../state/diff.ts';
import type { PassContext } from '../pass.ts';
import type { PlanCheck } from '../plan/plan-check.ts';
import type { Registration } from '../resource/registration.ts';
import { type AnswerRow, type TablesOf, tablesOf } from '../tables.ts';
import type { Delivery } from '../tickets/dispatcher.ts';
import { readingPool } from '../tickets/pools.ts';
import type { Steps } from '../tickets/steps.ts';
import type { Ephemerals } from './ephemerals.ts';
import type { Evaluator } from './evaluator.ts';

interface Parts {
  pass: PassContext;
  planCheck: PlanCheck;
  evaluator: Evaluator;
  steps: Steps;
  registration: Registration;
  ephemerals: Ephemerals;
}

const isInS3 = (outcome: Outcome): boolean => outcome.status === 'answered' && IN_S3_KEY in outcome.outputs;

const isFunction = ({ mode }: InvokeRequest): boolean => mode === 'signatures' || mode === 'call';

export class Invokes {
  readonly #parts: Parts;
  readonly #tables: TablesOf<'Invokes'>;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#tables = tablesOf('Invokes', parts.pass.tables);
  }

  /** This does nothing for a call that has been sent or answered already. */
  invoke(request: InvokeRequest): void {
    const { pass, evaluator, steps, registration } = this.#parts;
    const { key, token, args, range, catchable, fleeting, hidden, mode, providerMeta } = request;
    if (this.#tables.answers.has(key) || this.#tables.invokes.has(key)) return;
    if (isFunction(request)) return this.#useFunction(request);
    const refusal = request.provider ? undefined : registration.checkDefaultProvider(token);
    if (refusal) {
      evaluator.report({ severity: 'error', ...refusal, range });
      return this.#answer(key, { status: 'failed' });
    }
    const provider = registration.lookUpProvider(token, request.provider, request);
    if ('pending' in provider) return pass.agenda.onAnswer.wait(provider.pending, { kind: 'invoke', request });
    const answer = this.#answerWithoutCall(request, provider.reference);
    if (answer) return this.#answer(key, answer);
    this.#tables.invokes.set(key, { range, catchable, fleeting });
    steps.sendQuery(
      { kind: 'invoke', key },
      { type: token, provider: provider.reference },
      { kind: 'invoke', token, args, hidden, mode, providerMeta },
    );
  }

  /** A Terraform provider's functions can do without a configuration, and with one that is not known yet. */
  #useFunction(request: InvokeRequest): void {
    const { pass, planCheck, steps, registration } = this.#parts;
    const { key, token, args, range, hidden, mode } = request;
    const found = request.provider ? registration.lookUpProvider(token, request.provider) : { reference: undefined };
    if ('pending' in found) return pass.agenda.onAnswer.wait(found.pending, { kind: 'invoke', request });
    const planned = planCheck.entry(`invoke:${key}`)?.values;
    if (planned) return this.#answer(key, { status: 'invoked', outputs: planned });
    const provider = found.reference;
    const fleeting = request.fleeting || containsUnknown(pass.inventory.providerConfig(provider) ?? {});
    this.#tables.invokes.set(key, { range, fleeting });
    steps.sendQuery({ kind: 'invoke', key }, { type: token, provider }, { kind: 'invoke', token, args, hidden, mode });
  }

  /** Shows, once, that a data source will be read in the apply. That is no change, so it is not counted. */
  defer({ urn, inputs, reason }: DeferRequest): void {
    const { pass, planCheck } = this.#parts;
    if (!pass.planning || pass.rules.program !== 'deployed' || this.#tables.plan.has(`deferred:${urn}`)) return;
    planCheck.note(`deferred:${urn}`, {});
    pass.emit({ type: 'planned', urn, action: 'read', reason, changes: diffProperties({}, pass.secrets.mark(inputs)) });
  }

  receive(key: string, delivery: Delivery): void {
    const { pass, planCheck, evaluator, steps, ephemerals } = this.#parts;
    const { row, outcome, diagnostics } = delivery;
    const { range, catchable, fleeting } = this.#tables.invokes.require(key);
    if (row.step.kind === 'invoke' && row.step.token === TERRAFORM_REMOTE_STATE && isInS3(outcome)) {
      const step = { ...row.step, token: S3_STATE };
      return steps.send({ step, owner: row.owner, pool: readingPool(pass.inputs.pools, S3_STATE) });
    }
    const caught =
      catchable && outcome.status === 'failed' ? diagnostics.filter(({ severity }) => severity === 'error') : [];
    for (const diagnostic of diagnostics) if (!caught.includes(diagnostic)) evaluator.report({ range, ...diagnostic });
    if (outcome.status !== 'answered')
      return this.#answer(key, {
        status: 'failed',
        ...(caught.length > 0 && { message: new UserError(caught).message }),
      });
    assert(row.step.kind === 'invoke');
    if (outcome.lease) ephemerals.keep(key, delivery, outcome.lease, range);
    if (!fleeting) planCheck.holdFound(`invoke:${key}`, outcome.outputs, displayType(row.step.token));
    this.#answer(key, { status: 'invoked', outputs: outcome.outputs });
  }

  #answerWithoutCall(
    { key, token, provider: explicit }: InvokeRequest,
    provider: string | undefined,
  ): AnswerRow | undefined {
    const { pass, planCheck } = this.#parts;
    if (!provider) {
      const isLeftOut = explicit !== undefined && pass.tables.answers.get(explicit)?.status === 'skipped';
      return { status: isLeftOut || pass.rules.program !== 'deployed' ? 'skipped' : 'failed' };
    }
    // An apply reuses what its plan read, or a value that changes with every call could never be approved.
    // Outside HCL, another stack's state is the exception: each run reads it afresh, as it does a stack reference.
    const readsAfresh = token === TERRAFORM_REMOTE_STATE && pass.inputs.savedPlan !== undefined && !pass.followsGraph;
    if (token === TERRAFORM_REMOTE_STATE) planCheck.note(`remote:${key}`, {});
    const planned = readsAfresh ? undefined : planCheck.entry(`invoke:${key}`)?.values;
    if (planned) return { status: 'invoked', outputs: planned };
    return containsUnknown(pass.inventory.providerConfig(provider) ?? {}) ? { status: 'skipped' } : undefined;
  }

  #answer(key: string, row: AnswerRow): void {
    this.#tables.invokes.delete(key);
    this.#parts.pass.answer(key, row);
  }
}
