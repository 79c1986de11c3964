// A session runs code that registers resources outside the coordinator: a TypeScript program, or one call of a
// component plugin. It is a step, whose ticket also carries numbered letters each way. All of it travels sealed.
import { z } from 'zod';
import { DiagnosticSchema, SourceRangeSchema } from './diagnostics.ts';
import { FormatVersion } from './formats.ts';
import { GoalSchema } from './goal.ts';
import { NameSchema, Sha256Schema, StackNameSchema, UrnSchema } from './names.ts';
import { mapOf, ValueMapSchema, ValueSchema } from './values.ts';

/** The program function's tickets and key are kept apart as a pool's are. No real pool can have this name. */
export const PROGRAM_POOL = '_program';

/** Sessions in a row that may run out of time with nothing to wait for, and get no further. */
export const MAX_STALLS = 3;
/** How long a program may go on without a request while it waits for no answer. */
export const MAX_QUIET_MS = 10 * 60_000;
/** What a program prints in one pass is shown up to the first size, and ends it at the second. */
export const SHOWN_OUTPUT_BYTES = 256 * 1024;
export const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

const NodeTaskSchema = z.object({
  kind: z.literal('nodejs'),
  /** The program's working folder, from the project's root, and its entry point from there. */
  folder: z.string(),
  entry: z.string(),
  typescript: z.boolean(),
  tsconfig: z.string().optional(),
  nodeArguments: z.array(z.string()),
});
export type NodeTask = z.infer<typeof NodeTaskSchema>;

const call = { token: z.string().min(1), args: ValueMapSchema, provider: UrnSchema.optional() };

const TaskSchema = z.discriminatedUnion('kind', [
  NodeTaskSchema,
  z.object({ kind: z.literal('construct'), goal: GoalSchema }),
  z.object({ kind: z.literal('call'), ...call, range: SourceRangeSchema.optional() }),
]);
export type SessionTask = z.infer<typeof TaskSchema>;

/** By `namespace:name`, as Pulumi's SDKs take it: text, which is JSON for a list or a map. */
const TextConfigSchema = mapOf(z.object({ text: z.string(), secret: z.boolean() }));
export type TextConfig = z.infer<typeof TextConfigSchema>;

/** It is `answered` with the stack's outputs, the component's, or the call's result. */
export const SessionStepSchema = z.object({
  kind: z.literal('session'),
  /** The key that its outcome answers. */
  name: z.string(),
  task: TaskSchema,
  stack: StackNameSchema,
  config: TextConfigSchema,
  preview: z.boolean(),
});
export type SessionStep = z.infer<typeof SessionStepSchema>;

/** A short hash of each part of a goal, by the name that a message gives it. */
const DigestSchema = mapOf(z.string());
export type Digest = z.infer<typeof DigestSchema>;

const QuestionSchema = z.discriminatedUnion('kind', [
  /** Its key is the goal's URN. */
  z.object({ kind: z.literal('register'), goal: GoalSchema, digest: DigestSchema }),
  z.object({
    kind: z.literal('invoke'),
    key: Sha256Schema,
    ...call,
    fleeting: z.boolean().optional(),
    hidden: ValueSchema.optional(),
  }),
  /** The configuration of a provider, by default the package's own. */
  z.object({ kind: z.literal('provider'), key: Sha256Schema, package: NameSchema, provider: UrnSchema.optional() }),
  /** A resource that another has registered. */
  z.object({ kind: z.literal('lookup'), key: Sha256Schema, urn: UrnSchema }),
]);
export type Question = z.infer<typeof QuestionSchema>;

export const keyOf = (question: Question): string => (question.kind === 'register' ? question.goal.urn : question.key);

const NoteSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('outputs'), urn: UrnSchema, outputs: ValueMapSchema }),
  /** `repeat` counts the times that it was said before, which tells a second such line from a replayed one. */
  z.object({ kind: z.literal('log'), diagnostic: DiagnosticSchema, repeat: z.int() }),
  z.object({ kind: z.literal('stalled') }),
  /** The program has passed these texts through `unsecret`. */
  z.object({ kind: z.literal('disclosed'), value: ValueSchema }),
]);
export type Note = z.infer<typeof NoteSchema>;

/** How many of the other side's letters the writer has read. */
const letter = { v: FormatVersion, heard: z.int() };

/** From the session. Its first letter is empty, and is answered with a recap. */
export const AskingSchema = z.object({ ...letter, questions: z.array(QuestionSchema), notes: z.array(NoteSchema) });
export type Asking = z.infer<typeof AskingSchema>;

const ReplySchema = z.discriminatedUnion('status', [
  z.object({
    status: z.literal('ok'),
    id: ValueSchema.optional(),
    outputs: ValueMapSchema,
    partial: z.boolean().optional(),
    changing: z.boolean().optional(),
  }),
  /** With no message, the engine has reported why. */
  z.object({ status: z.literal('failed'), message: z.string().optional() }),
]);
export type Reply = z.infer<typeof ReplySchema>;

/** What earlier sessions of the same task did in this pass. */
const RecapSchema = z.object({
  /** Their keys, with a digest for each resource. */
  asked: z.array(z.object({ key: z.string(), digest: DigestSchema.optional() })),
  /** The longest that one of them took to come to a new resource. */
  longestMs: z.number(),
  stalls: z.int(),
});
export type Recap = z.infer<typeof RecapSchema>;

/** From the engine. */
export const TellingSchema = z.object({
  ...letter,
  recap: RecapSchema.optional(),
  replies: z.array(z.tuple([z.string(), ReplySchema])),
});
export type Telling = z.infer<typeof TellingSchema>;

export interface Letter<Content> {
  /** From 1 on each ticket, each way. */
  number: number;
  content: Content;
}

/** A letter on its way out. The other side has read the first `acknowledged` ones. */
export type Outgoing<Content> = Letter<Content> & { acknowledged: number };
