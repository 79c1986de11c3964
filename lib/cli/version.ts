// The CLI's version, from package.json.
import manifest from '../../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;
