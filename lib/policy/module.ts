// What the compiler, the service and the runtime agree on about a policy's WebAssembly module.
import { sha256Of } from '../encoding/hashes.ts';
import type { PolicyContent, PolicyFile, Verdict } from '../model/policies.ts';

/** The module's one entry point gives `{ text, rules }`: the digest of its files, and the value of each rule by name. */
export const ENTRY_PACKAGE = 'updraft_entry';
/** The host's function that stands in for `sprintf`. */
export const FORMATTER = 'updraft.sprintf';
/** conftest's rule that lists the rules to pass over, by their names without `deny_` or the like. */
export const EXCEPTION_RULE = 'exception';

const RULE_NAME = /^(deny|violation|warn|needs_approval)((?:_[a-zA-Z0-9]+)*)$/;

/** Reads a rule's name as conftest does. It is undefined for a rule that gives no verdicts. */
export function meaningOf(rule: string): { verdict: Verdict['verdict']; exception: string } | undefined {
  const [, kind, suffix = ''] = RULE_NAME.exec(rule) ?? [];
  if (kind === undefined) return undefined;
  return { verdict: kind === 'violation' ? 'deny' : (kind as Verdict['verdict']), exception: suffix.slice(1) };
}

export const digestOfText = (files: PolicyFile[]): string =>
  sha256Of(JSON.stringify(files.map(({ name, text }) => [name, text])));

export const digestOfContent = ({ files, compiler, module }: PolicyContent): string =>
  sha256Of(JSON.stringify([digestOfText(files), compiler, module]));

/** The compiler puts the digest of the files into the module, so a module that has been sent with other files shows. */
export function isModuleOf({ files, module }: PolicyContent): boolean {
  return Buffer.from(module, 'base64').includes(digestOfText(files));
}
