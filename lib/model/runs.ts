// What a client asks a run to do, and how a run can end.
import { z } from 'zod';
import { ConfigSchema } from './config.ts';
import { CountsSchema } from './events.ts';
import { FORMAT_VERSION, FormatVersion } from './formats.ts';
import { SealedVariablesSchema } from './input-variables.ts';
import { NameSchema, PoolNameSchema, RunIdSchema, Sha256Schema, UrnSchema } from './names.ts';
import { PinSchema } from './pins.ts';
import {
  type StateEdit,
  StateEditSchema,
  type StateImport,
  StateImportSchema,
  type StateMove,
  StateMoveSchema,
} from './state-operations.ts';
import { EventValuesSchema, MAX_HELD_VALUES } from './triggers.ts';

export const RunOptionsSchema = z.strictObject({
  parallel: z.int().min(1).max(100_000).optional(),
  /** URNs, in which `*` stands for any text. */
  targets: z.array(z.string()).optional(),
  targetDependents: z.boolean().optional(),
  excludes: z.array(z.string()).optional(),
  replaces: z.array(z.string()).optional(),
  /**
   * The patterns above that the user wrote as a resource's name. The run is refused if one matches several resources.
   */
  names: z.array(z.string()).optional(),
  /** The names of providers whose change is accepted even if they cannot show that they still find their resources. */
  acceptProviderChanges: z.array(z.string()).optional(),
  continueOnError: z.boolean().optional(),
  /**
   * Which resources are read before they are planned or deleted: with true all, by default Terraform's, and with false
   * only those whose Terraform provider has changed its version.
   */
  refresh: z.boolean().optional(),
  /** Fail the run before it makes its first change. */
  expectNoChanges: z.boolean().optional(),
  /** A destroy runs a TypeScript or Python program too, as its delete hooks need. The program changes nothing. */
  runProgram: z.boolean().optional(),
});
export type RunOptions = z.infer<typeof RunOptionsSchema>;

const deployment = {
  /**
   * `preview` only plans, and takes no lock. `plan-and-apply` does both under the lock. `apply` has no plan pass: it
   * follows `plan` if that is given, and otherwise the program.
   */
  mode: z.enum(['preview', 'plan-and-apply', 'apply']),
  /** The id of a preview that succeeded with the same bundle, config, pins and options. */
  plan: RunIdSchema.optional(),
  /** The plan check also refuses a create that the plan did not show. */
  strict: z.boolean().optional(),
  /** The plan's events have the field `whole`, so that policies can be tried on them. */
  wholeValues: z.boolean().optional(),
  options: RunOptionsSchema,
};

/**
 * What became of a create in doubt: the resource has this id, or it is the one that a `look` finds, or it does not
 * exist.
 */
const ResolutionSchema = z.union([
  z.strictObject({ urn: UrnSchema, id: z.string().min(1) }),
  z.strictObject({ urn: UrnSchema, found: z.literal(true) }),
  z.strictObject({ urn: UrnSchema, absent: z.literal(true) }),
]);
export type Resolution = z.infer<typeof ResolutionSchema>;

export const RunWorkSchema = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('up'), ...deployment }),
  z.strictObject({ kind: z.literal('destroy'), ...deployment }),
  // Reads every resource again. Its preview is a drift check.
  z.strictObject({ kind: z.literal('refresh'), ...deployment }),
  // Checks the program against its plugins' schemas, and evaluates nothing.
  z.strictObject({ kind: z.literal('validate') }),
  // Asks providers about the creates in doubt, and changes nothing.
  z.strictObject({ kind: z.literal('look') }),
  // Settles creates in doubt, by `decisions`. A single decision may instead be given as `urn`, with the resource's `id`
  // if it exists.
  z
    .strictObject({
      kind: z.literal('resolve'),
      urn: UrnSchema.optional(),
      id: z.string().min(1).optional(),
      decisions: z.array(ResolutionSchema).optional(),
    })
    .refine(({ urn, id, decisions }) => (decisions ? (urn ?? id) === undefined : urn !== undefined), {
      error: 'Give either `urn` or `decisions`',
    })
    .refine(({ decisions = [] }) => new Set(decisions.map(({ urn }) => urn)).size === decisions.length, {
      error: 'Give one decision for each resource',
    }),
  // Adopts a live resource under the default provider.
  z.strictObject({
    kind: z.literal('import'),
    type: z.string().max(500),
    name: NameSchema,
    id: z.string().min(1),
    protect: z.boolean(),
  }),
  z.strictObject({ kind: z.literal('untaint'), urn: UrnSchema }),
  // Succeeds when a worker of the pool answers. A probe reads neither the bundle nor the state.
  z.strictObject({ kind: z.literal('probe'), pool: PoolNameSchema }),
  ...StateEditSchema.options,
  StateImportSchema,
  StateMoveSchema,
]);
export type RunWork = z.infer<typeof RunWorkSchema>;

