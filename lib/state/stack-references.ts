// The other stacks that a state reads.
import type { Resource } from '../model/checkpoint.ts';
import { STACK_REFERENCE_TYPE } from '../model/names.ts';

/** They are kept in the stack's record, which has to stay small. */
const MAX_REFERENCES = 200;
const MAX_NAME_LENGTH = 302;

/** Their names, as the program wrote them. Undefined if there are too many. */
export function stackReferencesIn(resources: Resource[]): string[] | undefined {
  const names = new Set(
    resources.flatMap(({ type, id = '' }) =>
      type === STACK_REFERENCE_TYPE && id.length <= MAX_NAME_LENGTH ? [id] : [],
    ),
  );
  return names.size <= MAX_REFERENCES ? [...names].sort() : undefined;
}
