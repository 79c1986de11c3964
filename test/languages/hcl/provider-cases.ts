// Programs for real providers, with what each run must come to. providers.test.ts gives them to updraft, and
// test/long/hcl-providers.test.ts to the real tofu.
import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import { makeWorld } from '../../support/roster.ts';

export interface Run {
  /** The text of `main.tf`, or all the files. `WORLD` stands for roster's folder. A run with none keeps the last ones. */
  files?: string | Record<string, string>;
  kind?: 'up' | 'destroy' | 'refresh';
  target?: string;
  /** By line, with a part of updraft's message. There are none unless it says so. */
  errors?: Record<number, string>;
  warnings?: Record<number, string>;
  /** As `ACTION ADDRESS`. */
  plan?: string[];
  outputs?: object;
  /** Some of the files that roster has left. */
  world?: object;
  /** The names of the tokens that the run has opened. All must be closed. */
  tokens?: string[];
  /** docs/write/terraform-providers.md lists the difference, or tofu fails by a fault of its own. */
  notInTofu?: true;
}

export interface Result {
  diagnostics: { severity: string; line: number | undefined; text?: string }[];
  plan: string[];
  outputs: object;
}

/** `play` gives the text of a diagnostic only if that is to be checked. */
export async function check(runs: Run[], play: (run: Run, files: Record<string, string>) => Promise<Result>) {
  const world = makeWorld();
  const seen = new Set<string>();
  let files = {};
  for (const [at, run] of runs.entries()) {
    const given = typeof run.files === 'string' ? { 'main.tf': run.files } : run.files;
    if (given) files = JSON.parse(JSON.stringify(given).replaceAll('WORLD', world.folder));
    const { diagnostics, plan, outputs } = await play(run, files);
    const told = `run ${at + 1}: ${JSON.stringify(diagnostics, null, 1)}`;
    for (const severity of run.warnings ? ['error', 'warning'] : ['error']) {
      const [found, wanted] = [diagnostics.filter((each) => each.severity === severity), run[`${severity}s`] ?? {}];
      expect([...new Set(found.map(({ line }) => line ?? 0))].sort(), told).toEqual(
        Object.keys(wanted).map(Number).sort(),
      );
      for (const { line, text } of found) if (text) expect(text).toContain(wanted[line ?? 0]);
    }
    if (run.plan) expect(plan.toSorted(), told).toEqual(run.plan.toSorted());
    if (run.outputs) expect(outputs, told).toEqual(run.outputs);
    if (run.world) expect(world.read(), told).toMatchObject(run.world);
    const tokens = Object.entries(world.read()).filter(([name]) => name.startsWith('token-') && !seen.has(name));
    for (const [name] of tokens) seen.add(name);
    expect(
      tokens.filter(([, { closed }]) => !closed),
      told,
    ).toEqual([]);
    const names = tokens.map(([name]) => name.split('-')[1]).sort();
    // tofu plans a destroy twice.
    if (run.tokens) expect(run.kind === 'destroy' ? [...new Set(names)] : names, told).toEqual(run.tokens);
  }
}

/** A block takes a line for each item, and two more. */
const block = (head: string, ...items: string[]) => `${head} {\n${items.map((item) => `${item}\n`).join('')}}\n`;
const data = (name: string, ...items: string[]) => block(`resource "terraform_data" "${name}"`, ...items);
const output = (value: string, name = 'o') => `output "${name}" { value = ${value} }\n`;
const roster = (...items: string[]) =>
  block('provider "roster"', 'world = "WORLD"', 'engine_lacks_identity = true', ...items);
const note = (...items: string[]) => block('resource "roster_note" "n"', 'name = "n"', ...items);
const sourceOf = (name: string) => (name === 'terraform' ? 'terraform.io/builtin/terraform' : `hashicorp/${name}`);
const requires = (...names: string[]) =>
  block('terraform', block('required_providers', ...names.map((name) => `${name} = { source = "${sourceOf(name)}" }`)));
const parse = (text: string) => `provider::time::rfc3339_parse(${text})`;
const DAY = '"2020-02-01T00:00:00Z"';

