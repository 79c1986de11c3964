// Answers a program's invokes: the runners' own functions and Pulumi's built-in ones here, and the rest by the engine.

import { DISCLOSE_TOKEN, DRY_RUN_TOKEN, SETTLED_TOKEN, unsupported } from '../languages/sdk.ts';
import { UserError } from '../model/diagnostics.ts';
import { packageOf, providerUrnOf, type Urn, UrnSchema } from '../model/names.ts';
import { containsSecret, containsUnknown, reveal, type Value, type ValueMap } from '../model/values.ts';
import type { InvokeRequest } from '../providers/pulumi/monitor-protocol.ts';
import { markSecrets } from '../secrets/secret-marks.ts';
import type { MonitorParts } from './parts.ts';
import type { Registry } from './registry.ts';
import type { Transforms } from './transforms.ts';

type Parts = MonitorParts & { registry: Registry; transforms: Transforms };

const GET_RESOURCE = 'pulumi:pulumi:getResource';

const urnsIn = (list: Value = []): Urn[] => [list].flat().flatMap((each) => UrnSchema.safeParse(each).data ?? []);

async function invokeBuiltIn({ session, registry }: Parts, token: string, args: ValueMap): Promise<ValueMap> {
  if (token === DISCLOSE_TOKEN) {
    session.channel.note({ kind: 'disclosed', value: args.texts ?? null });
    return {};
  }
  if (token === DRY_RUN_TOKEN) {
    session.channel.note({ kind: 'asked-dry-run' });
    return {};
  }
  if (token === SETTLED_TOKEN) return registry.areSettled(urnsIn(args.urns));
  if (token === GET_RESOURCE) return registry.lookUp(String(reveal(args.urn ?? '')));
  throw new UserError([unsupported(`the function ${token}`)]);
}

export async function invoke(parts: Parts, sent: InvokeRequest): Promise<{ values?: Uint8Array }> {
  const { session, codec, output, queries, transforms } = parts;
  const { token } = sent;
  if (packageOf(token) === 'pulumi')
    return { values: codec.encode(await invokeBuiltIn(parts, token, await codec.decode(sent.args))) };
  const request = await transforms.ofInvoke(sent);
  const { provider } = request;
  const args = await codec.decode(request.args, token);
  if (containsUnknown(args)) {
    // Only a transform brings an unknown here. The program gets no result, so it may do something else in the apply.
    session.channel.note({ kind: 'asked-dry-run' });
    return {};
  }
  const plugin = provider ? undefined : parts.packages.choiceOf(request);
  const served = { provider: provider ? providerUrnOf(provider) : undefined, ...(plugin && { plugin }) };
  const call = { kind: 'invoke', token, args, ...served } as const;
  // The SDK removes the secret marks from an invoke's arguments, and marks the result itself. Secrets are found again
  // by their text, so that messages can hide them.
  const marked = markSecrets(args, {}, output.texts);
  const extra = {
    fleeting: session.channel.sawChange || undefined,
    hidden: containsSecret(marked) ? marked : undefined,
  };
  return { values: codec.encode(codec.withStandIns(await queries.ask(call, extra))) };
}
