// The differences that docs/move/pulumi-differences.md lists, under the same names. Each excuses only its own signs.
import { callsOf, type Mismatch, recordsOf, revealed, usedBy } from './compare.ts';
import type { Outcome, Trial } from './engines.ts';
import { find, idOf, referencesOf } from './program.ts';

/** What the rules ask about one resource in one step. */
function factsOf({ step, before, ours, theirs }: Trial, id: string) {
  const was = (other?: string) => recordsOf(before, other).find((record) => !record.delete);
  const old = was(id);
  const at = ({ calls }: Outcome, method: string, other: string) =>
    calls.findIndex((call) => call.method === method && idOf(call.resource) === other);
  const conduct = (side: Outcome) => ({
    creates: at(side, 'create', id) >= 0,
    deletes: at(side, 'delete', id) >= 0,
    /** Its delete came before its own create, or before that of something it used. */
    goesEarly: [id, ...usedBy(old ?? {})].some(
      (other) => at(side, 'delete', id) >= 0 && at(side, 'delete', id) < at(side, 'create', other),
    ),
  });
  const sourcesOf = (property: string) => (old?.propertyDependencies?.[property] ?? []).map(idOf);
  const isRemade = (side: Outcome, other: string) =>
    Boolean(was(other)) && recordsOf(side.resources, other).some((each) => !each.delete && each.id !== was(other).id);
  const [now] = recordsOf(ours.resources, id);
  return {
    step,
    old,
    now,
    was,
    declared: find(step.program, id),
    we: conduct(ours),
    they: conduct(theirs),
    carrier: old?.deletedWith && idOf(old.deletedWith),
    isRequested: Boolean(step.replaces?.some((urn) => idOf(urn) === id)),
    stays: (other?: string) => was(other) && was(other).id in theirs.things,
    weRemake: (other: string) => isRemade(ours, other),
    /** The resources that its old `key` or `value` came from, and that Pulumi replaced. */
    remadeSources: (property: string) => sourcesOf(property).filter((other) => isRemade(theirs, other)),
  };
}

/** Differences in what happens to one resource. What uses that resource may differ with it. */
const FATES: Record<string, (facts: ReturnType<typeof factsOf>) => unknown> = {
  'Replacing a carrier': ({ we, they, carrier, weRemake }) =>
    weRemake(carrier) && we.creates && (!they.creates || we.deletes !== they.deletes),
  'A carrier that stays': ({ we, they, carrier, stays }) => we.deletes && !they.deletes && stays(carrier),
  'Moving to another provider': ({ we, they, old, now }) =>
    they.creates && !we.creates && old && old.provider !== now.provider && old.outputs.region === now.outputs.region,
  'The provider asks to delete first': ({ we, they, old, now, declared, isRequested }) =>
    we.goesEarly &&
    !they.goesEarly &&
    declared?.inputs.deleteBeforeReplace &&
    (isRequested || old.provider !== now.provider),
  'Which dependents are deleted first': ({ we, they, declared, remadeSources, weRemake }) => {
    const { inputs, options } = declared ?? { inputs: {}, options: {} };
    const letsGo = (source: string) => inputs.key?.ref !== source || options.ignoreChanges?.includes('key');
    const takesHold = weRemake(inputs.key?.ref) && !remadeSources('key').includes(inputs.key?.ref);
    return we.goesEarly
      ? !they.goesEarly && (takesHold || (options.replaceOnChanges && weRemake(inputs.value?.ref)))
      : (they.goesEarly || (they.creates && !we.creates)) && remadeSources('key').some(letsGo);
  },
  'A dependent that is itself deleted first': ({ we, old, declared, weRemake }) =>
    we.goesEarly &&
    (declared?.options.deleteBeforeReplace ?? declared?.inputs.deleteBeforeReplace) &&
    usedBy(old).some(weRemake),
  'Replacing a retained resource': ({ we, they, old, was, remadeSources }) =>
    !we.goesEarly &&
    (they.goesEarly || (they.creates && !we.creates)) &&
    remadeSources('key').some((source) => old.retainOnDelete || was(source).retainOnDelete),
  'A nested ignored path in a replacement': ({ we, they, old, now, declared }) =>
    we.creates &&
    they.creates &&
    declared?.options.ignoreChanges?.includes('tags.a') &&
    old &&
    JSON.stringify(old.inputs.tags?.a) !== JSON.stringify(now.inputs.tags?.a),
  '`--replace` with `--target`': ({ we, they, step, isRequested }) =>
    isRequested && step.targets?.length && we.creates && !they.creates,
};
const FOLLOWS_FATE = ['calls', 'order', 'cloud', 'id', 'inputs', 'outputs', 'secrecy'];

