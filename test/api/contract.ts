// Holds an exchange with the API against docs/generated/openapi.json, with a validator that knows nothing of zod.
import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect } from 'vitest';

export const openApi = JSON.parse(readFileSync(new URL('../../docs/generated/openapi.json', import.meta.url), 'utf8'));

const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(openApi, 'openapi');
const JSON_SCHEMA = ['content', 'application/json', 'schema'];

export const schemaAt = (...path: string[]) =>
  ajv.getSchema(`openapi#/${path.map((part) => encodeURIComponent(part.replaceAll('/', '~1'))).join('/')}`);

function expectValid(data: unknown, ...path: string[]) {
  const validate = schemaAt(...path, ...JSON_SCHEMA);
  if (validate) expect(validate(data) ? [] : validate.errors, path.join(' ')).toEqual([]);
}

/** `route` is as the log has it. The file must accept whatever the service has accepted, and all that it answers. */
export function expectDocumented(route: string | undefined, sent: unknown, { status, body }) {
  if (status >= 400) return expectValid(body, 'components', 'responses', 'Error');
  const [method, path] = route.replace('+}', '}').split(' ');
  const operation = ['paths', path, method.toLowerCase()];
  const statuses = Object.keys(openApi.paths[path]?.[method.toLowerCase()]?.responses ?? {});
  expect(statuses, `${route} in docs/generated/openapi.json, which \`npm run docs\` writes`).toContain(String(status));
  if (sent !== undefined) expectValid(sent, ...operation, 'requestBody');
  expectValid(body, ...operation, 'responses', String(status));
}
