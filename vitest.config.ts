import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { OWN_COMMANDS, selectTests } from './test/support/selection.ts';
import { SlowFirstSequencer } from './test/support/sequencer.ts';

/** A mocked module would reach later files, and a function's handler keeps its first connection to AWS. */
const needsOwnModules = (file: string): boolean =>
  /vi\.mock\(|\.\.\/functions\/\w+\.ts/.test(readFileSync(file, 'utf8'));

function projectsOf(mode: string) {
  const settings = {
    setupFiles: ['test/support/each-file.ts'],
    testTimeout: 300_000,
    hookTimeout: 300_000,
    // Nothing that a test starts may look beyond this machine.
    env: {
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
      CHECKPOINT_DISABLE: '1',
      PULUMI_SKIP_UPDATE_CHECK: 'true',
      PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: 'true',
      // Node 20 parses these at every start, which doubles its cost. Only installing talks TLS to another host.
      ...(mode !== 'install' && { NODE_EXTRA_CA_CERTS: '' }),
    },
  };
  const { files } = selectTests(mode);
  const isolated = files.filter(needsOwnModules);
  const shared = files.filter((file) => !isolated.includes(file));
  return [
    { test: { ...settings, name: 'isolated', include: isolated } },
    // Loading lib/ and the AWS SDK costs more than most files' tests do, so the files of one worker share them.
    { test: { ...settings, name: 'shared', include: shared, isolate: false } },
  ];
}

export default defineConfig(({ mode }) => ({
  test: {
    projects: projectsOf(mode),
    sequence: { sequencer: SlowFirstSequencer },
    globalSetup: ['test/support/build.ts'],
    // The long tests print what they measure. Otherwise only failures are shown, each with what it printed.
    reporters: [
      OWN_COMMANDS.includes(mode) ? 'default' : 'minimal',
      ['./test/support/skipped-tools-reporter.ts', selectTests(mode)],
    ],
    // Much of the suite waits on other processes and on heartbeats, so even two cores can take a third file.
    maxWorkers: Math.max(3, Math.min(8, availableParallelism())),
  },
}));
