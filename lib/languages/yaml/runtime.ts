// Pulumi YAML. The coordinator evaluates a program itself, so nothing has to be packed or run in a session.
import type { Runtime } from '../roles.ts';
import { loader } from './loader.ts';
import { scaffolder } from './scaffolder.ts';

export const yaml = { loader, scaffolder } satisfies Runtime;
