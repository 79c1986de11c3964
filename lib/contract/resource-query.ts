// The query that people type to find resources, which the API and the console both evaluate. It is a list of words, and
// a prefix limits a word to one field, as in `type:bucket logs`.
import { displayType, parseUrn } from '../model/names.ts';

export const MAX_QUERY_LENGTH = 500;

const FIELDS = ['type', 'name', 'id'] as const;
const TERM = /(?:(type|name|id):)?(?:"([^"]*)"|(\S+))/gi;

export type ResourceTest = (resource: { urn: string; id?: string }) => boolean;

/** Every word must be part of the type, the name or the id, ignoring case. A word in quotes may hold spaces and colons. */
export function resourceTest(query: string): ResourceTest {
  const terms = [...query.toLowerCase().matchAll(TERM)].map(([, field, quoted, bare]) => ({
    fields: FIELDS.filter((each) => each === (field ?? each)),
    text: quoted ?? bare ?? '',
  }));
  return ({ urn, id = '' }) => {
    const { type, name } = parseUrn(urn);
    const resource = { type: displayType(type), name, id };
    return terms.every(({ fields, text }) => fields.some((field) => resource[field].toLowerCase().includes(text)));
  };
}
