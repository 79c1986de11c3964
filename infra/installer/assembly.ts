// Builds the cloud assembly from the flags: the template, and the folders that CDK uploads with it.
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { ShapeFlags, SynthFlags } from '../../lib/cli/commands/service.ts';
import type { CliContext } from '../../lib/cli/context.ts';
import { UserError } from '../../lib/model/diagnostics.ts';
import { contentAt, copyContent } from '../../lib/plugins/artifact.ts';
import { changeOptions, type Options } from '../options.ts';
import { serviceApp } from '../stack.ts';
import { chooseLayers } from './layers.ts';

export async function inScratch<T>(work: (scratch: string) => Promise<T>): Promise<T> {
  const scratch = await mkdtemp(join(tmpdir(), 'updraft-service-'));
  try {
    return await work(scratch);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Returns the options that the assembly was made with. */
export async function synthesise(
  context: CliContext,
  job: { earlier: Options | { name: string }; flags: ShapeFlags; scratch: string; assembly: string },
): Promise<Options> {
  const changed = changeOptions(job.earlier, job.flags);
  const { lock, layers } = await chooseLayers(context, { ...job.flags, kept: changed.layers }, job.scratch);
  const options = { ...changed, layers: lock };
  // The functions are copied to set their modes. A zip keeps the modes that npm's umask gave, and Lambda cannot load a
  // file that only its owner may read.
  const functions = await copyContent(await contentAt(context.entryPoint('functions')), join(job.scratch, 'functions'));
  serviceApp(job.assembly, { options, layers, functionsDir: functions.directory }).synth();
  return options;
}

/** `updraft service synth`. It calls no AWS service, so it knows nothing of an earlier installation. */
export async function synthesiseTo(context: CliContext, flags: SynthFlags): Promise<void> {
  const assembly = resolve(context.cwd, flags.out);
  const present = await readdir(assembly).catch((): string[] => []);
  // CDK writes files with common names, such as manifest.json, and would overwrite the user's.
  if (present.length > 0 && !present.includes('cdk.out')) {
    throw new UserError(`${assembly} holds other files`, 'Give --out a new or empty folder.');
  }
  const earlier = { name: flags.name };
  const { name } = await inScratch((scratch) => synthesise(context, { earlier, flags, scratch, assembly }));
  context.output.print(join(assembly, `${name}.template.json`));
}
