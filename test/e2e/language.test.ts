// The YAML language through the CLI, on real providers.
import { expect, onTestFinished, test } from 'vitest';
import { makeProject } from '../support/cli.ts';
import { useSharedService } from '../support/shared-service.ts';
import { describeWith, pluginDir } from '../support/tools.ts';

describeWith(['random', 'local'], 'the YAML language', () => {
  const service = useSharedService();

  async function projectWith(name, files) {
    const project = makeProject(service, {}, { UPDRAFT_PLUGIN_DIR: pluginDir });
    onTestFinished(project.remove);
    project.write({
      ...files(project.dir),
      'Pulumi.yaml': `name: ${name}\nruntime: yaml${files(project.dir)['Pulumi.yaml']}`,
    });
    await project.ok(['stack', 'init', 'dev']);
    return project;
  }

  test('values keep their text from the stack file to the provider', async () => {
    const texts = ['012345678901', '16', '0.50', '1e3', 'true'];
    const keys = texts.flatMap((_, index) => [`quoted${index}`, `bare${index}`, `set${index}`]);
    const project = await projectWith('text', (dir) => ({
      'Pulumi.yaml': `
config:
  n: { type: integer }
${keys.map((key) => `  ${key}: { type: string }`).join('\n')}
resources:
  pet: { type: random_pet, properties: { prefix: "b\${n}", keepers: { literal: 012345678901, half: 0.50 } } }
  alone: { type: local_file, properties: { filename: ${dir}/alone, content: "echo $\${HOME}" } }
  beside: { type: local_file, properties: { filename: ${dir}/beside, content: "echo $\${HOME} \${pet.prefix}" } }
outputs:
  texts: [${keys.map((key) => `"\${${key}}"`)}]
  keepers: \${pet.keepers}`,
      'Pulumi.dev.yaml': `config:\n  n: 20250101\n${texts.map((text, index) => `  quoted${index}: "${text}"\n  bare${index}: ${text}\n`).join('')}`,
    }));
    for (const [index, text] of texts.entries()) await project.ok(['config', 'set', `set${index}`, text]);
    await project.ok(['up', '--yes']);
    expect(JSON.parse(await project.ok(['stack', 'output', '--json']))).toEqual({
      texts: texts.flatMap((text) => [text, text, text]),
      keepers: { literal: '012345678901', half: '0.50' },
    });
    expect([project.read('alone'), project.read('beside')]).toEqual(['echo ${HOME}', 'echo ${HOME} b20250101']);
  });

  test('mistakes are shown together with their lines, and no step runs', async () => {
    const project = await projectWith('slips', () => ({
      'Pulumi.yaml': `
resources:
  pet:
    type: random_pet
  options: { protect: true }
  shuffle:
    type: random_shuffle
    properties:
      input: { a: b }
      sead: x`,
    }));
    const { code, stdout, stderr } = await project.run(['up', '--yes']);
    expect(code).toBe(1);
    for (const part of [
      /Pulumi\.yaml\D+6/,
      /belongs under the resource "pet"/,
      /input: \{ a: b \}/,
      /list of strings, not an object/,
      /Add "- "/,
      /Did you mean "seed"/,
    ]) {
      expect(stdout + stderr).toMatch(part);
    }
    expect(await project.ok(['stack', 'export'])).not.toContain('random_pet');
  });

  test('included files, forEach, groups, data sources and ignored build output deploy, and then hold', async () => {
    const pets = (keys) => `
resources:
  group: { type: "updraft:index:Group" }
  pets: { type: random_pet, forEach: ${keys}, properties: { prefix: "\${each.key}" }, options: { parent: "\${group}" } }`;
    const project = await projectWith('whole', (dir) => ({
      'Pulumi.yaml': `
include: [parts]
variables:
  readBack: { fn::invoke: { function: local_file, arguments: { filename: "\${list.filename}" }, return: content } }
resources:
  never: { type: random_pet, when: { fn::equals: ["\${pulumi.stack}", prod] } }
  list:
    type: local_file
    properties:
      filename: ${dir}/list
      content: { fn::join: [{ fn::readFile: build/separator }, "\${pets[*].prefix}"] }
    options: { dependsOn: ["\${group}"] }
outputs: { list: "\${readBack}", never: "\${never.id}", b: "\${pets.b.id}" }`,
      'parts/pets.yaml': pets('[b, c]'),
      'build/separator': '+',
      '.gitignore': 'build\nparts\nlist\n',
    }));
    const deploy = async () => {
      await project.ok(['up', '--yes']);
      return JSON.parse(await project.ok(['stack', 'output', '--json']));
    };
    const first = await deploy();
    expect(first).toEqual({ list: 'b+c', never: null, b: expect.stringMatching(/^b-/) });
    project.write({ 'parts/pets.yaml': pets('[a, c, b]') });
    expect(await deploy()).toEqual({ ...first, list: 'a+b+c' });
    expect(project.read('list')).toBe('a+b+c');
    await project.ok(['preview', '--expect-no-changes']);
  });
});
