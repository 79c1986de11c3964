// The code that makes a preview leave an invoke to the apply if it depends on a resource that is about to change. It
// runs in a program's or a plugin's process before the SDK does.
//
// The SDK tells no engine what an invoke depends on. It gathers those resources itself, and skips the call only if one
// of them has no id yet. So where the service says that one is about to change, this adds a resource that has none.
//
// A Terraform data source waits for whatever its arguments rest on, as in OpenTofu. A Pulumi plugin's function waits
// only if it has a `dependsOn`, since programs written for Pulumi count on its result being known in a preview.
import { TERRAFORM_PREFIX } from '../../model/names.ts';
import { SETTLED_TOKEN } from '../sdk.ts';

const SOURCE = `
import { AsyncLocalStorage } from 'node:async_hooks';
import Module from 'node:module';

const mayWait = new AsyncLocalStorage();

function noteCalls({ exports }) {
  for (const name of ['invokeOutput', 'invokeSingleOutput']) {
    const invoke = exports[name];
    if (!invoke) continue;
    exports[name] = (token, args, options, ...rest) =>
      mayWait.run(token.startsWith('${TERRAFORM_PREFIX}') || options?.dependsOn !== undefined, invoke, token, args, options, ...rest);
  }
}

function deferInvokes(module) {
  const gather = module.exports.getAllTransitivelyReferencedResources;
  if (!gather) return;
  module.exports.getAllTransitivelyReferencedResources = async (...given) => {
    const resources = await gather(...given);
    if (!mayWait.getStore() || resources.length === 0 || !module.require('./settings').isDryRun()) return resources;
    const urns = await Promise.all(resources.map((resource) => resource.urn.promise()));
    const answer = await module.require('./invoke').invoke('${SETTLED_TOKEN}', { urns });
    return answer?.settled ? resources : [{ __pulumiCustomResource: true, id: { isKnown: false } }];
  };
}

const { load } = Module.prototype;
Module.prototype.load = function (file) {
  load.call(this, file);
  if (file.endsWith('/@pulumi/pulumi/runtime/dependsOn.js')) deferInvokes(this);
  if (file.endsWith('/@pulumi/pulumi/runtime/invoke.js')) noteCalls(this);
};`;

export const DEFER_INVOKES_ARGUMENT = `--import=data:text/javascript,${encodeURIComponent(SOURCE)}`;
