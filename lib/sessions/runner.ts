// Sets a session's monitor up in a copy of the project, and runs its task against it.
import { once } from 'node:events';
import type { Workplace } from '../bundles/left-out.ts';
import { errorDiagnostic, UserError } from '../model/diagnostics.ts';
import { providerReference, type Urn } from '../model/names.ts';
import type { SessionTask, TextConfig } from '../model/sessions.ts';
import { secret, type Value, type ValueMap } from '../model/values.ts';
import { serveRpc } from '../providers/process/serve.ts';
import { engineHandlers, readLogLine } from '../providers/pulumi/logs.ts';
import type { SessionHost } from '../worker/host/host.ts';
import { Codec } from './codec.ts';
import { ComponentPlugins } from './components.ts';
import { type Ending, failure } from './line.ts';
import { Monitor, type MonitorParts } from './monitor.ts';
import { runNodeProgram } from './node-process.ts';
import { Printer } from './printer.ts';
import { CallFailure, Questioner } from './questioner.ts';
import type { Job, RunTask } from './session.ts';
import { Sources } from './sources.ts';

/** A program may print one field of a secret object. */
function configSecrets(config: TextConfig): Value[] {
  return Object.values(config).flatMap(({ text, secret: isSecret }) => {
    if (!isSecret) return [];
    try {
      return [secret(text), secret(JSON.parse(text))];
    } catch {
      return [secret(text)];
    }
  });
}

/** A component, or one of its methods, for a YAML program. */
async function runComponent(
  { questioner, codec, plugins }: MonitorParts,
  monitor: Monitor,
  task: Exclude<SessionTask, { kind: 'nodejs' }>,
): Promise<ValueMap> {
  const referenceTo = async (urn: Urn): Promise<string> =>
    providerReference(urn, codec.encodeId((await questioner.ask({ kind: 'lookup', urn })).id));
  if (task.kind === 'construct') {
    const listed = Object.entries(task.goal.remote?.providers ?? {});
    const providers = await Promise.all(listed.map(async ([name, urn]) => [name, await referenceTo(urn)]));
    const { outputs } = await monitor.construct({ goal: task.goal, providers: Object.fromEntries(providers) });
    return codec.decode(outputs ?? new Uint8Array());
  }
  const provider = task.provider ? await referenceTo(task.provider) : '';
  const result = await plugins.call({
    token: task.token,
    args: codec.encode(task.args),
    argDependencies: [],
    provider,
  });
  const [fault] = result.failures ?? [];
  if (fault) throw new UserError(fault.property ? `${fault.property}: ${fault.reason}` : fault.reason);
  return codec.decode(result.values ?? new Uint8Array());
}

async function runIn(place: Workplace, host: SessionHost, job: Job): Promise<Ending> {
  const { step, payload, line } = job;
  const { task } = step;
  const folder = task.kind === 'nodejs' ? task.folder : '.';
  const sources = new Sources(place.directory, folder);
  const printer = new Printer(line, sources);
  printer.learn(payload.secretVariables.map((name) => secret(payload.environment[name] ?? null)));
  printer.learn(configSecrets(step.config));
  const shared = { job, printer, questioner: new Questioner(job), codec: new Codec(place, folder, printer) };
  const parts = { ...shared, sources, plugins: new ComponentPlugins({ ...shared, host, leftOut: place.leftOut }) };
  const monitor = new Monitor(parts);
  const logs = engineHandlers((request) => {
    const diagnostic = readLogLine(request);
    if (diagnostic) printer.log(diagnostic);
  });
  const server = await serveRpc([...monitor.handlers(), ...logs]);
  parts.plugins.monitorAddress = server.address;
  try {
    if (line.signal.aborted) return line.signal.reason;
    if (task.kind === 'nodejs')
      return await runNodeProgram({ job, task, place, address: server.address, monitor, printer });
    const outputs = await Promise.race([
      runComponent(parts, monitor, task),
      once(line.signal, 'abort').then(() => ({})),
    ]);
    return printer.hasLoggedError ? failure() : { outcome: { status: 'answered', outputs }, diagnostics: [] };
  } catch (error) {
    if (error instanceof CallFailure) return failure(printer.present(errorDiagnostic(error.message)));
    if (!(error instanceof UserError)) throw error;
    return failure(...error.diagnostics.map((diagnostic) => printer.present(diagnostic)));
  } finally {
    printer.flush();
    server.close();
    await parts.plugins.close();
  }
}

export function taskRunner(host: SessionHost): RunTask {
  return async (job) => {
    const { bundle, dependencies, environment, role } = job.payload;
    const place = await host.workplace({ runId: job.runId, bundle, dependencies, environment, role });
    try {
      return await runIn(place, host, job);
    } finally {
      await place.close();
    }
  };
}
