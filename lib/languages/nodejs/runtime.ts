// TypeScript and JavaScript, on Pulumi's own SDK. The CLI packs a program's packages, and a session runs it.
import type { Runtime } from '../roles.ts';
import { generator } from './generator.ts';
import { loader } from './loader.ts';
import { packer } from './packer.ts';
import { runner } from './runner.ts';
import { scaffolder } from './scaffolder.ts';

export const nodejs = { loader, packer, runner, generator, scaffolder, codeFiles: /\.[cm]?[jt]sx?$/ } satisfies Runtime;
