// A parameterised package has no plugin of its own. It is another plugin, which is given a value when it starts.
import type { Pin, PluginRequirement } from '../model/pins.ts';

/** Leaves out the requirements that only name a parameterised package, since its base plugin is what gets pinned. */
export function withoutParameterised(requirements: PluginRequirement[]): PluginRequirement[] {
  const made = requirements.flatMap(({ parameterization }) => parameterization ?? []);
  const isMade = ({ package: name, version, constraint, path, parameterization }: PluginRequirement): boolean =>
    !(constraint ?? path ?? parameterization) &&
    made.some((each) => each.name === name && each.version === (version ?? each.version));
  return requirements.filter((each) => !isMade(each));
}

/** One pin for each parameterised package, on the pin of its base plugin. */
export function parameterisedPins(requirements: PluginRequirement[], pins: Pin[]): Pin[] {
  const made = requirements.flatMap(({ package: name, version, parameterization }): Pin[] => {
    const candidates = pins.filter((pin) => pin.package === name);
    const plugin = candidates.find((pin) => pin.version === version) ?? candidates[0];
    if (!parameterization || !plugin) return [];
    const base = { name, version: plugin.version, parameter: parameterization.value };
    return [{ ...plugin, package: parameterization.name, version: parameterization.version, base }];
  });
  return [...new Map(made.map((pin) => [JSON.stringify(pin), pin])).values()];
}
