import { expect, it } from 'vitest';
import { statePluginOf } from '../../lib/model/pins.ts';
import { secret } from '../../lib/model/values.ts';

it("keeps a secret download URL out of a state's summary", () => {
  const url = 'https://example.com/plugins';
  expect(statePluginOf('toy', { version: '1.0.0', pluginDownloadURL: url }).source).toBe(url);
  expect(statePluginOf('toy', { version: '1.0.0', pluginDownloadURL: secret(url) })).toEqual({
    package: 'toy',
    version: '1.0.0',
  });
});

it("gives a parameterised package's base plugin, and a URL only if a build can be had there", () => {
  const summary = (pluginDownloadURL: string) =>
    statePluginOf('made', {
      version: '7.0.0',
      __internal: { name: 'toy', version: '1.0.0', parameterization: '', pluginDownloadURL },
    });
  expect(summary('github://api.github.com/acme')).toEqual({
    package: 'toy',
    version: '1.0.0',
    source: 'github://api.github.com/acme',
  });
  expect(summary('git://github.com/acme/toy')).toEqual({ package: 'toy', version: '1.0.0' });
});