const FUNCTIONS: Record<string, Run[]> = {
  "the built-in provider's functions": [
    { files: output('provider::terraform::encode_expr([1])') + data('a'), errors: { 1: 'required_providers' } },
    {
      files: output('try(provider::terraform::encode_exp(1), 2)') + requires('terraform'),
      errors: { 1: 'Did you mean "encode_expr"' },
    },
    {
      files:
        output('provider::terraform::decode_tfvars(provider::terraform::encode_tfvars({ a = [1] }))') +
        requires('terraform'),
      outputs: { o: { a: [1] } },
    },
  ],
  'a function is called in the plan, or once its arguments are known': [
    {
      files:
        requires('time') +
        data('a', 'input = "2021-01-01T00:00:00Z"') +
        data('b', `count = ${parse(DAY)}.month`, `input = ${parse('terraform_data.a.output')}.year`) +
        output(`[terraform_data.b[*].output, try(${parse('"x"')}, "caught"), can(${parse('null')})]`) +
        output(`issensitive(${parse(`sensitive(${DAY})`)})`, 'marked'),
      plan: ['create terraform_data.a', 'create terraform_data.b[0]', 'create terraform_data.b[1]'],
      outputs: { o: [[2021, 2021], 'caught', false], marked: true },
    },
    { plan: [] },
  ],
  'mistakes in calls': [
    {
      files:
        output(parse('"x"')) +
        output(parse(''), 'p') +
        output(`nonsensitive(${parse('sensitive("hunter2")')})`, 'r') +
        requires('time'),
      errors: { 1: '"x" is not a valid', 2: 'takes 1 argument', 3: 'The reason is not shown' },
    },
    {
      files: output(`true ? 1 : provider::time::rfc3339_pars(${DAY})`) + requires('time'),
      errors: { 1: 'Did you mean' },
    },
  ],
  'a provider with no block is not configured, and values keep their types': [
    {
      files:
        requires('roster') +
        data('a') +
        data('b', 'for_each = provider::roster::pick(0, toset(["k"]), terraform_data.a.id)') +
        output(
          '[provider::roster::pick(1, [1, "a"]...), provider::roster::pick(0, provider::roster::pick(0, { a = 1 }))]',
        ),
      plan: ['create terraform_data.a', 'create terraform_data.b["k"]'],
      outputs: { o: ['a', { a: 1 }] },
    },
  ],
  'a configuration serves its functions before it is known, but not itself': [
    {
      files:
        block('provider "roster"', 'world = local.w') +
        'locals { w = provider::roster::pick(0, "w") }\n' +
        requires('roster'),
      errors: { 4: 'depend on each other' },
      notInTofu: true,
    },
    {
      files:
        requires('roster') +
        data('a', 'input = "WORLD"') +
        block('provider "roster"', 'alias = "w"', 'world = terraform_data.a.output') +
        data('b', 'count = provider::roster::w::pick(0, 1)'),
      plan: ['create terraform_data.a', 'create terraform_data.b[0]'],
    },
    { kind: 'destroy', plan: ['delete terraform_data.a', 'delete terraform_data.b[0]'] },
  ],
  "functions serve a module's validation, and another provider": [
    {
      files: {
        'main.tf':
          requires('time') +
          block('module "m"', 'source = "./m"', `day = ${DAY}`) +
          block('provider "roster"', `world = ${parse(DAY)}.year == module.m.o ? "WORLD" : "/none"`) +
          note(),
        'm/main.tf':
          requires('time') +
          block(
            'variable "day"',
            block('validation', `condition = can(${parse('var.day')})`, 'error_message = "No."'),
          ) +
          output(`${parse('var.day')}.year`),
      },
      world: { 'note-n.json': {} },
    },
    { kind: 'destroy', plan: ['delete roster_note.n'] },
  ],
};

const fleeting = (name: string, value: string) => block(`variable "${name}"`, 'ephemeral = true', `default = ${value}`);
const token = (name: string, ...items: string[]) => block(`ephemeral "roster_token" "${name}"`, ...items);
const user = (name: string, ...items: string[]) =>
  block(`resource "roster_user" "${name}"`, `name = "${name}"`, ...items);
const passwordOf = (text: string) => ({ passwordSha256: createHash('sha256').update(text).digest('hex') });
const PASSWORD = fleeting('p', '"hunter2"');
const STORED = 'cannot hold an ephemeral value';
const WITH_TOKEN =
  roster() + token('t', 'name = "hunter2"') + roster('alias = "in"', 'token = ephemeral.roster_token.t.value');

