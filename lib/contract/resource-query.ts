// The query that people type or paste to find resources, which the API and the console both evaluate. It is a list of
// words, and a prefix limits a word to one field, as in `type:bucket logs`. Or it is one pasted URN, address, type or id.
import { displayType, hclProviderName, isTerraformPackage, parseUrn, providerReference } from '../model/names.ts';

export const MAX_QUERY_LENGTH = 500;

const FIELDS = ['type', 'name', 'id'] as const;
const TERM = /(?:(type|name|id):)?(?:"([^"]*)"|(\S+))/gi;
const URN_PREFIX = 'urn:pulumi:';
/** What a line of an export has around its value. */
const JSON_MEMBER = /^"\w+":\s*(?=")|(?<="),$/g;
const QUOTED = /^["'`“‘](.*)["'`”’]$/s;

type Resource = { urn: string; id?: string };
export type ResourceTest = (resource: Resource) => boolean;

const folded = (text: string): string => text.normalize().toLowerCase();
/** A terminal breaks a long URN over lines, and a search box turns the breaks into spaces. */
const squeezed = (text: string): string => folded(text).replace(/\s+/g, '');

/** The query as one value, without the quotes and escapes that JSON, a shell or a chat has put on it. */
function pastedValue(query: string): string {
  const text = query.trim().replace(JSON_MEMBER, '');
  const inner = QUOTED.exec(text)?.[1] ?? text;
  try {
    return JSON.parse(`"${inner}"`).trim();
  } catch {
    return inner.trim();
  }
}

/** A whole URN finds only its own resource, and not `web-10` for `web-1`. The start of a URN finds all that it begins. */
function urnTest(text: string): ResourceTest {
  const wanted = squeezed(text);
  if (parseUrn(wanted).name === '') return ({ urn }) => squeezed(urn).startsWith(wanted);
  return ({ urn, id = '' }) => squeezed(urn) === wanted || squeezed(providerReference(urn, id)) === wanted;
}

/** The spellings of one field in which to look for `text`. The longer ones count only if `text` looks like them. */
function spellings({ urn, id = '' }: Resource, field: (typeof FIELDS)[number], text: string): string[] {
  if (field === 'id') return [id];
  const { qualifiedType, type, name } = parseUrn(urn);
  if (field === 'type') return [displayType(type), text.includes('$') ? qualifiedType : text.includes(':') ? type : ''];
  // Outside HCL, the name of a Terraform resource is only the last part of its address.
  const address = text.includes('.') && isTerraformPackage(type) ? `${displayType(type)}.${name}` : '';
  return [name, address, hclProviderName(urn) ?? ''];
}

function wordTest(word: string, field?: string): ResourceTest {
  const text = folded(word);
  const fields = FIELDS.filter((each) => each === (field?.toLowerCase() ?? each));
  const isPart: ResourceTest = (resource) =>
    fields.some((each) => spellings(resource, each, text).some((spelling) => folded(spelling).includes(text)));
  if (field !== undefined || !text.startsWith(URN_PREFIX)) return isPart;
  const isUrn = urnTest(text);
  return (resource) => isUrn(resource) || isPart(resource);
}

/** Every word must be part of the type, the name or the id, ignoring case. A word in quotes may hold spaces and colons. */
export function resourceTest(query: string): ResourceTest {
  const words = [...query.matchAll(TERM)].map(([, field, quoted, bare]) => wordTest(quoted ?? bare ?? '', field));
  const whole = wordTest(pastedValue(query));
  return (resource) => words.every((test) => test(resource)) || whole(resource);
}

/**
 * A query that is short enough for the API. For a longer one, this is a word of it. That word finds more resources, so the
 * caller tests the hits against the whole query.
 */
export function shortQuery(query: string): string {
  if (query.length <= MAX_QUERY_LENGTH) return query;
  const text = pastedValue(query);
  const words = (text.startsWith(URN_PREFIX) ? parseUrn(text).name : text.slice(text.lastIndexOf('$') + 1))
    .replace(/\b(type|name|id):/gi, ' ')
    .match(/[\p{L}\p{N}_-]{1,100}/gu);
  return words?.sort((left, right) => right.length - left.length)[0] ?? '';
}
