// Runs a program against made-up schemas and a made-up engine.
import { createHash } from 'node:crypto';
import { loadProgram } from '../../lib/languages/load.ts';
import { UserError } from '../../lib/model/diagnostics.ts';
import { parseUrn } from '../../lib/model/names.ts';
import { UNKNOWN } from '../../lib/model/values.ts';

const string = { kind: 'string' };
const list = (item, single?) => ({ kind: 'list', item, single });
const object = (properties) => ({ kind: 'object', properties });
const type = (token, inputs, computed = {}, more = {}) => ({
  token,
  inputs,
  outputs: { ...inputs, ...computed },
  ...more,
});
const rule = object({ port: { shape: { kind: 'integer' }, required: true }, note: { shape: string } });

const SCHEMAS = [
  type('tf-random:index:random_pet', {
    prefix: { shape: string },
    length: { shape: { kind: 'integer' } },
    keepers: { shape: { kind: 'map', item: string } },
  }),
  type(
    'tf-random:index:random_shuffle',
    { input: { shape: list(string), required: true } },
    { result: { shape: list(string) } },
  ),
  type(
    'tf-random:index:random_password',
    { length: { shape: { kind: 'integer' }, required: true } },
    { result: { shape: string, secret: true } },
  ),
  type('tf-local:index:local_file', {
    content: { shape: string },
    source: { shape: { kind: 'string', takesAssets: true } },
  }),
  type(
    'toy:index/thing:Thing',
    {
      any: { shape: { kind: 'any' } },
      flag: { shape: { kind: 'boolean' } },
      ratio: { shape: { kind: 'number' } },
      rules: { shape: list(rule) },
      block: { shape: list(rule, true) },
      size: { shape: { kind: 'string', allowed: ['small', 'large'] } },
      either: { shape: { kind: 'union', options: [string, { kind: 'integer' }, { kind: 'ref', name: 'Tree' }] } },
      token: { shape: string, secret: true },
      code: { shape: { kind: 'archive' } },
    },
    {},
    { definitions: { Tree: object({ children: { shape: list({ kind: 'ref', name: 'Tree' }) } }) } },
  ),
  type('toy:index:Fixed', { kind: { shape: string, required: true, constant: 'Fixed' } }),
  type('toy:index:Open', {}, {}, { open: true }),
  type('toy:index:Remote', {}, {}, { component: true }),
  type('toy:index:echo', { text: { shape: string, required: true } }, { parts: { shape: list(string) } }),
  type('tf-local:index:local_data', { text: { shape: string } }, { parts: { shape: list(string) } }),
];
const SETTINGS = {
  region: { shape: string },
  retries: { shape: { kind: 'integer' } },
  insecure: { shape: { kind: 'boolean' } },
  token: { shape: string, secret: true },
  zones: { shape: list(string) },
};

export function describePackage(name, wanted) {
  const lookUp = (token) => {
    const found = SCHEMAS.find((schema) => schema.token === (token === 'toy:Thing' ? 'toy:index/thing:Thing' : token));
    return [
      token,
      found
        ? { found }
        : { similar: SCHEMAS.map((each) => each.token).filter((each) => each.startsWith(token.slice(0, -1))) },
    ];
  };
  return {
    origin: 'store',
    provider: type(`pulumi:providers:${name}`, SETTINGS),
    resources: Object.fromEntries(wanted.resources.map(lookUp)),
    functions: Object.fromEntries(wanted.functions.map(lookUp)),
  };
}

export function memoryFiles(contents) {
  const files = new Map(Object.entries(contents).map(([path, content]) => [path, Buffer.from(content)]));
  const under = (folder) => [...files.keys()].filter((path) => folder === '.' || path.startsWith(`${folder}/`)).sort();
  return {
    read: (path) => files.get(path),
    list: under,
    hash({ path, ...rest }) {
      const paths = path === undefined ? [] : files.has(path) ? [path] : under(path);
      if (path !== undefined && paths.length === 0) throw new UserError(`The project has no file "${path}"`);
      return createHash('sha256')
        .update(JSON.stringify([rest, paths.map((each) => files.get(each))]))
        .digest('hex');
    },
  };
}

/** The body starts on line 2 of the project file, so that with a leading newline its first line is line 3. */
export const projectOf = (body, files = {}) =>
  memoryFiles({ 'Pulumi.yaml': `name: app\nruntime: yaml${body}`, ...files });

export const text = (value) => ({ kind: 'string', text: value });
export const plain = (value) => ({ kind: 'plain', text: value });
export const hidden = (value) => ({ kind: 'secret', text: value });

