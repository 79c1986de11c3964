// Which plugin a program's request asks for: by its version and download URL, or by a package that it has registered.
import { hashOfJson } from '../encoding/hashes.ts';
import { UserError } from '../model/diagnostics.ts';
import { NameSchema } from '../model/names.ts';
import { type PluginChoice, PluginChoiceSchema } from '../model/pins.ts';
import { parseVersion } from '../plugins/versions.ts';
import type { PackageRequest, PluginFields } from '../providers/pulumi/monitor-protocol.ts';

function versionOf(text: string): string | undefined {
  const version = parseVersion(text);
  if (version || text === '') return version;
  throw new UserError(
    `${JSON.stringify(text.slice(0, 100))} is not a plugin's version`,
    'Write a whole version, such as 7.1.0.',
  );
}

function checked(choice: PluginChoice): PluginChoice {
  if (PluginChoiceSchema.safeParse(choice).success) return choice;
  throw new UserError("Its plugin's version or download URL is too long");
}

export class Packages {
  readonly #registered = new Map<string, PluginChoice>();

  /** Gives the reference by which later requests name the package. It is the same on replay. */
  register({ name, version, downloadUrl, parameterization, extension }: PackageRequest): string {
    if (extension)
      throw new UserError(`The package ${extension.name} extends ${name}, and extensions are not supported`);
    const plugin = { version: versionOf(version), downloadUrl: downloadUrl || undefined };
    let choice: PluginChoice = plugin;
    if (parameterization) {
      const own = versionOf(parameterization.version);
      if (!own || !plugin.version || !NameSchema.safeParse(name).success)
        throw new UserError(
          `The package ${parameterization.name} lacks its version, or its plugin's name or version`,
          'Generate its SDK again, with `pulumi install`.',
        );
      const parameter = Buffer.from(parameterization.value).toString('base64');
      choice = { ...plugin, version: own, base: { name, version: plugin.version, parameter } };
    }
    const reference = hashOfJson([name, JSON.stringify(choice)]);
    this.#registered.set(reference, checked(choice));
    return reference;
  }

  /** Undefined if the request leaves the choice to the run. */
  choiceOf({ packageRef, version, pluginDownloadUrl }: PluginFields): PluginChoice | undefined {
    if (packageRef) {
      const choice = this.#registered.get(packageRef);
      if (!choice) throw new UserError('It names a package that has not been registered');
      return choice;
    }
    if (!version && !pluginDownloadUrl) return undefined;
    return checked({ version: versionOf(version), ...(pluginDownloadUrl && { downloadUrl: pluginDownloadUrl }) });
  }
}
