import { expect, it } from 'vitest';
import { looksLikeCredential, withoutCredentials } from '../../lib/secrets/credentials.ts';

const RANDOM = 'Zx81kQ0vLm3Np7Rt5Ws2Yb4Dc6Fg9HjA1b2C3';

it.each([
  ['CLOUDFLARE_API_TOKEN', RANDOM],
  ['AWS_SECRET_ACCESS_KEY', `/${RANDOM}+a`],
  ['shop:dbPassword', 'correct horse'],
  ['DB_PASS', 'hunter2'],
  ['DATABASE_URL', 'postgres://app:hunter2@db.example/shop'],
  ['cache', 'redis://:hunter2@cache.example'],
  ['connection', 'Server=db;User Id=app;Password=hunter2'],
  ['tls', '-----BEGIN RSA PRIVATE KEY-----\nAAAA\n-----END RSA PRIVATE KEY-----\n'],
  ['GH', `ghp_${RANDOM}`],
  ['header', `Bearer upd_${'0a'.repeat(32)}`],
])('takes %s for a credential', (name, text) => expect(looksLikeCredential(name, text)).toBe(true));

it.each([
  ['AWS_REGION', 'eu-west-1'],
  ['commit', RANDOM],
  ['dbSecret', 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-1'],
  ['dbPassword', '/shop/prod/password'],
  ['GOOGLE_APPLICATION_CREDENTIALS', 'service-account-2.json'],
  ['requirePassword', 'true'],
  ['bypass', 'internal-only'],
  ['url', 'https://app.example:8443/a@b'],
  ['template', 'postgres://app:${PASSWORD}@db.example'],
  ['flag', 'npm_config_registry_of_the_whole_company_please'],
])('does not take %s for one', (name, text) => expect(looksLikeCredential(name, text)).toBe(false));

it('takes credentials out of a note, and leaves the rest', () => {
  expect(withoutCredentials(`Use ghp_${RANDOM} for https://ci:hunter2@git.example/a`)).toBe(
    'Use [secret] for https://ci:[secret]@git.example/a',
  );
});
