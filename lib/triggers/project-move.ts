// Triggers name config by the project's keys, which change when the stack moves to another project.
import { keyInProject, keysInProject } from '../stacks/rename.ts';
import type { Automation } from '../store/triggers.ts';

export function followProject(automation: Automation, project: string): Automation {
  const { project: former = project, triggers, values } = automation;
  if (former === project) return { ...automation, project };
  return {
    ...automation,
    project,
    triggers: triggers.map((trigger) => {
      const { spec } = trigger;
      return 'set' in spec && spec.set
        ? { ...trigger, spec: { ...spec, set: keysInProject(spec.set, former, project) } }
        : trigger;
    }),
    values: values.map((held) => ({ ...held, key: keyInProject(held.key, former, project) })),
  };
}
