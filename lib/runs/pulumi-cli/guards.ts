// Holds the pulumi CLI to the rules that our engine keeps between stacks: it may not undo a `state move`, or import
// what another stack manages. The CLI uploads its state before and after each step, and stops if an upload is refused.
// So the upload that announces a forbidden step is refused, and that step is never made.
import { z } from 'zod';
import { shellWord } from '../../display/text.ts';
import type { Deployment, PendingOperation, Resource } from '../../model/checkpoint.ts';
import { displayUrn, type Urn, UrnSchema } from '../../model/names.ts';
import { Managers } from '../../stacks/managers.ts';
import { stackCipher } from '../../stacks/stack.ts';
import type { RunRecord } from '../../store/runs.ts';
import type { Store } from '../../store/store.ts';

/** The CLI drops the fields that it does not know, so these are taken from the state before the run begins. */
export const MovesSchema = z.object({
  out: z.array(z.object({ urn: UrnSchema, to: z.string() })),
  in: z.array(z.object({ urn: UrnSchema, from: z.string() })),
});
export type Moves = z.infer<typeof MovesSchema>;

/** What has to be remembered from one upload to the next. */
export const GuardSchema = z.object({
  /** The imports that the last upload had under way. */
  importing: z.array(UrnSchema),
  /** The CLI keeps a refused step in its later uploads, which must be taken for the sake of its other steps. */
  refusedCalls: z.array(UrnSchema),
  refusedImports: z.array(UrnSchema),
});
export type Guard = z.infer<typeof GuardSchema>;

const NO_GUARD: Guard = { importing: [], refusedCalls: [], refusedImports: [] };

export function movesOf({ resources, movedOut = [] }: Deployment): Moves | undefined {
  const arrived = resources.flatMap(({ urn, movedFrom }) => (movedFrom === undefined ? [] : { urn, from: movedFrom }));
  return arrived.length + movedOut.length > 0 ? { out: movedOut, in: arrived } : undefined;
}

/** An update may have run no program, as with `pulumi import`, so it never shows that the code has followed a move. */
export function withMoves(deployment: Deployment, moves: Moves | undefined): Deployment {
  if (!moves) return deployment;
  const origins = new Map(moves.in.map(({ urn, from }) => [urn, from]));
  const resources = deployment.resources.map((each) =>
    origins.has(each.urn) ? { ...each, movedFrom: origins.get(each.urn) } : each,
  );
  return { ...deployment, resources, ...(moves.out.length > 0 && { movedOut: moves.out }) };
}

/** Why each call that would undo a move is refused. */
function undoingCalls(operations: PendingOperation[], moves: Moves): Map<Urn, string> {
  const destinations = new Map(moves.out.map(({ urn, to }) => [urn, to]));
  const origins = new Map(moves.in.map(({ urn, from }) => [urn, from]));
  const refusals = new Map<Urn, string>();
  for (const { type, resource } of operations) {
    const { urn } = resource;
    if (type === 'creating' && destinations.has(urn)) {
      const remedy = `Take it out of this program. If you do want a second one, first run \`updraft state delete ${shellWord(urn)}\`.`;
      refusals.set(urn, `was moved to ${destinations.get(urn)}, and this program would create it again. ${remedy}`);
    } else if (type === 'deleting' && origins.has(urn) && !resource.delete && !resource.retainOnDelete) {
      const remedy = `Declare it in this program, under this name. If you do want it gone, run \`pulumi destroy --target ${shellWord(urn)}\`.`;
      refusals.set(urn, `was moved here from ${origins.get(urn)}, and this program would delete it. ${remedy}`);
    }
  }
  return refusals;
}

/** The message does not name the other stack, because a lease gives no right to know of it. */
const MANAGED =
  'cannot be imported, because another stack manages it. Move it here with `updraft state move`, or only read it.';

function withoutRefused(deployment: Deployment, guard: Guard): Deployment {
  const [calls, imports] = [new Set(guard.refusedCalls), new Set(guard.refusedImports)];
  if (calls.size + imports.size === 0) return deployment;
  // An import that replaces a resource has marked that one for deletion.
  const unimported = (each: Resource): Resource[] => (each.delete ? [{ ...each, delete: undefined }] : []);
  return {
    ...deployment,
    resources: deployment.resources.flatMap((each) => (imports.has(each.urn) ? unimported(each) : each)),
    pending_operations: deployment.pending_operations.filter(({ resource }) => !calls.has(resource.urn)),
  };
}

interface Guarded {
  /** The upload without the steps that have been refused. It is the same object if there are none. */
  deployment: Deployment;
  guard: Guard;
  /** Present if this is the first upload that has some refused step. */
  refusal?: string;
}

export async function guardUpload(
  { store, ambient }: { store: Store; ambient?: string },
  run: RunRecord,
  upload: Deployment,
  { moves, guard: before = NO_GUARD }: { moves?: Moves; guard?: Guard },
): Promise<Guarded> {
  const calls = moves && run.kind === 'up' ? undoingCalls(upload.pending_operations, moves) : new Map<Urn, string>();
  for (const urn of before.refusedCalls) calls.delete(urn);

  // An import changes nothing in the world, so it is judged once it has ended and the object is known.
  const importing = upload.pending_operations.flatMap(({ type, resource }) =>
    type === 'importing' ? resource.urn : [],
  );
  const ended = new Set(before.importing);
  for (const urn of importing) ended.delete(urn);
  const imported = upload.resources.filter((each) => ended.has(each.urn) && !each.delete);
  const managed: Urn[] = [];
  if (imported.length > 0) {
    const cipher = await stackCipher(store, await store.stacks.get(run.stackId));
    const found = await new Managers(store, run.stackId, ambient).claim(run, cipher, upload, imported);
    managed.push(...[...found.keys()].map(({ urn }) => urn));
  }

  const guard = {
    importing,
    refusedCalls: [...before.refusedCalls, ...calls.keys()],
    refusedImports: [...before.refusedImports, ...managed],
  };
  const reasons = [...calls, ...managed.map((urn) => [urn, MANAGED] as const)];
  const refusal = reasons.map(([urn, why]) => `${displayUrn(urn)} ${why}`).join('\n') || undefined;
  return { deployment: withoutRefused(upload, guard), guard, refusal };
}