const inWorld = (folder: string) => roster().replace('"WORLD"', 'var.w') + user('u') + fleeting('w', `"${folder}"`);
const ELSEWHERE = { notInTofu: true, plan: [], world: { 'user-u.json': {} } } as const;

const EPHEMERAL: Record<string, Run[]> = {
  'an ephemeral setting that points elsewhere is refused, and nothing is forgotten': [
    { files: inWorld('WORLD'), plan: ['create roster_user.u'] },
    { files: inWorld('WORLD/..'), errors: { 1: 'may point somewhere else' }, ...ELSEWHERE },
    { kind: 'refresh', errors: { 0: 'may point somewhere else' }, ...ELSEWHERE },
    { kind: 'destroy', errors: { 0: 'may point somewhere else' }, ...ELSEWHERE, plan: ['delete roster_user.u'] },
    { files: inWorld('WORLD'), plan: [] },
  ],
  'a provider has a fresh token in every pass': [
    {
      files: WITH_TOKEN + note('provider = roster.in'),
      plan: ['create roster_note.n'],
      tokens: ['hunter2', 'hunter2'],
    },
    { files: WITH_TOKEN + note('provider = roster.in', 'value = 1'), plan: ['update roster_note.n'] },
    { kind: 'refresh', notInTofu: true },
    { files: WITH_TOKEN, plan: ['delete roster_note.n'] },
    { files: WITH_TOKEN + note('provider = roster.in'), target: 'roster_note.n', plan: ['create roster_note.n'] },
    { kind: 'destroy', plan: ['delete roster_note.n'], tokens: ['hunter2'] },
  ],
  'a delete that comes first waits for its token': [
    { files: WITH_TOKEN + data('a', 'input = 1') + note('provider = roster.in', 'value = terraform_data.a.input') },
    { files: WITH_TOKEN + data('a', 'input = 2'), plan: ['delete roster_note.n', 'update terraform_data.a'] },
  ],
  'a destroy consults providers that have nothing in the state': [
    {
      files:
        requires('time') +
        block('data "null_data_source" "d"', 'inputs = { name = "t" }') +
        WITH_TOKEN.replace('"hunter2"', `"\${data.null_data_source.d.outputs.name}\${${parse(DAY)}.month}"`) +
        note('provider = roster.in'),
    },
    { kind: 'destroy', plan: ['delete roster_note.n'], tokens: ['t2'] },
  ],
  'a setting becomes ephemeral, and then plain again': [
    { files: roster() + note() },
    {
      files: fleeting('w', '"WORLD"') + block('provider "roster"', 'world = var.w') + note('value = 1'),
      plan: ['update roster_note.n'],
    },
    { plan: [] },
    { files: roster() + note('value = 2'), plan: ['update roster_note.n'] },
  ],
  'a token that rests on a change is opened only in the apply': [
    {
      files:
        roster() +
        data('a', 'input = "hunter"') +
        token('t', 'name = "${terraform_data.a.output}2"') +
        token('after', 'name = "after"', 'depends_on = [terraform_data.a]') +
        token('idle', 'name = "idle"') +
        roster('alias = "in"', 'token = ephemeral.roster_token.t.value') +
        note('provider = roster.in'),
      tokens: ['after', 'hunter2', 'idle', 'idle'],
    },
    { kind: 'destroy', plan: ['delete roster_note.n', 'delete terraform_data.a'] },
  ],
  'a provider whose token is not known yet is not asked in the plan': [
    { files: WITH_TOKEN + note('provider = roster.in') },
    {
      files:
        WITH_TOKEN.replace('name = "hunter2"', 'name = terraform_data.a.output') +
        data('a', 'input = "t"') +
        note('provider = roster.in', 'value = 1'),
      plan: ['create terraform_data.a', 'update roster_note.n'],
      tokens: ['t'],
    },
  ],
  'a write-only value reaches the provider, and a new one is no change': [
    {
      files:
        roster() +
        PASSWORD +
        user('u', 'for_each = { a = var.p }', 'password_wo = each.value') +
        output('roster_user.u["a"].password_wo == null'),
      world: { 'user-u.json': passwordOf('hunter2') },
      outputs: { o: true },
    },
    { files: roster() + user('u', 'for_each = { a = 1 }', 'password_wo = "hunter22"'), plan: [] },
    { files: roster() + user('v', 'password_wo = "hunter23"'), world: { 'user-v.json': passwordOf('hunter23') } },
  ],
  'ephemeral values pass through modules, locals and functions': [
    {
      files: {
        'main.tf':
          requires('roster') +
          roster() +
          fleeting('n', '2') +
          block('ephemeral "random_password" "p"', 'count = var.n', 'length = 7') +
          'locals { p = "hunter${ephemeral.random_password.p[1].length - 5}" }\n' +
          block('module "m"', 'source = "./m"', 'v = provider::roster::pick(0, local.p)') +
          user('u', 'password_wo = terraform.applying ? module.m.o : "planning"') +
          output('ephemeralasnull([ephemeral.random_password.p, module.m])'),
        'm/main.tf': fleeting('v', '""') + block('output "o"', 'value = var.v', 'ephemeral = true') + output('1', 'q'),
      },
      world: { 'user-u.json': passwordOf('hunter2') },
      outputs: { o: [[null, null], { o: null, q: 1 }] },
    },
  ],
  'an ephemeral value where it would be stored': [
    {
      files:
        data('a', 'input = { a = var.p }') +
        block('data "local_file" "f"', 'filename = var.p') +
        data('c', 'for_each = toset([var.p])') +
        output('var.p') +
        data('d', 'input = terraform.applying') +
        data('e', 'count = 0', 'input = ephemeral.random_password.p[0].length') +
        block('ephemeral "random_password" "p"', 'count = 1', 'length = 7') +
        PASSWORD,
      errors: {
        2: STORED,
        5: STORED,
        8: 'cannot be ephemeral',
        10: 'holds an ephemeral value',
        12: STORED,
        16: STORED,
      },
    },
    {
      files:
        block(
          'resource "tls_cert_request" "r"',
          block('dynamic "subject"', 'for_each = var.l', 'content { common_name = "c" }'),
          'private_key_pem = "x"',
        ) + fleeting('l', '["hunter2"]'),
      errors: { 4: STORED },
      notInTofu: true,
    },
    { files: data('a', 'count = terraform.applying ? 1 : 0'), errors: { 2: 'cannot be ephemeral' }, notInTofu: true },
    {
      files:
        note('provider = roster.w[var.p]') + roster('alias = "w"', 'for_each = toset(["a"])') + fleeting('p', '"a"'),
      errors: { 3: 'ephemeral' },
    },
  ],
  'mistakes in ephemeral blocks': [
    {
      files: 'ephemeral "random_passwor" "p" {}\nephemeral "terraform_data" "p" {}\n',
      errors: { 1: 'Did you mean "random_password"', 2: 'has no ephemeral resource' },
    },
    {
      files:
        token(
          't',
          'name = "hunter2"',
          block('lifecycle', block('postcondition', 'condition = self.name == ""', 'error_message = self.value')),
        ) + roster(),
      errors: { 5: 'Its message is not shown' },
      tokens: ['hunter2'],
      notInTofu: true,
    },
    {
      files:
        note('provider = roster.in') +
        WITH_TOKEN.replace('ephemeral.roster_token.t.value', '"${ephemeral.roster_token.t.value}!"'),
      errors: { 1: 'the token [secret] is not valid' },
      notInTofu: true,
    },
  ],
};

