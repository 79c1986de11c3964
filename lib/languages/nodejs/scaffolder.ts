// The TypeScript projects that `updraft new` starts from.
import type { ProjectTemplate, Scaffolder } from '../roles.ts';

const TSCONFIG = {
  compilerOptions: {
    target: 'es2020',
    module: 'commonjs',
    // Without this setting the SDK chooses a resolution that does not work with commonjs.
    moduleResolution: 'node',
    strict: true,
    sourceMap: true,
    skipLibCheck: true,
    noEmit: true,
  },
};

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

/** Gives the files of a project whose index.ts holds `code`. */
function withCode(code: string): ProjectTemplate['files'] {
  return (project) => ({
    'index.ts': code,
    'package.json': json({
      name: project.toLowerCase().replace(/^[._]+/, '') || 'project',
      private: true,
      scripts: { check: 'tsc' },
      dependencies: { '@pulumi/pulumi': '^3.248.0' },
      devDependencies: { '@types/node': '^20.19.0', typescript: '^5.9.0' },
    }),
    'tsconfig.json': json(TSCONFIG),
  });
}

const templates: Record<string, ProjectTemplate> = {
  typescript: {
    description: 'A TypeScript program with one config value and one output',
    projectFile: '',
    files: withCode(`import * as pulumi from "@pulumi/pulumi";

const greeting = new pulumi.Config().get("greeting") ?? "Hello";

// Add resources here: from a package such as @pulumi/aws, or from a Terraform provider with \`updraft gen-types\`.

export const message = \`\${greeting} from \${pulumi.getStack()}\`;
`),
    setup: ['npm install'],
  },
  'random-typescript': {
    description: 'A random name and password in TypeScript, with no cloud account',
    projectFile: `
requiredProviders:
  random: { source: hashicorp/random, version: "~> 3.7" }
`,
    files: withCode(`// \`updraft gen-types\` writes this package from the provider that Pulumi.yaml names.
import * as random from "./sdks/random";

export const name = new random.Pet("pet", { length: 2 }).id;
export const password = new random.Password("password", { length: 24 }).result;
`),
    setup: ['npm install', 'updraft gen-types'],
  },
};

export const scaffolder: Scaffolder = { templates, gitignore: 'node_modules/\n' };
