import { expect, it } from 'vitest';
import { renderStack } from '../../lib/display/terminal/stack.ts';
import { withoutColor } from '../../lib/display/text.ts';
import { secret } from '../../lib/model/values.ts';

const urn = (type, name) => `urn:pulumi:dev::shop::${type}::${name}`;

it('shows the lock, the freeze, the tree and whatever needs settling', () => {
  const name = { org: 'acme', project: 'shop', stack: 'dev' };
  const [root, site] = [urn('pulumi:pulumi:Stack', 'shop-dev'), urn('my:index:Site', 'site')];
  const run = { id: 'run-0001', stack: name, kind: 'up', readOnly: false, author: 'ana', createdAtMs: 0 };
  const page = {
    info: { name, version: 0, queue: [run], freeze: { reason: 'audit', by: 'bo', atMs: 0 }, settings: {} },
    status: { name, running: run, proposals: 0, outcome: { run: 'run-0000', kind: 'up', status: 'failed', atMs: 0 } },
    url: 'https://example.com',
    resources: [
      { urn: root },
      { urn: urn('toy:index:Db', 'db'), parent: root, initErrors: ['timed out'] },
      { urn: site, parent: root },
      { urn: urn('my:index:Site$toy:index:Page', 'home'), parent: site, protect: true },
    ],
    inDoubt: [{ urn: urn('toy:index:Queue', 'jobs'), inputs: { key: secret(null) } }],
    outputs: { port: 80 },
  };
  expect(renderStack(page, withoutColor).join('\n')).toBe(`Stack acme/shop/dev
  Service:  https://example.com
  Status:   running
  Updated:  never
  Drift:    never checked
  Lock:     held by run run-0001 (up by ana, submitted 1970-01-01 00:00:00 UTC)
  Frozen:   audit (by bo, 1970-01-01 00:00:00 UTC)

Resources:
  pulumi:pulumi:Stack "shop-dev"
  ├─ my:index:Site "site"
  │  └─ toy:index:Page "home"  (protected)
  └─ toy:index:Db "db"  (tainted)

Outputs:
  port: 80

warning: An update failed (1970-01-01 00:00:00 UTC)
  The stack may not match its program. Run \`updraft up\` on the whole stack, or go back with \`updraft rollback VERSION\`.
  To see the run: updraft watch run-0000

warning: toy:index:Queue "jobs": in doubt: its create was interrupted, and it may or may not exist
  It was to be created with:
    key: [secret]

warning: 1 create is in doubt
  Run \`updraft state resolve\` to look for and settle it.

warning: toy:index:Db "db": tainted: its create or update broke off half way
  The next \`updraft up\` repairs or replaces it. To keep it as it is:
    updraft state untaint urn:pulumi:dev::shop::toy:index:Db::db`);
});
