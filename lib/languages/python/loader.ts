// Reads a Python program without running it.
import { codeLoader } from '../code/loader.ts';
import { readPythonProgram } from './workload.ts';

export const loader = codeLoader({
  sourceFile: /^(?!.*\/site-packages\/).*\.py$/,
  configCall: /\.(?:get|require)(?:_secret)?(?:_bool|_int|_float|_object)?\(\s*(?:key\s*=\s*)?["']([\w.-]+)["']/g,
  read: readPythonProgram,
});