export function resolutionsOf(work: RunWork): Resolution[] {
  if (work.kind !== 'resolve') return [];
  const { urn, id, decisions = [] } = work;
  return urn === undefined ? decisions : [id === undefined ? { urn, absent: true } : { urn, id }];
}

/** Work that changes the state, or the stack's name, without a program or a provider. */
export type StateOperation = StateEdit | StateImport | StateMove;
export const STATE_OPERATION_KINDS = new Set<string>(
  [...StateEditSchema.options, StateImportSchema, StateMoveSchema].map(({ shape }) => shape.kind.value),
);
export const isStateOperation = (work: RunWork): work is StateOperation => STATE_OPERATION_KINDS.has(work.kind);

/** The `bundle` of a state operation or a probe, neither of which reads one. */
export const NO_BUNDLE = '0'.repeat(64);
export const MAX_MESSAGE_LENGTH = 2000;
/** The most stacks that one preview is carried into, and so the most plans that a preview can assume. */
export const MAX_DOWNSTREAM_STACKS = 200;

const text = z.string().max(500).optional();

/** The commit and CI job that a run came from, for the stack's history. The service takes the client's word for it. */
export const ProvenanceSchema = z.object({
  git: z.object({ repository: text, branch: text, commit: text, dirty: z.boolean().optional() }).optional(),
  ci: z.object({ system: text, build: text, url: text, pullRequest: text }).optional(),
});
export type Provenance = z.infer<typeof ProvenanceSchema>;

/** For each stack, paths of keys into its outputs. */
export const ExpectedOutputsSchema = z.array(z.object({ stack: z.string(), keys: z.array(z.array(z.string())) }));

export const RunRequestSchema = z.strictObject({
  v: FormatVersion,
  work: RunWorkSchema,
  bundle: Sha256Schema,
  /** A second bundle, of the packages that the program depends on. */
  dependencies: Sha256Schema.optional(),
  config: ConfigSchema,
  /** Values for the variables of an HCL program. They override `config`, and held config overrides them. */
  inputVariables: SealedVariablesSchema.optional(),
  /**
   * The client has no config, so providers keep their stored configuration. An `up` or an import is then refused if the
   * stack was deployed with config.
   */
  storedProviders: z.boolean().optional(),
  pins: z.array(PinSchema).max(200),
  /** Refuse the run, instead of queueing it, if the stack is busy. */
  noWait: z.boolean().optional(),
  overrideFreeze: z.boolean().optional(),
  /** The run ends as stale unless the stack is at this version when its turn comes. */
  expectedVersion: z.int().min(0).optional(),
  /** The run whose program this run repeats. This run ends as stale unless that is still the last one deployed. */
  basedOn: RunIdSchema.optional(),
  /**
   * The run is a rollback. Config that trigger events have set is not laid over its config, and no longer holds after
   * it.
   */
  ignoreOverrides: z.boolean().optional(),
  /** For a rollback, the keys of `config` that events had set. Those that events still hold go back to these values. */
  heldKeys: z.array(z.string().max(201)).max(MAX_HELD_VALUES).optional(),
  /** Any change waits for approval, whatever the stack requires. */
  askApproval: z.boolean().optional(),
  /** The run fails if it reads one of these stacks and finds one of these outputs gone. */
  expectedOutputs: ExpectedOutputsSchema.optional(),
  /**
   * Previews of other stacks that have succeeded. This preview reads the outputs that they have planned, in place of
   * those stacks' own, and saves no plan.
   */
  assumes: z.array(RunIdSchema).max(MAX_DOWNSTREAM_STACKS).optional(),
  /** The run's events name each stack whose outputs it asks for. */
  namesReads: z.literal(true).optional(),
  message: z.string().max(MAX_MESSAGE_LENGTH).optional(),
  provenance: ProvenanceSchema.optional(),
  /** What the stock pulumi CLI reports about its environment. It is kept unchanged, for that CLI's history. */
  surroundings: z.record(z.string(), z.string()).optional(),
});

/** A request as it is stored, with the fields that only the service may set. */
export const StoredRequestSchema = RunRequestSchema.extend({
  /** The config that the run's trigger events have set. It is laid over `config`, and is kept once the run succeeds. */
  eventValues: EventValuesSchema.optional(),
  /** For a `state move`: the destination's id, and whether the token that asked may read secrets. */
  move: z.object({ destId: z.string(), maySeeSecrets: z.boolean() }).optional(),
  /** Where the run's bundles and plugins lie: see shelves.ts. */
  shelves: z.record(z.string(), z.string()).optional(),
  /** The `heldByPolicy` of the proposal whose approval has started the run. */
  approvedHold: z.string().optional(),
  /** For a run that gives the stack another name: the scope of the admin who asks, which is empty if it has no limit. */
  adminOf: z.string().optional(),
});
export type RunRequest = z.infer<typeof StoredRequestSchema>;

