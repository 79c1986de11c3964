// Holds --json messages against the JSON Schema in docs/, with a validator that knows nothing of zod.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Ajv } from 'ajv';

const SCHEMA_FILE = fileURLToPath(new URL('../../docs/generated/json-messages.schema.json', import.meta.url));

let validate;

/** The messages that do not pass. */
export function invalidMessages(messages) {
  validate ??= new Ajv({ strictTypes: false }).compile(JSON.parse(readFileSync(SCHEMA_FILE, 'utf8')));
  return messages.filter((message) => !validate(message));
}
