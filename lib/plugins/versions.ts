// Versions, and constraints on them in Terraform's syntax or npm's.
import semver from 'semver';

export interface Constraint {
  text: string;
  /** The one version that it asks for, if it does. */
  exact: string | undefined;
  allows(version: string): boolean;
}

const MAX_CONSTRAINT_LENGTH = 256;
const VERSION = /^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?((?:-[\w.-]+)?(?:\+[\w.-]+)?)$/;
const CLAUSE = /^(~>|[<>!]=|[<>=])?\s*(\S+)$/;

/** Completes `v3.7` to `3.7.0`. Returns undefined if the text is not a version. */
export function parseVersion(text: string): string | undefined {
  const [, major, minor = 0, patch = 0, suffix] = VERSION.exec(text.trim()) ?? [];
  const version = `${major}.${minor}.${patch}${suffix}`;
  return semver.valid(version) ? version : undefined;
}

export const newestFirst = (versions: string[]): string[] => semver.rsort([...new Set(versions)]);
export const isOlder = (version: string, than: string): boolean => semver.lt(version, than);
export const isSameMajor = (a: string, b: string): boolean => semver.major(a) === semver.major(b);

/** Whether a version is neither a pre-release nor a build such as `1.0.0+dirty`. */
export const isRelease = (version: string): boolean => /^[\d.]+$/.test(version);

function terraformClause(text: string): Omit<Constraint, 'text'> | undefined {
  const [, operator = '=', written = ''] = CLAUSE.exec(text.trim()) ?? [];
  const bound = parseVersion(written);
  if (!bound) return undefined;
  if (operator === '=') return { exact: bound, allows: (version) => version === bound };
  if (operator !== '~>') {
    return { exact: undefined, allows: (version) => semver.cmp(version, operator as semver.Operator, bound) };
  }
  // Only the last part that is written may rise; `~> 3` is read as `~> 3.0`.
  const [major, minor] = [semver.major(bound), semver.minor(bound)];
  const below = VERSION.exec(written)?.[3] === undefined ? `${major + 1}.0.0-0` : `${major}.${minor + 1}.0-0`;
  return { exact: undefined, allows: (version) => semver.gte(version, bound) && semver.lt(version, below) };
}

/**
 * A constraint that is valid in both syntaxes means what it does in Terraform, so `3.7` is exactly 3.7.0. Returns
 * undefined if the text is valid in neither.
 */
export function parseConstraint(written: string): Constraint | undefined {
  const text = written.trim();
  if (text.length > MAX_CONSTRAINT_LENGTH) return undefined;
  const clauses = text.split(',').map(terraformClause);
  if (clauses.every((clause) => clause !== undefined)) {
    const exact = clauses.find((clause) => clause.exact)?.exact;
    return { text, exact, allows: (version) => clauses.every((clause) => clause.allows(version)) };
  }
  const range = semver.validRange(text.replaceAll(/,(?=\s*\S)/g, ' '), { includePrerelease: true });
  if (range === null) return undefined;
  return { text, exact: undefined, allows: (version) => semver.satisfies(version, range, { includePrerelease: true }) };
}
