// Files as Windows saves them read the same as clean ones.
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { parseData } from '../../lib/cli/commands/trigger/input.ts';
import { decodeText } from '../../lib/encoding/text.ts';
import { editedBytes } from '../../lib/languages/project/edit.ts';
import { parseStateFile } from '../../lib/migrate/pulumi/state-file.ts';
import { emptyDeployment } from '../../lib/model/checkpoint.ts';
import { decodeCheckpoint } from '../../lib/state/checkpoint-file.ts';
import { parseWebhookBody } from '../../lib/triggers/sources/inbox.ts';

describe.for([
  ['UTF-8', (text) => Buffer.from(`\ufeff${text}`)],
  ['UTF-16LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
] as const)('%s with a byte order mark', ([, saved]) => {
  const data = { version: 3, deployment: { ...emptyDeployment(), note: 'café 🚀' } };
  const bytes = saved(`${JSON.stringify(data, null, 2).replaceAll('\n', '\r\n')}\r\n`);

  it('is read as a state, a YAML document, a webhook and an upload', () => {
    expect(parseStateFile('state.json', bytes)).toEqual(data);
    expect(parseStateFile('state.json.gz', gzipSync(bytes))).toEqual(data);
    expect(parseData('event.json', bytes)).toEqual(data);
    expect(parseWebhookBody(bytes)).toEqual(data);
    expect(decodeCheckpoint(gzipSync(bytes))).toEqual(data.deployment);
  });

  it('is kept when a stack file is changed', () => {
    const before = '# café\r\nconfig:\r\n  shop:a: 🚀\r\n';
    const value = { kind: 'string', text: 'two' } as const;
    const after = editedBytes('Pulumi.dev.yaml', saved(before), 'shop', { key: 'shop:b', path: [] }, value);
    expect(after).toEqual(saved(`${before}  shop:b: two\r\n`));
  });
});

it('does not take UTF-16 for text that must stand for the bytes of a file', () => {
  expect(decodeText('a', Buffer.from('\ufeffa'), { keepBom: true })).toBe('\ufeffa');
  expect(() => decodeText('a', Buffer.from('\ufeffa', 'utf16le'), { keepBom: true })).toThrow('a is not UTF-8');
});
