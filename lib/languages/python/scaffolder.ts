// The Python projects that `updraft new` starts from.
import type { ProjectTemplate, Scaffolder } from '../roles.ts';

/** Gives the files of a project whose __main__.py holds `code`. */
const withCode =
  (code: string): ProjectTemplate['files'] =>
  () => ({ '__main__.py': code, 'requirements.txt': 'pulumi>=3.248.0,<4.0.0\n' });

/** A run needs no virtualenv, but an editor does, and this one brings uv to a user who lacks it. */
const SETUP = ['python3 -m venv .venv', '.venv/bin/pip install -r requirements.txt uv'];

const templates: Record<string, ProjectTemplate> = {
  python: {
    description: 'A Python program with one config value and one output',
    projectFile: '',
    files: withCode(`import pulumi

greeting = pulumi.Config().get("greeting") or "Hello"

# Add resources here: from a package such as pulumi-aws, or from a Terraform provider with \`updraft gen-types\`.

pulumi.export("message", f"{greeting} from {pulumi.get_stack()}")
`),
    setup: SETUP,
  },
  'random-python': {
    description: 'A random name and password in Python, with no cloud account',
    projectFile: `
requiredProviders:
  random: { source: hashicorp/random, version: "~> 3.7" }
`,
    files: withCode(`import pulumi

# \`updraft gen-types\` writes this package from the provider that Pulumi.yaml names.
from sdks import random

pulumi.export("name", random.Pet("pet", length=2).id)
pulumi.export("password", random.Password("password", length=24).result)
`),
    setup: [...SETUP, 'updraft gen-types'],
  },
};

export const scaffolder: Scaffolder = { templates, gitignore: '.venv/\n__pycache__/\n' };
