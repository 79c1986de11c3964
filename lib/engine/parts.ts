// The parts of the engine, which are built anew for each pass and after each recovery. They are listed from the bottom
// up. A part calls only parts that come before it, and reaches a later part by leaving a job on the agenda.

import { Findings } from './edit/findings.ts';
import { PassContext, type RunInputs } from './pass.ts';
import { PlanCheck } from './plan/plan-check.ts';
import { PolicyCheck } from './plan/policy-check.ts';
import { Ephemerals } from './program/ephemerals.ts';
import { Evaluator } from './program/evaluator.ts';
import { HookRuns } from './program/hook-runs.ts';
import { Invokes } from './program/invokes.ts';
import { Letters } from './program/letters.ts';
import { Outputs } from './program/outputs.ts';
import { Packages } from './program/packages.ts';
import { Requests } from './program/requests.ts';
import { SessionLog } from './program/session-log.ts';
import { Sessions } from './program/sessions.ts';
import { WrittenFiles } from './program/written-files.ts';
import { ApplySteps } from './resource/apply-steps.ts';
import { BlockOrder } from './resource/block-order.ts';
import { Cascades } from './resource/cascades.ts';
import { CreateFirst } from './resource/create-first.ts';
import { Deletions } from './resource/deletions.ts';
import { EarlyDeletes } from './resource/early-deletes.ts';
import { GraphOrder } from './resource/graph-order.ts';
import { Hooks } from './resource/hooks.ts';
import { Lifecycle } from './resource/lifecycle.ts';
import { ProviderChecks } from './resource/provider-checks.ts';
import { Providers } from './resource/providers.ts';
import { Provisioning } from './resource/provisioning.ts';
import { Reads } from './resource/reads.ts';
import { Refresh } from './resource/refresh.ts';
import { Registration } from './resource/registration.ts';
import { Replacements } from './resource/replacements.ts';
import { Tasks } from './resource/task.ts';
import { Twins } from './resource/twins.ts';
import type { Tables } from './tables.ts';
import { Dispatcher } from './tickets/dispatcher.ts';
import { Steps } from './tickets/steps.ts';

export interface Parts {
  pass: PassContext;
  planCheck: PlanCheck;
  policyCheck: PolicyCheck;
  evaluator: Evaluator;
  tasks: Tasks;
  dispatcher: Dispatcher;
  providerChecks: ProviderChecks;
  steps: Steps;
  packages: Packages;
  findings: Findings;
  outputs: Outputs;
  hookRuns: HookRuns;
  hooks: Hooks;
  refresh: Refresh;
  twins: Twins;
  deletions: Deletions;
  createFirst: CreateFirst;
  replacements: Replacements;
  earlyDeletes: EarlyDeletes;
  graphOrder: GraphOrder;
  lifecycle: Lifecycle;
  reads: Reads;
  providers: Providers;
  registration: Registration;
  ephemerals: Ephemerals;
  invokes: Invokes;
  letters: Letters;
  sessions: Sessions;
  requests: Requests;
  writtenFiles: WrittenFiles;
  provisioning: Provisioning;
}

export function createParts(inputs: RunInputs, tables: Tables): Parts {
  const pass = new PassContext(inputs, tables);
  const planCheck = new PlanCheck(pass);
  const policyCheck = new PolicyCheck({ pass, planCheck });
  const dispatcher = new Dispatcher(pass);
  const writtenFiles = new WrittenFiles({ pass, dispatcher });
  const evaluator = new Evaluator(pass, writtenFiles);
  const tasks = new Tasks(pass);

  // Sending steps.
  const providerChecks = new ProviderChecks({ pass, planCheck, dispatcher });
  const steps = new Steps({ pass, planCheck, evaluator, dispatcher, providerChecks });
  const packages = new Packages({ pass, steps });
  const findings = new Findings({ pass, steps });

  // Changing resources.
  const hookRuns = new HookRuns(pass);
  const hooks = new Hooks({ pass, hookRuns });
  const refresh = new Refresh({ pass, planCheck, evaluator, tasks, steps });
  const twins = new Twins({ pass, steps });
  const provisioning = new Provisioning({ pass, evaluator, dispatcher, writtenFiles });
  const blockOrder = new BlockOrder(pass, evaluator);
  const deletions = new Deletions({ hooks, blockOrder, provisioning, pass, planCheck, evaluator, steps, twins });
  const applySteps = new ApplySteps({ policyCheck, hooks, provisioning, pass, planCheck, providerChecks, steps });
  const cascades = new Cascades({ pass, planCheck, evaluator, tasks, steps, refresh });
  const createFirst = new CreateFirst({ pass, planCheck });
  const replacements = new Replacements({ pass, planCheck, tasks, deletions, applySteps, cascades, createFirst });
  const earlyDeletes = new EarlyDeletes({ hooks, pass, planCheck, tasks, refresh, replacements });
  const graphOrder = new GraphOrder({ blockOrder, pass, planCheck, refresh, replacements });
  const lifecycle = new Lifecycle({
    ...{ hooks, pass, planCheck, policyCheck, tasks },
    ...{ providerChecks, refresh, applySteps, replacements },
  });
  const reads = new Reads({ pass, planCheck, steps, deletions, lifecycle });
  const providers = new Providers({ hooks, pass, tasks, providerChecks, steps });
  const registration = new Registration({
    ...{ pass, planCheck, evaluator, tasks, cascades, createFirst, earlyDeletes },
    ...{ graphOrder, lifecycle, reads, providers, hooks },
  });

  // Talking with the program.
  const outputs = new Outputs({ pass, planCheck });
  const ephemerals = new Ephemerals({ pass, evaluator, dispatcher });
  const invokes = new Invokes({ pass, planCheck, evaluator, steps, registration, ephemerals });
  const sessionLog = new SessionLog(pass);
  const letters = new Letters({ pass, dispatcher, sessionLog });
  const sessions = new Sessions({
    ...{ pass, evaluator, dispatcher, registration, outputs, invokes },
    ...{ sessionLog, letters, hookRuns, hooks },
  });
  const requests = new Requests({
    writtenFiles,
    provisioning,
    pass,
    evaluator,
    registration,
    outputs,
    invokes,
    sessionLog,
    sessions,
  });

  return {
    ...{ pass, planCheck, evaluator, tasks, dispatcher, providerChecks, steps, packages, findings, outputs },
    ...{
      refresh,
      twins,
      deletions,
      createFirst,
      replacements,
      earlyDeletes,
      lifecycle,
      reads,
      providers,
      registration,
      ephemerals,
    },
    ...{ graphOrder, invokes, letters, sessions, requests, writtenFiles, provisioning, hookRuns, hooks, policyCheck },
  };
}
