// All that a script may have been written against, a line each: commands, flags and routes.
// Before a release: npx tsx test/support/surface.ts > test/fixtures/released.txt
import { fileURLToPath } from 'node:url';
import { CliContext } from '../../lib/cli/context.ts';
import { buildProgram } from '../../lib/cli/program.ts';
import { routes } from '../../lib/contract/routes.ts';

function commandLines(command, parents = ''): string[] {
  const flags = command.options.flatMap(({ short, long }) => [short ?? [], long ?? []].flat());
  const name = parents + command.name();
  const below = command.commands.flatMap((each) => commandLines(each, `${name} `));
  return [`${name}: ${[...command.aliases(), ...flags].join(' ')}`, ...below];
}

/** Each line is `PLACE: NAME NAME...`. */
export function surface(): string {
  const paths = Object.values(routes).map(({ method, path }) => `${method} ${path}: `);
  const lines = [...commandLines(buildProgram(new CliContext(''))), ...paths];
  return lines
    .map((line) => line.trim())
    .sort()
    .join('\n');
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(surface());
