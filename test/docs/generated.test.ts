import { readdirSync, readFileSync } from 'node:fs';
import { Validator } from '@seriousme/openapi-schema-validator';
import { expect, it } from 'vitest';
import { routes } from '../../lib/contract/routes.ts';
import { DOCS, GENERATED } from '../../scripts/docs/generated.ts';
import { openApi, schemaAt } from '../api/contract.ts';

it.each(Object.keys(GENERATED))('docs/generated/%s is current', (name) => {
  const isCurrent = readFileSync(new URL(name, DOCS), 'utf8') === GENERATED[name]();
  expect(isCurrent, `docs/generated/${name} is stale: run \`npm run docs\``).toBe(true);
});

it('openapi.json passes a validator, which refuses it with a slip', async () => {
  const validate = (slip = (text) => text) => new Validator().validate(JSON.parse(slip(JSON.stringify(openApi))));
  expect(await validate()).toEqual({ valid: true });
  expect(await validate((text) => text.replace('"in":"path"', '"in":"paht"'))).toMatchObject({ valid: false });
  expect(await validate((text) => text.replace('schemas/RunInfo', 'schemas/Run'))).toMatchObject({ valid: false });
});

it('has an operation for each route, with a summary', () => {
  const operations = Object.values(openApi.paths).flatMap(Object.values);
  expect(operations.filter(({ summary }) => summary)).toHaveLength(Object.keys(routes).length);
});

it("describes what zod's own conversion cannot: maps, and config that nests", () => {
  const accepts = schemaAt('components', 'schemas', 'Config');
  const nested = (leaf) => ({ 'shop:db': { kind: 'map', entries: { ports: { kind: 'list', items: [leaf] } } } });
  expect(accepts(nested({ kind: 'plain', text: '1' }))).toBe(true);
  expect(accepts(nested({ kind: 'plain', text: 1 }))).toBe(false);
});

it('a route parses its body and query only with the schemas that it declares', () => {
  const folder = new URL('../../lib/api/', import.meta.url);
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) =>
    /^(answers|pulumi)\/.*\.ts$/.test(name),
  );
  expect(files).not.toEqual([]);
  const parses = (name) =>
    /\bread(Body|Query)\b|queryStringParameters/.test(readFileSync(new URL(name, folder), 'utf8'));
  expect(files.filter(parses)).toEqual([]);
});