const moved = (from: string, to: string) => block('moved', `from = ${from}`, `to = ${to}`);
const NULL = block('resource "null_resource" "n"', 'triggers = { name = "n" }');
const meta = (name: string, ...items: string[]) => block('terraform', block(`provider_meta "${name}"`, ...items));
const request = (iterator: string) => ({
  'main.tf.json': JSON.stringify({
    resource: {
      tls_private_key: { k: { algorithm: 'ED25519' } },
      tls_cert_request: {
        r: {
          private_key_pem: '${tls_private_key.k.private_key_pem}',
          dynamic: { subject: { for_each: ['a'], iterator, content: { common_name: '${it.value}' } } },
        },
      },
    },
    output: { o: { value: '${tls_cert_request.r.subject[0].common_name}' } },
  }),
});
const checkOf = (name: string, filename: string) =>
  block(
    `check "${name}"`,
    `data "local_file" "${name}" { filename = ${filename} }`,
    block(
      'assert',
      `condition = data.local_file.${name}.content == "2"`,
      `error_message = "It is \${data.local_file.${name}.content}."`,
    ),
  );
const file = (content: string) =>
  block('resource "local_file" "f"', 'filename = "WORLD/f.json"', `content = "${content}"`);

const OTHERS: Record<string, Run[]> = {
  'a null_resource becomes a terraform_data': [
    { files: NULL },
    {
      files: data('n', 'triggers_replace = { name = "n" }') + moved('null_resource.n', 'terraform_data.n'),
      plan: ['move terraform_data.n'],
    },
    { plan: [] },
  ],
  // tofu 1.11 tells the provider only the last part of the old provider's address, which roster does not know.
  "a provider takes over another's resource, or refuses to": [
    { files: NULL },
    { files: user('u') + roster() + moved('null_resource.n', 'roster_user.u'), errors: { 1: 'move' } },
    {
      files: note('value = 1') + roster() + moved('null_resource.n', 'roster_note.n'),
      plan: ['update roster_note.n'],
      notInTofu: true,
    },
    { plan: [], notInTofu: true },
    { kind: 'destroy', plan: ['delete roster_note.n'], notInTofu: true },
  ],
  'provider_meta belongs to one module': [
    {
      files: {
        'main.tf': roster() + note() + block('module "m"', 'source = "./m"') + meta('random', 'a = 1'),
        'm/main.tf': requires('roster') + meta('roster', 'module = "m"') + note().replace('name = "n"', 'name = "m"'),
      },
      world: { 'note-n.json': { module: '' }, 'note-m.json': { module: 'm' } },
    },
    { files: meta('roster', 'modul = "m"') + roster() + note(), errors: { 3: 'Did you mean "module"' } },
    { files: meta('null', 'a = 1') + NULL + roster(), errors: { 2: 'takes no "provider_meta"' } },
  ],
  'only the root module imports': [
    {
      files: {
        'main.tf': block('module "m"', 'source = "./m"'),
        'm/main.tf': block('import', 'to = terraform_data.a', 'id = "x"') + data('a'),
      },
      errors: { 1: 'Only the root module' },
    },
  ],
  "an iterator's name is quoted in JSON, and only there": [
    { files: request('${it}'), errors: { 1: 'single name' } },
    { files: request('it.em'), errors: { 1: 'single name' } },
    { files: request('it'), outputs: { o: 'a' } },
    {
      files: block(
        'resource "tls_cert_request" "q"',
        block('dynamic "subject"', 'iterator = "it"', 'for_each = []', 'content {}'),
        'private_key_pem = "x"',
      ),
      errors: { 3: 'single name' },
    },
  ],
  "a check's data source is read after the changes, and can only warn": [
    {
      files: checkOf('made', 'local_file.f.filename') + checkOf('none', '"WORLD/none"') + file('1'),
      warnings: { 4: 'It is 1.', 10: 'could not be read' },
    },
    { files: checkOf('made', 'local_file.f.filename') + file('2'), warnings: {} },
    { files: output('data.local_file.made.content') + checkOf('made', '"x"'), errors: { 1: 'only in the check' } },
  ],
};

