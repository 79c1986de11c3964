// What runs in a program's process before the SDK does.

/** It comes before each text that the console prints, and holds the caller's line of the stack. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what no program prints
export const CALLER_MARK = /\x1e([^\x1e\x1f\n]*)\x1f/g;

/** No more lines than this are shown, and a stack is slow to take. */
const MAX_MARKS = 4096;

/** The SDK tells nobody of a call of `unsecret`, so the preload reports each as an invoke of this function. */
export const DISCLOSE_TOKEN = 'pulumi:updraft:disclose';

const SOURCE = String.raw`
import { writeSync } from 'node:fs';
import Module from 'node:module';
import { isMainThread } from 'node:worker_threads';

// A process that the program forks prints for the program to read.
process.execArgv = process.execArgv.filter((word) => word !== '--import=' + import.meta.url);
// Otherwise a loop that prints faster than we read would pile its output up in memory, where we never see it.
for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking(true);

function textsIn(value, seen) {
  if (typeof value === 'string' || typeof value === 'number') return [String(value)];
  const isPlain = Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype);
  if (!isPlain || seen.has(value)) return [];
  seen.add(value);
  return Object.values(value).flatMap((item) => textsIn(item, seen));
}

// The value is held back until the service has heard of it, so no request that uses it can come first.
function reportUnsecret(module) {
  const { unsecret, Output } = module.exports;
  module.exports.unsecret = (given) => {
    const open = unsecret(given);
    const reported = open.promise(true).then(async (value) => {
      const texts = textsIn(value, new Set());
      if (texts.length > 0) await module.require('./runtime/invoke').invoke('${DISCLOSE_TOKEN}', { texts });
      return value;
    });
    return new Output(open.resources(), reported, open.isKnown, open.isSecret, open.allResources());
  };
}

const { load } = Module.prototype;
Module.prototype.load = function (file) {
  load.call(this, file);
  if (file.endsWith('/@pulumi/pulumi/output.js')) reportUnsecret(this);
};

let marks = isMainThread ? ${MAX_MARKS} : 0;
for (const [name, descriptor] of Object.entries({ log: 1, info: 1, debug: 1, warn: 2, error: 2 })) {
  const print = console[name];
  console[name] = function marked(...values) {
    if (marks-- > 0) {
      const trace = {};
      Error.captureStackTrace(trace, marked);
      writeSync(descriptor, '\x1e' + (String(trace.stack).split('\n')[1] ?? '') + '\x1f');
    }
    print(...values);
  };
}`;

/** One word: the SDK leaves ES modules to the user's own loader if it finds `--import` by itself. */
export const PRELOAD_ARGUMENT = `--import=data:text/javascript,${encodeURIComponent(SOURCE)}`;
