import { describe, expect, it } from 'vitest';
import { projectFileOfProject, stackFileOfProject } from '../../lib/languages/project/rename.ts';

describe('a new project name', () => {
  it.each([
    [
      '\ufeff# shop:a\r\nconfig:\r\n  shop:a: shop:a # why\r\n  "shop:b": {shop:c: 1}\r\n  shopping:d: 1\r\n  e: 1\r\n',
      '\ufeff# shop:a\r\nconfig:\r\n  no:a: shop:a # why\r\n  "no:b": {shop:c: 1}\r\n  shopping:d: 1\r\n  e: 1\r\n',
    ],
    ['{"config": {"shop:config:a": 1}}', '{"config": {"no:config:a": 1}}'],
    ['', ''],
  ])('changes only the keys of the stack file %j', (before, after) => {
    expect(String(stackFileOfProject('f', Buffer.from(before), 'shop', 'no'))).toBe(after);
  });

  it.each([
    [
      `name: shop # ours\nconfig: {shop:a: 1}\noutputs: {name: shop, a: "\${shop:a} $\${shop:a}"}\n`,
      `name: "no" # ours\nconfig: {no:a: 1}\noutputs: {name: shop, a: "\${no:a} $\${shop:a}"}\n`,
    ],
    ['{"name": "shop"}', '{"name": "no"}'],
  ])('changes the name, keys and references of the project file %j', (before, after) => {
    expect(String(projectFileOfProject('f', Buffer.from(before), 'shop', 'no'))).toBe(after);
  });
});
