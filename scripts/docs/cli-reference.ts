// Every command's help, as one page.
import type { Command } from 'commander';
import { CliContext } from '../../lib/cli/context.ts';
import { buildProgram } from '../../lib/cli/program.ts';
import { fenced, table } from './markdown.ts';

const nameOf = (command: Command): string =>
  command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();

const childrenOf = (command: Command): Command[] =>
  command
    .createHelp()
    .visibleCommands(command)
    .filter((child) => command.commands.includes(child));

const withDescendants = (command: Command): Command[] => [command, ...childrenOf(command).flatMap(withDescendants)];

/** Help is plain text, so the characters that Markdown would interpret are escaped, except between backticks. */
const prose = (text: string): string =>
  text.replace(/`[^`]*`|[<*[]/g, (found) => (found.length === 1 ? `\\${found}` : found));

/** What `--help` prints after the part that commander writes. */
function epilogueOf(command: Command): string {
  let text = '';
  command.configureOutput({ writeOut: (more) => (text += more) });
  command.outputHelp();
  return text.slice(command.helpInformation().length).trim();
}

function flagsOf(command: Command): string[][] {
  const help = command.createHelp();
  return [
    ...command.registeredArguments
      .filter((each) => each.description)
      .map((each) => [each.name(), help.argumentDescription(each)]),
    ...command.options.filter((each) => !each.hidden).map((each) => [each.flags, help.optionDescription(each)]),
  ].map(([term, text = '']) => [`\`${term}\``, prose(text)]);
}

function sectionOf(command: Command): string[] {
  const depth = Math.max(2, nameOf(command).split(' ').length);
  const aliases = command.aliases().map((alias) => `\`${alias}\``);
  const [notes = '', examples = ''] = epilogueOf(command).split(/^Examples?:\n/m);
  const flags = flagsOf(command);
  return [
    `${'#'.repeat(depth)} ${nameOf(command)}`,
    `\`${`${nameOf(command)} ${command.usage()}`.trim()}\`${aliases.length > 0 ? ` (also ${aliases.join(', ')})` : ''}`,
    prose(command.description()).replace(/\.?$/, '.'),
    /^ /m.test(notes) ? fenced('text', notes.trim()) : prose(notes.trim()),
    flags.length > 0 ? table(['Argument or flag', 'Meaning'], flags) : '',
    fenced('sh', examples.replace(/^ {2}\$ /gm, '')),
  ].filter(Boolean);
}

export function cliReference(): string {
  const program = buildProgram(new CliContext(''));
  const link = (command: Command): string => `[\`${command.name()}\`](#${nameOf(command).replaceAll(' ', '-')})`;
  const index = childrenOf(program).map((command) => [
    link(command),
    prose(command.summary() || command.description()),
    childrenOf(command).map(link).join(', '),
  ]);
  return [
    '# Commands',
    'This page lists every command of the CLI with its flags. `npm run docs` generates it from the code, and `--help` prints the same text:',
    fenced('sh', 'updraft stack import --help'),
    'A subcommand also takes the flags of its parent commands, so every command takes [the flags of `updraft`](#updraft). [The command line](../deploy/cli.md) explains how the commands work together.',
    table(['Command', 'What it does', 'Subcommands'], index),
    ...withDescendants(program).flatMap(sectionOf),
  ].join('\n\n');
}
