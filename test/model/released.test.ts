import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { surface } from '../support/surface.ts';

function namesIn(text: string): string[] {
  return text
    .trim()
    .split('\n')
    .flatMap((line) => {
      const [place, names = ''] = line.split(/:(?: |$)/);
      return [place, ...names.split(' ').flatMap((name) => (name ? `${place} ${name}` : []))];
    });
}

it('keeps every command, flag and route that has been released', () => {
  const present = new Set(namesIn(surface()));
  const released = namesIn(readFileSync(new URL('../fixtures/released.txt', import.meta.url), 'utf8'));
  expect(released).toContain('updraft up --yes');
  expect(released.filter((name) => !present.has(name))).toEqual([]);
});
