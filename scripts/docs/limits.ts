// The limits that a user can meet, each with the value that the code enforces.
import { MAX_TRUST_RULES } from '../../lib/access/trust-rules.ts';
import { MAX_WEBHOOKS } from '../../lib/contract/notices.ts';
import { MAX_CI_TOKEN_SECONDS } from '../../lib/model/access.ts';
import * as limits from '../../lib/model/limits.ts';
import { NAME_RULE } from '../../lib/model/names.ts';
import { MAX_DOWNSTREAM_STACKS, MAX_MESSAGE_LENGTH } from '../../lib/model/runs.ts';
import { MAX_SECRET_READER_CHARACTERS } from '../../lib/model/stack-grants.ts';
import { FUNCTIONS } from '../../lib/model/topology.ts';
import * as triggers from '../../lib/model/triggers.ts';
import * as tags from '../../lib/stacks/stack.ts';
import { MAX_PATTERN_CHARACTERS } from '../../lib/triggers/sources/patterns.ts';
import { MAX_UPSTREAMS } from '../../lib/triggers/upstream/reads.ts';
import { table } from './markdown.ts';

const count = (value: number): string => value.toLocaleString('en-US');
const hours = (seconds: number): string => `${seconds / 3600} hours`;

function size(bytes: number): string {
  const power = [3, 2, 1].find((each) => bytes % 1024 ** each === 0) ?? 0;
  return `${bytes / 1024 ** power} ${['bytes', 'KB', 'MB', 'GB'][power]}`;
}

