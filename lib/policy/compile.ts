// Compiles a policy's files with OPA's own compiler. It is given copies of the very texts that are stored with the module.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { extract } from 'tar';
import { type Diagnostic, messageOf, UserError } from '../model/diagnostics.ts';
import type { PolicyContent, PolicyFile } from '../model/policies.ts';
import { digestOfText, ENTRY_PACKAGE, EXCEPTION_RULE, FORMATTER, meaningOf } from './module.ts';

const COMPILER_SECONDS = 120;
const INSTALL =
  'Install OPA 1.0 or later, with `brew install opa`, `conda install -c conda-forge opa` or a download from https://www.openpolicyagent.org/docs. Only those who add or test policies need it.';

type Opa = (...args: string[]) => Promise<{ ok: boolean; stdout: string; stderr: string }>;

interface Term {
  type: string;
  value: unknown;
}

/** The parts of `opa parse` that matter here. */
interface Syntax {
  package: { path: Term[] };
  imports?: unknown[];
  rules?: { head: { ref: Term[]; args?: Term[] } }[];
}

interface Parsed extends PolicyFile {
  /** The copy's name in the compiler's folder. */
  copy: string;
  version: 0 | 1;
  syntax: Syntax;
}

function opaIn(cwd: string, env: NodeJS.ProcessEnv): Opa {
  return (...args) =>
    promisify(execFile)('opa', args, { cwd, env, timeout: COMPILER_SECONDS * 1000, maxBuffer: 2 ** 28 }).then(
      (output) => ({ ok: true, ...output }),
      (error) => {
        if (error.code === 'ENOENT')
          throw new UserError('Compiling a policy needs `opa`, which is not on the PATH', INSTALL);
        if (typeof error.code !== 'number') throw new UserError(`\`opa ${args[0]}\` did not finish`, messageOf(error));
        return { ok: false, stdout: error.stdout, stderr: error.stderr };
      },
    );
}

async function versionOf(opa: Opa): Promise<string> {
  const version = /^Version: (\S+)/m.exec((await opa('version')).stdout)?.[1];
  if (version && !version.startsWith('0.')) return version;
  throw new UserError(`The \`opa\` on the PATH is ${version ? `version ${version}` : 'not OPA'}`, INSTALL);
}

/** As `[line, column, message]`. */
function errorsIn(output: string): [number, number, string][] {
  const { errors = [] } = output.startsWith('{') ? JSON.parse(output) : { errors: [{ message: output }] };
  return errors.map((each: { message: string; location?: { row: number; col: number } }) => [
    each.location?.row || 1,
    each.location?.col || 1,
    each.message,
  ]);
}

/** Each file is read as Rego v1, and failing that as v0. */
async function parse(opa: Opa, file: PolicyFile, copy: string): Promise<Parsed> {
  const mistakes: Diagnostic[][] = [];
  for (const version of [1, 0] as const) {
    const { ok, stdout, stderr } = await opa('parse', '--format=json', ...(version ? [] : ['--v0-compatible']), copy);
    if (ok) return { ...file, copy, version, syntax: JSON.parse(stdout) };
    mistakes.push(
      errorsIn(stderr || stdout).map(([line, column, summary]) => ({
        severity: 'error',
        summary,
        range: { file: file.name, line, column, source: file.text.split(/\r?\n/)[line - 1] },
      })),
    );
  }
  // The syntax that the file is written in gets further before its first mistake.
  const [v1 = [], v0 = []] = mistakes;
  throw new UserError((v0[0]?.range?.line ?? 0) > (v1[0]?.range?.line ?? 0) ? v0 : v1);
}

const packageOf = ({ syntax }: Parsed): unknown[] => syntax.package.path.map(({ value }) => value);

function rulesOf(files: Parsed[]): string[] {
  const names = files
    .filter((file) => packageOf(file).join('.') === 'data.main')
    .flatMap(({ syntax }) => (syntax.rules ?? []).flatMap(({ head }) => (head.args ? [] : String(head.ref[0]?.value))));
  if (names.some(meaningOf)) return [...new Set(names)].filter((name) => meaningOf(name) || name === EXCEPTION_RULE);
  throw new UserError(
    'The policy has no rule `deny`, `warn` or `needs_approval` in the package `main`',
    'It would let everything pass. Begin a file with `package main`, and give it one of those rules.',
  );
}

