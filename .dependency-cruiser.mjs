// The rules for imports, which `npm run lint` checks.

/** A folder of lib/ may import only from the rows above its own. */
const LAYERS = [
  ['model'],
  ['encoding'],
  ['disk', 'secrets', 'contract', 'rights'],
  ['state', 'client'],
  ['display'],
  ['engine', 'policy', 'providers', 'plugins', 'bundles', 'store'],
  ['languages', 'stacks', 'access'],
  ['runs', 'migrate'],
  ['coordinator', 'worker'],
  ['relay', 'sessions', 'triggers', 'downstream', 'retention'],
  ['api', 'pools'],
  ['cli', 'console', 'local'],
];

/** These folders hold the service's rights to its storage, which a user's machine does not have. */
const SERVICE = [
  'store',
  'stacks',
  'access',
  'runs',
  'coordinator',
  'worker',
  'relay',
  'sessions',
  'triggers',
  'downstream',
  'retention',
  'pools',
  'api',
];
/** These folders run on a user's machine, or decide from their arguments alone. */
const WITHOUT_STORAGE = ['languages', 'migrate', 'cli'];
const IN_BROWSER = ['model', 'contract', 'client', 'display', 'console'];

const lib = (folders) => `^lib/(${folders.join('|')})/`;
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

export default {
  forbidden: [
    forbid('no-circles', {}, { circular: true }),
    forbid('every-folder-has-a-layer', { path: '^lib/', pathNot: lib(LAYERS.flat()) }, {}),
    ...LAYERS.map((layer, index) =>
      forbid(
        `layer-of-${layer.join('-')}`,
        { path: lib(layer) },
        { path: '^(lib|functions|infra|scripts|test)/', pathNot: lib(['$1', ...LAYERS.slice(0, index).flat()]) },
      ),
    ),
    forbid('only-the-service-reaches-storage', { path: lib(WITHOUT_STORAGE) }, { path: lib(SERVICE) }),
    forbid('only-store-talks-to-aws', { path: '^lib/', pathNot: '^lib/store/aws/' }, { path: '@aws-sdk/' }),
    forbid('console-runs-in-a-browser', { path: lib(['console']) }, { path: '^lib/', pathNot: lib(IN_BROWSER) }),
  ],
  options: { tsPreCompilationDeps: true, doNotFollow: { path: 'node_modules' } },
};
