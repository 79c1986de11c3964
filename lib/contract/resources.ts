// The routes that show what committed states hold, with secrets masked: a stack's resources and outputs, and a search
// of all stacks.
import { z } from 'zod';
import { StackNameSchema, UrnSchema } from '../model/names.ts';
import { ValueMapSchema } from '../model/values.ts';
import { MAX_QUERY_LENGTH } from './resource-query.ts';
import { cursorSchema, type RouteTable, STACK_PATH } from './route.ts';

/** A resource without its properties. */
export const ResourceRowSchema = z.object({
  urn: z.string(),
  id: z.string().optional(),
  /** Such as `protected`, `tainted` and `in doubt`. */
  flags: z.array(z.string()).optional(),
  /** `parent` and `uses` are positions in the list of all rows, counted from 0 across pages. */
  parent: z.int().optional(),
  uses: z.array(z.int()).optional(),
});
export type ResourceRow = z.infer<typeof ResourceRowSchema>;

/** The cursor is `VERSION:ROW`, so every page comes from the same version of the state as the first page. */
const ResourceQuerySchema = z.object({ after: cursorSchema(/^\d{1,9}:\d{1,9}$/) });

export const ResourcePageSchema = z.object({ resources: z.array(ResourceRowSchema), next: z.string().optional() });

/** `omitted` names the values that would not fit in the answer. */
export const ShownValuesSchema = z.object({ values: ValueMapSchema, omitted: z.array(z.string()) });
export type ShownValues = z.infer<typeof ShownValuesSchema>;

const RecordsQuerySchema = z.object({ urn: UrnSchema });

/** A resource's live record, and any old copy or create in doubt that shares its URN. */
export const ResourceRecordsSchema = z.object({
  records: z.array(
    ResourceRowSchema.pick({ id: true, flags: true }).extend({
      provider: z.string().optional(),
      created: z.string().optional(),
      modified: z.string().optional(),
      inputs: ShownValuesSchema,
      outputs: ShownValuesSchema,
    }),
  ),
});
export type ResourceRecords = z.infer<typeof ResourceRecordsSchema>;

const SearchQuerySchema = z.object({
  /** Words that must each be part of the type, name or id. A prefix `type:`, `name:` or `id:` picks one field. A whole URN finds its own resource. */
  q: z.string().max(MAX_QUERY_LENGTH).default(''),
  /** A stack's full name, followed by `:ROW` if the last page ended inside that stack. */
  after: cursorSchema(/^[\w.-]{1,100}\/[\w.-]{1,100}\/[\w.-]{1,100}(:\d{1,9})?$/),
});

export const SearchPageSchema = z.object({
  hits: z.array(ResourceRowSchema.pick({ urn: true, id: true, flags: true }).extend({ stack: StackNameSchema })),
  /** How many stacks this page searched to their end. */
  searched: z.int(),
  /** The stacks among those whose state could not be read. */
  skipped: z.array(StackNameSchema),
  next: z.string().optional(),
});
export type SearchPage = z.infer<typeof SearchPageSchema>;

export const resourceRoutes = {
  listResources: {
    method: 'GET',
    path: `${STACK_PATH}/resources`,
    summary: "List a stack's resources, without their properties",
    needs: 'read',
    query: ResourceQuerySchema,
    answer: ResourcePageSchema,
  },
  getResource: {
    method: 'GET',
    path: `${STACK_PATH}/resource`,
    summary: "Get one resource's properties, with secrets masked",
    needs: 'read',
    query: RecordsQuerySchema,
    answer: ResourceRecordsSchema,
  },
  getOutputs: {
    method: 'GET',
    path: `${STACK_PATH}/outputs`,
    summary: "Get a stack's outputs, with secrets masked",
    needs: 'read',
    answer: ShownValuesSchema,
  },
  searchResources: {
    method: 'GET',
    path: '/v1/search',
    summary: "Find resources in all the stacks within the token's scope",
    notes: 'A page ends after 100 hits, 100 stacks or about three seconds, so one may be empty and have a `next`.',
    needs: 'token',
    query: SearchQuerySchema,
    answer: SearchPageSchema,
  },
} as const satisfies RouteTable;