/** The fixed start of each reference to `data`, such as `data.lib.tags`. */
function* dataPathsIn(node: unknown): Generator<unknown[]> {
  if (typeof node !== 'object' || node === null) return;
  const { type, value } = node as Term;
  if (type === 'ref' && (value as Term[])[0]?.value === 'data') {
    const end = (value as Term[]).findIndex((term, at) => at > 0 && term.type !== 'string');
    yield (value as Term[]).slice(0, end < 0 ? undefined : end).map((term) => term.value);
  }
  for (const child of Object.values(node)) yield* dataPathsIn(child);
}

/** A reference to a file that was left out is only undefined in Rego, so the rule that has it would never deny. */
function checkData(files: Parsed[]): void {
  const packages = files.map(packageOf);
  for (const { name, syntax } of files) {
    for (const path of dataPathsIn([syntax.imports, syntax.rules])) {
      if (packages.some((each) => each.every((part, at) => at >= path.length || part === path[at]))) continue;
      throw new UserError(
        `${name} refers to ${path.join('.')}, which none of the policy's files defines`,
        'Name the file of that package too. A policy has no data files, so write such values as Rego.',
      );
    }
  }
}

function entryPoint(files: PolicyFile[], rules: string[]): string {
  return [
    `package ${ENTRY_PACKAGE}`,
    `format(text, values) := ${FORMATTER}(text, values, [path | walk(values, [path, value]); is_set(value)])`,
    ...rules.map((rule) => `rules["${rule}"] := value if { value := data.main.${rule} with sprintf as format }`),
    `result := {"text": "${digestOfText(files)}", "rules": rules}`,
  ].join('\n');
}

async function capabilitiesOf(opa: Opa): Promise<string> {
  const current = JSON.parse((await opa('capabilities', '--current')).stdout);
  const decl = { type: 'function', args: Array(3).fill({ type: 'any' }), result: { type: 'string' } };
  // The compiler would fetch a schema that an annotation names.
  return JSON.stringify({ ...current, allow_net: [], builtins: [...current.builtins, { name: FORMATTER, decl }] });
}

/** The same files and the same version of `opa` give the same module. */
export async function compilePolicy(files: PolicyFile[], env: NodeJS.ProcessEnv): Promise<PolicyContent> {
  const folder = mkdtempSync(join(tmpdir(), 'updraft-policy-'));
  try {
    const source = join(folder, 'source');
    mkdirSync(source);
    const opa = opaIn(source, env);
    const compiler = await versionOf(opa);
    const parsed: Parsed[] = [];
    for (const [at, file] of files.entries()) {
      // The module names a file in its errors, so the copy's name ends as the file's does.
      const copy = `${at + 1}-${file.name
        .replace(/^.*\/|\.rego$/gs, '')
        .replace(/[^\w-]/g, '_')
        .slice(0, 100)}.rego`;
      writeFileSync(join(source, copy), file.text);
      parsed.push(await parse(opa, file, copy));
    }
    const rules = rulesOf(parsed);
    checkData(parsed);
    const versions = Object.fromEntries(parsed.map(({ copy, version }) => [`/${copy}`, version]));
    writeFileSync(join(source, '.manifest'), JSON.stringify({ rego_version: 1, file_rego_versions: versions }));
    writeFileSync(join(source, 'entry.rego'), entryPoint(files, rules));
    writeFileSync(join(folder, 'capabilities.json'), await capabilitiesOf(opa));
    const target = ['--target=wasm', `--entrypoint=${ENTRY_PACKAGE}/result`, '--capabilities=../capabilities.json'];
    const { ok, stdout, stderr } = await opa('build', ...target, '--output=../bundle.tar.gz', '--bundle', '.');
    if (!ok) {
      const names = new Map(parsed.map(({ copy, name }) => [copy, name]));
      const said = (stdout + stderr).replace(/\/?(\d+-[\w-]*\.rego)/g, (whole, copy) => names.get(copy) ?? whole);
      throw new UserError('The policy does not compile', said.replace(/^error: /, '').trim());
    }
    await extract({ file: join(folder, 'bundle.tar.gz'), cwd: folder, filter: (path) => path === '/policy.wasm' });
    return { files, compiler, module: readFileSync(join(folder, 'policy.wasm'), 'base64') };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
