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
