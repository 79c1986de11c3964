// Answers the stock pulumi CLI when it manages stacks, exports and imports their states, and reads their history.
// That CLI's stack outputs, stack references and `state` commands are all made of exports and imports.

import { z } from 'zod';
import {
  MAX_PULUMI_HISTORY_PAGE,
  type PulumiStackNames,
  type pulumiStackRoutes,
} from '../../contract/pulumi-stacks.ts';
import { digitsSchema } from '../../contract/route.ts';
import { formatStackName, parseStackName, type StackName, StackNameSchema } from '../../model/names.ts';
import { own } from '../../model/values.ts';
import { pulumiExportUrl } from '../../runs/export.ts';
import { uploadSoFar, withCommittedOutputs } from '../../runs/pulumi-cli/uploads.ts';
import { loadRequest } from '../../runs/requests.ts';
import { readHistory } from '../../stacks/history.ts';
import { markVersion } from '../../stacks/operations/exported-version.ts';
import { stageImport } from '../../stacks/operations/import.ts';
import { hasResources } from '../../stacks/operations/removal.ts';
import { checkTags, createStack, setTags, stackCipher } from '../../stacks/stack.ts';
import { serviceSecretsProvider } from '../../state/transfers.ts';
import type { StackRecord } from '../../store/stacks.ts';
import { type Answers, type Call, defaultOrg, Reply, stackOf } from '../call.ts';
import { HttpError } from '../errors.ts';
import { audit, demand, permits } from '../guard.ts';
import { pulumiKindOf, unixSeconds, updateInfoOf } from '../pulumi/conversions.ts';
import { ownFieldsOf, restoreOwnFields } from '../pulumi/own-fields.ts';
import { readState } from '../pulumi/state-bodies.ts';
import {
  awaitVerdict,
  checkOpenToStateOperation,
  performStateOperation,
  submitStateOperation,
  warningHeader,
} from '../pulumi/state-operations.ts';
import { originOf, readPath } from '../requests.ts';
import { demandRightToTags, guardOfTags } from './policies.ts';
import { updateOf } from './pulumi-updates.ts';
import { PAGE_STACKS, readStackPage } from './stacks.ts';

const ProjectPathSchema = StackNameSchema.omit({ stack: true });
const VersionPathSchema = z.object({ version: digitsSchema('the number of a version').optional() });

