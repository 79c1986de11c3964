// The files that a program may read, told without evaluating it.
import { projectPath } from '../project/project.ts';
import { scalarText } from './data.ts';
import type { Call, Expression, Template } from './declarations.ts';

/** How many references are followed for one path. */
const MAX_LOOKUPS = 50;

interface Prefix {
  text: string;
  whole: boolean;
  /** It starts at the project's root. */
  rooted?: boolean;
}

/** A path that is written out names itself. Any other names the folder that its written start leads to. */
export function referencedPaths(template: Template, calls: Call[]): string[] {
  return calls.flatMap(({ argument }) => {
    const { text, whole, rooted } = prefixOf(argument, template, { lookups: 0 });
    const written = whole ? text : text.slice(0, text.lastIndexOf('/') + 1);
    const path = projectPath(rooted ? '.' : template.folder, written);
    // A path that could be anywhere must not drag every ignored file into the bundle.
    return path === undefined || (path === '.' && !whole) ? [] : [path];
  });
}

function prefixOf(expression: Expression, template: Template, budget: { lookups: number }): Prefix {
  const none = { text: '', whole: false };
  if (expression.kind === 'literal') {
    const text = scalarText(expression.value);
    return text === undefined ? none : { text, whole: true };
  }
  if (expression.kind === 'template') {
    const prefix: Prefix = { text: '', whole: true };
    for (const part of expression.parts) {
      const next = typeof part === 'string' ? { text: part, whole: true } : prefixOf(part, template, budget);
      if (prefix.text === '') prefix.rooted = next.rooted;
      prefix.text += next.text;
      if (!next.whole) return { ...prefix, whole: false };
    }
    return prefix;
  }
  if (expression.kind !== 'reference' || ++budget.lookups > MAX_LOOKUPS) return none;
  if (expression.written === '${pulumi.cwd}') return { text: template.folder, whole: true, rooted: true };
  if (expression.written === '${pulumi.rootDirectory}') return { text: '.', whole: true, rooted: true };
  const target = expression.steps.length === 0 ? template.names.get(expression.root) : undefined;
  if (target?.kind === 'variable') return prefixOf(target.value, template, budget);
  // A stack may set another value, but the default is the likely one.
  const fallback = target?.kind === 'config' ? target.fallback : undefined;
  return fallback && 'text' in fallback ? { text: fallback.text, whole: true } : none;
}
