// Our client against grpc-js's server, and against one that breaks the protocol.
import { once } from 'node:events';
import { createServer } from 'node:http2';
import { expect, it, onTestFinished } from 'vitest';
import { ProviderLostError } from '../../../lib/model/provider.ts';
import { connectRpc, defineMessages, RpcError } from '../../../lib/providers/process/rpc.ts';
import { serveRpc } from '../../../lib/providers/process/serve.ts';

const Text = defineMessages('message Text { string text = 1; }')('Text');
const echo = { path: '/test.Echo/Echo', request: Text, response: Text };

function connect(address) {
  const ended = new Promise((end) => onTestFinished(end));
  return connectRpc({ alive: true, ended, lost: async () => new ProviderLostError('lost') }, address);
}

async function connectTo(handle) {
  const server = await serveRpc([{ method: echo, handle }]);
  onTestFinished(() => server.close());
  return connect(server.address);
}

async function connectToRaw(onStream) {
  const server = createServer().on('stream', (stream) => onStream(stream.on('error', () => {}).resume()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return connect(`127.0.0.1:${server.address().port}`);
}

function answer(stream, bytes) {
  stream.respond({ 'content-type': 'application/grpc' }, { waitForTrailers: true });
  stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': 0 })).end(Buffer.from(bytes));
}

it('carries many calls at once, empty or of many frames', async () => {
  const rpc = await connectTo((request) => request);
  const texts = ['', 'x'.repeat(500_000), ...Array.from({ length: 150 }, (_, index) => `é${index}`)];
  const answers = await Promise.all(texts.map((text) => rpc.call(echo, { text })));
  expect(answers.every(({ text }, index) => text === texts[index])).toBe(true);
});

it("gives a refusal with the plugin's own words and code", async () => {
  const rpc = await connectTo(() => Promise.reject(new Error('100% naïve\nreally')));
  await expect(rpc.call(echo, {})).rejects.toEqual(new RpcError(2, '100% naïve\nreally'));
  await expect(rpc.call({ ...echo, path: '/test.Echo/Other' }, {})).rejects.toMatchObject({ code: 12 });
});

it('keeps the details that come with a refusal', async () => {
  const headers = { 'grpc-status': 2, 'grpc-message': 'no', 'grpc-status-details-bin': 'AQI' };
  const rpc = await connectToRaw((stream) => stream.respond(headers, { endStream: true }));
  await expect(rpc.call(echo, {})).rejects.toMatchObject({ message: 'no', statusDetails: Buffer.from([1, 2]) });
});

it.each([
  ['resets the stream', (stream) => stream.close(2)],
  ['drops the connection', (stream) => stream.session.destroy()],
  ['does not speak gRPC', (stream) => stream.respond({ ':status': 404 }, { endStream: true })],
  ['sends no message', (stream) => answer(stream, [])],
  ['cuts its message short', (stream) => answer(stream, [0, 0, 0, 0, 9, 10, 0])],
  ['sends a message that cannot be decoded', (stream) => answer(stream, [0, 0, 0, 0, 1, 15])],
])('takes a plugin that %s for lost, and never calls again', async (_, misbehave) => {
  let calls = 0;
  const rpc = await connectToRaw((stream) => {
    calls++;
    misbehave(stream);
  });
  await expect(rpc.call(echo, {})).rejects.toThrow(ProviderLostError);
  expect(calls).toBe(1);
});

it('connects again after the plugin has retired a connection', async () => {
  const sessions = new Set();
  const rpc = await connectToRaw((stream) => {
    sessions.add(stream.session);
    stream.session.close();
    answer(stream, [0, 0, 0, 0, 3, 10, 1, 97]);
  });
  for (const _ of [1, 2]) expect((await rpc.call(echo, {})).text).toBe('a');
  expect(sessions.size).toBe(2);
});
