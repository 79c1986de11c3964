// The real tofu and updraft deploy the same programs with the roster provider, and must leave the same world.
// DIFFERENTIAL_SEEDS says how many seeds run, and DIFFERENTIAL_FIRST_SEED from which.
import { createHash } from 'node:crypto';
import { expect, it } from 'vitest';
import { useSharedService } from '../support/shared-service.ts';
import { describeWith } from '../support/tools.ts';
import { type Entries, type Files, RosterAuthor, type Step } from './roster-draw.ts';
import { editWorld, makeOurs, makeTofu, type Side } from './roster-engines.ts';

const { DIFFERENTIAL_SEEDS = 2, DIFFERENTIAL_FIRST_SEED = 1 } = process.env;
const SEEDS = Array.from({ length: Number(DIFFERENTIAL_SEEDS) }, (_, index) => Number(DIFFERENTIAL_FIRST_SEED) + index);
const EDITS = 3;
const PASSWORD = 'correct-horse-battery';

/** A list with no members is there or not, by how far a failed run has come. */
const worldOf = ({ world }: Side) =>
  Object.fromEntries(Object.entries(world.read()).filter(([, content]) => content.length !== 0));

function dropKeys(files: Files, isDropped: (key: string, file: string) => boolean): void {
  for (const [file, content] of Object.entries(files))
    if (!Array.isArray(content)) content.keys = content.keys.filter((key) => !isDropped(key, file));
}

function meddle(files: Files, { byHand = {}, obstacle }: Step): void {
  const { deletesUser, deletesKey, deletesMember, addsMember } = byHand;
  // A key that creates first outlives its user's rename under both engines, and would keep that user from being deleted.
  dropKeys(files, (key, file) => file !== `user-${key.split('@')[1]}.json`);
  if (deletesUser) delete files[`user-${deletesUser}.json`];
  if (deletesKey) dropKeys(files, (key) => key.startsWith(deletesKey));
  for (const [file, names] of Object.entries(files))
    if (Array.isArray(names)) files[file] = names.filter((name) => name.split('-')[0] !== deletesMember);
  if (addsMember) files['list-red.json'] = [...(files['list-red.json'] ?? []), addsMember].sort();
  if (obstacle?.takenName) files[`user-${obstacle.takenName}.json`] = { keys: [] };
  if (obstacle?.strayKeyOf) files[`user-${obstacle.strayKeyOf}.json`].keys.push('stray');
}

function mend(files: Files, { obstacle }: Step): void {
  if (obstacle?.takenName) delete files[`user-${obstacle.takenName}.json`];
  dropKeys(files, (key) => key === 'stray');
}

