// Python, on Pulumi's own SDK. The CLI packs a program's packages and pins its interpreter, and a session runs it.
import type { Runtime } from '../roles.ts';
import { generator } from './generator.ts';
import { loader } from './loader.ts';
import { packer } from './packer.ts';
import { runner } from './runner.ts';
import { scaffolder } from './scaffolder.ts';

export const python = { loader, packer, runner, generator, scaffolder, codeFiles: /\.py$/ } satisfies Runtime;
