// Loads a YAML program: reads its files into a template, which each pass of a run evaluates afresh.
import { errorDiagnostic } from '../../model/diagnostics.ts';
import type { Settings } from '../project/settings.ts';
import type { Loader, RuntimeProgram } from '../roles.ts';
import { configUseOf, outputsRead, referencedPaths } from './analysis.ts';
import { providersConfig } from './config-program.ts';
import { YamlProgram } from './program.ts';
import { readPackageDeclarations } from './read/package-declarations.ts';
import { TemplateReader } from './read/template.ts';

const NO_RESOURCES = errorDiagnostic(
  'The program has no `resources`',
  'Restore it. If that is meant, write `resources: {}`, or run `updraft destroy`.',
);

function load(settings: Settings): RuntimeProgram {
  const { files, problems, findings } = settings;
  const source = new TemplateReader(settings);
  source.read(settings);
  const declarations = readPackageDeclarations(settings, Object.keys(source.reader.wantedTypes));
  // An unreadable program never starts, so this is the only chance to show its other mistakes.
  if (problems.failed) problems.include(findings);
  const { template, reader } = source;
  return {
    wantedTypes: reader.wantedTypes,
    blank: source.hasResources ? undefined : NO_RESOURCES,
    readsClock: reader.readsClock,
    paths: [...source.paths, ...declarations, ...referencedPaths(template, reader.fileCalls)],
    configUse: () => configUseOf(template),
    readsConfig: (packages) => [...configUseOf(template).keys, ...['pulumi', ...packages].map((name) => `${name}:`)],
    outputsRead: () => outputsRead(template),
    instantiate: (context) => new YamlProgram({ ...context, template, files }),
  };
}

export const loader: Loader = { load, loadConfigOnly: providersConfig };
