// What `updraft stack import` does with a Terraform state. It reads the state with the providers of the HCL project, and
// afterwards has the stack take the place that the state had: its workspace, and its address in the backend.
import { ApiError } from '../../../client/calls.ts';
import { loadProgram } from '../../../languages/load.ts';
import { pinProject } from '../../../languages/project/pins.ts';
import type { FormerHome } from '../../../languages/roles.ts';
import { type ImportHost, importTerraformState } from '../../../migrate/terraform/import.ts';
import { ADDRESS_FORMS, BackendAddressSchema } from '../../../model/backend-addresses.ts';
import type { Deployment } from '../../../model/checkpoint.ts';
import { UserError } from '../../../model/diagnostics.ts';
import { formatStackName, type StackName } from '../../../model/names.ts';
import { hostPlatform } from '../../../plugins/names.ts';
import { localLaunchOf } from '../../../plugins/workspace.ts';
import type { CliContext } from '../../context.ts';
import type { PluginFlags } from '../../options.ts';
import { withPlugins } from '../../plugins.ts';
import { gatherProject } from '../../run/gather.ts';
import { setConfig } from '../config/change.ts';

interface Flags extends PluginFlags {
  file?: string;
  backendAddress?: string;
}

const SET_ADDRESS = '`updraft stack settings --backend-address ADDRESS`';

async function takeAddress(context: CliContext, stack: StackName, address: string | undefined): Promise<void> {
  const { output } = context;
  const summary = 'terraform_remote_state does not find this stack yet, and goes on reading the old state';
  if (!BackendAddressSchema.safeParse(address).success)
    return output.warn(summary, `The backend's configuration is partial. Run ${SET_ADDRESS}, with ${ADDRESS_FORMS}.`);
  try {
    const body = { address: address ?? null };
    const { backend } = await (await context.client()).call('setBackendAddress', { stack, body });
    output.note(
      `In the stacks of ${backend?.scope}, terraform_remote_state now reads this stack in place of ${address}.`,
    );
    if (backend?.scope !== stack.org)
      output.note(`For all of ${stack.org} to do so, run ${SET_ADDRESS} with a token that reaches that org.`);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    output.warn(summary, `${error.message}\nAfterwards run ${SET_ADDRESS}, with ${address}.`);
  }
}

async function takePlace(context: CliContext, stack: StackName, home: FormerHome, flags: Flags): Promise<void> {
  if (home.setting) {
    const { key, value } = home.setting;
    await setConfig(context, key, value, { plaintext: true });
    context.output.note(`Set ${key} to ${value} in the stack file, so that terraform.workspace keeps its value.`);
  }
  if (flags.backendAddress || home.backend)
    await takeAddress(context, stack, flags.backendAddress ?? home.backend?.address);
}

/** The secrets in `deployment` are in clear. Call `afterImport` once the service has accepted it. */
export async function fromTerraform(
  context: CliContext,
  stack: StackName,
  data: unknown,
  flags: Flags,
): Promise<{ deployment: Deployment; afterImport(): Promise<void> }> {
  const found = await context.findProject();
  const gathered = found && (await gatherProject(context, stack, {}, { inherits: true }));
  if (!gathered) {
    throw new UserError(
      'A Terraform state can only be imported into an HCL project',
      'Keep your .tf files: updraft runs them as they are. In their folder, run `updraft stack init NAME`, and import the state there. If that folder has a Pulumi.yaml, give it `runtime: hcl`.',
    );
  }
  const { root, project } = found;
  if (project.name !== stack.project)
    throw new UserError(
      `${formatStackName(stack)} is not a stack of project ${project.name}`,
      "Run the command in that project's folder.",
    );
  if (gathered.errors.length > 0) throw new UserError(gathered.errors);
  const { requirements } = loadProgram(gathered.files);
  const deployment = await withPlugins(context, { root, pluginDir: flags.pluginDir }, (workspace) => {
    const launchesOf: ImportHost['launchesOf'] = async (statePlugins) => {
      const needed = requirements.filter((each) => statePlugins.some((plugin) => plugin.package === each.package));
      // The program's source counts, since the state may name the same provider on the other public registry.
      const others = statePlugins.filter((plugin) => !needed.some((each) => each.package === plugin.package));
      const wanted = { root, requirements: needed, statePlugins: others };
      const plugins = await pinProject(workspace, { ...wanted, mode: 'use', platforms: [hostPlatform] });
      return Promise.all(plugins.flatMap(({ pin, copy }) => (copy ? localLaunchOf(workspace, { pin, copy }) : [])));
    };
    const packages = new Map(requirements.flatMap(({ source, package: name }) => (source ? [[source, name]] : [])));
    return importTerraformState({ stack, packages, launchesOf }, data);
  });
  const home = gathered.formerHome(flags.file === '-' ? undefined : flags.file);
  return { deployment, afterImport: () => takePlace(context, stack, home, flags) };
}
