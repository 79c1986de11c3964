// The code that keeps a transform from setting `deleteBeforeReplace` by accident. It runs in a program's process before
// the SDK does.
//
// The SDK shows a transform `false` where the option is not set, and sends that back as if the user had asked for it.
// A transform that only adds tags would so have every resource created before its old copy is deleted.
const SOURCE = `
import Module from 'node:module';

const { load } = Module.prototype;
Module.prototype.load = function (file) {
  load.call(this, file);
  const options = file.endsWith('/@pulumi/pulumi/proto/resource_pb.js') && this.exports.TransformResourceOptions?.prototype;
  if (!options?.hasDeleteBeforeReplace) return;
  const { getDeleteBeforeReplace } = options;
  options.getDeleteBeforeReplace = function () {
    return this.hasDeleteBeforeReplace() ? getDeleteBeforeReplace.call(this) : undefined;
  };
};`;

export const TRANSFORM_OPTIONS_ARGUMENT = `--import=data:text/javascript,${encodeURIComponent(SOURCE)}`;
