// Lists, once and at the end of a run, the suites that `describeWith` skipped, and says what the quick suite left out.
import type { Reporter, TestModule } from 'vitest/node';

export default class SkippedToolsReporter implements Reporter {
  readonly #leftOut: string[];

  constructor({ leftOut }: { leftOut: string[] }) {
    this.#leftOut = leftOut;
  }

  onTestRunEnd(modules: ReadonlyArray<TestModule>) {
    const lines = modules
      .flatMap((module) => [...module.children.allTests('skipped')])
      .filter((test) => test.meta().missingTools)
      .map((test) => `  ${test.module.relativeModuleId}: ${test.fullName}`);
    if (lines.length > 0) console.log(`Skipped for want of outside programs:\n${lines.sort().join('\n')}`);
    if (this.#leftOut.length > 0)
      console.log(
        `Left out ${this.#leftOut.length} slow end-to-end files. "npm test -- test/" runs them without the tools.`,
      );
    if (lines.length + this.#leftOut.length > 0)
      console.log('For the whole suite, install micromamba and run "npm run tools".\n');
  }
}
