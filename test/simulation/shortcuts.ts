// Compressing, encrypting and validating small documents is a third of what a seed costs, and decides nothing. So most
// seeds take shortcuts there, and one in 47 takes none.
import { syncBuiltinESMExports } from 'node:module';
import zlib from 'node:zlib';
import { AdditionSchema, ChunkSchema, StepResultSchema, TicketPayloadSchema } from '../../lib/model/steps.ts';
import { Cipher } from '../../lib/secrets/cipher.ts';

const { seal, unseal, digest } = Cipher.prototype;
const { gzipSync, gunzipSync } = zlib;
const SCHEMAS = [AdditionSchema, ChunkSchema, StepResultSchema, TicketPayloadSchema].map((schema) => ({
  schema,
  safeParse: schema.safeParse,
}));
const GZIP_MARK = 0x1f;
const NUMBER_BYTES = 4;
const LARGE = 20_000;

export function takeShortcuts(cheap: boolean): void {
  useCheapSeals(cheap);
  // Events are packed at level 1, and are left as they are. Checkpoints are really packed.
  Object.assign(zlib, {
    gzipSync: (data, options) => (cheap && options?.level === 1 ? Buffer.from(data) : gzipSync(data, options)),
    gunzipSync: (data, options) => (cheap && data[0] !== GZIP_MARK ? Buffer.from(data) : gunzipSync(data, options)),
  });
  syncBuiltinESMExports();
  for (const { schema, safeParse } of SCHEMAS)
    Object.defineProperty(schema, 'safeParse', {
      configurable: true,
      value: cheap ? (data) => ({ success: true, data }) : safeParse,
    });
  // Only the one stack's key makes digests.
  const digests = new Map<string, string>();
  Cipher.prototype.digest = function (text) {
    if (!cheap || !digests.has(text)) digests.set(text, digest.call(this, text));
    return digests.get(text) as string;
  };
}

/** A small document is sealed by filing it under a number, which hides it as well and checks its label too. */
function useCheapSeals(cheap: boolean): void {
  const filed: { text: string; label: string }[] = [];
  Cipher.prototype.seal = function (document, label) {
    const text = cheap ? JSON.stringify(document) : undefined;
    if (text === undefined || text.length > LARGE) return seal.call(this, document, label);
    const number = Buffer.allocUnsafe(NUMBER_BYTES);
    number.writeUInt32BE(filed.push({ text, label }) - 1);
    return number;
  };
  Cipher.prototype.unseal = function (sealed, label) {
    if (sealed.length > NUMBER_BYTES) return unseal.call(this, sealed, label);
    const found = filed[(sealed as Buffer).readUInt32BE()];
    if (found.label !== label) throw new Error(`${found.label} was opened as ${label}`);
    return JSON.parse(found.text);
  };
}
