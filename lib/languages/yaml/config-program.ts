// The one door from other runtimes into the YAML evaluator. Every runtime holds a stack's config to the types that the
// project file declares and to the providers' schemas, and a YAML program that declares nothing else does just that.
import type { ProgramContext } from '../../model/program.ts';
import { Problems } from '../project/places.ts';
import type { Settings } from '../project/settings.ts';
import type { CodeScan, ConfigUse } from '../project/unread-config.ts';
import { configUseOf } from './analysis.ts';
import { type Template, templateOf } from './declarations.ts';
import { YamlProgram } from './program.ts';

export interface ConfigProgram {
  wantedTypes: Record<string, never>;
  configUse(): ConfigUse;
  instantiate(context: ProgramContext): YamlProgram;
}

/** Gives a program that reports the findings of the settings and the mistakes in a stack's config, and then is done. */
export function checkedConfig(settings: Settings, scanCode?: () => CodeScan): ConfigProgram {
  return programOf(settings, { ...templateOf(settings), scanCode });
}

/**
 * Gives a program that checks only the providers' config, so that no other mistake can stand in the way of a destroy.
 */
export function providersConfig(settings: Settings, scanCode?: () => CodeScan): ConfigProgram {
  return programOf(settings, { ...templateOf(settings), scanCode, names: new Map(), findings: new Problems() });
}

function programOf({ files }: Settings, template: Template): ConfigProgram {
  return {
    wantedTypes: {},
    configUse: () => configUseOf(template),
    instantiate: (context) => new YamlProgram({ ...context, template, files }),
  };
}
