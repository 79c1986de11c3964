// Runs local mode at an earlier date, so that stored data never grows too old for a test.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from './service.ts';

/** For `startService`'s `node`: a Node whose clock starts at `date`, as does that of every Node that it starts. */
export function nodeAt(date: string): string {
  const folder = temporaryFolder();
  const [node, clock] = ['node', 'clock.cjs'].map((name) => join(folder, name));
  const script = `const realNow = Date.now;
    Date.now = () => realNow() + ${Date.parse(date) - Date.now()};
    globalThis.Date = new Proxy(Date, {
      construct: (real, args, target) => Reflect.construct(real, args.length > 0 ? args : [Date.now()], target),
    });
    // Node dates its HTTP answers by the real clock, and the AWS SDK would set its own by them.
    Object.defineProperty(require('node:http').ServerResponse.prototype, 'sendDate', { get: () => false, set() {} });
    process.execPath = ${JSON.stringify(node)};`;
  writeFileSync(clock, script);
  writeFileSync(node, `#!/bin/sh\nexec '${process.execPath}' --require '${clock}' "$@"\n`, { mode: 0o755 });
  return node;
}