export function changesState(work: RunWork): boolean {
  return 'mode' in work ? work.mode !== 'preview' : !['validate', 'probe', 'look'].includes(work.kind);
}

/** `finish` lets steps in flight finish; `now` stops their providers. */
export const CancelSchema = z.enum(['finish', 'now']);
export type Cancel = z.infer<typeof CancelSchema>;

export const RunResultSchema = z.object({
  /**
   * `stale` means that the stack changed after the plan was made. `refused` means that the stack was busy or frozen, or
   * that the run needs approval. Neither kind of run changed anything.
   */
  status: z.enum(['succeeded', 'failed', 'cancelled', 'stale', 'refused']),
  atMs: z.number(),
  counts: CountsSchema,
  /** Whether the run's last pass found any change to resources, their options or outputs. */
  changed: z.boolean(),
  /**
   * The most lenient approval rule that requires approval of this run for a reason which `counts` and `changed` do not
   * show, such as a dropped `protect`.
   */
  heldBy: z.enum(['destructive', 'all']).optional(),
  /** Policies need approval for the run's plan. This is a digest of their messages. */
  heldByPolicy: z.string().optional(),
  /** Why the run ended, when no event says so. */
  message: z.string().optional(),
  /** The run ended as a proposal, and `counts` are those of its plan. The run's `decision` says what became of it. */
  approval: z.literal('waiting').optional(),
});
export type RunResult = z.infer<typeof RunResultSchema>;

export const DecisionSchema = z.object({
  verdict: z.enum(['approved', 'rejected']),
  by: z.string(),
  atMs: z.number(),
  reason: z.string().max(MAX_MESSAGE_LENGTH).optional(),
  /** The run that the approval started. */
  run: z.string().optional(),
});
export type Decision = z.infer<typeof DecisionSchema>;

/** The run that has carried a plan out. It has no status until it ends. */
export const AppliedBySchema = z.object({ run: z.string(), status: RunResultSchema.shape.status.optional() });
export type AppliedBy = z.infer<typeof AppliedBySchema>;

/** Whether a run leaves a part of the stack out. The pulumi CLI names the flags that it was given among its surroundings. */
export function isTargeted({ work, surroundings = {} }: RunRequest): boolean {
  if ('options' in work && (work.options.targets?.length || work.options.excludes?.length)) return true;
  return ['target', 'target-replace', 'exclude', 'exclude-protected'].some(
    (flag) => `pulumi.flag.${flag}` in surroundings,
  );
}

/** Why a run was made, and who asked for it. */
export const RunOriginSchema = z.object({
  message: z.string().optional(),
  provenance: ProvenanceSchema.optional(),
  /** What started the run, when no person did. */
  cause: z.string().optional(),
  /** Other people who count as the run's author, such as whoever started the CI job that asked for it. */
  coauthors: z.array(z.string()).optional(),
  approvedBy: z.string().optional(),
  /** The run whose plan this run must keep to. This run then has no plan pass of its own. */
  follows: z.string().optional(),
  /** The previews whose planned outputs this one reads. If this is present, even empty, the run saves no plan. */
  assumes: z.array(z.string()).optional(),
  /**
   * This preview was made to carry the run `of` into a stack that reads it. A baseline shows what the stack would do
   * without that run's change.
   */
  downstream: z.object({ of: z.string(), isBaseline: z.literal(true).optional() }).optional(),
  /** This is a Pulumi CLI run. Its request has no bundle, and its journal is not the engine's. */
  outside: z.literal(true).optional(),
});

/** The people who count as a run's authors, and so may not approve it. */
interface Authorship {
  author: string;
  coauthors?: string[];
}

const authorsOf = ({ author, coauthors = [] }: Authorship): string[] => [author, ...coauthors];

/** Case is ignored, and a name without a domain matches that name at any domain. */
function isSamePerson(left: string, right: string): boolean {
  const [[name, domain], [otherName, otherDomain]] = [left.toLowerCase().split('@'), right.toLowerCase().split('@')];
  return name === otherName && (domain === undefined || otherDomain === undefined || domain === otherDomain);
}

/** Returns the author of the run whom one of the names matches, if there is one. */
export function authorAmong(names: string[], run: Authorship): string | undefined {
  return authorsOf(run).find((author) => names.some((name) => isSamePerson(name, author)));
}

/** All the authors of `parts`, except `author`. */
export function coauthorsOf(author: string, parts: Authorship[]): string[] | undefined {
  const others = [...new Set(parts.flatMap(authorsOf))].filter((each) => each !== author);
  return others.length > 0 ? others : undefined;
}

/** The request for work that runs no program, such as a state edit. */
export function withoutProgram(work: RunRequest['work']): RunRequest {
  return { v: FORMAT_VERSION, work, bundle: NO_BUNDLE, config: {}, pins: [] };
}
