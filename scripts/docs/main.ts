// `npm run docs`: writes each generated file into docs/generated.
import { writeFileSync } from 'node:fs';
import { DOCS, GENERATED } from './generated.ts';

for (const [name, generate] of Object.entries(GENERATED)) writeFileSync(new URL(name, DOCS), generate());
