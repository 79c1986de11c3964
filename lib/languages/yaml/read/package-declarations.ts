// Reads the declarations that `pulumi package add` writes under sdks/ for a YAML project, in place of an SDK. Each gives
// a package's plugin and version, and for a parameterised package the value that the plugin is to be given.
import { z } from 'zod';
import { UserError } from '../../../model/diagnostics.ts';
import { NameSchema } from '../../../model/names.ts';
import { parseVersion } from '../../../plugins/versions.ts';
import { parseYamlFile, type YamlFile } from '../../project/documents.ts';
import type { Settings } from '../../project/settings.ts';

const FOLDER = 'sdks';
const MARK = 'packageDeclarationVersion';
const REMEDY = 'Run `pulumi install` to write it, and commit the folder sdks.';

const VersionSchema = z.coerce.string().transform(parseVersion).pipe(z.string('expected a version'));
const DeclarationSchema = z.object({
  [MARK]: z.literal(1),
  name: NameSchema,
  version: VersionSchema.optional(),
  downloadUrl: z.string().optional(),
  parameterization: z.object({ name: NameSchema, version: VersionSchema, value: z.base64().default('') }).optional(),
});

/** Requires the plugins of the packages that the program uses or the project file gives parameters, and returns the paths of the declarations. */
export function readPackageDeclarations({ files, plugins, problems }: Settings, used: string[]): string[] {
  const declared = new Map<string, string>();
  const paths = files.list(FOLDER).filter((path) => path.endsWith('.yaml'));
  for (const path of paths) {
    const file = declarationIn(path, files.read(path));
    if (!file) continue;
    const { data, error } = DeclarationSchema.safeParse(file.document.toJS());
    const [issue] = error?.issues ?? [];
    if (issue)
      problems.error(file.root, `The package's ${issue.path.join('.')} is not valid: ${issue.message}`, REMEDY);
    if (!data) continue;
    const { name, version, parameterization } = data;
    const downloadUrl = data.downloadUrl || undefined;
    const packageName = parameterization?.name ?? name;
    const other = declared.get(packageName);
    if (other) problems.error(file.root, `${other} declares ${packageName} too`, 'Delete the one that is out of date.');
    declared.set(packageName, other ?? path);
    if (!used.includes(packageName) && !plugins.parameterised.has(packageName)) continue;
    if (parameterization) plugins.require(file.root, { package: name, version, downloadUrl, parameterization });
    else if (!plugins.requirements.some((each) => each.package === name && (each.constraint ?? each.path)))
      plugins.require(file.root, { package: name, constraint: version, downloadUrl });
  }
  for (const [name, at] of plugins.parameterised)
    if (used.includes(name) && !declared.has(name))
      problems.error(at, `The package ${name} has parameters, and no declaration under ${FOLDER}`, REMEDY);
  return [...declared.values()];
}

/** Any other file may lie in that folder too. */
function declarationIn(path: string, bytes: Uint8Array | undefined): YamlFile | undefined {
  try {
    const file = bytes && parseYamlFile(path, bytes);
    return file?.root.kind === 'map' && file.root.entries.has(MARK) ? file : undefined;
  } catch (error) {
    if (!(error instanceof UserError) || Buffer.from(bytes ?? []).includes(MARK)) throw error;
    return undefined;
  }
}
