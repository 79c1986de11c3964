import { expect, it } from 'vitest';
import { Order } from '../../lib/cli/projects/order.ts';
import { MAX_COMMENT_LENGTH } from '../../lib/display/terminal/markdown.ts';
import { renderProjectsComment } from '../../lib/display/terminal/projects.ts';

function changed(folder: string, size: number, action = 'create') {
  const changes = Array.from({ length: size }, (_, at) => ({
    type: 'planned',
    atMs: 0,
    action,
    urn: `urn:pulumi:prod::p::toy:index:Thing::${folder}-${at}`,
    changes: [{ path: ['value'], after: 'é'.repeat(200) }],
  }));
  const counts = { [action]: size };
  const diagnostics = [{ severity: 'warning', summary: 'w'.repeat(250) }];
  return {
    folder,
    stack: 'acme/p/prod',
    status: 'changed',
    counts,
    plan: { changes, counts, outputs: {} },
    diagnostics,
  };
}

const commentOn = (outcomes, downstream?) =>
  renderProjectsComment({ stack: 'prod', pass: 'plan', since: 'main', outcomes }, downstream).join('\n');

it.each([
  [1, 1000, 0],
  [10, 100, 30_000],
  [600, 2, 0],
  [600, 2, 30_000],
])('fits %i projects of %i changes, and %i bytes downstream, and keeps the delete', (count, size, bytes) => {
  const outcomes = Array.from({ length: count }, (_, at) => changed(`p${at}`, size));
  const comment = commentOn([...outcomes, changed('last', 1, 'delete')], { summary: [], details: ['x'.repeat(bytes)] });
  expect(Buffer.byteLength(comment)).toBeLessThanOrEqual(MAX_COMMENT_LENGTH);
  expect(comment).toMatch(/`last` .*\*\*1 to delete\*\*.*last-0/s);
  expect(comment).toContain('Left out for length');
});

it("keeps a folder's name inside its cell", () => {
  const comment = commentOn([{ folder: 'a|b`\n@all', status: 'no-stack', diagnostics: [] }]);
  expect(comment).toMatch(/^\| `a\?b\?[^`|]*@all` \| {2}\| has no such stack \| {2}\|$/m);
});

it('has a stack wait for those above it, even through one that does not run, but not within a cycle', () => {
  const reads = { app: ['idle'], idle: ['net'], net: ['dns'], dns: ['net'] };
  const order = new Order(new Map(Object.entries(reads).map(([stack, read]) => [stack, new Set(read)])));
  const pending = ['app', 'dns', 'net'];
  expect(pending.filter((stack) => order.mustWait(stack, pending))).toEqual(['app']);
});

it('follows a branch that turns a reference round', () => {
  const [order, pending] = [new Order(new Map([['a', new Set(['b'])]])), ['a', 'b']];
  const free = () => pending.filter((stack) => !order.mustWait(stack, pending));
  expect(free()).toEqual(['b']);
  order.learn('b', new Set(['a']), { isWhole: true });
  expect(free()).toEqual(['a']);
  order.learn('a', new Set(), { isWhole: true });
  expect(free()).toEqual(['a']);
});