const ignoring = (name: string, triggers: string, path: string) =>
  block(
    `resource "null_resource" "${name}"`,
    `triggers = ${triggers}`,
    block('lifecycle', `ignore_changes = [${path}]`),
  );
const ignored = (n: number) =>
  ignoring('key', `{ a = ${n}, b = 1 }`, 'triggers["a"]') +
  ignoring('added', n > 1 ? '{ a = 1, b = 1 }' : '{ b = 1 }', 'triggers["a"]') +
  ignoring('dot', `{ a = ${n} }`, 'triggers.a') +
  ignoring('star', `{ "*" = ${n}, b = 1 }`, 'triggers["*"]') +
  ignoring('no_wildcard', `{ a = ${n} }`, 'triggers["*"]') +
  data('deep', `input = tomap({ a = { x = ${n}, y = ${n} } })`, block('lifecycle', 'ignore_changes = [input["a"].x]')) +
  output('terraform_data.deep.input');
const source = (name: string, ...items: string[]) => block(`data "null_data_source" "${name}"`, ...items);
const call = (name: string, ...items: string[]) => block(`module "${name}"`, 'source = "./m"', ...items);
const FOLLOWER = data('b', 'depends_on = [terraform_data.a]');
const subjects = (name: string, collection: string, ...items: string[]) =>
  block(
    `resource "tls_cert_request" "${name}"`,
    'private_key_pem = tls_private_key.k.private_key_pem',
    block('dynamic "subject"', `for_each = ${collection}`, block('content', ...items)),
  );
