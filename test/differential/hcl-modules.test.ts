// The real tofu and updraft are given the same generated modules and edits. They must make the same plans and states,
// and find mistakes on the same lines, and updraft's changes must keep every order that tofu's graph has.
// DIFFERENTIAL_SEEDS says how many seeds run, and DIFFERENTIAL_FIRST_SEED from which.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { UserError } from '../../lib/model/diagnostics.ts';
import { parseUrn } from '../../lib/model/names.ts';
import { reveal } from '../../lib/model/values.ts';
import { HclStack } from '../languages/hcl/stack.ts';
import { Random } from '../simulation/random.ts';
import { temporaryFolder } from '../support/service.ts';
import { describeWith, toolPath } from '../support/tools.ts';
import { HclAuthor, type Step } from './hcl-draw.ts';

const { DIFFERENTIAL_SEEDS = 5, DIFFERENTIAL_FIRST_SEED = 1 } = process.env;
const SEEDS = Array.from({ length: Number(DIFFERENTIAL_SEEDS) }, (_, index) => Number(DIFFERENTIAL_FIRST_SEED) + index);
const EDITS = 4;
/** docs/write/hcl.md lists these differences. The step is then left out, and both keep their state. */
const ONLY_TOFU_REFUSES = /^Cycle: .*destroy|^Moved resource instances excluded|^no change found for/;
const ONLY_WE_REFUSE = /^It is not deleted, because|refers to itself$/;

/** Ids are random. */
const comparable = (value) => JSON.parse(JSON.stringify(value ?? null).replace(/[\da-f]{8}-[\da-f-]{27}/g, 'ID'));
const lineOf = (action: string, address: string, from?: string) => `${action} ${address}${from ? ` from ${from}` : ''}`;

const keyless = (address: string) => address.replace(/\[.*?\]/g, '');

/** Whether two changes are in different instances of one repeated module. */
function areInOtherInstances(...changes: [string, string]): boolean {
  const [left, right] = changes.map((each) => each.match(/module\.\w+(\[.*?\])?/g) ?? []);
  const at = left.findIndex((step, place) => step !== right[place]);
  return at >= 0 && keyless(left[at]) === keyless(right[at] ?? '');
}

class Tofu {
  readonly #cwd = temporaryFolder();
  #modules = '';

