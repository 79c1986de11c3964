// Python, on Pulumi's own SDK. The CLI packs a program's packages and pins its interpreter, and a session runs it.
import type { Runtime } from '../roles.ts';
import { loader } from './loader.ts';
import { packer } from './packer.ts';

export const python = { loader, packer, scaffolder: { templates: {} }, codeFiles: /\.py$/ } satisfies Runtime;