export function instantiate(body, { files, config = {}, scope = 'all', load = loadProgram, preview = false } = {}) {
  const source = load(projectOf(body, files));
  const packages = Object.fromEntries(
    Object.entries(source.wantedTypes).map(([name, wanted]) => [name, describePackage(name, wanted)]),
  );
  const fullConfig = Object.entries(config).map(([key, value]) => [key.includes(':') ? key : `app:${key}`, value]);
  const stack = { org: 'acme', project: 'app', stack: 'dev' };
  const run = { isPlan: preview, times: () => ({ nowMs: 0, plannedAtMs: 0 }), hash: (text) => text };
  return source.instantiate({ stack, config: Object.fromEntries(fullConfig), packages, scope, run });
}

export const nameOf = (urn) => parseUrn(urn).name;
export const keyOf = (request) => request.key ?? request.goal.urn;
const isQuestion = (request) => request.kind === 'register' || request.kind === 'invoke';

/** A resource's outputs are its inputs, and its id is `id-NAME`. An invoke splits its text at commas. */
export function usualAnswer(request, preview = false) {
  if (request.kind === 'invoke') {
    const given = request.args.text?.value ?? request.args.text ?? '';
    return { status: 'ok', outputs: { text: given, parts: given.split(',') } };
  }
  const { urn, inputs, custom } = request.goal;
  if (!custom) return { status: 'ok', outputs: {} };
  if (preview) return { status: 'ok', id: UNKNOWN, outputs: inputs, partial: true, changing: true };
  return { status: 'ok', id: `id-${nameOf(urn)}`, outputs: inputs };
}

/** `answers` overrides by resource name, or for all invokes by `invoke`. `pick` chooses which request is answered next. */
export const run = (body, options = {}) => drive(instantiate(body, options), options);

export function drive(program, options = {}) {
  const { answers = {}, preview, pick = (count) => count - 1 } = options;
  const [requests, open, answered] = [[], [], new Set(options.outside)];
  const take = (batch) => {
    for (const request of batch) {
      if (['done', 'failed'].includes(requests.at(-1)?.kind)) throw new Error('A request came after the last');
      const { goal } = request;
      const cited = goal
        ? [goal.parent, goal.provider, goal.options.deletedWith, ...goal.dependencies]
        : [request.provider];
      if (cited.some((urn) => urn && !answered.has(urn)))
        throw new Error(`${keyOf(request)} cites what is not answered`);
      requests.push(request);
      if (isQuestion(request)) open.push(request);
    }
  };
  take(program.start());
  while (open.length > 0) {
    if (['done', 'failed'].includes(requests.at(-1).kind)) throw new Error('The program ended with requests open');
    const [request] = open.splice(pick(open.length), 1);
    const name = request.goal ? nameOf(request.goal.urn) : 'invoke';
    answered.add(keyOf(request));
    take(program.answer(keyOf(request), Object.hasOwn(answers, name) ? answers[name] : usualAnswer(request, preview)));
  }
  const ofKind = (kind) => requests.filter((request) => request.kind === kind);
  const diagnostics = ofKind('diagnostic').map((request) => request.diagnostic);
  return {
    requests,
    end: requests.at(-1).kind,
    goals: Object.fromEntries(ofKind('register').map(({ goal }) => [nameOf(goal.urn), goal])),
    invokes: ofKind('invoke'),
    outputs: ofKind('outputs')[0]?.outputs,
    errors: diagnostics.filter(({ severity }) => severity === 'error').map(show),
    warnings: diagnostics.filter(({ severity }) => severity === 'warning').map(show),
    diagnostics,
  };
}

export const show = ({ range, summary, detail }) => `${range?.line ?? '-'}: ${summary}${detail ? `. ${detail}` : ''}`;

/** Runs a program that must have no errors. */
export function succeed(body, options) {
  const result = run(body, options);
  if (result.end !== 'done') throw new Error(`The program failed:\n${result.errors.join('\n')}`);
  return result;
}

/** The errors of a program that must be refused, at load or by the check, before it asks for anything. */
export function refusals(body, options) {
  try {
    const { requests, end, errors } = run(body, options);
    if (end !== 'failed' || requests.some(isQuestion)) throw new Error(`The program was not refused: ${errors}`);
    return errors;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return error.diagnostics.filter(({ severity }) => severity === 'error').map(show);
  }
}

/** The value of one expression, written on one line. */
export const evaluate = (expression, options) => succeed(`\noutputs:\n  it: ${expression}`, options).outputs.it;
