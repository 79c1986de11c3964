// A whole state in or out. Its bytes go by presigned URL, never through the API.
import { z } from 'zod';
import { type UploadAnswer, UploadAnswerSchema } from '../../contract/api.ts';
import {
  type ConfigSecret,
  ConfigSecretSchema,
  type ExportAnswer,
  ExportAnswerSchema,
  ImportRequestSchema,
} from '../../contract/transfers.ts';
import { MAX_IMPORT_BYTES } from '../../model/limits.ts';
import { prepareExport } from '../../runs/export.ts';
import { stackCipher } from '../../stacks/create.ts';
import { toConfigSecret } from '../../stacks/import-secrets.ts';
import { HttpError } from '../errors.ts';
import { digitsSchema, originOf } from '../requests.ts';
import { type Route, route, STACK_PATH, stackOf, type WithBody, type WithQuery } from '../route.ts';

const ExportQuerySchema = z.object({
  committed: z.stringbool().default(false),
  stored: z.stringbool().default(false),
  version: digitsSchema('the number of a version').optional(),
});

async function offerExport(call: WithQuery<typeof ExportQuerySchema>): Promise<ExportAnswer> {
  const { committed, stored, version } = call.query();
  const serviceUrl = stored ? undefined : originOf(call.event);
  return prepareExport(call.store, await stackOf(call), { serviceUrl, committedOnly: committed, version });
}

async function offerImport(call: WithBody<typeof ImportRequestSchema>): Promise<UploadAnswer> {
  const content = call.body();
  if (content.bytes > MAX_IMPORT_BYTES)
    throw new HttpError(413, `The state has ${content.bytes} bytes, and the limit is ${MAX_IMPORT_BYTES}.`);
  const put = await call.store.checkpoints.uploadUrl((await stackOf(call)).id, content);
  return { present: put === undefined, put };
}

const StateSecretSchema = z.strictObject({ ciphertext: z.base64() });

async function copySecret(call: WithBody<typeof StateSecretSchema>): Promise<ConfigSecret> {
  const { ciphertext } = call.body();
  return toConfigSecret(ciphertext, await stackCipher(call.store, await stackOf(call)));
}

export const transferRoutes: Route[] = [
  route({
    method: 'GET',
    path: `${STACK_PATH}/export`,
    summary: "Get a presigned URL of a stack's state",
    notes:
      'A gzip checkpoint, its secrets encrypted. `committed=true` leaves out a run in progress, as does a state too large to include it (`leavesOutRun`). `stored=true` does not name the service as the secrets provider, and so makes no copy.',
    needs: 'read',
    query: ExportQuerySchema,
    gives: ExportAnswerSchema,
    answer: offerExport,
  }),
  route({
    method: 'POST',
    path: `${STACK_PATH}/imports`,
    summary: 'Get a presigned URL to upload a state to',
    notes:
      'The body describes a gzip checkpoint of version 3. A run of the kind `import-state` then names it by its SHA-256.',
    needs: 'deploy',
    unaudited: 'an upload changes nothing until its run is submitted',
    body: ImportRequestSchema,
    gives: UploadAnswerSchema,
    answer: offerImport,
  }),
  route({
    method: 'POST',
    path: `${STACK_PATH}/config-secret`,
    summary: "Encrypt a secret of the stack's state again, as a config value",
    notes: 'It needs no right to read secrets. A value that is not text is written as JSON.',
    needs: 'deploy',
    unaudited: 'it stores nothing, and reveals only the type',
    body: StateSecretSchema,
    gives: ConfigSecretSchema,
    answer: copySecret,
  }),
];
