// The YAML that `updraft import` prints, read back by the language.
import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { plain } from '../../lib/display/terminal/text.ts';
import { declarationOf } from '../../lib/migrate/declaration.ts';
import { mapValues, secret } from '../../lib/model/values.ts';
import { Cipher } from '../../lib/secrets/cipher.ts';
import { toConfigSecret } from '../../lib/stacks/operations/import-secrets.ts';
import { hidden, succeed } from '../languages/driver.ts';

const cipher = new Cipher(randomBytes(32));
const resource = { urn: 'urn:pulumi:dev::app::toy:index:Open::it', type: 'toy:index:Open', custom: true };
const inConfig = ({ value }) => toConfigSecret(cipher.encryptText(JSON.stringify(value)), cipher);
const PIECES = [
  ...'${}\n\r\t #:-"\'\\a0.~\u001b\u007f\u0085\u00a0\u200b\u2028\u202e\ufeffé😀',
  ...['fn::join', 'fn::secret', 'Fn::GetAtt', '<<', 'no', 'true', 'null', '__proto__', '1e3', '0x1F', '---'],
];
const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 4 }).map((pieces) => pieces.join(''));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    text,
    fc.constantFrom(true, 0, -1.5),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.array(fc.tuple(text, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));

it('gives back any value as it was, whether open, in config or shown', () => {
  const property = fc.property(value, fc.boolean(), (given, showSecrets) => {
    const inputs = { open: given, closed: secret(given) };
    const { yaml, secrets } = declarationOf(resource, inputs, {
      inConfig: showSecrets ? undefined : inConfig,
      isTaken: () => false,
    });
    const config = mapValues(Object.fromEntries(secrets), ({ ciphertext }) => hidden(cipher.decryptText(ciphertext)));
    expect(succeed(`\n${plain(yaml)}`, { config }).goals.it.inputs).toEqual(inputs);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it('leaves a config key that is in use alone', () => {
  const { yaml } = declarationOf(
    resource,
    { db: [{ key: secret('marker') }] },
    { inConfig, isTaken: (name) => name === 'it_db_0_key' },
  );
  expect(yaml).toBe(
    'resources:\n  it:\n    type: toy:index:Open\n    properties:\n      db:\n        - key: ${it_db_0_key-2}\n',
  );
});
