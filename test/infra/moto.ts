// moto on loopback, and the variables that aim every AWS client at it and at nothing else.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { observe } from '../support/cli.ts';
import { toolPath } from '../support/tools.ts';

export const MOTO_ACCOUNT = '123456789012';

export async function startMoto(env: Record<string, string> = {}) {
  const child = spawn(toolPath('moto_server'), ['-H', '127.0.0.1', '-p', '0'], {
    env: { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: 'true', ...env },
  });
  let log = '';
  child.stderr.on('data', (text) => {
    log += text;
  });
  await observe(child).printed(/Running on http:\/\/127\.0\.0\.1:\d+\s/);
  const endpoint = /http:\/\/127\.0\.0\.1:\d+/.exec(log)[0];
  const connection = { endpoint, region: 'us-east-1', credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' } };
  return {
    connection,
    pid: child.pid as number,
    variables: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_REGION: connection.region,
      AWS_ACCESS_KEY_ID: 'dummy',
      AWS_SECRET_ACCESS_KEY: 'dummy',
      AWS_SESSION_TOKEN: undefined,
      AWS_PROFILE: undefined,
      AWS_CONFIG_FILE: '/dev/null',
      AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    log: () => log,
    async stop() {
      child.kill();
      await once(child, 'close');
    },
  };
}
