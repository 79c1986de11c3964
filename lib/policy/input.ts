// A policy's input: the plan in the form of `tofu show -json`, and a few facts about the run.
import { terraformPlanJson } from '../display/json/terraform-plan.ts';
import { formatStackName, type StackName } from '../model/names.ts';
import type { JudgedPlan } from '../model/plan-base.ts';

export interface RunFacts {
  stack: StackName;
  tags: Record<string, string>;
  author: string;
  /** The kind of the run's work. */
  operation: string;
}

/** The operations that have a whole plan. Any other changes only the state. */
const PLANNED = ['up', 'destroy'];

export function policyInput(plan: JudgedPlan, { stack, tags, author, operation }: RunFacts): object {
  // What is wrong with a resource must not stand in the way of mending the record of another.
  const document = terraformPlanJson(plan, plan.base, { forPolicy: true, onlyChanges: !PLANNED.includes(operation) });
  return { ...document, stack: formatStackName(stack), stack_tags: tags, author, operation };
}
