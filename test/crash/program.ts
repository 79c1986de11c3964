// The crash test's program: thirteen resources of four providers, and how the world must look once it is deployed.
import { join } from 'node:path';
import { type Resources, thing } from './stack.ts';

/** The program's config. Raising `value` updates resources in place. Raising `key` replaces them. */
export interface Revision {
  value: number;
  key: number;
  /** Whether a thing is deleted before its replacement is made. One of them always is, and so are the files. */
  deleteFirst: boolean;
}

/** Each thing, with the one that it takes an input from. */
export const THINGS = {
  network: undefined,
  bucket: undefined,
  database: 'network',
  cache: 'network',
  queue: 'bucket',
  server: 'database',
  worker: 'queue',
  domain: 'server',
};
export const ALWAYS_DELETED_FIRST = 'queue';
export const FILES = ['hosts', 'notes', 'report'];

/** Things and files get random names, so a second create makes a second resource and not an error. */
export function program(folder: string): Resources {
  const [value, key] = ['${value}', '${key}'];
  const things = Object.entries(THINGS).map(([name, source], index) => {
    const properties = {
      key,
      value,
      delayMs: 50 * (1 + (index % 3)),
      deleteBeforeReplace: name === ALWAYS_DELETED_FIRST || '${deleteFirst}',
      tags: { resource: name, ...(source && { uses: `\${${source}.url}` }) },
    };
    return [name, thing(properties, name === 'database' ? { pool: 'long' } : {})];
  });
  const files = FILES.map((name) => {
    const properties = { filename: join(folder, `${name}.\${pet.id}`), content: `${key}/${value}` };
    return [name, { type: 'local_file', properties, options: { dependsOn: name === 'report' ? [`\${wait}`] : [] } }];
  });
  const wait = { create_duration: `400.${value}ms`, destroy_duration: '400ms', triggers: { key } };
  return {
    ...Object.fromEntries([...things, ...files]),
    pet: { type: 'random_pet', properties: { length: 3, keepers: { key } } },
    wait: { type: 'time_sleep', properties: wait },
  };
}
