// Reads an installation from CloudFormation: its release and options from the template's metadata, and its outputs.
import { type CloudFormationClient, DescribeStacksCommand, GetTemplateCommand } from '@aws-sdk/client-cloudformation';
import { parse } from 'yaml';
import { z } from 'zod';
import { UserError } from '../lib/model/diagnostics.ts';
import { FORMAT_VERSION, FormatVersion, parseVersioned } from '../lib/model/formats.ts';
import manifest from '../package.json' with { type: 'json' };
import { type Options, OptionsSchema } from './options.ts';

/** updraft bootstraps CDK under names of its own, so it never changes a bootstrap that other apps rely on. */
export const BOOTSTRAP_QUALIFIER = 'updraft';
export const BOOTSTRAP_STACK = 'UpdraftBootstrap';

export const RELEASE = manifest.version;
export const RECORD_KEY = 'Updraft';

const OutputsSchema = z.object({
  Url: z.string(),
  DnsTarget: z.string().optional(),
  WorkerRole: z.string(),
  LongPoolRole: z.string(),
  /** An installation of an older release has this role, but has no output for it. */
  ProgramRole: z.string().optional(),
  AlarmTopic: z.string(),
  /** The functions' environment variables, as JSON. */
  Environment: z.string(),
  /** A JSON map from each extra pool to the ARN of its workers' policy. */
  PoolPolicies: z.string(),
});
export type Outputs = z.infer<typeof OutputsSchema>;

const TextMapSchema = z.record(z.string(), z.string());
export const parseTextMap = (json: string): Record<string, string> => TextMapSchema.parse(JSON.parse(json));

// The options are parsed only once the installation's release is known to be no newer than this one.
const RecordSchema = z.object({ v: FormatVersion, release: z.string(), options: z.unknown() });
const TemplateSchema = z.object({ Metadata: z.object({ [RECORD_KEY]: z.string() }) });

/** The record is one string, so that CloudFormation reads nothing inside it as an intrinsic function. */
export const recordOf = (options: Options): string => JSON.stringify({ v: FORMAT_VERSION, release: RELEASE, options });

export interface Installation {
  status: string;
  release: string;
  options(): Options;
  /** Absent until the stack has been created. */
  outputs?: Outputs;
}

export async function findInstallation(client: CloudFormationClient, name: string): Promise<Installation | undefined> {
  const answer = await client.send(new DescribeStacksCommand({ StackName: name })).catch((error: Error) => {
    if (error.name === 'ValidationError' && error.message.includes('does not exist')) return undefined;
    throw error;
  });
  const [stack] = answer?.Stacks ?? [];
  // A stack that is in review is an empty shell, left by an install that was interrupted.
  if (!stack || stack.StackStatus === 'REVIEW_IN_PROGRESS') return undefined;

  const { TemplateBody = '' } = await client.send(new GetTemplateCommand({ StackName: name }));
  const template = TemplateSchema.safeParse(parse(TemplateBody, { logLevel: 'error' }));
  if (!template.success) {
    throw new UserError(`The CloudFormation stack ${name} is not an updraft installation`, 'Choose another --name.');
  }
  const what = `record of the installation ${name}`;
  const record = parseVersioned(RecordSchema, what, JSON.parse(template.data.Metadata[RECORD_KEY]));
  const outputs = Object.fromEntries((stack.Outputs ?? []).map((each) => [each.OutputKey, each.OutputValue]));
  return {
    status: stack.StackStatus ?? '',
    release: record.release,
    options: () => parseVersioned(OptionsSchema, what, record.options),
    outputs: OutputsSchema.safeParse(outputs).data,
  };
}
