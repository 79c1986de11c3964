// The tree of commands. `updraft NAME` is declared in commands/NAME.ts or commands/NAME/command.ts.
//
// Those modules are loaded at every start, even for `updraft version`. So a command that needs anything heavy keeps its
// work in other files of its folder, and imports them inside its action.

import { Command, Option } from 'commander';
import { plain } from '../display/terminal/text.ts';
import { registerApprovals } from './commands/approvals/command.ts';
import { registerAudit } from './commands/audit.ts';
import { registerConfig } from './commands/config/command.ts';
import { registerConsole } from './commands/console/command.ts';
import { registerDeploy, registerRollback } from './commands/deploy/command.ts';
import { registerDoctor } from './commands/doctor/command.ts';
import { registerEnv } from './commands/env.ts';
import { registerGenTypes } from './commands/gen-types/command.ts';
import { registerImport } from './commands/import/command.ts';
import { registerLogin } from './commands/login/command.ts';
import { registerLogs } from './commands/logs/command.ts';
import { registerNew } from './commands/new/command.ts';
import { registerOidc } from './commands/oidc.ts';
import { registerPlugin } from './commands/plugin/command.ts';
import { registerPolicy } from './commands/policy/command.ts';
import { registerRescue } from './commands/rescue.ts';
import { registerRetention } from './commands/retention.ts';
import { registerRuns } from './commands/runs/command.ts';
import { registerServe } from './commands/serve.ts';
import { registerService } from './commands/service.ts';
import { registerStack } from './commands/stack/command.ts';
import { registerState } from './commands/state/command.ts';
import { registerToken } from './commands/token.ts';
import { registerTrigger } from './commands/trigger/command.ts';
import { registerWebhook } from './commands/webhook/command.ts';
import type { CliContext } from './context.ts';
import { examples } from './options.ts';
import { COLOR_CHOICES } from './output.ts';
import { VERSION } from './version.ts';

export function buildProgram(context: CliContext): Command {
  const program = new Command('updraft')
    .description('Deploy infrastructure through a service that finishes every run')
    .option('-C, --cwd <dir>', 'act as if started in this folder')
    .option('-s, --stack <name>', 'the stack to act on, instead of the selected one')
    .addOption(new Option('--color <when>', 'colour the output').choices(COLOR_CHOICES).default('auto'))
    .option('--non-interactive', 'never ask a question')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(plain(text)) })
    .addHelpText('after', examples('updraft new', 'updraft up'))
    .exitOverride()
    .hook('preAction', () => {
      context.options = program.opts();
      context.output.color = program.opts().color;
    });

  // The help page lists the commands in this order.
  registerNew(program, context);
  registerLogin(program, context);
  registerStack(program, context);
  registerConfig(program, context);
  registerEnv(program, context);
  registerDeploy(program, context);
  registerRuns(program, context);
  registerApprovals(program, context);
  registerPolicy(program, context);
  registerConsole(program, context);
  registerLogs(program, context);
  registerTrigger(program, context);
  registerWebhook(program, context);
  registerImport(program, context);
  registerRollback(program, context);
  registerState(program, context);
  registerPlugin(program, context);
  registerGenTypes(program, context);
  registerToken(program, context);
  registerOidc(program, context);
  registerAudit(program, context);
  registerRetention(program, context);
  registerServe(program, context);
  registerService(program, context);
  registerDoctor(program, context);
  registerRescue(program, context);
  program
    .command('version')
    .description("Print this CLI's version")
    .addHelpText('after', examples('updraft version'))
    .action(() => context.output.print(VERSION));
  return program;
}
