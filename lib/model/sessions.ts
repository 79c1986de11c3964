// A session runs code that registers resources outside the coordinator: a TypeScript program, or one call of a
// component plugin. A session is a step whose ticket also carries numbered letters each way, all of them encrypted.
import { z } from 'zod';
import { DiagnosticSchema, SourceRangeSchema } from './diagnostics.ts';
import { FormatVersion } from './formats.ts';
import { GoalSchema } from './goal.ts';
import { HookCallSchema, HookEndSchema, HookSchema } from './hooks.ts';
import { NameSchema, Sha256Schema, StackNameSchema, UrnSchema } from './names.ts';
import { PluginChoiceSchema } from './pins.ts';
import { mapOf, ValueMapSchema, ValueSchema } from './values.ts';

/** The program function's tickets and key are kept apart as a pool's are. No real pool can have this name. */
export const PROGRAM_POOL = '_program';

/** How many sessions in a row may run out of time with nothing to wait for, and get no further. */
export const MAX_STALLS = 3;
/** How long a program may go on without a request while it waits for no answer. */
export const MAX_QUIET_MS = 10 * 60_000;
/** What a program prints in one pass is shown up to the first size. At the second size the program is stopped. */
export const SHOWN_OUTPUT_BYTES = 256 * 1024;
export const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

/** A user's program. Its runtime's loader adds further fields, which only that runtime's runner reads. */
export interface ProgramWorkload {
  /** The name of the runtime. */
  kind: string;
  /** The program's working folder, from the project's root. */
  folder: string;
}
const ProgramWorkloadSchema: z.ZodType<ProgramWorkload> = z.looseObject({ kind: z.string(), folder: z.string() });

const served = { provider: UrnSchema.optional(), plugin: PluginChoiceSchema.optional() };
const call = { token: z.string().min(1), args: ValueMapSchema, ...served };

/** One request to a component plugin, on behalf of a YAML program. */
const ComponentWorkloadSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('construct'), goal: GoalSchema }),
  z.object({ kind: z.literal('call'), ...call, range: SourceRangeSchema.optional() }),
]);
export type ComponentWorkload = z.infer<typeof ComponentWorkloadSchema>;

/** What a session runs. */
export type Workload = ProgramWorkload | ComponentWorkload;

export const isProgram = (workload: Workload): workload is ProgramWorkload => 'folder' in workload;

/** Config as Pulumi's SDKs take it, by `namespace:name`. Every value is text, which is JSON for a list or a map. */
const TextConfigSchema = mapOf(z.object({ text: z.string(), secret: z.boolean() }));
export type TextConfig = z.infer<typeof TextConfigSchema>;

/** The step's outcome is `answered` with the stack's outputs, the component's outputs, or the call's result. */
export const SessionStepSchema = z.object({
  kind: z.literal('session'),
  /** The key of the request that the step's outcome answers. */
  name: z.string(),
  /** The session's workload. It has nothing to do with the engine's tasks. */
  task: z.union([ComponentWorkloadSchema, ProgramWorkloadSchema]),
  stack: StackNameSchema,
  config: TextConfigSchema,
  preview: z.boolean(),
});
export type SessionStep = z.infer<typeof SessionStepSchema>;

/** A short hash of each part of a goal, by the name that a message gives it. */
const DigestSchema = mapOf(z.string());
export type Digest = z.infer<typeof DigestSchema>;

const QuestionSchema = z.discriminatedUnion('kind', [
  /** The key of a registration is the goal's URN. */
  z.object({ kind: z.literal('register'), goal: GoalSchema, digest: DigestSchema }),
  z.object({
    kind: z.literal('invoke'),
    key: Sha256Schema,
    ...call,
    fleeting: z.boolean().optional(),
    hidden: ValueSchema.optional(),
  }),
  /** The configuration of a provider, by default the package's own. With `plugin`, the answer is its whole inputs. */
  z.object({ kind: z.literal('provider'), key: Sha256Schema, package: NameSchema, ...served }),
  /** Whether the plan leaves these resources as they are. If not, an invoke that depends on them waits for the apply. */
  z.object({ kind: z.literal('settled'), key: Sha256Schema, urns: z.array(UrnSchema) }),
  /** A resource that another has registered. */
  z.object({ kind: z.literal('lookup'), key: Sha256Schema, urn: UrnSchema }),
  /** A component has been given its outputs. This is answered once the hooks after its change have ended. */
  z.object({ kind: z.literal('whole'), key: Sha256Schema, urn: UrnSchema }),
]);
export type Question = z.infer<typeof QuestionSchema>;

