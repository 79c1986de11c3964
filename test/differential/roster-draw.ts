// Draws programs for the roster provider, and edits of them. Every name is new, so no two calls race for one.
import { Random } from '../simulation/random.ts';

export interface Entry {
  type: 'roster_user' | 'roster_key' | 'roster_member';
  /** A reference is written `${label.property}`. */
  properties: Record<string, string | number>;
  createsFirst?: boolean;
  /** The label that it had until this step. */
  movedFrom?: string;
}
export type Entries = Record<string, Entry>;

/** The files of a world, by name. */
export type Files = Record<string, { keys: string[] } | string[]>;

export interface Step {
  version: string;
  entries: Entries;
  replaces?: string[];
  /** How updraft is run. */
  mode?: 'yes' | 'skip-preview' | 'saved-plan';
  /** What a person does to the world before the run. */
  byHand?: { deletesUser?: string; deletesKey?: string; deletesMember?: string; addsMember?: string };
  /** What makes the first run fail, and is gone before the second. */
  obstacle?: { takenName: string } | { strayKeyOf: string };
}

const VERSIONS = ['1.0.0', '2.0.0', '2.1.0'];
const REFERENCE = /\$\{(\w+)\./g;

const usedBy = ({ properties }: Entry) => [...JSON.stringify(properties).matchAll(REFERENCE)].map(([, label]) => label);
const labelsOf = (entries: Entries, type?: Entry['type']) =>
  Object.keys(entries).filter((label) => !type || entries[label].type === type);
const usersOf = (entries: Entries, used: string) =>
  labelsOf(entries).filter((label) => usedBy(entries[label]).includes(used));

/** Whether the entry says so, or the option spreads to it. */
const createsFirst = (entries: Entries, label: string): boolean =>
  Boolean(entries[label].createsFirst) || usersOf(entries, label).some((user) => createsFirst(entries, user));

export class RosterAuthor {
  readonly #random: Random;
  #names = 0;

  constructor(seed: number) {
    this.#random = new Random(seed);
  }

  first(): Step {
    const step = { version: this.#random.pick(['1.0.0', ...VERSIONS]), entries: {} };
    for (const type of ['user', 'user', 'key', 'key', 'key', 'member', 'member', 'member'])
      this.#add(step.entries, `roster_${type}` as Entry['type']);
    return step;
  }

  next(last: Step): Step {
    for (;;) {
      const step = this.#draw(last);
      if (!leaksUnderTofu(last.entries, step.entries)) return step;
    }
  }

  #draw(last: Step): Step {
    const random = this.#random;
    const entries = structuredClone(last.entries);
    for (const entry of Object.values(entries)) entry.movedFrom = undefined;
    const upgrades = random.chance(0.3);
    const step: Step = {
      version: (upgrades && VERSIONS[VERSIONS.indexOf(last.version) + 1]) || last.version,
      entries,
      mode: random.pick(['yes', 'yes', 'skip-preview', 'saved-plan']),
    };
    for (let edits = random.int(2, 4); edits > 0; edits--) this.#edit(entries);
    const twist = random.pick(['none', 'by hand', 'by hand', 'obstacle', 'obstacle', 'replace', 'move']);
    if (twist === 'by hand') step.byHand = this.#byHand(last.entries, entries);
    if (twist === 'obstacle') step.obstacle = this.#obstacle(last.entries, entries);
    if (twist === 'replace') step.replaces = this.#replaces(last.entries, entries);
    if (twist === 'move' || random.chance(0.15)) this.#move(last.entries, step);
    return step;
  }

  #fresh(prefix: string): string {
    return `${prefix}${++this.#names}`;
  }

  #add(entries: Entries, type: Entry['type']): void {
    const random = this.#random;
    const [user, key] = (['roster_user', 'roster_key'] as const).map((each) => random.pick(labelsOf(entries, each)));
    if (!user && type !== 'roster_user') return;
    const suffix = random.pick(['', `-\${${user}.id}`, `-\${${user}.name}`, ...(key ? [`-\${${key}.id}`] : [])]);
    const properties = {
      roster_user: { name: this.#fresh('user'), password_wo: this.#fresh('password-'), password_wo_version: 1 },
      roster_key: { user: `\${${user}.name}`, label: this.#fresh('key') },
      roster_member: {
        list: random.pick(['red', 'blue']),
        name: this.#fresh('member') + (key && random.chance(0.4) ? `-\${${key}.id}` : suffix),
      },
    }[type];
    entries[this.#fresh('r')] = { type, properties, createsFirst: random.chance(0.15) };
  }

  #remove(entries: Entries, label: string): void {
    for (const user of usersOf(entries, label)) {
      if (entries[user].type === 'roster_member' && this.#random.chance(0.4))
        entries[user].properties.name = this.#fresh('member');
      else this.#remove(entries, user);
    }
    delete entries[label];
  }

  #edit(entries: Entries): void {
    const random = this.#random;
    const [any, user, key, member] = ([undefined, 'roster_user', 'roster_key', 'roster_member'] as const).map((type) =>
      random.pick(labelsOf(entries, type)),
    );
    const set = (label: string | undefined, properties: Entry['properties']) =>
      label && Object.assign(entries[label].properties, properties);
    const rename = () => set(user, { name: this.#fresh('user') });
    random.pick([
      rename,
      rename,
      rename,
      () => set(user, { password_wo: this.#fresh('password-'), password_wo_version: random.int(1, 2) }),
      () => set(key, { label: this.#fresh('key') }),
      () => set(key, { user: `\${${user}.name}` }),
      () => set(member, { list: random.pick(['red', 'blue']) }),
      () => any && Object.assign(entries[any], { createsFirst: !entries[any].createsFirst }),
      () => any && this.#remove(entries, any),
      () => key && this.#remove(entries, key),
      () => this.#add(entries, random.pick(['roster_user', 'roster_key', 'roster_member'])),
      () => this.#add(entries, user ? 'roster_key' : 'roster_user'),
    ])();
  }

  /**
   * What is made again has an unknown id, for which tofu replaces its dependents with themselves. If they create first,
   * their delete then undoes their create. So a person spares what create-first spreads to.
   */
  #byHand(before: Entries, after: Entries): Step['byHand'] {
    const labels = labelsOf(before).filter((label) => !after[label] || !createsFirst(after, label));
    const entry = before[this.#random.pick(labels)];
    const addsMember = this.#random.maybe(0.3, () => this.#fresh('guest'));
    if (entry?.type === 'roster_user') return { addsMember, deletesUser: String(entry.properties.name) };
    if (entry?.type === 'roster_key') return { addsMember, deletesKey: `${entry.properties.label}@` };
    return { addsMember, deletesMember: entry && String(entry.properties.name).split('-')[0] };
  }

  #obstacle(before: Entries, after: Entries): Step['obstacle'] {
    const removed = labelsOf(before, 'roster_user').filter((label) => !after[label]);
    const named = labelsOf(after, 'roster_user').filter((label) => isRenamed(before, after, label));
    return this.#random.pick([
      ...removed.map((label) => ({ strayKeyOf: String(before[label].properties.name) })),
      ...named.map((label) => ({ takenName: String(after[label].properties.name) })),
    ]);
  }

  /** A user that keeps its name keeps its keys under tofu, and so cannot be deleted. Two objects cannot share a name. */
  #replaces(before: Entries, after: Entries): string[] {
    const labels = labelsOf(after).filter((label) => {
      if (!before[label]) return false;
      return after[label].type === 'roster_user' ? isRenamed(before, after, label) : !createsFirst(after, label);
    });
    return this.#random.some(labels, 0.5);
  }

  #move(before: Entries, step: Step): void {
    const from = this.#random.pick(labelsOf(step.entries).filter((label) => before[label]));
    if (!from || step.replaces?.includes(from)) return;
    // In the run that moves a user, tofu no longer deletes its keys before its rename.
    if (step.entries[from].type === 'roster_user' && isRenamed(before, step.entries, from)) return;
    const to = this.#fresh('r');
    step.entries = JSON.parse(JSON.stringify(step.entries).replace(new RegExp(`\\b${from}\\b`, 'g'), to));
    step.entries[to].movedFrom = from;
  }
}

const isRenamed = (before: Entries, after: Entries, label: string) =>
  before[label]?.properties.name !== after[label].properties.name;

/** tofu deletes a removed key that created first only after its user's rename. A fixed case shows that difference. */
function leaksUnderTofu(before: Entries, after: Entries): boolean {
  const next = (label: string) => after[label] ?? Object.values(after).find(({ movedFrom }) => movedFrom === label);
  return labelsOf(before, 'roster_key').some((key) => {
    const [user] = usedBy(before[key]);
    const isUserRenamed = next(user) && next(user).properties.name !== before[user].properties.name;
    return !next(key) && isUserRenamed && createsFirst(before, key);
  });
}
