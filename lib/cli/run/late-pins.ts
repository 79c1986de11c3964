// A component plugin has SDKs built into it, which ask for versions of other plugins that nothing on this machine names.
// Only a run finds those out. So when a run fails for want of one, the CLI adds it to the lock file and runs again.
import type { RunEvent } from '../../model/events.ts';
import { hasVersions, type Pin } from '../../model/pins.ts';
import type { AddedVersion } from '../../plugins/lock.ts';
import { parseVersion } from '../../plugins/versions.ts';

/**
 * The versions that these events ask for and that may be pinned unasked. A download can carry the user's tokens, so code
 * that runs in the service may not send it to a server that the project does not use already.
 */
export function versionsToAdd(events: RunEvent[], pins: Pin[]): AddedVersion[] {
  const asked = events.flatMap((event) => (event.type === 'diagnostic' && event.diagnostic.unpinned) || []);
  return asked.filter(
    ({ package: name, version, downloadUrl }) =>
      hasVersions(name) &&
      parseVersion(version) === version &&
      !pins.some((pin) => pin.package === name && pin.version === version) &&
      (downloadUrl === undefined || pins.some(({ source }) => source === downloadUrl)),
  );
}