export const keyOf = (question: Question): string => (question.kind === 'register' ? question.goal.urn : question.key);

const NoteSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('outputs'), urn: UrnSchema, outputs: ValueMapSchema }),
  /**
   * `repeat` counts how often this session has printed the line before, which tells a second such line from a replayed
   * one.
   */
  z.object({ kind: z.literal('log'), diagnostic: DiagnosticSchema, repeat: z.int() }),
  z.object({ kind: z.literal('stalled') }),
  /** The program has asked whether it runs in a preview, so it may do something else in the apply. */
  z.object({ kind: z.literal('asked-dry-run') }),
  /** The program has ended a preview without skipping a callback for an unknown value. */
  z.object({ kind: z.literal('ran-whole') }),
  /** The program has passed these texts through `unsecret`. */
  z.object({ kind: z.literal('disclosed'), value: ValueSchema }),
  z.object({ kind: z.literal('hook'), hook: HookSchema }),
  z.object({ kind: z.literal('hook-ended'), end: HookEndSchema }),
  /** A program that has hooks is whole, and stays until it is dismissed. Any other just ends its session. */
  z.object({ kind: z.literal('finished'), outputs: ValueMapSchema }),
]);
export type Note = z.infer<typeof NoteSchema>;

/** Every letter says in `heard` how many of the other side's letters its writer has read. */
const letter = { v: FormatVersion, heard: z.int() };

/** A letter from the session, stored on the ticket's side `ask`. The first is empty, and is answered with a recap. */
export const SessionLetterSchema = z.object({
  ...letter,
  questions: z.array(QuestionSchema),
  notes: z.array(NoteSchema),
});
export type SessionLetter = z.infer<typeof SessionLetterSchema>;

/** The engine's answer to a request of a program, whether that runs in the coordinator or in a session. */
const AnswerSchema = z.discriminatedUnion('status', [
  z.object({
    status: z.literal('ok'),
    /** A string, a secret or an unknown. Components and invokes have none. */
    id: ValueSchema.optional(),
    outputs: ValueMapSchema,
    /** Whether outputs that are absent are unknown, and not null. */
    partial: z.boolean().optional(),
    /** Whether the plan changes this resource, so that an invoke which depends on it must wait for the apply. */
    changing: z.boolean().optional(),
    /** The pass creates the resource, so its provisioners are due. */
    provisions: z.boolean().optional(),
    /** In a plan of the order `graph`, the outputs that a resource has before its update or replacement. */
    before: ValueMapSchema.optional(),
  }),
  /** Without a message the engine has reported why, and the program skips whatever uses it without a further error. */
  z.object({ status: z.literal('failed'), message: z.string().optional() }),
]);
export type Answer = z.infer<typeof AnswerSchema>;

/** What earlier sessions of the same workload did in this pass. */
const RecapSchema = z.object({
  /** The keys of their questions, with a digest for each resource. */
  asked: z.array(z.object({ key: z.string(), digest: DigestSchema.optional() })),
  /** The longest that one of them took to come to a new resource. */
  longestMs: z.number(),
  stalls: z.int(),
});
export type Recap = z.infer<typeof RecapSchema>;

/** A letter from the engine, stored on the ticket's side `tell`. */
export const EngineLetterSchema = z.object({
  ...letter,
  recap: RecapSchema.optional(),
  /** The written files that the session must have before it hands out the replies. */
  parcel: Sha256Schema.optional(),
  replies: z.array(z.tuple([z.string(), AnswerSchema])),
  hookCalls: z.array(HookCallSchema).optional(),
  /** No more hooks will be called, so a program that has finished may exit. */
  dismissed: z.literal(true).optional(),
});
export type EngineLetter = z.infer<typeof EngineLetterSchema>;

export interface Letter<Content> {
  /** Letters are numbered from 1, for each ticket and each direction. */
  number: number;
  content: Content;
}

/** A letter on its way out. The other side has read the first `acknowledged` ones. */
export type Outgoing<Content> = Letter<Content> & { acknowledged: number };