const perKey = (keys: string) => ({
  'main.tf':
    roster('alias = "w"', 'for_each = { good = null, bad = "none" }', 'token = each.value') +
    call('m', `for_each = toset(${keys})`, 'providers = { roster = roster.w[each.key] }'),
  'm/main.tf': note() + requires('roster'),
});

const LANGUAGE: Record<string, Run[]> = {
  "ignore_changes reads a map's key only in brackets": [
    { files: ignored(1) },
    {
      files: ignored(2),
      plan: ['replace null_resource.dot', 'replace null_resource.no_wildcard', 'update terraform_data.deep'],
      outputs: { o: { a: { x: 1, y: 2 } } },
    },
  ],
  'data sources wait for the apply where they rest on a change': [
    { files: data('a', 'input = 1') + FOLLOWER },
    {
      files: {
        'main.tf':
          data('a', 'input = 2') +
          FOLLOWER +
          'locals { l = terraform_data.a.input }\n' +
          source('direct', 'inputs = { a = terraform_data.a.input }') +
          source('by_local', 'inputs = { a = local.l }') +
          source('after_local', 'depends_on = [local.l]') +
          source('after_follower', 'depends_on = [terraform_data.b]') +
          source('after_data', 'depends_on = [data.null_data_source.direct]') +
          call('free') +
          call('after_follower', 'depends_on = [terraform_data.b]') +
          call('after_data', 'depends_on = [data.null_data_source.by_local]'),
        'm/main.tf': source('d'),
      },
      plan: [
        'update terraform_data.a',
        'read data.null_data_source.direct',
        'read data.null_data_source.after_local',
        'read module.after_follower.data.null_data_source.d',
        'read module.after_data.data.null_data_source.d',
      ],
    },
  ],
  "a dynamic block's collection may be unknown, and marks only what the block sets": [
    {
      files:
        block('resource "tls_private_key" "k"', 'algorithm = "ED25519"') +
        data('l', 'input = ["u"]') +
        fleeting('l', '["hunter2"]') +
        subjects('late', 'terraform_data.l.output', 'common_name = "${subject.key}${subject.value}"') +
        subjects('marked', 'sensitive([1])', 'common_name = "c"') +
        subjects('blank', 'var.l') +
        output('tls_cert_request.late.subject[0].common_name') +
        output('issensitive(tls_cert_request.marked.subject[0].common_name)', 'set') +
        output('tls_cert_request.marked.subject[0].country == null', 'unset'),
      outputs: { o: '0u', set: true, unset: true },
    },
    { plan: [] },
  ],
  "each instance of a module has its own of a provider's instances": [
    { files: perKey('["good"]'), plan: ['create module.m["good"].roster_note.n'] },
    { files: perKey('["bad"]'), errors: { 1: 'the token none is not valid' } },
  ],
  'a module inherits default providers, by source, beside those that it is passed': [
    {
      files: {
        'main.tf':
          roster() + roster('alias = "bad"', 'token = "none"') + call('m', 'providers = { roster.other = roster.bad }'),
        'm/main.tf':
          note('provider = roster.other').replace('name = "n"', 'name = "other"') +
          call('m') +
          block('terraform', block('required_providers', 'roster = { configuration_aliases = [roster.other] }')),
        'm/m/main.tf':
          note('provider = mine') +
          block('terraform', block('required_providers', 'mine = { source = "hashicorp/roster" }')),
      },
      errors: { 1: 'the token none is not valid' },
      world: { 'note-n.json': {} },
    },
  ],
};

export const CASES = { ...FUNCTIONS, ...EPHEMERAL, ...OTHERS, ...LANGUAGE };
