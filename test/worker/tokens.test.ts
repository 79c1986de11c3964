import { expect, it } from 'vitest';
import { TokenTable } from '../../lib/worker/host/describe.ts';

const table = new TokenTable([
  'random:index/randomPet:RandomPet',
  'aws:s3/bucket:Bucket',
  'aws:s3/bucketV2:BucketV2',
  'aws:lambda/function:Function',
  'toy:index:thing',
  'toy:index:Thing',
  'tf-time:index:time_sleep',
]);

it.each([
  ['random:RandomPet', 'random:index/randomPet:RandomPet'],
  ['random:index:randompet', 'random:index/randomPet:RandomPet'],
  ['aws:s3:BucketV2', 'aws:s3/bucketV2:BucketV2'],
  ['aws:S3/Bucket:bucket', 'aws:s3/bucket:Bucket'],
  ['toy:thing', 'toy:index:thing'],
  ['toy:Thing', 'toy:index:Thing'],
  ['aws:Bucket', undefined],
  ['tf-time:index:Time_sleep', undefined],
  ['constructor', undefined],
])('resolves %s to %s', (wanted, token) => {
  expect(table.resolve(wanted)).toBe(token);
});

it.each([
  ['aws:s3:Buckets', ['aws:s3/bucket:Bucket', 'aws:s3/bucketV2:BucketV2']],
  ['aws:Function', ['aws:lambda/function:Function']],
  ['tf-time:index:time_slep', ['tf-time:index:time_sleep']],
  ['aws:rds:Cluster', []],
])('for %s suggests %j', (wanted, similar) => {
  expect(table.similar(wanted)).toEqual(similar);
});
