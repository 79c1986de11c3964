// Where a run came from, in the pulumi CLI's words and in ours.
import { type Provenance, ProvenanceSchema } from '../../../model/runs.ts';

type Surroundings = Record<string, string>;

const BRANCH_PREFIX = 'refs/heads/';
const hasAny = (fields: object): boolean => Object.values(fields).some((value) => value !== undefined);

/** Undefined rather than an error if it does not fit: it must not stand in an update's way. */
export function provenanceOf(said: Surroundings): Provenance | undefined {
  const git = {
    repository: said['vcs.repo'] && [said['vcs.kind'], said['vcs.owner'], said['vcs.repo']].filter(Boolean).join('/'),
    branch: said['git.headName']?.replace(BRANCH_PREFIX, ''),
    commit: said['git.head'],
    dirty: said['git.dirty'] === undefined ? undefined : said['git.dirty'] === 'true',
  };
  const ci = {
    system: said['ci.system'],
    build: said['ci.build.id'],
    url: said['ci.build.url'],
    pullRequest: said['ci.pr.number'],
  };
  return ProvenanceSchema.safeParse({ ...(hasAny(git) && { git }), ...(hasAny(ci) && { ci }) }).data;
}

/** For a run that the pulumi CLI did not perform. */
export function surroundingsOf({ git, ci }: Provenance = {}): Record<string, string | undefined> {
  return {
    'git.head': git?.commit,
    'git.headName': git?.branch && BRANCH_PREFIX + git.branch,
    'git.dirty': git?.dirty?.toString(),
    'ci.system': ci?.system,
    'ci.build.id': ci?.build,
    'ci.build.url': ci?.url,
    'ci.pr.number': ci?.pullRequest,
  };
}
