// What an import stores while it runs. The test reads the bucket, so it has a service of its own.
import { expect, onTestFinished, test } from 'vitest';
import { FOLDERS } from '../../lib/model/topology.ts';
import { Store } from '../../lib/store/store.ts';
import { awsOf } from '../support/aws.ts';
import { startService } from '../support/service.ts';
import { makeStack } from '../support/stack.ts';

test("an import's claim does not hold in clear a value that only the program calls secret", async () => {
  const service = await startService();
  onTestFinished(() => service.stop());
  const stack = await makeStack(service, { toy: true, name: 'importer' });
  stack.cloud.put('a', { value: 'hunter2' });
  const properties = { name: 'a', value: { 'fn::secret': 'hunter2' } };
  await stack.up({ resources: { a: { type: 'toy:index:Thing', properties, options: { import: 'a' } } } });

  const { aws } = awsOf(service);
  const claims = [];
  for await (const { key } of aws.blobs.listVersions(FOLDERS.imports)) {
    const [, stackId, sha256] = key.split(/[/.]/);
    claims.push(await new Store(aws).checkpoints.readUpload(stackId, sha256));
  }
  expect(claims[0].resources.map(({ id }) => id)).toContain('a');
  expect(JSON.stringify(claims)).not.toContain('hunter2');
});
