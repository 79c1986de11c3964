// The installer's entry point. `updraft service` runs it as a separate process, with a request in JSON as its one
// argument, so that the CLI never loads CDK.
import { fileURLToPath } from 'node:url';
import { isOn } from '../lib/cli/command-line.ts';
import type { ServiceRequest } from '../lib/cli/commands/service.ts';
import { CliContext } from '../lib/cli/context.ts';
import { errorDiagnostic, messageOf, UserError } from '../lib/model/diagnostics.ts';
import { synthesiseTo } from './installer/assembly.ts';
import { install } from './installer/deploy.ts';
import { printWorkerEnvironment } from './installer/worker-env.ts';

const request: ServiceRequest = JSON.parse(process.argv[2] ?? '');
const context = new CliContext(fileURLToPath(new URL('..', import.meta.url)));
context.options = request.globals;
context.output.color = request.color;

try {
  if (request.command === 'install') await install(context, request.flags);
  else if (request.command === 'synth') await synthesiseTo(context, request.flags);
  else await printWorkerEnvironment(context, request.flags);
} catch (error) {
  if (isOn(context.env.UPDRAFT_DEBUG)) console.error(error);
  const diagnostics = error instanceof UserError ? error.diagnostics : [errorDiagnostic(messageOf(error))];
  for (const diagnostic of diagnostics) context.output.report(diagnostic);
  process.exitCode = 1;
}
