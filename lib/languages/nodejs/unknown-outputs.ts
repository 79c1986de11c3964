// The code that keeps one unknown output of another stack from making all the others unknown. It runs in a program's or
// a plugin's process before the SDK does, and does nothing unless the preview assumes other stacks' plans.
//
// To the SDK a stack reference's `outputs` are one value, and it skips every callback on a value with an unknown inside.
import { ASSUMES_VARIABLE, PLAIN_UNKNOWN } from '../sdk.ts';

const SOURCE = `
import Module from 'node:module';

function refineReferences(module) {
  const { Output, output, containsUnknowns, isUnknown, unknown } = module.require('./output');
  const Reference = module.exports.StackReference;
  const { prototype } = Reference;
  const applyAnyway = (value, callback) => Output.prototype.apply.call(value, callback, true);

  // The callback is run for as long as it reads only known outputs. If it reads another, its result is unknown.
  function applyToKnown(outputs, callback) {
    if (isUnknown(outputs)) return unknown;
    if (!containsUnknowns(outputs)) return callback(outputs);
    let [isRunning, hasReadUnknown] = [true, false];
    const get = (target, key) => {
      if (!isRunning || !containsUnknowns(target[key])) return target[key];
      hasReadUnknown = true;
      throw unknown;
    };
    const settle = async () => {
      try {
        const result = await callback(new Proxy(outputs, { get }));
        return hasReadUnknown ? unknown : result;
      } catch (error) {
        if (hasReadUnknown) return unknown;
        throw error;
      } finally {
        isRunning = false;
      }
    };
    return settle();
  }

  module.exports.StackReference = class StackReference extends Reference {
    constructor(...given) {
      super(...given);
      const { outputs } = this;
      const value = (callback, withUnknowns) =>
        applyAnyway(outputs, withUnknowns ? callback : (all) => applyToKnown(all, callback));
      Object.defineProperty(outputs, 'apply', { value });
    }
  };

  for (const method of ['getOutput', 'requireOutput']) {
    const original = prototype[method];
    prototype[method] = function (name) {
      // The SDK's own method runs on outputs from which the other unknown ones are left out.
      const only = (key) => (all) =>
        isUnknown(all) || !containsUnknowns(all) ? all : Object.hasOwn(all, key) ? { [key]: all[key] } : {};
      const outputs = output(name).apply((key) => applyAnyway(this.outputs, only(key)));
      const whole = original.call(Object.create(this, { outputs: { value: outputs } }), name);
      // An output that is known in part keeps that part, for whoever takes one of its properties.
      const part = output(name).apply((key) => applyAnyway(outputs, (all) => (isUnknown(all) ? all : all[key])));
      const value = whole.isKnown.then((isKnown) => (isKnown ? whole : part).promise(true));
      return new Output(whole.resources(), value, whole.isKnown, whole.isSecret, whole.allResources());
    };
  }

  const { readOutputValue } = prototype;
  prototype.readOutputValue = async function (caller, name, ...rest) {
    const isKnown = await this.getOutput(name).isKnown;
    if (isKnown || !(await this.name.isKnown)) return readOutputValue.call(this, caller, name, ...rest);
    throw new Error('The output ' + JSON.stringify(name) + ' of ' + (await this.name.promise()) + ' ${PLAIN_UNKNOWN}');
  };
}

const { load } = Module.prototype;
if (process.env.${ASSUMES_VARIABLE})
  Module.prototype.load = function (file) {
    load.call(this, file);
    if (file.endsWith('/@pulumi/pulumi/stackReference.js')) refineReferences(this);
  };`;

export const UNKNOWN_OUTPUTS_ARGUMENT = `--import=data:text/javascript,${encodeURIComponent(SOURCE)}`;
