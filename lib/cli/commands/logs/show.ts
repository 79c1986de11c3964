// `updraft logs`: finds the Lambda functions in a stack's state, and prints or follows their CloudWatch logs.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { z } from 'zod';
import { oneLine } from '../../../display/terminal/text.ts';
import { toJson } from '../../../display/text.ts';
import type { Resource } from '../../../model/checkpoint.ts';
import { messageOf, UserError } from '../../../model/diagnostics.ts';
import { displayType, displayUrn, formatStackName, parseUrn, type Urn } from '../../../model/names.ts';
import type { CliContext } from '../../context.ts';
import { fetchDeployment } from '../../stacks.ts';

export interface LogFlags {
  follow?: boolean;
  since?: string;
  resource?: string;
  json?: boolean;
}

export interface LogEvent {
  id: string;
  stream: string;
  atMs: number;
  message: string;
}
export type ReadLogGroup = (group: LogGroup, sinceMs: number) => Promise<LogEvent[]>;

type Line = LogEvent & { source: LogSource };

const DEFAULT_SINCE_MS = 60 * 60_000;
const POLL_MS = 2_000;
/** Events reach CloudWatch late and out of order, so each poll looks this far back. */
const LATENESS_MS = 2 * 60_000;
/** CloudWatch throttles these reads at a few a second. */
const READS_AT_ONCE = 4;

interface LogGroup {
  region: string;
  name: string;
  /**
   * Set if other functions may share the log group. It is the text that the names of this function's streams contain.
   */
  streamsOf?: string;
}

interface LogSource {
  urn: Urn;
  name: string;
  /** Absent if the state keeps the function's ARN secret. */
  group?: LogGroup;
}

const FUNCTION_TYPES = [
  'aws_lambda_function',
  'awscc_lambda_function',
  'aws:lambda/function:Function',
  'aws-native:lambda:Function',
];
const FUNCTION_ARN = /^arn:[\w-]+:lambda:([a-z\d-]+):\d*:function:([\w-]+)/;

const LoggingSchema = z.object({ log_group: z.string().optional(), logGroup: z.string().optional() });

function groupOf({ outputs = {} }: Resource): LogGroup | undefined {
  const [, region, name] = FUNCTION_ARN.exec(typeof outputs.arn === 'string' ? outputs.arn : '') ?? [];
  if (!region || !name) return undefined;
  const logging = LoggingSchema.safeParse([outputs.logging_config ?? outputs.loggingConfig].flat()[0]).data;
  const usual = `/aws/lambda/${name}`;
  const chosen = logging?.log_group || logging?.logGroup || usual;
  return { region, name: chosen, streamsOf: chosen === usual ? undefined : `/${name}[` };
}

function logSources(resources: Resource[]): LogSource[] {
  return resources
    .filter((resource) => FUNCTION_TYPES.includes(displayType(resource.type)) && !resource.delete)
    .map((resource) => ({ urn: resource.urn, name: parseUrn(resource.urn).name, group: groupOf(resource) }));
}

async function chooseSources(context: CliContext, wanted: string | undefined): Promise<LogSource[]> {
  const stack = await context.stack();
  const all = logSources((await fetchDeployment(await context.client(), stack, 'latest')).resources);
  const chosen = all.filter(({ urn, name }) => wanted === undefined || [urn, name].includes(wanted));
  if (chosen.length === 0) {
    const which = wanted === undefined ? '' : ` named ${JSON.stringify(wanted)}`;
    const others =
      all.length > 0 ? `It has ${all.map(({ name }) => name).join(', ')}.` : 'Only their logs can be read.';
    throw new UserError(`${formatStackName(stack)} has no Lambda function${which}`, others);
  }
  for (const { urn, group } of chosen)
    if (!group) context.output.warn(`${displayUrn(urn)} is left out, because its ARN is secret or missing`);
  return chosen;
}

async function linesOf(read: ReadLogGroup, source: LogSource, sinceMs: number): Promise<Line[]> {
  const { group } = source;
  if (!group) return [];
  const events = await read(group, sinceMs).catch((error) => {
    throw new UserError(
      `Cannot read ${group.name} in ${group.region}: ${messageOf(error.cause ?? error)}`,
      "updraft finds credentials as the AWS CLI does. Set AWS_PROFILE to one that may call logs:FilterLogEvents in the function's account.",
    );
  });
  return events.filter(({ stream }) => stream.includes(group.streamsOf ?? '')).map((event) => ({ ...event, source }));
}

function print({ output }: CliContext, lines: Line[], { json, follow }: LogFlags): void {
  const entries = lines.map(({ source, atMs, message }) => ({
    id: source.name,
    urn: source.urn,
    timestamp: new Date(atMs).toISOString(),
    message: message.trimEnd(),
  }));
  if (json && !follow) output.printJson(entries);
  else
    for (const entry of entries)
      output.print(json ? toJson(entry) : `${entry.timestamp} [${oneLine(entry.id)}] ${entry.message}`);
}

export async function showLogs(context: CliContext, flags: LogFlags): Promise<void> {
  const sources = await chooseSources(context, flags.resource);
  // We pin the AWS SDK's version, so its warning that later versions drop this Node is of no use to the user.
  context.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const { readLogGroup } = await context.load<{ readLogGroup: ReadLogGroup }>('infra/log-reader.js');
  const limit = pLimit(READS_AT_ONCE);
  let sinceMs = flags.since ? Date.parse(flags.since) : Date.now() - DEFAULT_SINCE_MS;
  let shown = new Set<string>();
  const keyOf = ({ source, id }: Line): string => `${source.urn} ${id}`;
  // The loop ends when output is piped into a program that has exited, such as `head`.
  while (context.output.stdout.writable) {
    const polledAtMs = Date.now();
    const lines = (await limit.map(sources, (source) => linesOf(readLogGroup, source, sinceMs))).flat();
    print(
      context,
      lines.filter((line) => !shown.has(keyOf(line))).sort((a, b) => a.atMs - b.atMs),
      flags,
    );
    if (!flags.follow) {
      if (lines.length === 0) context.output.note(`Nothing was logged since ${new Date(sinceMs).toISOString()}.`);
      return;
    }
    shown = new Set(lines.map(keyOf));
    sinceMs = Math.max(sinceMs, polledAtMs - LATENESS_MS);
    await sleep(POLL_MS);
  }
}
