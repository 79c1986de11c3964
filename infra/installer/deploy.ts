// `updraft service install`. Every step is safe to repeat, so an install that broke off can simply be run again.

import { join } from 'node:path';
import semver from 'semver';
import { newToken } from '../../lib/access/tokens.ts';
import type { InstallFlags } from '../../lib/cli/commands/service.ts';
import type { CliContext } from '../../lib/cli/context.ts';
import { confirm } from '../../lib/cli/prompt.ts';
import { UserError } from '../../lib/model/diagnostics.ts';
import { DEFAULT_RETENTION, describeRetention } from '../../lib/model/retention.ts';
import { EnvironmentVariablesSchema } from '../../lib/model/topology.ts';
import { startRetention } from '../../lib/retention/admin.ts';
import { Store } from '../../lib/store/store.ts';
import { TokenStore } from '../../lib/store/tokens.ts';
import { type Installation, type Outputs, parseTextMap, RELEASE } from '../installation.ts';
import { changeOptions, describeOptions, type Options } from '../options.ts';
import { type Account, openAccount } from './account.ts';
import { inScratch, synthesise } from './assembly.ts';
import { Toolkit } from './toolkit.ts';

export async function install(context: CliContext, flags: InstallFlags): Promise<void> {
  const { name } = changeOptions({ name: flags.name }, {});
  if (!flags.yes && !context.interactive) {
    throw new UserError('There is nobody to confirm the installation', 'Pass --yes.');
  }
  const account = await openAccount(flags.region);
  const earlier = await account.findInstallation(name);
  if (earlier) checkUpgradable(name, earlier);

  await inScratch(async (scratch) => {
    const assembly = join(scratch, 'assembly');
    const options = await synthesise(context, { earlier: earlier?.options() ?? { name }, flags, scratch, assembly });
    context.output.note(describePlan(account, earlier, options));
    if (!flags.yes && !(await confirm(context, 'Go ahead?'))) throw new UserError('Nothing was changed');
    const toolkit = new Toolkit(context, account, scratch);
    if (!(await toolkit.bootstrap())) throw brokeOff('bootstrap the account');
    if (!(await toolkit.deploy(assembly))) throw brokeOff(`deploy the stack ${name}`);
  });

  const outputs = (await account.findInstallation(name))?.outputs;
  if (!outputs) throw brokeOff(`finish the stack ${name}`);
  const store = new Store(account.connect(EnvironmentVariablesSchema.parse(parseTextMap(outputs.Environment))));
  // We ask the table, and not the stack, whether this is the first install, since one may have broken off just before
  // this.
  const token = flags.newToken || (await store.open(TokenStore).isEmpty()) ? newToken() : undefined;
  const isNew = await startRetention(store, Date.now());
  if (token) await store.open(TokenStore).register(token, { user: 'admin', role: 'admin' });
  report(context, outputs, token, flags.json);
  if (isNew)
    context.output.note(
      `History is kept ${describeRetention(DEFAULT_RETENTION)}. \`updraft retention set\` changes that.`,
    );
}

function checkUpgradable(name: string, { release, status }: Installation): void {
  if (semver.gt(release, RELEASE)) {
    throw new UserError(
      `The installation ${name} runs updraft ${release}, and this is the older ${RELEASE}`,
      `An older release may not read what a newer one has stored. Install updraft ${release} or later, then try again.`,
    );
  }
  if (status.endsWith('_IN_PROGRESS')) {
    throw new UserError(`CloudFormation is at work on ${name} (${status})`, 'Try again when it has finished.');
  }
}

function describePlan(account: Account, earlier: Installation | undefined, options: Options): string {
  const action = earlier?.outputs
    ? `Upgrading ${options.name} from ${earlier.release} to`
    : `Installing ${options.name} at`;
  const before = earlier && describeOptions(earlier.options());
  const lines = Object.entries(describeOptions(options)).map(([flag, value]) => {
    const was = before && before[flag] !== value ? ` (was ${before[flag]})` : '';
    return `  ${flag.padEnd(26)}${value}${was}`;
  });
  return [`${action} release ${RELEASE}, in ${account.description}:`, ...lines].join('\n');
}

function brokeOff(action: string): UserError {
  return new UserError(
    `The CDK Toolkit did not ${action}`,
    'Its messages above say why. CloudFormation finishes or rolls back by itself; then run this command again.',
  );
}

function report({ output }: CliContext, outputs: Outputs, token: string | undefined, json: boolean | undefined): void {
  const { Url: url, WorkerRole, LongPoolRole, ProgramRole, AlarmTopic: alarmTopic, DnsTarget: dnsTarget } = outputs;
  const workerRoles = [WorkerRole, LongPoolRole, ProgramRole ?? []].flat();
  if (json) output.printJson({ url, token, workerRoles, alarmTopic, dnsTarget });
  else output.print([`URL: ${url}`, ...(token ? [`Admin token: ${token}`] : [])].join('\n'));
  if (dnsTarget) output.note(`Point ${new URL(url).host} at ${dnsTarget} with a CNAME record.`);
  output.note(token ? 'Keep the token: it is shown only once.' : 'Tokens are as they were. --new-token adds one.');
  output.note(['A deploy role must trust each of:', ...workerRoles].join('\n  '));
  output.note(`Next: updraft login ${url}, then updraft doctor.`);
}
