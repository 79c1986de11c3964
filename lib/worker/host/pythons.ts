// Sets the pinned Python up for each copy of a project that needs it.
import { realpath } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from '../../bundles/left-out.ts';
import { removeTree, statIfPresent } from '../../disk/folders.ts';
import { UserError } from '../../model/diagnostics.ts';
import type { Pin } from '../../model/pins.ts';
import type { ProjectContext } from '../../providers/plugin.ts';
import { type Binaries, labelOf, pinnedHash } from './binaries.ts';
import { type Bundles, pythonFolderOf } from './bundles.ts';
import type { WorkerFolders } from './folders.ts';
import { Memo } from './memo.ts';

export const pythonElsewhere = (pin: Pin): UserError =>
  new UserError(
    `Workers cannot run the plugin ${labelOf(pin)}, whose runtime is python`,
    "Such a plugin runs on a Python project's own interpreter and packages, so it must be in the folder of one.",
  );

interface Parts {
  binaries: Binaries;
  bundles: Bundles;
  folders: WorkerFolders;
  platform: string;
}

export class Pythons {
  readonly #parts: Parts;
  /** By folder. */
  readonly #layouts = new Memo<void>(0);

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** `environment` is what the process would get otherwise. */
  async launcher(context: ProjectContext, environment: Record<string, string>): Promise<Command> {
    const { binaries, bundles, folders, platform } = this.#parts;
    const { interpreter, dependencies, links, runId } = context;
    if (!interpreter || !dependencies)
      throw new UserError("The run lacks the project's Python or its packages", 'Run the command from the project.');
    const sha256 = pinnedHash(interpreter, platform);
    const [{ content }, copy, packages, { layOutPython, launcherCommand }] = await Promise.all([
      binaries.verified(interpreter, sha256, links),
      bundles.copy(context),
      bundles.copy({ bundle: dependencies, links, runId }),
      // Most workers never need this, or the reader of project files that it brings.
      import('../../languages/python/environment.ts'),
    ]);
    const folder = join(pythonFolderOf(copy.top), sha256);
    await this.#layouts.get(folder, async () => {
      if (await statIfPresent(folder)) return;
      await layOutPython({
        folder,
        interpreter: await realpath(content.directory),
        version: interpreter.version,
        project: copy.directory,
        leftOut: copy.unsent,
        bytecode: { standard: join(folders.own, 'bytecode', sha256), packages: pythonFolderOf(packages.top) },
      }).catch(async (error: unknown) => {
        await removeTree(folder);
        throw error;
      });
    });
    return launcherCommand(folder, environment);
  }
}
