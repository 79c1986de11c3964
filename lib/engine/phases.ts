// Moves a pass from one phase to the next. work.ts lists the phases of each kind of work.
import assert from 'node:assert';
import { addressOfUrn } from '../model/addresses.ts';
import { displayUrn, isProviderType, packageOf } from '../model/names.ts';
import { own } from '../model/values.ts';
import { pinOfRecord } from '../state/provider-versions.ts';
import { isDefaultProvider } from '../state/records.ts';
import { beginEdit } from './edit/edits.ts';
import { prepareImport } from './edit/import.ts';
import type { Parts } from './parts.ts';
import type { PassContext } from './pass.ts';
import { namesAny, unmatchedPatterns } from './plan/targets.ts';
import { chooseDeletions } from './resource/choose-deletions.ts';

/** Call this when no step or job is left. It returns false if the pass has no more to do. */
export function beginNextPhase(parts: Parts): boolean {
  const { pass, refresh, twins } = parts;
  const { phase, errors } = pass.status;
  if (phase === 'describe' && errors > 0) return false;
  if (phase === 'delete') return twins.beginReview();
  const phases = pass.rules.phases.filter((each) => each !== 'refresh' || pass.refreshing);
  const next = phases[phases.indexOf(phase) + 1];
  if (next === 'delete') return beginDeletes(parts);
  if (next === undefined) {
    if (phase === 'refresh') failUnmatchedPatterns(pass);
    return false;
  }
  pass.setStatus({ phase: next });
  if (next === 'reconfigure') reconfigureDefaultProviders(parts);
  else if (next === 'refresh') refresh.begin();
  else if (next === 'program') beginProgram(parts);
  else {
    assert(next === 'edit', 'only the first phase describes');
    beginEdit(parts);
  }
  return true;
}

/** Gives each stored default provider today's configuration, such as a rotated token, before any step uses it. */
function reconfigureDefaultProviders({ pass, evaluator, providers, providerChecks }: Parts): void {
  if (pass.tables.packages.size === 0 || pass.rules.program === 'checked') return;
  for (const [slot, provider] of pass.inventory.remaining()) {
    const name = packageOf(provider.type);
    const pin =
      provider.delete || !isDefaultProvider(provider.urn) ? undefined : pinOfRecord(pass.inputs.pins, provider);
    if (!pin) continue;
    const config = evaluator.providerConfig(name);
    const isInProgram = own(pass.inputs.program?.source.wantedTypes, name) !== undefined;
    // A package that has left both the program and the config keeps its stored configuration.
    const isSent = (isInProgram || Object.keys(config).length > 0) && providers.reconfigure(slot, config) === 'sent';
    // If it passes its check now, the resources that go to another version need not each prove where they are.
    const mayLoseResources = pass.rules.program === 'deployed' && pin.version !== pass.pinOf(name)?.version;
    if (!isSent && mayLoseResources) providerChecks.checkStored(slot);
  }
}

/** A destroy or a refresh needs the program only for its hooks, or if it declares providers, which nothing else can configure. */
export function runsProgram({ rules, inputs, options }: PassContext): boolean {
  if (rules.program !== 'consulted') return rules.program === 'deployed';
  if (options.runProgram) return true;
  return inputs.base.resources.some(({ type, urn }) => isProviderType(type) && !isDefaultProvider(urn));
}

function beginProgram(parts: Parts): void {
  const { pass, planCheck, outputs, requests, graphOrder } = parts;
  const { work } = pass.inputs;
  if (work.kind === 'import') prepareImport(parts, work);
  if (pass.rules.program === 'deployed') outputs.addRoot();
  if (pass.followsGraph || pass.inputs.program?.source.readsClock) {
    pass.setStatus({ beganAtMs: pass.nowMs });
    planCheck.note('began', { values: { atMs: pass.nowMs } });
  }
  if (runsProgram(pass)) requests.start();
  graphOrder.begin();
}

/**
 * What has left the program is deleted only after the program has ended cleanly, and all that it asked for is done. In
 * OpenTofu's order a failure holds up only what is connected to it.
 */
function beginDeletes(parts: Parts): boolean {
  const { pass, planCheck, evaluator, providerChecks, refresh, twins, hooks, deletions } = parts;
  const { program, errors } = pass.status;
  const hasEndedCleanly = program === 'done' && pass.tables.tasks.size === 0 && (errors === 0 || pass.planning);
  const goesOn = pass.followsGraph && !(pass.planning && errors > 0);
  if (pass.rules.program === 'deployed' && !hasEndedCleanly && !goesOn) return false;
  // The phase has not changed, so the engine comes here again once these checks and reads have ended.
  if (providerChecks.checkAllStored() === 'waiting' || refresh.readRest() === 'reading') return true;
  failUnmatchedPatterns(pass);
  if (pass.stopping) return false;
  const errorsBefore = pass.status.errors;
  const { slots, spared, refusals } = chooseDeletions(pass, planCheck, evaluator);
  // The failure explains why these stay.
  for (const { refusal, severity, isBlocked } of pass.followsGraph && errors > 0 ? [] : spared) {
    if (isBlocked) pass.countBlocked();
    if (severity === 'error') pass.fail(refusal);
    else pass.report({ severity, summary: refusal.summary, urn: refusal.urn });
  }
  const hooked = slots.filter((slot) => !pass.inventory.requireOld(slot).pendingReplacement);
  for (const refusal of [...refusals, ...hooked.flatMap((slot) => hooks.checkDelete(slot) ?? [])]) pass.fail(refusal);
  // If one delete may not happen, an apply makes none. A plan goes on, so that it shows them all.
  if (!pass.planning && pass.status.errors > errorsBefore) return false;
  pass.setStatus({ phase: 'delete' });
  twins.compare(slots);
  deletions.start(slots, { ahead: false });
  return true;
}

function failUnmatchedPatterns(pass: PassContext): void {
  const answered = pass.tables.answers.entries().map(([urn]) => urn);
  const known = [...answered, ...pass.inputs.base.resources.map(({ urn }) => urn)];
  // A program that does its own narrowing knows what else its targets may name.
  const options =
    pass.followsGraph && pass.rules.program === 'deployed' ? { replaces: pass.options.replaces } : pass.options;
  for (const pattern of unmatchedPatterns(options, known)) {
    const inside = known.find((urn) => namesAny([pattern], urn) && addressOfUrn(urn)?.resource);
    pass.fail({
      summary: `No resource matches ${JSON.stringify(pattern)}`,
      detail: inside
        ? `--replace takes one instance at a time, such as ${displayUrn(inside)}.`
        : '`updraft stack` lists the resources.',
    });
  }
}
