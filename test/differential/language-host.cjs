// The Automation API's language host, serving an inline program that registers whatever a JSON file describes.
// It is a process of its own because the SDK takes over the handlers of uncaught errors. Prints its port.
const { readFileSync } = require('node:fs');

// Most of the SDK's start goes on loading these two, which it uses only to serialize functions.
for (const name of ['typescript', '@npmcli/arborist']) {
  const path = require.resolve(name, { paths: [require.resolve('@pulumi/pulumi')] });
  require.cache[path] = { exports: {}, loaded: true };
}

const pulumi = require('@pulumi/pulumi');
const { LanguageServer } = require('@pulumi/pulumi/automation/server');
const { LanguageRuntimeService } = require('@pulumi/pulumi/proto/language_grpc_pb');
const { grpc } = require('../fixtures/plugins/toy/wire.cjs');

/** Like a generated SDK's class: it names its outputs, and asks for secrecy where the schema does. */
function thing(type, name, inputs, options) {
  const outputs = { url: undefined, region: undefined, value: undefined, key: undefined, size: undefined };
  const additionalSecretOutputs = [...(options.additionalSecretOutputs ?? []), 'apiKey'];
  return new pulumi.CustomResource(type, name, { ...outputs, ...inputs }, { ...options, additionalSecretOutputs });
}

async function program() {
  const cloud = new pulumi.Config('toy').require('cloud');
  const made = new Map();
  const evaluate = (input) => {
    if (input.ref) return made.get(input.ref)[input.output];
    return input.secret ? pulumi.secret(input.secret) : (input.tags ?? input);
  };
  // The SDK would replace a component by its children. The program has listed those already.
  const dependency = (resource) =>
    pulumi.ComponentResource.isInstance(resource)
      ? resource.urn.apply((urn) => new pulumi.DependencyResource(urn))
      : resource;
  for (const { id, name, kind, type, ...each } of JSON.parse(readFileSync(`${cloud}/program.json`, 'utf8'))) {
    const inputs = Object.fromEntries(Object.entries(each.inputs).map(([key, input]) => [key, evaluate(input)]));
    const provider = made.get(each.provider);
    const options = {
      ...each.options,
      parent: made.get(each.parent),
      deletedWith: made.get(each.deletedWith),
      dependsOn: each.dependsOn.map((other) => dependency(made.get(other))),
      ...(kind === 'group' ? { providers: provider && [provider] } : { provider }),
    };
    if (kind === 'thing') made.set(id, thing(type, name, inputs, options));
    else if (kind === 'group') made.set(id, new pulumi.ComponentResource(type, name, {}, options));
    else made.set(id, new pulumi.ProviderResource('toy', name, { ...inputs, cloud }, options));
  }
}

// A run that the engine refuses leaves calls that fail after it has ended.
for (const event of ['uncaughtException', 'unhandledRejection']) process.on(event, () => {});
process.stdin.on('close', () => process.exit()).resume();

const server = new grpc.Server();
server.addService(LanguageRuntimeService, new LanguageServer(program));
server.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (_, port) => console.log(String(port)));
