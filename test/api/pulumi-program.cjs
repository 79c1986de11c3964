// A language host for `pulumi up --client`, serving a program that the stack's config steers. Prints its port.
// It is a process of its own because the SDK takes over the handlers of uncaught errors.
const pulumi = require('@pulumi/pulumi');
const { LanguageServer } = require('@pulumi/pulumi/automation/server');
const { LanguageRuntimeService } = require('@pulumi/pulumi/proto/language_grpc_pb');
const { grpc } = require('../fixtures/plugins/toy/wire.cjs');

async function program() {
  const config = new pulumi.Config();
  const source = config.get('source');
  if (source) return { copied: new pulumi.StackReference(source).getOutput('password') };
  const things = config.get('things');
  if (things) {
    for (const [name, id] of things.split(',').map((each) => each.split('=')))
      new pulumi.CustomResource('toy:index:Thing', name, { name }, { import: id });
    return {};
  }
  const password = config.requireSecret('password');
  const first = new pulumi.CustomResource('toy:index:Thing', 'a', { name: 'a', password });
  new pulumi.CustomResource('toy:index:Thing', 'b', { name: 'b' }, { dependsOn: [first] });
  return { password, first: first.id };
}

// A CLI that is killed leaves calls that fail.
for (const event of ['uncaughtException', 'unhandledRejection']) process.on(event, () => {});
process.stdin.on('close', () => process.exit()).resume();

const server = new grpc.Server();
server.addService(LanguageRuntimeService, new LanguageServer(program));
server.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (_, port) => console.log(String(port)));
