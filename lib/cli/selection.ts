// Which stack is selected, remembered for each project folder and service.
import { realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { FORMAT_VERSION, FormatVersion } from '../model/formats.ts';
import { sha256Of } from '../model/hashes.ts';
import { type StackName, StackNameSchema } from '../model/names.ts';
import { isLoopback } from './credentials.ts';
import { readRecord, writeRecord } from './home.ts';

const SelectionSchema = z.object({ v: FormatVersion, stack: StackNameSchema });

export function selectionFile(home: string, root: string, url: string): string {
  // Local mode may come back on another port.
  const service = isLoopback(url) ? 'local' : url;
  const key = sha256Of(`${service}\n${realpathSync(root)}`);
  return join(home, 'selections', `${key.slice(0, 32)}.json`);
}

export function readSelection(file: string): StackName | undefined {
  return readRecord(file, SelectionSchema)?.stack;
}

export function writeSelection(file: string, stack: StackName): void {
  const selection = { v: FORMAT_VERSION, stack };
  writeRecord(file, selection);
}

export function clearSelection(file: string): void {
  rmSync(file, { force: true });
}
