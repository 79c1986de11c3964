// Reads a Node.js program without running it.
import { codeLoader } from '../code/loader.ts';
import { readNodeProgram } from './workload.ts';

export const loader = codeLoader({
  sourceFile: /(?<!\.d)\.[cm]?[jt]sx?$/,
  configCall: /\.(?:get|require)(?:Secret)?(?:Boolean|Number|Object)?(?:<[^()\n]{0,200}>)?\(\s*["'`]([\w.-]+)["'`]/g,
  read: readNodeProgram,
});
