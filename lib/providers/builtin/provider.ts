// The built-in provider: Pulumi's stack references and stashes, and Terraform's `terraform_data` and
// `terraform_remote_state`. It needs no plugin, so the coordinator runs it. Nothing here changes real infrastructure,
// so any call may be repeated.

import { UserError } from '../../model/diagnostics.ts';
import {
  displayType,
  parseStackName,
  STACK_REFERENCE_TYPE,
  STASH_TYPE,
  type StackName,
  TERRAFORM_DATA,
  TERRAFORM_REMOTE_STATE,
} from '../../model/names.ts';
import type { Provider, ResourceState } from '../../model/provider.ts';
import { containsSecret } from '../../model/values.ts';
import { dataState, planData } from './data.ts';
import { type OutputReader, readRemoteState } from './remote-state.ts';
import { planStash } from './stash.ts';

async function readStackReference(written: string, from: StackName, outputsOf: OutputReader): Promise<ResourceState> {
  const outputs = await outputsOf(parseStackName(written, from));
  const secretOutputNames = Object.entries(outputs).flatMap(([key, value]) => (containsSecret(value) ? [key] : []));
  return { id: written, inputs: { name: written }, outputs: { name: written, outputs, secretOutputNames } };
}

function expectType(token: string, expected: string): void {
  if (token !== expected) throw new UserError(`The built-in provider has no ${displayType(token)}`);
}

/** `from` is the stack that is being run. */
export function builtinProvider(from: StackName, outputsOf: OutputReader): Provider {
  return {
    checkConfig: async ({ config }) => ({ config, replaces: false }),
    configure: async () => undefined,
    async plan(request) {
      if (request.type === STASH_TYPE) return planStash(request);
      expectType(request.type, TERRAFORM_DATA);
      return planData(request);
    },
    delete: async () => undefined,
    refresh: async ({ old }) => old,
    async find({ type, id }) {
      if (type === STACK_REFERENCE_TYPE) return readStackReference(id, from, outputsOf);
      if (type === STASH_TYPE) throw new UserError('A stash cannot be read or imported', 'Give it an `input` instead.');
      expectType(type, TERRAFORM_DATA);
      return dataState(id, {});
    },
    async invoke({ token, args }) {
      expectType(token, TERRAFORM_REMOTE_STATE);
      return readRemoteState(args, from, outputsOf);
    },
    stop: async () => undefined,
  };
}