export const pulumiStackAnswers: Answers<typeof pulumiStackRoutes> = {
  async pulumiListStacks(call) {
    const { organization: org, project, tagName, tagValue, continuationToken } = call.query();
    const found = await readStackPage(call, { org, project, after: continuationToken });
    const isTagged = ({ tags }: StackRecord): boolean => {
      const value = tagName ? own(tags, tagName) : '';
      return value !== undefined && (!tagValue || value === tagValue);
    };
    const isAsked = ({ name }: StackRecord): boolean =>
      permits(call, 'read', name) && name.org === (org ?? name.org) && name.project === (project ?? name.project);
    const stacks = found
      .filter((stack) => isAsked(stack) && isTagged(stack))
      .map(({ name, queue, state }) => ({
        ...namesOf(name),
        // The pulumi CLI shows a time of 0 as "in progress".
        lastUpdate: queue.length > 0 ? 0 : state && unixSeconds(state.updatedAtMs),
        resourceCount: state?.resourceCount,
      }));
    const last = found.length > PAGE_STACKS ? found.at(-1) : undefined;
    return { stacks, continuationToken: last && formatStackName(last.name) };
  },

  async pulumiGetDefaultOrg(call) {
    return { gitHubLogin: defaultOrg(call) };
  },

  async pulumiFindProject({ store, event }) {
    const { org, project } = readPath(event, ProjectPathSchema);
    const [first] = await store.stacks.list({ prefix: `${org}/${project}/`, limit: 1 });
    if (!first) throw new HttpError(404, `There is no project named ${org}/${project}.`);
    return {};
  },

  async pulumiCreateStack(call) {
    const { stackName, tags } = call.body();
    const name = { ...readPath(call.event, ProjectPathSchema), stack: stackName };
    await audit(call, { action: 'stack.create', stack: name });
    checkTags(tags);
    const stack = await createStack(call.store, name);
    if (!stack) throw new HttpError(409, `The stack ${formatStackName(name)} already exists.`);
    // That CLI sends tags unasked, so they are dropped where they may not be set.
    if (!(await guardOfTags(call, name))) await setTags(call.store, stack.id, tags);
    return new Reply(200, {}, warningHeader(orgWarning(call, name)));
  },

  async pulumiGetStack(call) {
    const { name, queue, lastRun, tags, version } = await stackOf(call);
    const run = queue[0] === undefined ? undefined : await call.store.runs.require(queue[0]);
    const currentOperation = run && {
      kind: pulumiKindOf(run),
      author: run.author,
      started: unixSeconds(run.createdAtMs),
    };
    return { ...namesOf(name), activeUpdate: run?.id ?? lastRun ?? '', tags: tags ?? {}, version, currentOperation };
  },

  async pulumiRemoveStack(call) {
    const { force } = call.query();
    const stack = await stackOf(call);
    await checkOpenToStateOperation(call, stack);
    // The pulumi CLI recognises this refusal by its exact words.
    if (!force && (stack.state?.resourceCount || hasResources(await call.store.checkpoints.read(stack.checkpoint))))
      throw new HttpError(400, 'Bad Request: Stack still contains resources.');
    return performStateOperation(call, stack, { kind: 'remove-stack', force });
  },

  async pulumiSetTags(call) {
    const tags = call.body();
    const { id, name } = await stackOf(call);
    await demandRightToTags(call, name);
    await setTags(call.store, id, tags);
  },

  async pulumiRenameStack(call) {
    const stack = await stackOf(call);
    const { newName, newProject } = call.body();
    const to = parseStackName(
      `${stack.name.org}/${newProject || stack.name.project}/${newName || stack.name.stack}`,
      stack.name,
    );
    demand(call, 'deploy', to);
    await audit(call, { action: 'stack.rename', detail: `to ${formatStackName(to)}` });
    await checkOpenToStateOperation(call, stack);
    return performStateOperation(call, stack, { kind: 'rename-stack', to });
  },

  pulumiExportState: exportState,
  pulumiExportVersion: exportState,

  async pulumiImportState(call) {
    const { store } = call;
    const stack = await stackOf(call);
    await checkOpenToStateOperation(call, stack);
    const ownFields = await ownFieldsOf(store, stack);
    const { deployment } = readState(call);
    restoreOwnFields(deployment, ownFields);
    const run = await submitStateOperation(call, stack, await stageImport(store, stack, deployment));
    await audit(call, { action: 'run.submit', detail: `${run.kind} ${run.id}, by the pulumi CLI` });
    return { updateId: run.id };
  },

  async pulumiAwaitUpdate(call) {
    const { run } = await updateOf(call);
    const verdict = run.outside && !run.end ? undefined : await awaitVerdict(call.store, run.id);
    // The pulumi CLI asks again for as long as the answer has a `continuationToken`.
    if (!verdict) return { status: 'running', events: [], continuationToken: '0' };
    const events = verdict.text ? [{ index: '0', kind: 'stderr', fields: { text: `${verdict.text}\n` } }] : [];
    return { status: verdict.succeeded ? 'succeeded' : 'failed', events };
  },

  /** The history lists our own runs and the pulumi CLI's runs together. */
  async pulumiGetHistory(call) {
    const { store } = call;
    const { pageSize, page } = call.query();
    const stack = await stackOf(call);
    const query = { limit: pageSize || MAX_PULUMI_HISTORY_PAGE, skip: pageSize * Math.max(0, page - 1) };
    const [{ entries }, cipher] = await Promise.all([readHistory(store, stack, query), stackCipher(store, stack)]);
    const updates = entries.map(async (entry) => updateInfoOf(entry, await loadRequest(store, cipher, entry.run)));
    return { updates: await Promise.all(updates) };
  },

  /**
   * `pulumi config refresh` replaces the stack file's config with the config of this answer. So the kinds of run that
   * are given no config, such as state operations, are passed over.
   */
  async pulumiGetLatestUpdate(call) {
    const { store } = call;
    const stack = await stackOf(call);
    let after: string | undefined;
    do {
      const page = await readHistory(store, stack, { limit: 20, after });
      const entry = page.entries.find(({ run }) => ['up', 'refresh', 'destroy'].includes(run.kind));
      if (entry)
        return { info: updateInfoOf(entry, await loadRequest(store, await stackCipher(store, stack), entry.run)) };
      after = page.next;
    } while (after !== undefined);
    throw new HttpError(404, 'The stack has never been updated.');
  },
};

const namesOf = ({ org, project, stack }: StackName): PulumiStackNames => ({
  orgName: org,
  projectName: project,
  stackName: stack,
});

/** An older pulumi CLI that is given no org uses the user's name as the org, and `updraft` would not look there. */
function orgWarning(call: Call, { org }: StackName): string | undefined {
  const usual = defaultOrg(call);
  if (org !== call.holder.user || org === usual) return undefined;
  return `The stack is in the org ${org}, and updraft's default is ${usual}. To make the two agree, run: pulumi org set-default ${usual}`;
}

async function exportState(call: Call): Promise<Reply<undefined>> {
  const { version } = readPath(call.event, VersionPathSchema);
  const stack = await stackOf(call);
  const location =
    (version === undefined && (await uncommittedStateUrl(call, stack))) ||
    (await pulumiExportUrl(call.store, stack, { serviceUrl: originOf(call.event), version }));
  return new Reply(307, undefined, { location });
}

/**
 * If a Pulumi CLI run holds the lock, gives a URL of the state that the run saved last. The export of a run that was
 * killed must hold what the run created, or importing that export would lose those resources.
 */
async function uncommittedStateUrl({ store, event }: Call, stack: StackRecord): Promise<string | undefined> {
  const run = stack.queue[0] === undefined ? undefined : await store.runs.require(stack.queue[0]);
  const key = run?.outside && (await uploadSoFar(store, run));
  const deployment = key && (await withCommittedOutputs(store, stack, key));
  if (!deployment) return undefined;
  const provider = serviceSecretsProvider(originOf(event), stack.name);
  const marked = markVersion(deployment, stack, stack.version);
  return store.checkpoints.exportUrl(stack.id, marked, { provider, contentEncoding: 'gzip' });
}
