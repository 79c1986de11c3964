// Encodes JSON as a `google.protobuf.Struct`, and decodes it. We do this field by field because protobufjs's own
// messages stop at about 33 levels of JSON, and its maps do not take `__proto__` as a key.
import protobuf from 'protobufjs';

export type JsonObject = { [key: string]: Json };
export type Json = null | boolean | number | string | Json[] | JsonObject;

// Each tag is a field's number times 8, plus its wire type.
const ITEM = 10;
const ENTRY_KEY = 10;
const ENTRY_VALUE = 18;
const NULL = 8;
const NUMBER = 17;
const STRING = 26;
const BOOLEAN = 32;
const STRUCT = 42;
const LIST = 50;

export const encodeStruct = (object: JsonObject): Uint8Array => writeStruct(protobuf.Writer.create(), object).finish();

export const encodeValue = (value: Json): Uint8Array => writeValue(protobuf.Writer.create(), value).finish();

function writeStruct(writer: protobuf.Writer, object: JsonObject): protobuf.Writer {
  for (const [key, value] of Object.entries(object)) {
    writer.uint32(ITEM).fork().uint32(ENTRY_KEY).bytes(Buffer.from(key));
    writeValue(writer.uint32(ENTRY_VALUE).fork(), value).ldelim().ldelim();
  }
  return writer;
}

function writeValue(writer: protobuf.Writer, value: Json): protobuf.Writer {
  if (value === null) return writer.uint32(NULL).uint32(0);
  if (typeof value === 'number') return writer.uint32(NUMBER).double(value);
  if (typeof value === 'string') return writer.uint32(STRING).bytes(Buffer.from(value));
  if (typeof value === 'boolean') return writer.uint32(BOOLEAN).bool(value);
  if (!Array.isArray(value)) return writeStruct(writer.uint32(STRUCT).fork(), value).ldelim();
  writer.uint32(LIST).fork();
  for (const item of value) writeValue(writer.uint32(ITEM).fork(), item).ldelim();
  return writer.ldelim();
}

export function decodeStruct(bytes: Uint8Array): JsonObject {
  return Object.fromEntries(
    fields(bytes, ITEM).map((entry) => [
      Buffer.from(fields(entry, ENTRY_KEY).at(-1) ?? []).toString(),
      decodeValue(fields(entry, ENTRY_VALUE).at(-1) ?? new Uint8Array()),
    ]),
  );
}

/** Decodes a `google.protobuf.Value`. */
export function decodeValue(bytes: Uint8Array): Json {
  const reader = protobuf.Reader.create(bytes);
  switch (bytes.length === 0 ? NULL : reader.uint32()) {
    case NUMBER:
      return reader.double();
    case STRING:
      return reader.string();
    case BOOLEAN:
      return reader.bool();
    case STRUCT:
      return decodeStruct(reader.bytes());
    case LIST:
      return fields(reader.bytes(), ITEM).map(decodeValue);
    default:
      return null;
  }
}

/** The content of each length-delimited field that has this tag. */
function fields(bytes: Uint8Array, tag: number): Uint8Array[] {
  const found: Uint8Array[] = [];
  for (const reader = protobuf.Reader.create(bytes); reader.pos < reader.len; ) {
    const next = reader.uint32();
    if (next === tag) found.push(reader.bytes());
    else reader.skipType(next & 7);
  }
  return found;
}