/** Steps that only one engine carries out. */
const RESULTS: Record<string, (trial: Trial) => unknown> = {
  'An import that does not match': ({ step, ours, theirs }) =>
    /inputs to import do not match/.test(theirs.text) &&
    step.program.some(({ id, options }) => options.import && callsOf(ours, id)[0]?.method === 'update'),
  'Importing what the state has': ({ step, before, ours }) =>
    /It cannot be imported: the state has it already/.test(ours.text) &&
    step.program.some(({ options }) => options.import && before.some((record) => record.id === options.import)),
  'Importing over a protected resource': ({ step, before, ours }) =>
    ours.calls.length === 0 &&
    step.program.some(({ id, name, options }) => {
      const [old] = recordsOf(before, id);
      const displaces = old?.protect && options.import && options.import !== old.id;
      return displaces && ours.text.includes(`"${name}": It is protected, and would be deleted`);
    }),
  '`--replace` with `--target`': ({ step, ours, theirs }) =>
    step.targets?.length &&
    step.replaces?.some(
      (urn) =>
        callsOf(theirs, idOf(urn)).length === 0 &&
        new RegExp(`"${idOf(urn)}\\w*": It (is protected|says .import.), and this run`).test(ours.text),
    ),
  '`--replace` of a renamed resource': ({ step, before, ours, theirs }) =>
    ours.succeeded &&
    /Target '.*' could not be found in the stack/.test(theirs.text) &&
    step.replaces?.some((urn) => !before.some((record) => record.urn === urn)),
  'A dependent that must not be deleted first': ({ ours }) =>
    ours.calls.length === 0 &&
    /would delete it first, but it (says `deleteBeforeReplace: false`|is not a target)/.test(ours.text),
  'Replacing a carrier': ({ before, ours, theirs }) =>
    before.some(
      ({ urn, deletedWith }) =>
        deletedWith &&
        new RegExp(
          `"${idOf(urn)}\\w*": (It is protected, and this run|It says .import., and this run|Replacing )`,
        ).test(ours.text) &&
        callsOf(theirs, idOf(deletedWith)).some(({ method }) => method === 'delete'),
    ),
  'An ignored path that is missing': ({ step, ours, theirs }) =>
    ours.succeeded &&
    /cannot ignore changes to .* are missing: "tags.a"/.test(theirs.text) &&
    step.program.some(({ options }) => options.ignoreChanges?.includes('tags.a')),
  'Removing a target that is still used': ({ step, ours, theirs }) =>
    /It is not deleted, because .* uses it/.test(ours.text) &&
    step.command === 'up' &&
    step.targets.some((urn) => !find(step.program, idOf(urn)) && theirs.resources.some((each) => each.urn === urn)),
  'Components and providers under `--target`': ({ ours, theirs }) =>
    ours.succeeded && /depends on '\S+Group::\w+' which was (was )?not specified in --target/.test(theirs.text),
  'Runs that break Pulumi': ({ step, ours, theirs }) =>
    ours.succeeded &&
    (step.targets?.length || step.program.some(({ options }) => options.aliases)) &&
    /panic: fatal|snapshot integrity failure|registered twice|could not find parent resource/.test(theirs.text),
};

/** Differences in one record, which spread to no other. */
const DETAILS: Record<string, (mismatch: Mismatch, trial: Trial) => unknown> = {
  "A secret's text": ({ aspect, id, ours, theirs }, trial) => {
    if (aspect !== 'secrecy' || theirs.some((path) => !ours.includes(path))) return false;
    const secrets = [...trial.before, ...trial.theirs.resources]
      .flatMap((record) => Object.values({ ...record.inputs }).concat(Object.values({ ...record.outputs })))
      .flatMap((value) => value?.secret ?? []);
    const holdsOne = (path: string) => {
      const [side, key] = path.split('.');
      const texts = recordsOf(trial.ours.resources, id).map((record) => String(revealed(record[side][key])));
      return texts.some((text) => secrets.some((secret) => chanceless(text).includes(chanceless(secret))));
    };
    return ours.every((path) => theirs.includes(path) || holdsOne(path));
  },
  // What is new and follows such a target has a record only here.
  '`--replace` with `--target`': ({ aspect, id, theirs }, { step }) => {
    const declared = find(step.program, id);
    const isOurTargetAlone = (other: string) =>
      step.replaces?.some((urn) => idOf(urn) === other && !step.targets?.includes(urn));
    const follows = step.targetDependents && declared && referencesOf(declared).some(isOurTargetAlone);
    return aspect === 'records' && theirs.length === 0 && follows;
  },
  'An import under `--target`': ({ id }, { step, ours, theirs }) => {
    const name = find(step.program, id)?.options.import;
    const [weHave, theyHave] = [ours, theirs].map(({ resources }) => resources.some((each) => each.id === name));
    return name && step.targets?.length && theyHave && !weHave;
  },
  'Components and providers under `--target`': ({ id }, { step }) =>
    !id.startsWith('t') && step.targets?.length && !step.targets.some((urn) => idOf(urn) === id),
};

const chanceless = (text: string) => text.replaceAll(/-[0-9a-f]{7}\b/g, '');

/** Sorts a step's mismatches into the names of listed differences, and the rest. */
export function explain(trial: Trial, mismatches: Mismatch[]) {
  const known = new Set<string>();
  const applies = (rules: object, ...subject: unknown[]) => {
    const name = Object.keys(rules).find((each) => rules[each](...subject));
    if (name) known.add(name);
    return name !== undefined;
  };
  const suspects = mismatches
    .filter(({ aspect }) => aspect === 'calls' || aspect === 'order')
    .flatMap(({ id, other }) => (other ? [id, other] : [id]));
  const differing = new Set(suspects.filter((id) => applies(FATES, factsOf(trial, id))));
  // The program is in dependency order.
  for (const declaration of trial.step.program) {
    const [old] = recordsOf(trial.before, declaration.id);
    const sources = Object.values(old?.propertyDependencies ?? {}).flatMap((urns) => urns.map(idOf));
    if ([...referencesOf(declaration), ...sources].some((id) => differing.has(id))) differing.add(declaration.id);
  }
  const isExplained = (mismatch: Mismatch) =>
    mismatch.aspect === 'result'
      ? applies(RESULTS, trial)
      : (FOLLOWS_FATE.includes(mismatch.aspect) && (differing.has(mismatch.id) || differing.has(mismatch.other))) ||
        applies(DETAILS, mismatch, trial);
  return { unexplained: mismatches.filter((mismatch) => !isExplained(mismatch)), known };
}

export const DIFFERENCES = Object.keys({ ...RESULTS, ...FATES, ...DETAILS });
