// The error for a plugin that a program asks for while it runs, and that the run has no pin for.
import { type Diagnostic, errorDiagnostic } from '../../model/diagnostics.ts';
import { isTerraformPackage, localPackageName } from '../../model/names.ts';
import { hasVersions, type PluginChoice } from '../../model/pins.ts';
import type { PassContext } from '../pass.ts';

const quoted = (word: string): string => (/^[\w.+:/@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export function unpinnedError({ inputs }: PassContext, packageName: string, choice: PluginChoice = {}): Diagnostic {
  const { name, version } = choice.base ?? { name: packageName, version: choice.version };
  const { downloadUrl } = choice;
  const label = localPackageName(name);
  const pinned = inputs.pins.flatMap((pin) => (pin.package === name ? pin.version : []));
  const how = inputs.program?.source.howToPin?.(name, version) ?? 'run `updraft plugin install`';
  if (version === undefined || (!hasVersions(name) && pinned.length === 0))
    return errorDiagnostic(`The run has no plugin for ${label}`, `To pin it, ${how}.`);
  const others = pinned.length > 0 ? `: the run has ${pinned.join(', ')}` : '';
  const summary = `${label} ${version} is asked for, and is not pinned${others}`;
  if (isTerraformPackage(name))
    return errorDiagnostic(summary, `A Terraform provider has one version. Remove the option \`version\`, and ${how}.`);
  const server = downloadUrl ? ` --server ${quoted(downloadUrl)}` : '';
  const command = `updraft plugin install resource ${quoted(name)} ${quoted(version)} --add${server}`;
  const otherWay = pinned.length > 0 || choice.base ? '' : ` Or else ${how}.`;
  return {
    ...errorDiagnostic(summary, `Run \`${command}\`, and commit the lock file.${otherWay}`),
    unpinned: { package: name, version, downloadUrl },
  };
}
