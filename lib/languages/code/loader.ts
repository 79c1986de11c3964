// A program in code as the coordinator sees it: config to check, and then a workload for a session to run.
import type { Diagnostic } from '../../model/diagnostics.ts';
import { isTerraformPackage } from '../../model/names.ts';
import { isDynamicPackage } from '../../model/pins.ts';
import type { Program, ProgramRequest, ProgramSource, ProjectFiles } from '../../model/program.ts';
import type { ProgramWorkload, TextConfig } from '../../model/sessions.ts';
import { secret, type ValueMap } from '../../model/values.ts';
import type { Settings } from '../project/settings.ts';
import type { CodeScan } from '../project/unread-config.ts';
import type { Loader } from '../roles.ts';
import { type ConfigProgram, checkedConfig, providersConfig } from '../yaml/config-program.ts';

export interface CodeProgram {
  workload: ProgramWorkload;
  /** The error for an entry file that is empty. */
  blank: Diagnostic | undefined;
  /** The files that must be in the bundle even if they are ignored, as the output of a build often is. */
  paths: string[];
}

export interface CodeLanguage {
  /** Matches the paths of the user's own source. */
  sourceFile: RegExp;
  /** Matches each call of a method of the SDK's `Config` whose key is written out, and captures the key. */
  configCall: RegExp;
  /** Adds its mistakes to `settings.problems`. */
  read(settings: Settings): CodeProgram;
}

export function codeLoader(language: CodeLanguage): Loader {
  return {
    load(settings) {
      const config = checkedConfig(settings, () => scanCode(settings.files, language));
      const { workload, blank, paths } = language.read(settings);
      return { ...sourceOf(config, workload), blank, paths, configUse: config.configUse };
    },
    loadConfigOnly: (settings) =>
      sourceOf(
        providersConfig(settings, () => scanCode(settings.files, language)),
        undefined,
      ),
  };
}

function sourceOf(config: ConfigProgram, workload: ProgramWorkload | undefined): ProgramSource {
  return {
    wantedTypes: {},
    verbatim: true,
    instantiate(context) {
      const runs = context.scope === 'all' || context.run.options.runProgram;
      return new SessionProgram(config.instantiate(context), runs ? workload : undefined);
    },
  };
}

function scanCode(files: ProjectFiles, { sourceFile, configCall }: CodeLanguage): CodeScan {
  const paths = files.list('.').filter((path) => sourceFile.test(path));
  const text = paths.map((path) => new TextDecoder().decode(files.read(path))).join('\n');
  return { text, names: [...text.matchAll(configCall)].flatMap(([, name]) => name ?? []) };
}

type ConfigChecker = ReturnType<ConfigProgram['instantiate']>;

class SessionProgram implements Program {
  readonly #config: ConfigChecker;
  readonly #workload: ProgramWorkload | undefined;

  constructor(config: ConfigChecker, workload: ProgramWorkload | undefined) {
    this.#config = config;
    this.#workload = workload;
  }

  /** A run with no workload goes by the state alone, even for explicit providers. */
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
    const prefix = isDynamicPackage(packageName) ? '' : `${packageName}:`;
    const entries = Object.entries(this.textConfig()).filter(([key]) => key.startsWith(prefix));
    return Object.fromEntries(
      entries.map(([key, each]) => [key.slice(prefix.length), each.secret ? secret(each.text) : each.text]),
    );
  }
}
