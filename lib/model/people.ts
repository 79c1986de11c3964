// Who counts as the author of a run, for approvals.

interface Authorship {
  author: string;
  coauthors?: string[];
}

const authorsOf = ({ author, coauthors = [] }: Authorship): string[] => [author, ...coauthors];

/** Case never counts, and a name with no domain stands for that name at any domain. */
function isSamePerson(left: string, right: string): boolean {
  const [[name, domain], [otherName, otherDomain]] = [left.toLowerCase().split('@'), right.toLowerCase().split('@')];
  return name === otherName && (domain === undefined || otherDomain === undefined || domain === otherDomain);
}

/** The author of the run, if any, whom one of the names stands for. */
export function authorAmong(names: string[], run: Authorship): string | undefined {
  return authorsOf(run).find((author) => names.some((name) => isSamePerson(name, author)));
}

/** Everyone but `author` who is an author of one of the parts. */
export function coauthorsOf(author: string, parts: Authorship[]): string[] | undefined {
  const others = [...new Set(parts.flatMap(authorsOf))].filter((each) => each !== author);
  return others.length > 0 ? others : undefined;
}
