// Runs AWS's own CDK Toolkit, which uploads the assets and drives CloudFormation.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { CliContext } from '../../lib/cli/context.ts';
import { BOOTSTRAP_QUALIFIER, BOOTSTRAP_STACK } from '../installation.ts';
import type { Account } from './account.ts';

export class Toolkit {
  readonly #context: CliContext;
  readonly #account: Account;
  readonly #scratch: string;

  /** `scratch` is an empty folder to run in, so that no cdk.json of the user's takes effect. */
  constructor(context: CliContext, account: Account, scratch: string) {
    this.#context = context;
    this.#account = account;
    this.#scratch = scratch;
  }

  /** Changes nothing if the bootstrap is up to date. */
  bootstrap(): Promise<boolean> {
    return this.#run([
      'bootstrap',
      `aws://${this.#account.id}/${this.#account.region}`,
      '--qualifier',
      BOOTSTRAP_QUALIFIER,
    ]);
  }

  deploy(assembly: string): Promise<boolean> {
    // The user has already confirmed, so nobody would read a change set.
    return this.#run([
      'deploy',
      '--app',
      assembly,
      '--method',
      'direct',
      '--no-previous-parameters',
      '--require-approval',
      'never',
    ]);
  }

  async #run(args: string[]): Promise<boolean> {
    const cdk = createRequire(import.meta.url).resolve('aws-cdk/bin/cdk');
    const child = spawn(process.execPath, [cdk, ...args, '--toolkit-stack-name', BOOTSTRAP_STACK, '--no-notices'], {
      cwd: this.#scratch,
      env: {
        ...this.#context.env,
        AWS_REGION: this.#account.region,
        CDK_HOME: join(this.#scratch, 'cdk-home'),
        CDK_DISABLE_CLI_TELEMETRY: 'true',
        CDK_DISABLE_VERSION_CHECK: 'true',
      },
      // Standard output is kept for the URL and the token.
      stdio: ['inherit', process.stderr, process.stderr],
    });
    // A signal is passed on to the toolkit, so that the installer outlives it, cleans up and reports where things
    // stand.
    const stop = (signal: NodeJS.Signals): boolean => child.kill(signal);
    process.on('SIGINT', stop).on('SIGTERM', stop);
    const [code] = await once(child, 'exit').finally(() => process.off('SIGINT', stop).off('SIGTERM', stop));
    return code === 0;
  }
}
