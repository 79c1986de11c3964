// Local mode whose functions reach the tables and the bucket through a proxy that can fail their writes.
import { once } from 'node:events';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer, request as send } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { builtDist, startService, temporaryFolder } from './service.ts';

const TABLE_WRITE = /^DynamoDB_\d+\.(PutItem|UpdateItem|DeleteItem|BatchWriteItem)$/;

/** The built functions, under a runtime that points them at `endpoint`. */
function redirectedDist(endpoint) {
  const root = temporaryFolder();
  const dist = join(root, 'dist');
  cpSync(join(builtDist, 'local'), join(dist, 'local'), { recursive: true });
  symlinkSync(join(builtDist, 'functions'), join(dist, 'functions'));
  for (const name of ['node_modules', 'package.json']) symlinkSync(join(builtDist, '..', name), join(root, name));
  const runtime = join(dist, 'local/runtime.js');
  writeFileSync(runtime, `process.env.AWS_ENDPOINT_URL = '${endpoint}';\n${readFileSync(runtime, 'utf8')}`);
  return dist;
}

export async function startFaultyService() {
  /** `failsWrite` is given each object's path or each item's JSON, and says whether that write should fail. */
  const faults = { failsWrite: (_text: string) => false };

  const proxy = createServer(async (request, response) => {
    const { method, url: path, headers } = request;
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const isWrite = method === 'PUT' || TABLE_WRITE.test(String(headers['x-amz-target']));
    if (isWrite && faults.failsWrite(method === 'PUT' ? `${path}` : `${body}`)) {
      // The SDK would retry a 5xx by itself, and the service would never know.
      response.writeHead(400).end(method === 'PUT' ? '<Error><Code>Injected</Code></Error>' : '{"__type":"Injected"}');
      return;
    }
    const { hostname, port } = new URL((await starting).workerEnv.AWS_ENDPOINT_URL);
    const onward = send({ hostname, port, method, path, headers, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode as number, answer.headers)),
    );
    onward.on('error', () => response.destroy()).end(body);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const starting = startService({ dist: redirectedDist(`http://127.0.0.1:${(proxy.address() as AddressInfo).port}`) });
  const service = await starting;

  return {
    ...service,
    faults,
    async stop() {
      await service.stop();
      proxy.close().closeAllConnections();
    },
  };
}
