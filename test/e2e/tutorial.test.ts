// docs/tutorial.md from top to bottom, as a reader with no AWS account follows it. test/install runs its one AWS step.
import { cpSync, readdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { ROOT } from '../docs/pages.ts';
import { startShell } from '../docs/shell.ts';
import { missingLines, RUN_ID, STEPS } from '../docs/tutorial.ts';
import { makeProject } from '../support/cli.ts';
import { temporaryFolder } from '../support/service.ts';
import { describeWith, pluginDir, toolPath } from '../support/tools.ts';

/** Each block has a shell of its own, which takes over the folder and the variables of the one before. */
const SAME_TERMINAL = `
exec 2>&1
if [ -f "$SAVED_SHELL" ]; then . "$SAVED_SHELL"; cd "$PWD"; fi
set -a
trap 'export -p > "$SAVED_SHELL"' EXIT
`;

function makeReader() {
  const files = { '.tofurc': `provider_installation {\n  filesystem_mirror { path = "${pluginDir}" }\n}\n` };
  const project = makeProject(undefined, files, { UPDRAFT_PLUGIN_DIR: pluginDir });
  cpSync(join(ROOT, 'examples/tutorial'), join(project.dir, 'examples/tutorial'), { recursive: true });
  project.write({ '.gitconfig': '[user]\nname = Test\nemail = test@example.com\n' });
  const variables = {
    PATH: [dirname(toolPath('tofu')), process.env.PATH].join(delimiter),
    TF_CLI_CONFIG_FILE: join(project.dir, '.tofurc'),
    GIT_CONFIG_GLOBAL: join(project.dir, '.gitconfig'),
    GIT_CONFIG_NOSYSTEM: '1',
    SAVED_SHELL: join(temporaryFolder(), 'shell'),
  };
  onTestFinished(async () => {
    await project.run(['serve', '--data', 'team-service', '--stop']);
    project.remove();
  });
  return { project, variables };
}

describeWith(['tofu', 'opa', 'random'], 'the tutorial', () => {
  it('runs as it is written, and prints what it shows', async () => {
    const { project, variables } = makeReader();
    let team = { url: '', token: '' };
    let lastRun = '';

    for (const { commands, shown } of STEPS.filter((step) => !step.commands.includes('service install'))) {
      if (/^updraft serve .*--json$/.test(commands)) {
        const otherTerminal = startShell(project, commands, variables);
        let printed = '';
        otherTerminal.child.stdout.on('data', (text) => (printed += text));
        await otherTerminal.printed(/\}\n/);
        expect(missingLines(shown, printed), printed).toEqual([]);
        team = JSON.parse(printed);
        continue;
      }
      const typed = commands.replace(/\bURL\b/, team.url).replace(/\bRUN\b/, lastRun);
      const pasted = commands.includes('updraft login') ? team.token : '';
      const { code, stdout } = await startShell(project, SAME_TERMINAL + typed, variables, pasted).done;
      const expected = { code: /^error:/m.test(shown) ? 1 : 0, missing: [] };
      expect({ code, missing: missingLines(shown, stdout) }, `${typed}\n${stdout}`).toEqual(expected);
      lastRun = stdout.match(RUN_ID)?.at(-1) ?? lastRun;
    }

    expect(readdirSync(project.dir).filter((name) => !name.startsWith('.'))).toEqual(['examples']);
  });
});

it('a line of output that differs, or is out of order, is found', () => {
  expect(missingLines('at 127.0.0.1:1\n...\nb\nc', 'at 127.0.0.1:22\nx\nc\nb')).toEqual(['c']);
  expect(missingLines('1 to update', '1 to update, 1 to delete')).toEqual(['1 to update']);
});
