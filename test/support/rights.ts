// Checks the calls that a local service has made against the rights that its functions get on AWS.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { functionRights, type Rights, workerRights } from '../../infra/rights.ts';
import type { RecordedCall } from '../../lib/local/aws/calls.ts';
import { FUNCTIONS, LONG_POOL, stepsQueue } from '../../lib/model/topology.ts';

const S3_ACTIONS = { GET: 'GetObject', HEAD: 'GetObject', PUT: 'PutObject', DELETE: 'DeleteObject' };

const under = (prefixes: string[] = [], key: string) => prefixes.some((prefix) => key.startsWith(prefix));

function allows(rights: Rights, { service, operation, target, keys, context }: RecordedCall) {
  switch (service) {
    case 'dynamodb':
      return keys.every((key) => under(rights[target.replace('updraft-', '')][operation], key));
    case 's3':
      return target === '' || under(rights.objects[S3_ACTIONS[operation]], target);
    case 'sqs':
      return !operation.startsWith('Send') || rights.sendTo.some((queue) => target.endsWith(queue));
    case 'kms':
      return (rights.keys[operation] ?? []).some(
        (wanted) =>
          String(Object.keys(wanted).sort()) === String(Object.keys(context).sort()) &&
          Object.entries(wanted).every(([name, value]) => value === '*' || value === context[name]),
      );
    default:
      // test/infra holds the rest against the template itself.
      return true;
  }
}

/** Lists the recorded calls that AWS would have denied. */
export function deniedCalls(data: string): string[] {
  const path = join(data, 'logs/calls.jsonl');
  const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];
  const calls: RecordedCall[] = [...new Set(lines)].map((line) => JSON.parse(line));
  const pools = [...new Set(calls.flatMap(({ target }) => target.split(stepsQueue('')).slice(1)))];
  const rightsOf = (caller) => (caller === 'pool' ? workerRights(LONG_POOL) : functionRights(caller, pools));
  return calls
    .filter((call) => (call.caller === 'pool' || call.caller in FUNCTIONS) && !allows(rightsOf(call.caller), call))
    .map(({ caller, operation, target, keys }) => `${caller}: ${operation} ${target} ${keys ?? ''}`);
}
