// The error for a plugin that a program asks for while it runs, and that the run has no pin for.
import type { Diagnostic } from '../../model/diagnostics.ts';
import { isTerraformPackage, localPackageName } from '../../model/names.ts';
import { hasVersions, type PluginChoice } from '../../model/pins.ts';
import type { PassContext } from '../pass.ts';

const quoted = (word: string): string => (/^[\w.+:/@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export function unpinnedError({ inputs }: PassContext, packageName: string, choice: PluginChoice = {}): Diagnostic {
  const { name, version } = choice.base ?? { name: packageName, version: choice.version };
  const { downloadUrl } = choice;
  const label = localPackageName(name);
  const pinned = inputs.pins.flatMap((pin) => (pin.package === name ? pin.version : []));
  const inLanguage = inputs.program?.source.howToPin?.(name) ?? 'Run `updraft plugin install`, then try again.';
  if (version === undefined || (!hasVersions(name) && pinned.length === 0))
    return { severity: 'error', summary: `The run has no plugin for ${label}`, detail: inLanguage };
  const summary = `${label} ${version} is asked for, and is not pinned${pinned.length > 0 ? `: the run has ${pinned.join(', ')}` : ''}`;
  if (isTerraformPackage(name)) {
    const detail = `A Terraform provider has one version in a stack. Remove the option \`version\`. ${inLanguage}`;
    return { severity: 'error', summary, detail };
  }
  const words = ['updraft plugin install resource', name, quoted(version), '--add'];
  if (downloadUrl) words.push('--server', quoted(downloadUrl));
  return {
    severity: 'error',
    summary,
    detail: `Run \`${words.join(' ')}\`, and commit the lock file.${pinned.length > 0 ? '' : `\n${inLanguage}`}`,
    unpinned: { package: name, version, downloadUrl },
  };
}
