// The code that runs in a program's process before the SDK does. It marks printed text with its caller, and reports
// calls of `unsecret` and `isDryRun`, and whether a preview has run every callback of `apply`.
import { DISCLOSE_TOKEN, DRY_RUN_TOKEN, MAX_CALLER_MARKS, WHOLE_VARIABLE } from '../sdk.ts';

const SOURCE = String.raw`
import { writeFileSync, writeSync } from 'node:fs';
import Module from 'node:module';
import { isMainThread } from 'node:worker_threads';

// A forked process gets no marks, because it prints for the program to read.
process.execArgv = process.execArgv.filter((word) => word !== '--import=' + import.meta.url);
// Writes block, or a loop that prints faster than the session reads would fill the program's memory unseen.
for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking(true);

function textsIn(value, seen) {
  if (typeof value === 'string' || typeof value === 'number') return [String(value)];
  const isPlain = Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype);
  if (!isPlain || value.__pulumiResource || seen.has(value)) return [];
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

// The SDK's own calls do not go through this module.
function reportDryRun({ exports }) {
  const { isDryRun } = exports;
  let isReported = false;
  const value = () => {
    if (isDryRun() && !isReported) {
      isReported = true;
      exports.invoke('${DRY_RUN_TOKEN}', {}).catch(() => {});
    }
    return isDryRun();
  };
  if (Object.getOwnPropertyDescriptor(exports, 'isDryRun')?.configurable) Object.defineProperty(exports, 'isDryRun', { value });
}

// The SDK's own callbacks only work on values, as those of interpolate do, so skipping them hides no resource.
const IN_SDK = /\/@pulumi\/pulumi\/(output|resource|stackReference|runtime\/\w+)\.[jt]s:/;
const callbacks = { areWatched: false, wasSkipped: false };

function watchCallbacks({ exports: { Output } }) {
  const { apply } = Output.prototype;
  callbacks.areWatched = true;
  Output.prototype.apply = function watched(callback, runWithUnknowns) {
    if (!callbacks.wasSkipped) {
      const trace = {};
      Error.captureStackTrace(trace, watched);
      const note = (isKnown) => {
        if (!isKnown && !IN_SDK.test(String(trace.stack).split('\n')[1] ?? '')) callbacks.wasSkipped = true;
      };
      this.isKnown.then(note, () => note(false));
    }
    return apply.call(this, callback, runWithUnknowns);
  };
}

const wholeFile = process.env.${WHOLE_VARIABLE};
const isPreview = isMainThread && process.argv.includes('--dry-run');
process.on('exit', () => {
  if (callbacks.areWatched && !callbacks.wasSkipped) writeFileSync(wholeFile, '');
});

const { load } = Module.prototype;
Module.prototype.load = function (file) {
  load.call(this, file);
  if (file.endsWith('/@pulumi/pulumi/output.js')) reportUnsecret(this);
  if (file.endsWith('/@pulumi/pulumi/output.js') && isPreview) watchCallbacks(this);
  if (file.endsWith('/@pulumi/pulumi/runtime/index.js')) reportDryRun(this);
};

let marks = isMainThread ? ${MAX_CALLER_MARKS} : 0;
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

/**
 * The flag and its value are one word. If the SDK finds `--import` as a word by itself, it assumes that the user has a
 * loader for ES modules, and does not register its own.
 */
export const PRELOAD_ARGUMENT = `--import=data:text/javascript,${encodeURIComponent(SOURCE)}`;
