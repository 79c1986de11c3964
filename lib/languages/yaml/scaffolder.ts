// The YAML projects that `updraft new` starts from.
import type { ProjectTemplate, Scaffolder } from '../roles.ts';

const templates: Record<string, ProjectTemplate> = {
  yaml: {
    description: 'A program with one config value and one output',
    projectFile: `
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
    projectFile: `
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
    projectFile: `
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
};

export const scaffolder: Scaffolder = { templates };
