// What the launcher adds to Python's SDK, and Python programs that go wrong.
import { readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { FIRST_LINE, makePythonTour, usePythonTrial } from '../sessions/python.ts';
import { makeProject } from '../support/cli.ts';
import { PYTHON_TOOLS } from '../support/python.ts';
import { makeWorld } from '../support/roster.ts';
import { describeWith, pluginDir } from '../support/tools.ts';

describeWith([...PYTHON_TOOLS, 'roster', 'random'], 'a Python program', () => {
  const trial = usePythonTrial();
  const { failing, program } = trial;
  const at = (line: number, filename = '__main__.py') => ({ filename, start: { line } });

  async function outputsOf(name: string, text: string, prepare?) {
    const stack = await trial.project.stack(name);
    await prepare?.(stack);
    program(text);
    await stack.ok('up', '--yes');
    return JSON.parse(await stack.ok('stack', 'output', '--json'));
  }

  it('is given the keys of an output in one order', async () => {
    const text = `tags = Thing("tags", value={key: {"z": 1, "y": 2, "x": 3} for key in "gfedcba"}).value
pulumi.export("keys", tags.apply(lambda all: "".join([*all, *all["a"]])))`;
    expect(await outputsOf('order', text)).toEqual({ keys: 'abcdefgxyz' });
  });

  describe('that exits', () => {
    it.each([
      'sys.exit(0)\nThing("spare")',
      'if True:\n  exit()\nThing("spare")',
      'def main():\n  sys.exit()\n  Thing("spare")\nmain()',
      'Thing("kept").url.apply(lambda _: sys.exit(0))',
      'Thing("kept").url.apply(lambda _: os._exit(0))',
    ])('early removes nothing: %j', async (text) => {
      expect((await failing(text)).errors).toMatchObject([{ summary: expect.stringMatching(/^The program exited/) }]);
    });

    it('with a message or a status fails', async () => {
      const { errors } = await failing('sys.exit("no region")');
      expect(errors).toMatchObject([{ summary: 'SystemExit: no region', range: at(FIRST_LINE) }]);
    });

    it('in its last statement has ended', async () => {
      const text =
        'def main():\n  pulumi.export("url", Thing("a").url)\nif __name__ == "__main__":\n  sys.exit(main())';
      expect(await outputsOf('last-word', text)).toEqual({ url: 'toy://north/a' });
    });
  });

  describe('that goes wrong', () => {
    it('is shown the line and the calls of an exception inside apply', async () => {
      trial.project.write({ 'parts.py': 'def port(url):\n    return int(url)\n' });
      const { errors } = await failing('import parts\nThing("kept").url.apply(lambda url: parts.port(url))');
      expect(errors).toMatchObject([
        {
          summary: "ValueError: invalid literal for int() with base 10: 'toy://north/kept'",
          detail: `at port (parts.py:2)\nat <lambda> (__main__.py:${FIRST_LINE + 1})`,
          range: at(2, 'parts.py'),
        },
      ]);
    });

    it.each([
      ['Thing("kept"', /^SyntaxError: /, undefined],
      ['import pulumi_aws', /No module named 'pulumi_aws'/, 'Add pulumi-aws to requirements.txt'],
      ['pulumi.Config().require("zone")', /^Missing required config.*`updraft config set/s, undefined],
      ['Thing("new", ResourceOptions(transforms=[lambda args: args.props["x"]]))', /KeyError: 'x'$/, 'at <lambda>'],
      ['Thing("kept"), Thing("kept")', /^It is registered twice$/, 'another name'],
      ['for _ in "ab": pulumi.ComponentResource("a:b:C", "twin")', /^It is registered twice$/, 'another name'],
    ])('is told where: %s', async (text, summary, detail) => {
      const { errors } = await failing(text);
      expect(errors).toMatchObject([{ summary: expect.stringMatching(summary), range: at(FIRST_LINE) }]);
      expect(errors[0].detail ?? '').toContain(detail ?? '');
    });

    it('is stopped when it runs out of memory', async () => {
      const { errors } = await failing(
        'import time\nkept = []\nwhile True: kept.append(b"x" * 2**26), time.sleep(0.05)',
      );
      expect(errors.map(({ summary }) => summary)).toEqual(['The program ran out of memory']);
    });
  });

  describe('whose ignored files were not sent', () => {
    beforeAll(() =>
      trial.project.write({ 'www/.gitignore': 'a.js\nlocal.py\n', 'www/a.js': '', 'www/local.py': '', 'www/b.js': '' }),
    );

    it.each([
      ['os.listdir("www")', 'lists "www", but "www/a.js"'],
      ['list(pathlib.Path("www").glob("*.js"))', 'lists "www", but "www/a.js"'],
      ['list(os.walk("../site"))', 'lists "../site", but "../site/"'],
      ['open("www/a.js")', 'reads "www/a.js", but "www/a.js"'],
      ['pathlib.Path(__file__).parent.joinpath("www/a.js").exists()', 'reads "www/a.js", but "www/a.js"'],
      ['__import__(".".join(["www", "lo" + "cal"]))', 'imports "www/local", but "www/local.py"'],
    ])('fails at %s, though it catches every error', async (use, words) => {
      const { errors } = await failing(`import pathlib\ntry: ${use}\nexcept BaseException: pass`);
      expect(errors).toMatchObject([{ summary: expect.stringContaining(`The program ${words} was not sent`) }]);
    });

    it('may still write them, and finds nothing of ours in its folder', async () => {
      const text = `import shutil
shutil.copy("www/b.js", "www/a.js")
pulumi.export("size", len(open("www/a.js").read()))
pulumi.export("names", [name for name in os.listdir() if name.startswith((".u", "_"))])`;
      expect(await outputsOf('writer', text)).toEqual({ size: 0, names: ['__main__.py'] });
      rmSync(join(trial.project.dir, 'www'), { recursive: true });
    });
  });

  it('has a fixed hash seed, no proxy to the service, and its packages in a process that it starts', async () => {
    const text = `import subprocess
pulumi.export("flags", [sys.flags.hash_randomization, sys.flags.optimize, sys.flags.utf8_mode])
pulumi.export("child", subprocess.check_output([sys.executable, "-c", "import dill; print(dill.__name__)"], env={}, text=True))`;
    const outputs = await outputsOf('variables', text, async (stack) => {
      const variables = {
        PYTHONHASHSEED: 'random',
        PYTHONOPTIMIZE: '2',
        PYTHONHOME: '/nowhere',
        https_proxy: 'http://127.0.0.1:1',
      };
      for (const pair of Object.entries(variables)) await stack.ok('env', 'set', ...pair);
    });
    expect(outputs).toEqual({ flags: [0, 0, 1], child: 'dill\n' });
  });

  it('keeps the text of a secret secret, unless it says unsecret', async () => {
    const text = `pulumi.export("plain", pulumi.Config().require("pw"))
pulumi.export("shown", Output.unsecret(Output.secret({"key": ["open-4-everyone"]})))
pulumi.export("hidden", Output.secret("open-4-everyone"))`;
    const outputs = await outputsOf('secrets', text, (stack) =>
      stack.ok('config', 'set', '--secret', 'pw', 'hunter2-config'),
    );
    expect(outputs).toEqual({ shown: { key: ['open-4-everyone'] } });
  });

  describe('that has not been granted a secret output', () => {
    const REFERENCE = 'ref = pulumi.StackReference("organization/python-vault/dev")\n';

    beforeAll(async () => {
      const text = 'name: python-vault\nruntime: yaml\noutputs:\n  host: db\n  password: { fn::secret: marker }\n';
      const vault = makeProject(trial.service, { 'Pulumi.yaml': text });
      await vault.ok(['stack', 'init', 'dev']);
      await vault.ok(['up', '--yes']).finally(vault.remove);
    });

    it('reads the plain ones in every way', async () => {
      const ways = `[ref.get_output("host"), ref.require_output("host"), ref.outputs["host"], Output.unsecret(ref.outputs)["host"],
        Output.all(ref.outputs).apply(lambda all: all[0].get("host")), Output.from_input(ref.get_output_details("host")).value]`;
      expect(await outputsOf('reader', `${REFERENCE}pulumi.export("all", ${ways})`)).toEqual({
        all: Array(6).fill('db'),
      });
    });

    it.each([
      'ref.get_output("password").apply(lambda text: text or "weak").apply(len)',
      'ref.outputs.apply(lambda all: len(dict(all)["password"]))',
      'Output.json_dumps(ref.outputs).apply(len)',
      'ref.outputs',
    ])('fails with the command at %s', async (use) => {
      const { text } = await failing(`${REFERENCE}Thing("user", value=${use})`);
      expect(text).toContain('updraft stack settings --stack organization/python-vault/dev --secret-reader');
      expect(trial.stack.cloud.names()).not.toContain('user');
    });
  });

  it('plans what an invoke feeds if its depends_on rests on what changes', async () => {
    const stack = await trial.project.stack('invokes');
    const use = (value) =>
      program(`src, still = Thing("src", value="${value}"), Thing("still", value="still")
def copy(name, source, on):
  echoed = pulumi.runtime.invoke_output("toy:index:echo", {"value": "", "from": source}, pulumi.InvokeOutputOptions(depends_on=on))
  Thing(name, value=echoed["value"])
copy("by-option", "src", [src]), copy("of-still", still.id, [still])
Thing("at-once", value=echo_output(src.id)["value"])`);
    use('old');
    await stack.ok('up', '--yes', '--skip-preview');
    use('new');
    const up = await stack.json('up', '--yes');
    expect([up.code, up.planned.sort()], up.text).toEqual([0, ['update by-option', 'update src']]);
    expect(stack.cloud.get('by-option').value).toBe('new');
  });

  it('has a removed Terraform resource deleted early only if its preview has seen all that it would register', async () => {
    const [project, world] = [makePythonTour(trial.service), makeWorld()];
    symlinkSync(join(pluginDir, 'registry.opentofu.org'), join(project.plugins, 'registry.opentofu.org'));
    project.settings({ requiredProviders: { roster: { version: '2.1.0' }, random: {} } });
    await project.stack('dev', { 'roster:world': world.folder });
    async function up(version: number, rest: string) {
      project.write({
        '__main__.py': `import pulumi
make = lambda kind, name, inputs: pulumi.CustomResource(f"tf-{kind.split('_')[0]}:index:{kind}", name, inputs)
owner = make("roster_user", "user", {"name": "ada", "password_wo": "pw", "password_wo_version": ${version}})
key = lambda _=None: make("roster_key", "laptop", {"user": owner.name, "label": "laptop"})
pet = make("random_pet", "pet-${version}", {})
${rest}`,
      });
      const { code, stdout, stderr } = await project.run(['up', '--yes', '--skip-preview', '--json']);
      expect(code, stdout + stderr).toBe(0);
      const done = stdout.split('\n').filter((line) => /"apply_complete"/.test(line) && /::(user|laptop)"/.test(line));
      return done.map((line) => JSON.parse(line).hook.action);
    }
    await up(1, 'key()');
    expect(await up(2, 'pet.id.apply(key)')).toEqual(['update']);
    expect(await up(3, 'if not pulumi.runtime.is_dry_run(): key()')).toEqual(['update']);
    expect(await up(4, 'owner.name.apply(str), pulumi.export("id", pulumi.Output.concat(pet.id, "!"))')).toEqual([
      'delete',
      'update',
    ]);
    project.remove();
  });

  it('has dynamic providers that are the same in every run, get the config, and show the line that fails', async () => {
    const project = makePythonTour(trial.service);
    const stack = await project.stack('dynamic', { [`${project.name}:greeting`]: 'hello' });
    const log = join(stack.cloud.path, 'log');
    project.settings({ main: 'infra/app.py' });
    const use = (text: string) =>
      project.write({
        'infra/words.py': 'def shout(text):\n    return text.upper()\n',
        'infra/suffix.txt': '!',
        'infra/app.py': `import pathlib, pulumi, words
HERE, TAGS = pathlib.Path(__file__).parent, {"a", "b", "c"}
class Notes(pulumi.dynamic.ResourceProvider):
    def configure(self, request):
        self.greeting = request.config.require("greeting")
    def create(self, props):
        text = words.shout(props["text"])
        return pulumi.dynamic.CreateResult("id", {"text": f"{self.greeting} {text}{(HERE / 'suffix.txt').read_text()} {len(TAGS)}"})
    def delete(self, _id, _props):
        pathlib.Path(${JSON.stringify(log)}).write_text(pulumi.Config().require("greeting"))
class Note(pulumi.dynamic.Resource): pass
pulumi.export("text", Note(Notes(), "note", {"text": ${text}}).text)`,
      });
    use('None');
    const { errors } = await stack.json('up', '--yes');
    expect(errors).toMatchObject([{ range: at(12, 'infra/app.py') }]);
    expect(errors[0].summary).toBe("KeyError: 'text'\n  at create (infra/app.py:7)");
    use('"ada"');
    await stack.ok('up', '--yes');
    expect(await stack.ok('stack', 'output', 'text')).toBe('hello ADA! 3\n');
    project.write({ 'README.md': 'Another bundle is unpacked in another folder.' });
    await stack.ok('preview', '--expect-no-changes');

    // The interpreter, the packages and the module `words` are borrowed from the run that made the resource.
    project.write({ 'Pulumi.yaml': `name: ${project.name}\nruntime: yaml\n` });
    rmSync(join(project.dir, 'infra'), { recursive: true });
    await stack.ok('destroy', '--yes');
    expect(readFileSync(log, 'utf8')).toBe('hello');
    project.remove();
  });

  it('is rolled back on the Python and the packages that it was deployed with', async () => {
    const stack = await trial.project.stack('rollback');
    for (const value of ['first', 'second']) {
      program(`Thing("a", value="${value}")`);
      await stack.ok('up', '--yes', '--skip-preview');
    }
    await stack.ok('rollback', '1', '--yes');
    expect(stack.cloud.get('a').value).toBe('first');
  });
});
