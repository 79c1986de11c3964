// The code that mends two slips in how the SDK reports on transforms and hooks. It runs in a program's process before
// the SDK does.
const SOURCE = `
import Module from 'node:module';

// The SDK shows a transform \`false\` where this option is not set, and sends that back as if the user had asked for it.
// A transform that only adds tags would so have every resource created before its old copy is deleted.
function keepOrderUnset({ prototype } = {}) {
  if (!prototype?.hasDeleteBeforeReplace) return;
  const { getDeleteBeforeReplace } = prototype;
  prototype.getDeleteBeforeReplace = function () {
    return this.hasDeleteBeforeReplace() ? getDeleteBeforeReplace.call(this) : undefined;
  };
}

// The SDK sends only the message of what a hook throws, so a hook that throws a string would count as having passed.
function nameSilentErrors({ prototype } = {}) {
  if (!prototype?.setError) return;
  const { setError } = prototype;
  prototype.setError = function (message) {
    return setError.call(this, String(message || 'it threw something with no message'));
  };
}

const { load } = Module.prototype;
Module.prototype.load = function (file) {
  load.call(this, file);
  if (!file.endsWith('/@pulumi/pulumi/proto/resource_pb.js')) return;
  keepOrderUnset(this.exports.TransformResourceOptions);
  nameSilentErrors(this.exports.ResourceHookResponse);
  nameSilentErrors(this.exports.ErrorHookResponse);
};`;

export const MEND_CALLBACKS_ARGUMENT = `--import=data:text/javascript,${encodeURIComponent(SOURCE)}`;
