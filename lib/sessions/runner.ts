// Sets a session's monitor up in a copy of the project, and runs the session's workload against it.
import { once } from 'node:events';
import type { Workplace } from '../bundles/left-out.ts';
import { COMPONENT_RUNNER, runnerFor } from '../languages/runtimes.ts';
import { errorDiagnostic, UserError } from '../model/diagnostics.ts';
import { providerReference, type Urn } from '../model/names.ts';
import { findPin, PYTHON_PACKAGE } from '../model/pins.ts';
import { type ComponentWorkload, isProgram, type TextConfig } from '../model/sessions.ts';
import { secret, type Value, type ValueMap } from '../model/values.ts';
import type { ProjectContext } from '../providers/plugin.ts';
import { serveRpc } from '../providers/process/serve.ts';
import { engineHandlers, readLogLine } from '../providers/pulumi/logs.ts';
import type { ProjectHost } from '../worker/host/host.ts';
import { Callbacks } from './callbacks.ts';
import { CallFailure, type Ending, EngineQueries, failure } from './channel.ts';
import { Codec } from './codec.ts';
import { ComponentPlugins } from './components.ts';
import { Monitor } from './monitor.ts';
import { ProgramOutput } from './output.ts';
import { Packages } from './packages.ts';
import type { MonitorParts } from './parts.ts';
import { runProgram } from './process.ts';
import type { RunWorkload, Session } from './session.ts';

/**
 * Gives the secrets in the config. JSON is parsed as well, because a program may print one field of a secret object.
 */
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

/** Constructs a component, or calls one of its methods, on behalf of a YAML program. */
async function runComponent(
  { queries, codec, plugins }: MonitorParts,
  monitor: Monitor,
  workload: ComponentWorkload,
): Promise<ValueMap> {
  const referenceTo = async (urn: Urn): Promise<string> =>
    providerReference(urn, codec.encodeId((await queries.ask({ kind: 'lookup', urn })).id));
  if (workload.kind === 'construct') {
    const listed = Object.entries(workload.goal.remote?.providers ?? {});
    const providers = await Promise.all(listed.map(async ([name, urn]) => [name, await referenceTo(urn)]));
    const { outputs } = await monitor.registry.construct({
      goal: workload.goal,
      providers: Object.fromEntries(providers),
    });
    return codec.decode(outputs ?? new Uint8Array());
  }
  const provider = workload.provider ? await referenceTo(workload.provider) : '';
  const result = await plugins.call(
    {
      token: workload.token,
      args: codec.encode(workload.args),
      argDependencies: [],
      provider,
    },
    workload.plugin,
  );
  const [fault] = result.failures ?? [];
  if (fault) throw new UserError(fault.property ? `${fault.property}: ${fault.reason}` : fault.reason);
  return codec.decode(result.values ?? new Uint8Array());
}

async function runIn(place: Workplace, host: ProjectHost, session: Session, context: ProjectContext): Promise<Ending> {
  const { step, payload, channel } = session;
  const { task: workload } = step;
  const [runner, folder] = isProgram(workload) ? [runnerFor(workload.kind), workload.folder] : [COMPONENT_RUNNER, '.'];
  const traces = runner.traceReader(place.directory, folder);
  const output = new ProgramOutput(channel, traces);
  output.learnSecrets(payload.secretVariables.map((name) => secret(payload.environment[name] ?? null)));
  output.learnSecrets(configSecrets(step.config));
  const shared = {
    session,
    output,
    queries: new EngineQueries(channel, step.name),
    codec: new Codec(place, folder, output),
  };
  const plugins = new ComponentPlugins({ ...shared, host, leftOut: place.leftOut });
  const parts = { ...shared, traces, plugins, packages: new Packages(), callbacks: new Callbacks() };
  const monitor = new Monitor(parts);
  const logs = engineHandlers((request) => {
    const diagnostic = readLogLine(request);
    const isFalse = diagnostic?.severity === 'warning' && runner.falseWarning?.test(diagnostic.summary);
    if (diagnostic && !isFalse) output.log(diagnostic);
  });
  const server = await serveRpc([...monitor.handlers(), ...logs]);
  plugins.monitorAddress = server.address;
  plugins.constructInYaml = async (source, construction) =>
    (await import('./yaml-components.ts')).constructInYaml(
      { ...parts, monitor, host, context, place },
      source,
      construction,
    );
  try {
    if (channel.signal.aborted) return channel.signal.reason;
    if (isProgram(workload))
      return await runProgram({ session, workload, runner, place, address: server.address, monitor, output });
    const outputs = await Promise.race([
      runComponent(parts, monitor, workload),
      once(channel.signal, 'abort').then(() => ({})),
    ]);
    return output.hasLoggedError ? failure() : { outcome: { status: 'answered', outputs }, diagnostics: [] };
  } catch (error) {
    if (error instanceof CallFailure) return failure(output.forDisplay(errorDiagnostic(error.message)));
    if (!(error instanceof UserError)) throw error;
    return failure(...error.diagnostics.map((diagnostic) => output.forDisplay(diagnostic)));
  } finally {
    output.flush();
    server.close();
    parts.callbacks.close();
    await parts.plugins.close();
  }
}

export function workloadRunner(host: ProjectHost): RunWorkload {
  return async (session) => {
    const { bundle, dependencies, pins = [], environment, links = {} } = session.payload;
    const interpreter = findPin(pins, PYTHON_PACKAGE);
    const { runId, role, written, channel } = session;
    const context = { runId, bundle, dependencies, interpreter, environment, links, role, written };
    if (written) channel.receiveFiles = (parcel) => host.updateCopy({ ...context, written: { ...written, parcel } });
    const place = await host.workplace(context);
    try {
      return await runIn(place, host, session, context);
    } finally {
      await place.close();
    }
  };
}
