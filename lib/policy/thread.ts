// The entry point of the thread in which policies run. judge.ts starts it, and ends it if a policy takes too long.
import { parentPort } from 'node:worker_threads';
import { evaluate } from './evaluate.ts';

parentPort?.on('message', async ({ module, input, nowMs }) =>
  parentPort?.postMessage(await evaluate(module, input, nowMs)),
);
parentPort?.postMessage('ready');
