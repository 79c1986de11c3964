// A stack that the real tofu deployed moves in, and Terraform's built-in types work with no plugin.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { temporaryFolder } from '../support/service.ts';
import { useSharedService } from '../support/shared-service.ts';
import { makeStack } from '../support/stack.ts';
import { describeWith, pluginDir, toolPath } from '../support/tools.ts';

const MAIN = `
variable "folder" {}
variable "token" { sensitive = true }
provider "random" {
  alias    = "each"
  for_each = toset(["a"])
}
# The prefix makes every name long enough to be recognised inside a text.
resource "random_pet" "name" { prefix = "our-shop" }
resource "random_id" "shard" {
  count       = 5
  byte_length = 4
  keepers     = { owner = random_pet.name.id }
}
resource "random_password" "db" {
  for_each = toset(["a"])
  provider = random.each[each.key]
  length   = 16
  special  = false
}
resource "tls_private_key" "site" { algorithm = "ED25519" }
resource "tls_self_signed_cert" "site" {
  private_key_pem       = tls_private_key.site.private_key_pem
  validity_period_hours = 87600
  allowed_uses          = ["server_auth"]
  subject { common_name = "shop.example" }
}
data "tls_certificate" "site" { content = tls_self_signed_cert.site.cert_pem }
resource "time_static" "born" { triggers = { cert = data.tls_certificate.site.id } }
resource "terraform_data" "settings" {
  input            = { big = 9007199254740993, zones = toset(["b", "a"]), none = null, token = var.token, pin = sensitive(4711) }
  triggers_replace = [random_pet.name.id]
}
resource "null_resource" "after" {
  triggers   = { url = "https://me:\${terraform_data.settings.output.token}@host", shell = "$\${HOME} $$ yes" }
  depends_on = [random_id.shard]
}
module "env" {
  source   = "./env"
  for_each = toset(["dev", "eu.prod"])
  path     = "\${var.folder}/\${each.key}.txt"
  pet      = random_pet.name.id
}
output "pet" { value = random_pet.name.id }
output "shards" { value = random_id.shard[*].hex }
output "big" { value = terraform_data.settings.output.big }
output "password" {
  value     = random_password.db["a"].result
  sensitive = true
}
output "login" {
  value     = { user = "me", port = 5432, token = var.token }
  sensitive = true
}
`;
const ENV = `
variable "path" {}
variable "pet" {}
resource "local_file" "note" {
  filename = var.path
  content  = "for \${var.pet}\\n"
}
module "inner" {
  source = "../inner"
  file   = local_file.note.id
}
`;
const INNER = `
variable "file" {}
resource "null_resource" "mark" { triggers = { file = var.file } }
`;
const LAST = `
resource "random_string" "last" {
  length = 8
  lifecycle { create_before_destroy = true }
}
`;
const TOKEN = 'throw-away-token';

async function deployWithTofu(folder: string) {
  const files = {
    'main.tf': MAIN + LAST,
    'env/main.tf': ENV,
    'inner/main.tf': INNER,
    'terraform.tfvars.json': JSON.stringify({ folder, token: TOKEN }),
    tofurc: `provider_installation {\n  filesystem_mirror { path = "${pluginDir}" }\n}\n`,
  };
  for (const name of ['env', 'inner']) mkdirSync(join(folder, name));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const env = { PATH: process.env.PATH, HOME: folder, CHECKPOINT_DISABLE: '1', TF_CLI_CONFIG_FILE: 'tofurc' };
  for (const args of [['init'], ['apply', '-auto-approve']])
    await promisify(execFile)(toolPath('tofu'), [...args, '-no-color'], { cwd: folder, env });
  return JSON.parse(readFileSync(join(folder, 'terraform.tfstate'), 'utf8'));
}

