// Every built-in function gives what the real tofu gives.
import { spawnSync } from 'node:child_process';
import { constants, generateKeyPairSync, hash, publicEncrypt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { FUNCTION_NAMES } from '../../lib/languages/hcl/functions/table.ts';
import { describeWith, toolPath } from '../support/tools.ts';
import { differencesFromTofu } from './calls.ts';

const CALLS = readFileSync(new URL('../fixtures/hcl/calls.txt', import.meta.url), 'utf8')
  .split('\n')
  .filter((line) => /^[^#]/.test(line))
  .flatMap((line) => {
    const [call, choices = ''] = line.split(' <- ');
    return choices.split(' | ').map((choice) => call.replaceAll('@', () => choice));
  });

/** These cannot be compared, and have tests of their own. */
const CHANGING = ['plantimestamp', 'timestamp', 'uuid'];

const noise = (count: number, encoding) =>
  Array.from({ length: count }, (_, at) => hash('sha512', `${at}`, encoding)).join('');
const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });

/** Between them these fill several blocks of each kind, and move the window along. */
const COMPRESSED = {
  'gzip/script': readFileSync(new URL('../../docs/write/yaml.md', import.meta.url), 'utf8').repeat(5),
  'gzip/noise': noise(1000, 'base64'),
  'gzip/run': 'a'.repeat(70_000),
  'gzip/stored': String.fromCodePoint(...[...hash('sha512', '', 'buffer')].map((byte, at) => 0x4e00 + byte * 64 + at)),
};

const FILES = {
  ...COMPRESSED,
  'windows.txt': '\ufeffa\r\n',
  binary: Buffer.of(0xff, 0),
  'site/a.html': 'a',
  'site/.hidden': '',
  'site/deep/b.css': 'b',
  'site/deep/er/c.html': 'c',
  'list.tftpl': '%{ for item in items ~}\n- ${upper(item)}\n%{ endfor ~}\n',
  'countdown.tftpl': '${n}%{ for less in range(n) } ${templatefile("countdown.tftpl", { n = less })}%{ endfor }',
  'keys/pkcs1': privateKey.export({ type: 'pkcs1', format: 'pem' }),
  'keys/pkcs8': privateKey.export({ type: 'pkcs8', format: 'pem' }),
  'keys/message': publicEncrypt({ key: publicKey, padding: constants.RSA_PKCS1_PADDING }, Buffer.from('é')).toString(
    'base64',
  ),
};

describeWith(['tofu'], "HCL's functions", () => {
  it('are those that tofu has, and each is compared', () => {
    const { stdout } = spawnSync(toolPath('tofu'), ['metadata', 'functions', '-json'], { encoding: 'utf8' });
    const names = Object.keys(JSON.parse(stdout).function_signatures).filter((name) => !name.includes('::'));
    expect(FUNCTION_NAMES).toEqual(names.sort());
    expect(names.filter((name) => !new RegExp(`\\b${name}\\(`).test(CALLS.join()))).toEqual(CHANGING);
  });

  it('give what tofu gives', () => {
    const compressions = Object.keys(COMPRESSED).map((path) => `md5(base64gzip(file("${path}")))`);
    expect(differencesFromTofu([...CALLS, ...compressions], FILES)).toEqual([]);
  });
});
