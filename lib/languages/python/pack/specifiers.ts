// The names and versions of Python's packages, and constraints on them as PEP 440 and Poetry write them.

const VERSION =
  /^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[._-]?(a|b|c|rc|alpha|beta)[._-]?(\d*))?(?:(?:[._-]?post|-)(\d+))?(?:[._-]?dev(\d*))?(?:\+.*)?$/i;
const CLAUSE = /(===?|~=|!=|<=?|>=?|[=^~])?\s*([\w*][\w.*+!-]*)/g;
const RELEASE_PARTS = 6;
const LAST = Number.MAX_SAFE_INTEGER;

/** The spelling by which two names of one package are equal. */
export const canonicalName = (name: string): string => name.toLowerCase().replace(/[-_.]+/g, '-');

/** The start of a requirement, such as `requests[socks]>=2; os_name == "posix"`. */
export function parseRequirement(
  text: string,
): { name: string; extras: string[]; constraint: string; marker: string | undefined } | undefined {
  const [, name, extras = '', rest = ''] =
    /^\s*([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*((?:[<>=!~(@;].*)?)$/s.exec(text) ?? [];
  if (!name) return undefined;
  const isUrl = rest.startsWith('@');
  const [constraint = '', marker] = rest.split(isUrl ? /\s;|;\s/ : ';');
  return {
    name: canonicalName(name),
    extras: (extras.match(/[\w.-]+/g) ?? []).map(canonicalName),
    constraint: isUrl ? '' : constraint.trim(),
    marker,
  };
}

const releaseOf = (version: string): number[] => (VERSION.exec(version)?.[2] ?? '0').split('.').map(Number);

/** Numbers that sort as the versions do. */
function rankOf(version: string): number[] {
  const [, epoch = 0, , phase, count, post = -1, dev] = VERSION.exec(version) ?? [];
  const release = releaseOf(version);
  const final = dev !== undefined && post === -1 ? -1 : 3;
  const stage = phase ? Math.min('abcr'.indexOf(phase.charAt(0).toLowerCase()), 2) : final;
  const parts = Array.from({ length: RELEASE_PARTS }, (_, index) => release[index] ?? 0);
  return [epoch, ...parts, stage, count ?? 0, post, dev ?? LAST].map(Number);
}

export function compareVersions(left: string, right: string): number {
  const other = rankOf(right);
  return rankOf(left).reduce((order, part, index) => order || part - (other[index] ?? 0), 0);
}

function meets(version: string, operator: string, bound: string): boolean {
  const [own, wanted] = [releaseOf(version), releaseOf(bound.replace(/\.?\*.*/, ''))];
  const shares = (count: number): boolean => wanted.slice(0, count).every((part, index) => part === (own[index] ?? 0));
  if (bound === '*') return true;
  const order = compareVersions(version, bound.replace(/\.\*.*/, ''));
  const isEqual = bound.includes('*') ? shares(wanted.length) : order === 0;
  switch (operator) {
    case '~=':
      return order >= 0 && shares(wanted.length - 1);
    case '~':
      return order >= 0 && shares(2);
    case '^':
      return order >= 0 && shares(wanted.findIndex((part) => part > 0) + 1 || wanted.length);
    case '!=':
      return !isEqual;
    case '<':
      return order < 0;
    case '<=':
      return order <= 0;
    case '>':
      return order > 0;
    case '>=':
      return order >= 0;
    default:
      return isEqual;
  }
}

/** An empty constraint allows every version. */
export function allows(constraint: string, version: string): boolean {
  return constraint
    .split(/\|\|?/)
    .some((each) =>
      [...each.matchAll(CLAUSE)].every(([, operator = '==', bound = '']) => meets(version, operator, bound)),
    );
}

/** Whether some release of a minor version of Python, such as `3.12`, meets the constraint. */
export function allowsPython(constraint: string, minor: string): boolean {
  const named = constraint.match(/3\.\d+\.\d+/g) ?? [];
  const releases = [`${minor}.0`, `${minor}.99`, ...named.filter((each) => each.startsWith(`${minor}.`))];
  return releases.some((each) => allows(constraint, each));
}