describeWith(['tofu', 'random', 'tls', 'local', 'null', 'time'], 'moving from Terraform', () => {
  const service = useSharedService();

  it('imports what tofu deployed, previews it as no change, changes it and destroys it', async () => {
    const folder = temporaryFolder();
    const [state, stack] = await Promise.all([deployWithTofu(folder), makeStack(service)]);
    const attributesOf = (type) => state.resources.find((each) => each.type === type).instances[0].attributes;
    const secrets = [TOKEN, attributesOf('random_password').result, 'PRIVATE KEY'];

    const imported = await stack.run(['stack', 'import', '--file', join(folder, 'terraform.tfstate')]);
    expect(imported.code, imported.stderr).toBe(0);
    expect(imported.stderr).toMatch(/Main\.yaml[\s\S]*provider "tls"[\s\S]*data\.tls_certificate\.site/);
    const written = ['Main.yaml', 'Pulumi.yaml', 'Pulumi.dev.yaml'].map(stack.read);
    const everything = [...written, imported.stdout, imported.stderr, JSON.stringify(await stack.state())].join();
    for (const text of secrets) expect(everything).not.toContain(text);
    expect(parse(written[1]).requiredProviders.random).toEqual({ source: 'hashicorp/random', version: '3.9.0' });
    const { resources, outputs } = parse(written[0]);
    expect(resources['tls_self_signed_cert-site'].properties.private_key_pem).toBe(
      '${tls_private_key-site.private_key_pem}',
    );
    expect(resources['env-eu_prod-note']).toMatchObject({
      properties: { content: 'for ${name.id}\n' },
      options: { parent: '${env-eu_prod}' },
    });
    expect(resources['env-dev-inner-mark'].options).toEqual({ parent: '${env-dev-inner}' });
    expect(resources['db-a'].options).toEqual({ provider: '${random-each-a}' });
    expect(resources.after.options.dependsOn).toEqual(['${shard}', '${settings}']);
    expect(resources.last.options).toEqual({ deleteBeforeReplace: false });
    expect(outputs).toMatchObject({ pet: '${name.id}', password: '${db-a.result}' });

    expect(await stack.json('preview', '--expect-no-changes')).toMatchObject({ code: 0, planned: [], errors: [] });

    stack.write({ 'Main.yaml': written[0].replace('length: 2\n', 'length: 3\n') });
    const { applied } = await stack.up(undefined, '--skip-preview');
    expect(applied).toEqual(expect.arrayContaining(['create name', 'create shard-4', 'create settings']));
    expect(applied.join()).not.toMatch(/site|db-a|born|last/);
    const after = await stack.outputs();
    expect(after).toMatchObject({ password: secrets[1], login: state.outputs.login.value });
    expect(await stack.ok(['stack', 'output', 'big', '--json'])).toBe('9007199254740993\n');
    expect(readFileSync(join(folder, 'dev.txt'), 'utf8')).toBe(`for ${after.pet}\n`);
    expect(after.pet.split('-')).toHaveLength(5);

    expect((await stack.json('destroy', '--yes', '--skip-preview')).code).toBe(0);
    expect(existsSync(join(folder, 'eu.prod.txt'))).toBe(false);
    expect((await stack.state()).resources ?? []).toEqual([]);
  });

  it('serves terraform_data, and reads terraform_remote_state afresh in each run', async () => {
    const [network, app] = await Promise.all([makeStack(service), makeStack(service)]);
    await network.up({ outputs: { zone: 'a', key: { 'fn::secret': TOKEN } } });
    const config = { name: `organization/${network.name}/dev` };
    const program = (options = {}) => ({
      variables: { net: { 'fn::terraform_remote_state': { config, defaults: { zone: 'z', size: 1 } } } },
      resources: {
        kept: { type: 'terraform_data', properties: { input: '${net.outputs}' }, options },
        bound: { type: 'terraform_data', properties: { triggers_replace: '${net.outputs.zone}' } },
      },
      outputs: { seen: '${kept.output}', id: '${kept.id}' },
    });
    const first = await app.up(program({ import: 'old-id' }));
    expect(first.applied.sort()).toEqual(['create bound', 'update kept']);
    expect(first.text + JSON.stringify(await app.state())).not.toContain(TOKEN);
    expect(existsSync(join(app.dir, 'updraft.lock.json'))).toBe(false);

    await network.up({ outputs: { zone: 'b', key: { 'fn::secret': TOKEN } } });
    expect((await app.up(program())).planned.sort()).toEqual(['replace bound', 'update kept']);
    expect(await app.outputs()).toEqual({ id: 'old-id', seen: { zone: 'b', size: 1, key: TOKEN } });

    app.program({
      variables: { net: { 'fn::terraform_remote_state': { backend: 's3', config } } },
      resources: { kept: { type: 'terraform_data', properties: { inptu: 1 } } },
    });
    const summaries = (await app.json('validate')).errors.map(({ summary }) => summary);
    expect(summaries).toEqual([expect.stringContaining('cannot be "s3"'), expect.stringContaining('"inptu"')]);
  });
});