  run(...args: string[]) {
    const env = { HOME: this.#cwd, TF_CLI_CONFIG_FILE: '/dev/null', CHECKPOINT_DISABLE: '1' };
    return spawnSync(toolPath('tofu'), args, { cwd: this.#cwd, env, encoding: 'utf8' });
  }

  /** Gives the errors. */
  plan({ files, targets = [], excludes = [], replaces = [] }: Step) {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.#cwd, name)), { recursive: true });
      writeFileSync(join(this.#cwd, name), text);
    }
    if (this.#modules !== String(Object.keys(files))) this.run('get');
    this.#modules = String(Object.keys(files));
    const flags = Object.entries({ target: targets, exclude: excludes, replace: replaces }).flatMap(
      ([flag, addresses]) => addresses.map((address) => `-${flag}=${address}`),
    );
    const { stdout } = this.run('plan', '-json', '-out=plan', ...flags);
    const messages = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    return messages.flatMap(({ diagnostic }) => (diagnostic?.severity === 'error' ? [diagnostic] : []));
  }

  changes(): string[] {
    const { resource_changes = [] } = JSON.parse(this.run('show', '-json', 'plan').stdout);
    return resource_changes.flatMap(({ address, previous_address: from, deposed, change: { actions } }) => {
      const action = String(actions) === 'no-op' ? from && 'move' : String(actions);
      // updraft shows a resource that is moved and then deleted under the address that it has in the state.
      if (action === 'delete' || action === 'forget')
        return [lineOf(action, deposed ? '(deposed)' : (from ?? address))];
      return action ? [lineOf(action, address, from)] : [];
    });
  }

  /** Each pair of changes of which the first must have ended before the second begins. */
  order(): [string, string][] {
    const needs = new Map<string, string[]>();
    for (const [, user, used] of this.run('graph', '-plan=plan')
      .stdout.replaceAll('\\"', '"')
      .matchAll(/"\[root\] (.*)" -> "\[root\] (.*)"/g))
      needs.set(user, [...(needs.get(user) ?? []), used]);
    const nameOf = (node: string) =>
      / \(destroy/.test(node) ? `delete ${node.replace(/ \(.*/, '')}` : `change ${node}`;
    const { resource_changes: present = [] } = JSON.parse(this.run('show', '-json', 'plan').stdout);
    const hasInstance = (node: string) =>
      present.some(({ address }) => keyless(address).startsWith(/^(module\.\w+\.)*/.exec(keyless(node))[0]));
    const pairs = [...needs].flatMap(([node, direct]) => {
      const before = new Set(direct.filter(hasInstance));
      for (const each of before) for (const further of needs.get(each)?.filter(hasInstance) ?? []) before.add(further);
      return [...before].map((each): [string, string] => [nameOf(each), nameOf(node)]);
    });
    // docs/write/hcl.md lists the order that is left out.
    return pairs.filter(([first, then]) => !areInOtherInstances(first, then));
  }

  get #stateFile() {
    const file = join(this.#cwd, 'terraform.tfstate');
    return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};
  }

  get createsFirst(): number {
    const { resources = [] } = this.#stateFile;
    return resources.flatMap(({ instances }) => instances).filter((each) => each.create_before_destroy).length;
  }

  get state() {
    const { resources = [], outputs = {} } = this.#stateFile;
    const objects = resources.flatMap(({ module, type, name, instances }) =>
      instances.map(({ index_key: key, deposed, attributes }) => {
        const address = `${module ? `${module}.` : ''}${type}.${name}${key === undefined ? '' : `[${JSON.stringify(key)}]`}`;
        return [address + (deposed ? ' (deposed)' : ''), [attributes.input?.value, attributes.triggers_replace?.value]];
      }),
    );
    return comparable({ objects: Object.fromEntries(objects), result: outputs.result?.value ?? null });
  }
}

function stateOf(stack: HclStack) {
  const objects = stack.objects.map(({ urn, delete: isDeposed, outputs }) => [
    parseUrn(urn).name + (isDeposed ? ' (deposed)' : ''),
    reveal([outputs.input, outputs.triggers_replace]),
  ]);
  return comparable({ objects: Object.fromEntries(objects), result: stack.outputs.result ?? null });
}

function changesOf(events): string[] {
  return events.flatMap(({ type, action, urn, previousUrn, deleteFirst, deposed, unmanaged }) => {
    if (type !== 'planned' || unmanaged) return [];
    const actions = action === 'replace' ? (deleteFirst ? 'delete,create' : 'create,delete') : action;
    return [lineOf(actions, deposed ? '(deposed)' : parseUrn(urn).name, previousUrn && parseUrn(previousUrn).name)];
  });
}

describeWith(['tofu'], 'tofu and updraft, given generated modules', () => {
  it.for(SEEDS)('agree through the edits of seed %i', { timeout: 120_000 }, async (seed) => {
    const random = new Random(seed);
    // Every other seed builds the engine again from its journal after each entry.
    const [author, stack, tofu] = [new HclAuthor(random.fork()), new HclStack(seed % 2 === 0), new Tofu()];
    const story: string[] = [];
    /** A listed difference has left the two states apart, so no later step can be compared. */
    let haveParted = false;

    async function run({ files, ...options }: Step) {
      story.push(
        `${JSON.stringify(options)}\n${Object.entries(files)
          .map(([name, text]) => `# ${name}\n${text}`)
          .join('')}`,
      );
      try {
        const ran = await stack.up(files, { options, pick: (count) => random.int(0, count - 1) });
        return { ...ran, diagnostics: ran.events.flatMap(({ diagnostic }) => diagnostic ?? []) };
      } catch (error) {
        if (error instanceof UserError) return { diagnostics: error.diagnostics, events: [] };
        throw error;
      }
    }

    async function play(step: Step) {
      if (haveParted) return;
      const isNarrowed = Boolean(step.targets ?? step.excludes);
      const refusals = tofu.plan(step);
      if (refusals.some(({ summary }) => ONLY_TOFU_REFUSES.test(summary))) return;
      const ran = await run(step);
      const errors = ran.diagnostics.filter(({ severity }) => severity === 'error');
      const told = `${story.slice(-2).join('\n=====\n')}\n${JSON.stringify({ errors, refusals }, null, 1)}`;
      if (refusals.length === 0 && errors.some(({ summary }) => ONLY_WE_REFUSE.test(summary))) return;
      const hasPlanned = ran.events.some(({ type, pass }) => type === 'pass' && pass === 'apply');
      expect(hasPlanned, told).toBe(refusals.length === 0);
      if (!hasPlanned) {
        const theirs = refusals.flatMap(({ range, summary }) =>
          range && !/destroy/.test(summary) ? `${range.filename}:${range.start.line}` : [],
        );
        expect(
          errors.map(({ range }) => `${range?.file}:${range?.line}`),
          told,
        ).toEqual(expect.arrayContaining(theirs));
        return;
      }
      const [ours, planned] = [changesOf(ran.events), tofu.changes()];
      const isInOneInstance = step.targets?.some((target) => /\]\./.test(target));
      const spares = ran.diagnostics.some(({ summary }) => ONLY_WE_REFUSE.test(summary));
      haveParted = (spares || isInOneInstance) && ours.length < planned.length;
      if (haveParted) return expect(planned, told).toEqual(expect.arrayContaining(ours));
      const asTofu = (line: string) => {
        const deletingFirst = line.replace('create,delete', 'delete,create');
        return isNarrowed && planned.includes(deletingFirst) ? deletingFirst : line;
      };
      expect(ours.map(asTofu).sort(), told).toEqual(planned.toSorted());
      haveParted = ours.some((line) => asTofu(line) !== line);
      if (haveParted) return;
      const at = (what: string, change: string) => ran.timeline.indexOf(`${what} ${change}`);
      const outOfOrder = tofu
        .order()
        .filter(([first, then]) => at('begin', then) >= 0 && at('end', first) > at('begin', then));
      expect(outOfOrder, `${told}\n${ran.timeline.join('\n')}`).toEqual([]);
      const before = tofu.state.objects;
      const applied = tofu.run('apply', '-no-color', 'plan');
      expect(errors.length > 0, told + applied.stderr).toBe(applied.status !== 0);
      const isShown = (address: string) => planned.some((line) => line.includes(` ${address}`));
      const movesUnseen = Object.keys(tofu.state.objects).some((address) => !before[address] && !isShown(address));
      const isSkipped = (line: string) =>
        !line.startsWith('move') && !applied.stdout.includes(`${line.split(' ')[1]}: `);
      haveParted = isNarrowed && (movesUnseen || planned.some(isSkipped));
      if (!haveParted) expect(stateOf(stack), told).toEqual(tofu.state);
      haveParted ||= stack.objects.filter(({ lifecycle }) => lifecycle?.createBeforeDestroy).length > tofu.createsFirst;
    }

    await play(author.plain);
    await play(author.mistaken());
    for (let edit = 0; edit < EDITS; edit++)
      await play(author.next(stack.addresses.filter((each) => !each.includes('('))));
  });
});