describeWith(['tofu', 'roster'], 'tofu and updraft', () => {
  const service = useSharedService();

  async function makePair() {
    const sides = [await makeOurs(service), makeTofu()];
    let last: Step | undefined;

    /** Runs both engines, and gives what they have printed. */
    async function both(act: (side: Side) => ReturnType<Side['run']>, code: number, step?: Step) {
      const ended = await Promise.all(sides.map(act));
      const [ours, theirs] = ended.map(({ stdout, stderr }) => stdout + stderr);
      const story = `from ${JSON.stringify(last)}\nto ${JSON.stringify(step)}\n\nupdraft:\n${ours}\ntofu:\n${theirs}\n`;
      expect(
        ended.map((each) => each.code),
        story,
      ).toEqual([code, code]);
      return story;
    }

    /** Gives the two worlds that the step leaves, and the story of it. */
    async function play(step: Step) {
      for (const side of sides) editWorld(side, (files) => meddle(files, step));
      let story = '';
      if (step.obstacle) {
        story = await both((side) => side.deploy(step), 1, step);
        for (const side of sides) editWorld(side, (files) => mend(files, step));
      }
      story += await both((side) => side.deploy(step), 0, step);
      last = step;
      return { worlds: sides.map(worldOf), story };
    }

    async function take(step: Step) {
      const { worlds, story } = await play(step);
      expect(worlds[0], story).toEqual(worlds[1]);
      return worlds[0];
    }

    async function destroy() {
      for (const side of sides) editWorld(side, (files) => meddle(files, {} as Step));
      const story = await both((side) => side.destroy(), 0);
      expect(worldOf(sides[0]), story).toEqual(worldOf(sides[1]));
      return worldOf(sides[0]);
    }
    return { sides, play, take, destroy };
  }

  const team = (name: string, password_wo_version: number, keys: Record<string, boolean>): Step => ({
    version: '2.1.0',
    entries: {
      ada: {
        type: 'roster_user',
        properties: { name, password_wo: PASSWORD + password_wo_version, password_wo_version },
      },
      ...(Object.fromEntries(
        Object.entries(keys).map(([label, createsFirst]) => [
          label,
          { type: 'roster_key', properties: { user: '${ada.name}', label }, createsFirst },
        ]),
      ) as Entries),
    },
  });

  it('leave one key after a rename, and show a write-only value nowhere', async () => {
    const { sides, play, take } = await makePair();
    const [ours, tofu] = sides;
    await take(team('ada', 1, { laptop: false, phone: false }));
    const passwordSha256 = createHash('sha256').update(`${PASSWORD}2`).digest('hex');
    const { worlds, story } = await play(team('grace', 2, { laptop: false, tablet: true }));
    const expected = { 'user-grace.json': { id: 'u-ada', keys: ['laptop@grace', 'tablet@grace'], passwordSha256 } };
    expect(worlds).toEqual([expected, expected]);

    // A record keeps the value among its inputs, encrypted. Its outputs lack it even when they are decrypted.
    const exported = await Promise.all([ours.run('stack', 'export', '--show-secrets'), ours.run('stack', 'export')]);
    const outputs = JSON.parse(exported[0].stdout).deployment.resources.map((record) => record.outputs);
    const printed = story.slice(story.indexOf('updraft:'));
    for (const text of [
      printed,
      JSON.stringify(outputs),
      exported[1].stdout,
      (await tofu.run('state', 'pull')).stdout,
    ]) {
      expect(text).toContain('password_wo');
      expect(text).not.toContain(PASSWORD);
    }

    // tofu remembers that a removed resource created first, and deletes it last, which is too late for a key.
    const removed = await play(team('hedy', 2, {}));
    expect(removed.worlds.map((world) => world['user-hedy.json'].keys)).toEqual([[], ['tablet@grace']]);
  });

  it('change nothing when a release adds an attribute under the same schema version, nor on the way back', async () => {
    const [ours, tofu] = (await makePair()).sides;
    const entries: Entries = { bo: { type: 'roster_member', properties: { list: 'team', name: 'bo' } } };
    const seen = [];
    for (const [version, ...flags] of [['2.0.0'], ['2.1.0'], ['2.0.0'], ['2.1.0', '--no-refresh']]) {
      const ended = await Promise.all([
        ours.deploy({ version, entries }, '--json', ...flags),
        tofu.deploy({ version, entries }),
      ]);
      const added = ended.map(({ stdout }) => Number(/Resources: (\d+) added/.exec(stdout)[1]));
      const { resources } = JSON.parse((await ours.run('stack', 'export')).stdout).deployment;
      const { __meta, ...attributes } = resources.at(-1).outputs;
      const theirs = JSON.parse((await tofu.run('state', 'pull')).stdout).resources[0].instances[0].attributes;
      expect(attributes).toEqual(theirs);
      expect(ended[0].stdout).toContain(' 0 changed, 0 destroyed');
      seen.push([...added, attributes.title]);
    }
    expect(seen).toEqual([
      [1, 1, undefined],
      [0, 0, ''],
      [0, 0, undefined],
      [0, 0, ''],
    ]);
  });

  it.for(SEEDS)('leave the same world after the edits of seed %i', async (seed) => {
    const { take, destroy } = await makePair();
    const author = new RosterAuthor(seed);
    let step = author.first();
    expect(await take(step)).not.toEqual({});
    for (let edit = 0; edit < EDITS; edit++) {
      step = author.next(step);
      await take(step);
    }
    const left = Object.values(await destroy()).flat();
    expect(left.filter((name) => !String(name).startsWith('guest'))).toEqual([]);
  });
});
