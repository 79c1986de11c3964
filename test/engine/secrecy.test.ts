import { inspect } from 'node:util';
import { describe, expect, it } from 'vitest';
import { bigNumber, reveal, secret, UNKNOWN } from '../../lib/model/values.ts';
import { withoutUnsettledSets } from '../../lib/providers/terraform/types.ts';
import { SecretTexts } from '../../lib/secrets/secret-texts.ts';
import { diffProperties, ignoreChanges } from '../../lib/state/diff.ts';
import { lingeringSecrets, markState, withRealId } from '../../lib/state/secrecy.ts';

/** What is stored when a provider that knows nothing of secrets answers with these outputs. */
function stored(inputs, id, outputs, old?) {
  const texts = new SecretTexts(inputs, old && lingeringSecrets(old, inputs));
  return markState({ id, inputs: reveal(inputs), outputs }, { inputs, texts, old });
}

describe("secrecy in a provider's answer", () => {
  const variables = { PASSWORD: secret('hunter22'), STAGE: 'prod' };

  it('does not spread from a secret in a block to the text beside it, in this step or the next', () => {
    const inputs = { name: 'api-prod', environment: [{ variables }] };
    const outputs = { ...reveal(inputs), arn: 'arn:api-prod' };
    const first = stored(inputs, 'api-prod', outputs);
    expect(first).toEqual({ id: 'api-prod', inputs, outputs: { ...inputs, arn: 'arn:api-prod' } });
    expect(stored(inputs, 'api-prod', outputs, first)).toEqual(first);
  });

  it('follows a secret through a reordered list, and hides the list if the secret has changed its form', () => {
    const inputs = { hosts: ['plain', secret('Hidden')] };
    expect(stored(inputs, 'x', { hosts: ['Hidden', 'plain'] }).outputs.hosts).toEqual([secret('Hidden'), 'plain']);
    expect(stored(inputs, 'x', { hosts: ['hidden', 'plain'] }).outputs.hosts).toEqual(secret(['hidden', 'plain']));
  });

  it("marks what holds a secret's text, the id too", () => {
    const state = stored({ name: secret('covert') }, 'db-covert', { url: 'https://covert.example', port: 1 });
    expect(state).toMatchObject({ id: '[secret]', outputs: { url: secret('https://covert.example'), port: 1 } });
    expect(withRealId(state).id).toBe('db-covert');
  });

  it('keeps a rotated secret hidden where it lingers, until that output changes', () => {
    const first = stored({ password: secret('first-one') }, 'x', { url: 'u:first-one' });
    const inputs = { password: secret('second-one') };
    const second = stored(inputs, 'x', { url: 'u:first-one', previous: 'first-one' }, first);
    const third = stored(inputs, 'x', { url: 'u', previous: 'first-one' }, second);
    expect(second.outputs).toEqual({ url: secret('u:first-one'), previous: secret('first-one') });
    expect(third.outputs).toEqual({ url: 'u', previous: secret('first-one') });
  });

  it('is scrubbed from a message, quoted or escaped', () => {
    const said = { severity: 'error', summary: 'bad "a\\"b c" at /a%22b%20c', detail: 'a"b c' };
    expect(new SecretTexts(secret('a"b c')).scrub(said)).toMatchObject({
      summary: 'bad "[secret]" at /[secret]',
      detail: '[secret]',
    });
  });

  it.each([
    'first-hidden-line-of-a-key\nsecond-hidden-line-of-a-key\nthird-hidden-line-of-a-key\n',
    '{"private_key": "hidden\\nkey"}',
    'hidden \'"` \\" quotes',
  ])("is scrubbed from what Node's console makes of %j", (text) => {
    const summary = inspect({ text });
    expect(new SecretTexts(secret(text)).hide(summary)).toMatch(/^(?!.*hidden).*\[secret\]/s);
  });

  it('is hidden in a message more readily than it spreads to a value', () => {
    const texts = new SecretTexts(secret(['k9z', 'qq', bigNumber('12345678901234567890')]), {
      __meta: secret('notes'),
    });
    expect(texts.hide('pin k9z, "qq" aqqa, 12345678901234567890 notes')).toBe(
      'pin [secret], [secret] aqqa, [secret] [secret]',
    );
    expect(['k9z', 'pin k9z', 'notes'].map((text) => texts.isIn(text))).toEqual([true, false, false]);
  });
});

describe('a diff', () => {
  it('hides both sides of a value that is secret on either, and skips what is merely empty', () => {
    expect(diffProperties({ k: 'old', tags: null, __meta: 1 }, { k: secret('new'), tags: {}, __meta: 2 })).toEqual([
      { path: ['k'], before: secret(null), after: secret(null) },
    ]);
  });

  it('shows an empty value that forces a replacement', () => {
    expect(diffProperties({ triggers: {} }, {}, [['triggers']])).toEqual([
      { path: ['triggers'], before: {}, after: null, forcesReplacement: true },
    ]);
  });

  it('leaves ignored paths as they were', () => {
    const old = { tags: { a: 1 }, rules: [{ port: 1 }] };
    const inputs = { tags: { a: 2, b: 2 }, rules: [{ port: 2, to: 2 }, { port: 3 }] };
    expect(ignoreChanges(inputs, old, ['tags.b', 'rules[*].port'])).toEqual({
      tags: { a: 2 },
      rules: [{ port: 1, to: 2 }, { port: 3 }],
    });
  });
});

it('promises nothing about the places in a set that has an unknown item', () => {
  const set = { kind: 'set', item: { kind: 'string' } };
  const planned = withoutUnsettledSets({ kind: 'list', item: set }, [['sg-9', UNKNOWN], ['a', 'b'], [UNKNOWN]]);
  expect(planned).toEqual([UNKNOWN, ['a', 'b'], [UNKNOWN]]);
});
