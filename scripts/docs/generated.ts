// The files of docs/generated, which are written from the code.
import { messageJsonSchema } from '../../lib/display/json/schemas.ts';
import { cliReference } from './cli-reference.ts';
import { limitsPage } from './limits.ts';
import { openApiDocument, routesPage } from './openapi.ts';

export const DOCS = new URL('../../docs/generated/', import.meta.url);

const asJson = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

export const GENERATED: Record<string, () => string> = {
  'cli-reference.md': () => `${cliReference()}\n`,
  'api-reference.md': () => `${routesPage()}\n`,
  'limits.md': () => `${limitsPage()}\n`,
  'openapi.json': () => asJson(openApiDocument()),
  'json-messages.schema.json': () => asJson(messageJsonSchema()),
};