const SECTIONS: Record<string, [what: string, limit: string][]> = {
  Policies: [
    ['The policies in one org, including those of its projects and stacks', count(limits.MAX_POLICIES)],
    ["A policy's files", size(limits.MAX_POLICY_TEXT_BYTES)],
    [
      'Checking one plan against one policy',
      `${limits.POLICY_SECONDS} seconds and ${size(limits.MAX_POLICY_MEMORY_BYTES)} of memory`,
    ],
    [
      'The messages that one policy shows',
      `${limits.MAX_VERDICTS} of each kind, of ${count(limits.MAX_VERDICT_LENGTH)} characters each`,
    ],
  ],
  Programs: [
    ['Resources in a YAML program', count(limits.MAX_PROGRAM_RESOURCES)],
    ['A YAML or JSON file', `${size(limits.MAX_DOCUMENT_BYTES)}, nested ${limits.MAX_DOCUMENT_DEPTH} levels deep`],
    [
      'The content that YAML aliases add to a file, or one value once its references are filled in',
      `${count(limits.MAX_EXPANDED_VALUES)} values and ${size(limits.MAX_EXPANDED_CHARACTERS)} of text`,
    ],
    [
      'An HCL file, where each operator of a chain counts as a level',
      `${size(limits.MAX_DOCUMENT_BYTES)}, nested ${limits.MAX_HCL_DEPTH} levels deep`,
    ],
    [
      'Evaluating HCL, where a step is about one expression or one item',
      `${count(limits.MAX_HCL_EXPRESSION_STEPS)} steps for one argument, and ${count(limits.MAX_HCL_PROGRAM_STEPS)} for the program`,
    ],
    [
      'One value in HCL',
      `${count(limits.MAX_HCL_VALUES)} values, ${size(limits.MAX_EXPANDED_CHARACTERS)} of text, and a type of ${count(limits.MAX_HCL_TYPE_PARTS)} parts`,
    ],
    ['A number in HCL, when it is written out', `${count(limits.MAX_HCL_DIGITS)} digits`],
    ['Calls of modules in HCL', `${count(limits.MAX_MODULES)}, nested ${limits.MAX_MODULE_DEPTH} deep`],
    [
      'The values from tfvars files and `TF_VAR_` variables, and separately the values from flags',
      `${size(limits.MAX_SECRET_BYTES)} each`,
    ],
    ['Templates that render other templates', `${limits.MAX_TEMPLATE_DEPTH} deep`],
    ['The cost of `bcrypt`', `${limits.MAX_BCRYPT_COST}`],
    ['A config value', `${limits.MAX_CONFIG_DEPTH} levels deep`],
    ['Any other value', `${limits.MAX_VALUE_DEPTH} levels deep`],
    ['One secret in config', size(limits.MAX_SECRET_BYTES)],
    ['The inputs of one resource', size(limits.MAX_INPUT_BYTES)],
    [
      "A [project's files](../write/project-files.md), and separately its npm packages",
      `${size(limits.MAX_BUNDLE_BYTES)} before compression, in ${count(limits.MAX_BUNDLE_FILES)} files`,
    ],
    [
      "A [Python project's packages](../write/project-files.md#python-projects)",
      `${size(limits.MAX_WHEELS_BYTES)} before compression, and ${size(limits.MAX_BUNDLE_UPLOAD_BYTES)} after`,
    ],
    [
      'The [files that a run writes](../write/written-files.md), and the written files that a stack keeps',
      `${size(limits.MAX_WRITTEN_BYTES)} in ${count(limits.MAX_WRITTEN_FILES)} files`,
    ],
    ['A remote asset, or an archive once it is unpacked', size(limits.MAX_ASSET_BYTES)],
    [
      'A plugin',
      `${size(limits.MAX_PLUGIN_UPLOAD_BYTES)} compressed, and ${size(limits.MAX_PLUGIN_BYTES)} in ${count(limits.MAX_PLUGIN_FILES)} files unpacked`,
    ],
    [
      'Plugins that ship as layers',
      `${limits.LAMBDA_MAX_LAYERS} layers, and ${size(limits.LAMBDA_UNZIPPED_BYTES)} with the worker's code`,
    ],
  ],
  Runs: [
    ['A run', `${hours(limits.MAX_RUN_MS / 1000)}, and ${count(limits.MAX_RUN_HOPS)} invocations of a coordinator`],
    [
      'A step on Lambda',
      `10 to ${limits.WORKER_SECONDS / 60} minutes, depending on how long its worker has been running. Slower steps belong in the [long pool](../judge/guarantees.md#time-limits-and-slow-resources).`,
    ],
    ["A plugin's start", `${limits.PLUGIN_START_SECONDS} seconds`],
    ['A `--message`', `${count(MAX_MESSAGE_LENGTH)} characters`],
  ],
  States: [
    [
      'A state, as JSON with no indentation',
      `${size(limits.MAX_STATE_BYTES)}. A run stops before the step that would exceed this size. It still records the results of the steps in flight.`,
    ],
    ['A state that is [imported](../move/from-pulumi.md), measured in the same way', size(limits.MAX_IMPORT_BYTES)],
    [
      'The file of an imported state, once it is decompressed',
      `${size(limits.MAX_STATE_FILE_BYTES)} if \`updraft stack export --file\` wrote it, and otherwise ${size(limits.MAX_IMPORT_BYTES)}`,
    ],
    ['One secret in a state, to be shown or imported', size(limits.MAX_STATE_SECRET_BYTES)],
    [
      'A state that the [stock `pulumi` CLI](../move/pulumi-cli.md#size) keeps here',
      `${size(limits.MAX_API_BODY_BYTES)} as gzip, and ${size(limits.MAX_PULUMI_STATE_BYTES)} as JSON`,
    ],
  ],
  Stacks: [
    ["Each part of a stack's name", NAME_RULE],
    ['Tags', `${tags.MAX_TAGS}, of ${size(tags.MAX_VALUE_BYTES)} each`],
    [
      'Environment variables (`updraft env`)',
      `${limits.MAX_STACK_VARIABLES}, of ${size(limits.MAX_STACK_ENV_BYTES)} in all`,
    ],
    [
      'Shared values',
      `An org and a project may each have as many variables as a stack, and ${size(limits.MAX_SHARED_CONFIG_BYTES)} of config`,
    ],
    ['Pool rules', count(limits.MAX_POOL_RULES)],
    ['Secret readers', `${count(MAX_SECRET_READER_CHARACTERS)} characters in all`],
    [
      '[Triggers](../deploy/triggers.md)',
      `${triggers.MAX_TRIGGERS}, with ${triggers.MAX_TRIGGER_SETTINGS} \`--set\` keys each`,
    ],
    [
      "A trigger's pattern",
      `${count(MAX_PATTERN_CHARACTERS)} characters. On AWS, 2,048 until you raise EventBridge's quota.`,
    ],
    [
      'Config values that triggers have set from events',
      `${triggers.MAX_HELD_VALUES}, of ${size(triggers.MAX_HELD_VALUE_BYTES)} each`,
    ],
    ['Events in one `updraft trigger fire`', count(triggers.MAX_FIRED_EVENTS)],
    [
      'Upstream stacks that are watched',
      `${MAX_UPSTREAMS}. The stack can read more, but changes to those start no run.`,
    ],
    ['Stacks that `preview --downstream` looks at', `${MAX_DOWNSTREAM_STACKS}. The report says if there are more.`],
    ['Outgoing webhooks, of a stack or of an org', count(MAX_WEBHOOKS)],
  ],
  'An installation': [
    [
      "A request's body, once it is decompressed. The request for a run includes the stack's config.",
      size(limits.MAX_API_BODY_BYTES),
    ],
    ['A response', size(limits.LAMBDA_PAYLOAD_BYTES)],
    ['The lifetime of a presigned URL', `${limits.PRESIGNED_URL_SECONDS / 60} minutes`],
    ['Trust rules', `${MAX_TRUST_RULES}, whose tokens last up to ${hours(MAX_CI_TOKEN_SECONDS)}`],
    ['Pools of your own', count(limits.MAX_EXTRA_POOLS)],
  ],
};

export function limitsPage(): string {
  const functions = Object.entries(FUNCTIONS).map(([name, { memoryMb, timeoutSeconds }]) => [
    `\`${name}\``,
    `${count(memoryMb)} MB`,
    `${timeoutSeconds} s`,
  ]);
  return [
    '# Limits',
    'This page lists the largest sizes, counts and times that updraft accepts. `npm run docs` generates it from the code. updraft refuses input that exceeds a limit, unless the row says otherwise.',
    'A few more limits apply to [TypeScript programs](../write/typescript.md#failures), and AWS has [quotas that you may need to raise](../operate/install.md#what-to-raise). [The glossary](../change/glossary.md) explains the words.',
    ...Object.entries(SECTIONS).flatMap(([title, rows]) => [`## ${title}`, table(['What', 'At most'], rows)]),
    '## Functions',
    "Each of the service's Lambda functions has this much memory, and this much time for one invocation.",
    table(['Function', 'Memory', 'Time'], functions),
  ].join('\n\n');
}
