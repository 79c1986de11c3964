// A Node.js program as the coordinator sees it: config to check, and then a workload for a session to run.
import { isTerraformPackage } from '../../model/names.ts';
import { DYNAMIC_PACKAGE } from '../../model/pins.ts';
import type { Program, ProgramRequest, ProgramSource, ProjectFiles } from '../../model/program.ts';
import type { TextConfig } from '../../model/sessions.ts';
import { secret, type ValueMap } from '../../model/values.ts';
import type { CodeScan } from '../project/unread-config.ts';
import type { Loader } from '../roles.ts';
import { type ConfigProgram, checkedConfig, providersConfig } from '../yaml/config-program.ts';
import type { NodeWorkload } from './runner.ts';
import { blankEntry, pathsOf, readNodeWorkload } from './workload.ts';

const SOURCE_FILE = /(?<!\.d)\.[cm]?[jt]sx?$/;
/** Matches a call of a method of the SDK's `Config` whose key is written out. */
const CONFIG_CALL =
  /\.(?:get|require)(?:Secret)?(?:Boolean|Number|Object)?(?:<[^()\n]{0,200}>)?\(\s*["'`]([\w.-]+)["'`]/g;

export const loader: Loader = {
  load(settings) {
    const { files, project, root, problems } = settings;
    const config = checkedConfig(settings, () => scanCode(files));
    const workload = readNodeWorkload(files, project, root, problems);
    const blank = problems.failed ? undefined : blankEntry(files, workload);
    return { ...sourceOf(config, workload), blank, paths: pathsOf(workload), configUse: config.configUse };
  },
  loadConfigOnly: (settings) =>
    sourceOf(
      providersConfig(settings, () => scanCode(settings.files)),
      undefined,
    ),
};

function sourceOf(config: ConfigProgram, workload: NodeWorkload | undefined): ProgramSource {
  return {
    wantedTypes: {},
    verbatim: true,
    instantiate: (context) =>
      new NodeProgram(config.instantiate(context), context.scope === 'all' ? workload : undefined),
  };
}

function scanCode(files: ProjectFiles): CodeScan {
  const paths = files.list('.').filter((path) => SOURCE_FILE.test(path));
  const text = paths.map((path) => new TextDecoder().decode(files.read(path))).join('\n');
  return { text, names: [...text.matchAll(CONFIG_CALL)].flatMap(([, name]) => name ?? []) };
}

type ConfigChecker = ReturnType<ConfigProgram['instantiate']>;

class NodeProgram implements Program {
  readonly #config: ConfigChecker;
  readonly #workload: NodeWorkload | undefined;

  constructor(config: ConfigChecker, workload: NodeWorkload | undefined) {
    this.#config = config;
    this.#workload = workload;
  }

  /** Only a run that deploys has a workload. Any other goes by the state alone, even for explicit providers. */
  start(): ProgramRequest[] {
    const requests = this.#config.start().filter(({ kind }) => kind !== 'outputs');
    const workload = this.#workload;
    return requests.map((request) => (request.kind === 'done' && workload ? { kind: 'run', task: workload } : request));
  }

  answer(): ProgramRequest[] {
    return [];
  }

  foresee(): undefined {
    return undefined;
  }

  textConfig(): TextConfig {
    return this.#config.textConfig();
  }

  providerConfig(packageName: string): ValueMap {
    if (isTerraformPackage(packageName)) return this.#config.providerConfig(packageName);
    const prefix = packageName === DYNAMIC_PACKAGE ? '' : `${packageName}:`;
    const entries = Object.entries(this.textConfig()).filter(([key]) => key.startsWith(prefix));
    return Object.fromEntries(
      entries.map(([key, each]) => [key.slice(prefix.length), each.secret ? secret(each.text) : each.text]),
    );
  }
}
