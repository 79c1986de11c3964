// A Node.js program as the coordinator sees it: the project file's config, and a task for a session to run.
import { isTerraformPackage } from '../../model/names.ts';
import { DYNAMIC_PACKAGE } from '../../model/pins.ts';
import type { Program, ProgramRequest } from '../../model/program.ts';
import type { NodeTask, TextConfig } from '../../model/sessions.ts';
import { secret, type ValueMap } from '../../model/values.ts';
import type { YamlProgram } from '../yaml/program.ts';

export class NodeProgram implements Program {
  readonly #settings: YamlProgram;
  readonly #task: NodeTask | undefined;

  /** `settings` declares the project's config and nothing else. */
  constructor(settings: YamlProgram, task: NodeTask | undefined) {
    this.#settings = settings;
    this.#task = task;
  }

  /** Only a deployment has a task. Anything else goes by the state, explicit providers included. */
  start(): ProgramRequest[] {
    const requests = this.#settings.start().filter(({ kind }) => kind !== 'outputs');
    const task = this.#task;
    return requests.map((request) => (request.kind === 'done' && task ? { kind: 'run', task } : request));
  }

  answer(): ProgramRequest[] {
    return [];
  }

  foresee(): undefined {
    return undefined;
  }

  textConfig(): TextConfig {
    return this.#settings.textConfig();
  }

  providerConfig(packageName: string): ValueMap {
    if (isTerraformPackage(packageName)) return this.#settings.providerConfig(packageName);
    const prefix = packageName === DYNAMIC_PACKAGE ? '' : `${packageName}:`;
    const entries = Object.entries(this.textConfig()).filter(([key]) => key.startsWith(prefix));
    return Object.fromEntries(
      entries.map(([key, each]) => [key.slice(prefix.length), each.secret ? secret(each.text) : each.text]),
    );
  }
}
