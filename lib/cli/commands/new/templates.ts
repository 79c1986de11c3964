// The projects that `updraft new` starts from. Each is a project file without its name, and what goes with it.

export interface Template {
  description: string;
  program: string;
  /** Makes it a Node.js project: its index.ts. */
  code?: string;
  /** What to run before the first `updraft up`. */
  setup?: string[];
}

const TSCONFIG = {
  compilerOptions: {
    target: 'es2020',
    module: 'commonjs',
    // Without it the SDK chooses one that does not go with commonjs.
    moduleResolution: 'node',
    strict: true,
    sourceMap: true,
    skipLibCheck: true,
    noEmit: true,
  },
};

/** The files beside the project file, by name. */
export function filesOf({ code }: Template, project: string): Record<string, string> {
  if (code === undefined) return {};
  const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;
  return {
    'index.ts': code,
    'package.json': json({
      name: project.toLowerCase().replace(/^[._]+/, '') || 'project',
      private: true,
      scripts: { check: 'tsc' },
      dependencies: { '@pulumi/pulumi': '^3.248.0' },
      devDependencies: { '@types/node': '^20.19.0', typescript: '^5.9.0' },
    }),
    'tsconfig.json': json(TSCONFIG),
  };
}

export const DEFAULT_TEMPLATE = 'yaml';

export const TEMPLATES: Record<string, Template> = {
  yaml: {
    description: 'A program with one config value and one output',
    program: `
config:
  greeting: { type: string, default: Hello }

# Add yours here, under a Terraform type such as random_pet or aws_s3_bucket.
resources: {}

outputs:
  message: \${greeting} from \${pulumi.stack}
`,
  },
  'random-yaml': {
    description: 'A random name and password, with no cloud account',
    program: `
requiredProviders:
  random: { source: hashicorp/random, version: "~> 3.7" }

resources:
  pet:
    type: random_pet
    properties:
      length: 2
  password:
    type: random_password
    properties:
      length: 24

outputs:
  name: \${pet.id}
  password: \${password.result}
`,
  },
  'aws-yaml': {
    description: 'An S3 bucket',
    program: `
requiredProviders:
  aws: { source: hashicorp/aws, version: "~> 6.0" }

config:
  # A stack chooses another with: updraft config set aws:region REGION
  aws:region: us-east-1

resources:
  bucket:
    type: aws_s3_bucket
    properties:
      bucket_prefix: updraft-
      tags:
        stack: \${pulumi.project}/\${pulumi.stack}

outputs:
  bucket: \${bucket.id}
`,
  },
  typescript: {
    description: 'A TypeScript program with one config value and one output',
    program: '',
    code: `import * as pulumi from "@pulumi/pulumi";

const greeting = new pulumi.Config().get("greeting") ?? "Hello";

// Add resources here: from a package such as @pulumi/aws, or from a Terraform provider with \`updraft gen-types\`.

export const message = \`\${greeting} from \${pulumi.getStack()}\`;
`,
    setup: ['npm install'],
  },
  'random-typescript': {
    description: 'A random name and password in TypeScript, with no cloud account',
    program: `
requiredProviders:
  random: { source: hashicorp/random, version: "~> 3.7" }
`,
    code: `// \`updraft gen-types\` writes this package from the provider that Pulumi.yaml names.
import * as random from "./sdks/random";

export const name = new random.Pet("pet", { length: 2 }).id;
export const password = new random.Password("password", { length: 24 }).result;
`,
    setup: ['npm install', 'updraft gen-types'],
  },
};
