import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { chooseVersion } from '../../lib/plugins/choose-version.ts';
import { parseProviderName, sourceOf } from '../../lib/plugins/names.ts';
import { mergeNeeds } from '../../lib/plugins/needs.ts';
import { parseConstraint } from '../../lib/plugins/versions.ts';

const VERSIONS = ['0.9.0', '1.0.0-beta.11', '1.0.0', '1.2.0', '1.2.9', '1.3.0', '1.4.0+dirty', '2.0.0', '3.0.0-rc.1'];

async function chosen(constraints: string[], state?: string, versions = VERSIONS) {
  const [need] = await mergeNeeds({
    requirements: constraints.map((constraint) => ({ package: 'toy', constraint })),
    statePlugins: state ? [{ package: 'toy', version: state }] : [],
    lock: {},
  });
  return chooseVersion(need, versions);
}

describe('choosing a version', () => {
  it.each([
    ['', '2.0.0'],
    ['*', '2.0.0'],
    ['1.2.0', '1.2.0'],
    ['= v1.2.0', '1.2.0'],
    ['1.2', '1.2.0'],
    ['~> 1', '1.3.0'],
    ['~> 1.2', '1.3.0'],
    ['~>1.2.0', '1.2.9'],
    ['>= 1, < 2', '1.3.0'],
    ['>= 1, < 2, != 1.3.0', '1.2.9'],
    ['<= 1.2', '1.2.0'],
    ['^1.0.0', '1.3.0'],
    ['~1.2', '1.2.9'],
    ['1.2.x', '1.2.9'],
    ['>=1 <1.3', '1.2.9'],
    ['0.9 || 1.0', '1.0.0'],
    ['< 1.0.0', '0.9.0'],
    ['>= 1.0.0-beta.1, < 1.1', '1.0.0'],
    ['1.0.0-beta.11', '1.0.0-beta.11'],
    ['1.4.0+dirty', '1.4.0+dirty'],
    ['> 2', undefined],
    ['1.4.0', undefined],
  ])('takes %j to mean %s', async (constraint, version) => {
    expect(await chosen([constraint])).toBe(version);
  });

  it('meets every constraint at once', async () => {
    expect(await chosen(['~> 1.0', '< 1.3', '!= 1.2.9'])).toBe('1.2.0');
    expect(await chosen(['>= 0.9', '1.0.0-beta.11'])).toBe('1.0.0-beta.11');
    expect(await chosen(['1.2.0', '1.3.0'])).toBeUndefined();
  });

  it('keeps a plugin that only the state needs near the version that wrote it', async () => {
    expect(await chosen([], '1.2.0')).toBe('1.2.0');
    expect(await chosen([], '1.2.1')).toBe('1.2.9');
    expect(await chosen([], '1.0.0-beta.11')).toBe('1.0.0-beta.11');
  });

  it('never goes below the state', async () => {
    expect(await chosen(['< 1.3'], '1.3.0')).toBeUndefined();
  });

  it('does not depend on the order in which versions were found', async () => {
    const orders = fc.shuffledSubarray(VERSIONS, { minLength: VERSIONS.length });
    const property = fc.asyncProperty(
      orders,
      async (order) => (await chosen(['~> 1.0'], undefined, order)) === '1.3.0',
    );
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });

  it.each(['latest', '~> ', '>= 1,', '1.2.3.4', '=> 1', '9'.repeat(300)])('refuses the constraint %j', (text) => {
    expect(parseConstraint(text)).toBeUndefined();
  });

  it('reads any text without throwing', () => {
    const text = fc.string({ unit: fc.constantFrom(...'0129.v-+~><=!^, |x*a') });
    fc.assert(
      fc.property(text, (each) => void parseConstraint(each)?.allows('1.2.0')),
      { seed: 1, numRuns: 3000 },
    );
  });
});

describe('full names', () => {
  it.each([
    ['random', 'registry.opentofu.org/hashicorp/random'],
    ['Integrations/GitHub', 'registry.opentofu.org/integrations/github'],
    ['example.com:8443/acme/google-beta', 'example.com:8443/acme/google-beta'],
  ])('completes %s', (text, full) => {
    expect(sourceOf(parseProviderName(text))).toBe(full);
  });

  it.each(['', 'a/b/c/d', '../x', 'acme/', 'https://example.com/a/b', 'example.com:99999/a/b'])(
    'refuses %j',
    (text) => {
      expect(() => parseProviderName(text)).toThrow("is not a provider's source");
    },
  );

  it('suggests the type without an underscore or prefix', () => {
    expect(() => parseProviderName('acme/google_beta')).toThrow('Did you mean "google-beta"?');
    expect(() => parseProviderName('acme/terraform-provider-dns')).toThrow('Did you mean "dns"?');
  });
});

describe('merging requirements', () => {
  const range = { file: 'Pulumi.yaml', line: 7, column: 3 };
  const merge = (requirements, statePlugins = []) => mergeNeeds({ requirements, statePlugins, lock: {} });

  it('needs no plugin for the built-in provider, and refuses a version for it', async () => {
    expect(await merge([{ package: 'pulumi' }], [{ package: 'pulumi' }])).toEqual([]);
    await expect(merge([{ package: 'pulumi', constraint: '1.0.0' }])).rejects.toThrow('takes no version constraint');
  });

  it('reports every fault together, each with its place', async () => {
    const error = await merge([
      { package: 'tf-a', constraint: 'latest', range },
      { package: 'tf-b', source: 'acme/b' },
      { package: 'tf-b', source: 'other/b', range },
    ]).catch((thrown) => thrown);
    expect(error.diagnostics).toMatchObject([
      { summary: expect.stringContaining('"latest" is not a version constraint'), range },
      { summary: expect.stringContaining('two sources'), range },
    ]);
  });

  it("takes the state's source when the program has stopped naming one", async () => {
    const state = [{ package: 'tf-dns', source: 'example.com/acme/dns', version: '2.0.0' }];
    const [need] = await merge([{ package: 'tf-dns' }], state);
    expect([sourceOf(need.plugin), need.floor]).toEqual(['example.com/acme/dns', '2.0.0']);
    const [fork] = await merge([{ package: 'tf-dns', source: 'fork/dns' }], state);
    expect([sourceOf(fork.plugin), fork.floor]).toEqual(['registry.opentofu.org/fork/dns', undefined]);
  });
});
