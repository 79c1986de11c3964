// `npm run bench`: docs/judge/evidence.md has its method, and docs/judge/performance.md its results.
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { toolPath } from '../support/tools.ts';
import { countCosts } from './cost.ts';
import { crowd } from './crowd.ts';
import { groups } from './groups.ts';
import { parsing } from './parsing.ts';
import { predict } from './predict.ts';
import { coldStart, race } from './race.ts';
import { describeMachine, type Results, save, sections } from './report.ts';
import { vpcModuleAt } from './vpc-module.ts';
import { WORKLOADS } from './workloads.ts';

const START_ROUNDS = 3;
/** The workloads that are run once more to be priced. */
const PRICED = ['small', 'wide', 'chain'];
const PARTS = [...Object.keys(WORKLOADS), 'groups', 'parsing', 'start', 'stacks', 'cost', 'predict'];

function count(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 to 999999.');
  return Number(text);
}

const command = new Command('npm run bench --')
  .addArgument(new Argument('[parts...]', 'what to measure; by default all that can be').choices([...PARTS, 'none']))
  .option('--rounds <count>', 'how often to time each command; a slow peer takes no more than its usual', count)
  .option('--size <count>', 'how many resources, or else stacks for `stacks` and lines for `parsing`', count)
  .option('--vpc-module <folder>', 'a copy of terraform-aws-modules/terraform-aws-vpc, which `vpc` needs', vpcModuleAt)
  .option('--no-peer', 'run updraft alone')
  .addOption(new Option('--save', 'keep the results, and rewrite the docs from them').conflicts(['size', 'peer']))
  .parse();
const [[named], flags] = [command.processedArgs, command.opts()];
const parts = named.length > 0 ? named : PARTS.filter((part) => part !== 'vpc' || flags.vpcModule);
if (parts.includes('vpc') && !flags.vpcModule)
  command.error('`vpc` runs a module that is not in this repository. Give its folder with --vpc-module.');

if (process.platform !== 'linux') command.error('The benchmark reads /proc, so it runs only on Linux.');
const missing = ['random', 'time', 'aws', 'moto_server', 'tofu', 'pulumi'].filter(
  (name) => !existsSync(toolPath(name)),
);
if (missing.length > 0) command.error(`Not installed: ${missing.join(', ')}. Run "npm run tools".`);
// Node reads that whole file at every start, and nothing here uses TLS.
delete process.env.NODE_EXTRA_CA_CERTS;

const results: Results = { races: {}, costs: {} };

function chosen(name: string) {
  const { size, rounds, peer, ...rest } = WORKLOADS[name];
  // A module's example has the size that it has.
  const own = name === 'vpc' ? { size, module: flags.vpcModule } : { size: flags.size ?? size };
  return { ...rest, ...own, rounds: flags.rounds ?? rounds, peer: flags.peer ? peer : undefined };
}

async function measurePart(part: string, scratch: string): Promise<void> {
  const say = (text: string) => console.error(`${part}: ${text}`);
  const progress = (what, { seconds }) => say(`${what}: ${seconds} s`);
  if (part === 'start') {
    const starts = [];
    while (starts.length < (flags.rounds ?? START_ROUNDS)) starts.push(await coldStart(scratch, progress));
    results.start = starts;
  } else if (part === 'cost') {
    for (const name of PRICED) {
      results.costs[name] = await countCosts(chosen(name), scratch);
      say(name);
    }
  } else if (part === 'groups') results.groups = await groups(scratch, progress, flags.size);
  else if (part === 'parsing') results.parsing = parsing(scratch, flags.rounds, flags.size);
  else if (part === 'stacks') results.stacks = await crowd(scratch, flags.size);
  else if (part === 'predict') results.prediction = await predict(flags.size, say);
  else if (part !== 'none') {
    results.races[part] = await race(chosen(part), scratch, progress);
    results.machine ??= describeMachine();
  }
}

for (const part of parts) {
  // Short, since providers put their sockets in it.
  const scratch = mkdtempSync(join(tmpdir(), 'ub-'));
  const startedAtMs = performance.now();
  try {
    await measurePart(part, scratch);
    console.error(`${part}: done in ${Math.round((performance.now() - startedAtMs) / 1000)} s`);
    if (flags.save) save(results);
  } catch (error) {
    console.error(`${part} failed, and the other parts go on: ${error.stack}`);
    process.exitCode = 1;
  } finally {
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}
console.log(Object.values(sections(results)).join('\n\n'));
