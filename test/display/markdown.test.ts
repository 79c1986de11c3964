import fc from 'fast-check';
import { expect, it } from 'vitest';
import { MAX_COMMENT_LENGTH, renderMarkdown } from '../../lib/display/terminal/markdown.ts';

const urn = (name) => `urn:pulumi:dev::shop::tf-local:index:local_file::${name}`;
const step = (name, action, after) => ({ urn: urn(name), action, changes: [{ path: [name], after }] });

/** By CommonMark's rule: a fence is closed by a line of at least as many backticks. */
function outsideFences(text) {
  let fence = 0;
  const outside = text.split(/\r\n|\r|\n/).filter((line) => {
    const [, ticks = '', rest] = /^ {0,3}(`{3,})(.*)$/.exec(line) ?? [];
    const wasInside = fence > 0;
    if (!wasInside) fence = ticks.length;
    else if (ticks.length >= fence && rest.trim() === '') fence = 0;
    return !wasInside && fence === 0;
  });
  expect(fence).toBe(0);
  return outside.join('\n');
}

it("keeps users' text inside code fences", () => {
  const piece = fc.constantFrom('```', '`````', '\n', '\r', ' ', '~~~', '<img>', '@team', '/merge', '\x1b[2J');
  const text = fc.array(piece, { maxLength: 8 }).map((pieces) => `${pieces.join('USER')}${pieces.join('')}USER`);
  const property = fc.property(text, (user) => {
    const drift = [{ ...step(user, 'update', user), relevant: true }];
    const outputs = { [user]: { action: 'create', value: user } };
    const plan = { changes: [step(user, 'create', user)], counts: { create: 1 }, outputs, drift };
    const diagnostics = [{ severity: 'warning', summary: user, detail: user, urn: urn(user) }];
    const comment = renderMarkdown({ stack: 'a/b/c', plan, diagnostics }).join('\n');
    expect(comment).toContain('USER');
    expect(comment).not.toContain('\x1b');
    expect(outsideFences(comment)).not.toMatch(/USER|[<@~]|merge/);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

it('fits a huge plan into a comment, deletes first, and says what it leaves out', () => {
  const creates = Array.from({ length: 5_000 }, (_, index) => step(`a${index}`, 'create', 'é\n'.repeat(50)));
  const plan = { changes: [...creates, step('z', 'delete')], counts: { create: 5_000, delete: 1 }, outputs: {} };
  const comment = renderMarkdown({ stack: 'a/b/c', plan, diagnostics: [] }).join('\n');
  expect(Buffer.byteLength(comment)).toBeLessThan(MAX_COMMENT_LENGTH);
  expect(comment).toMatch(
    /5000 to create, 1 to delete.*```diff\n- +local_file "z": delete\n.*Left out for length: \d+ more/s,
  );
});
