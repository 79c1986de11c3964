// A checkpoint's line that is too long for the API to hold, with its large inputs and outputs left out as it streams by.

import { MAX_STATE_PIECE_BYTES } from '../model/limits.ts';
import { SIGNATURE } from '../model/values.ts';
import { CheckpointFault, megabytes } from '../state/checkpoint-file.ts';

/** The JSON that stands in place of such a value. */
export const LEFT_OUT = JSON.stringify({ [SIGNATURE]: 'left out' });

const MAX_VALUE_BYTES = 2 ** 21;
const VALUES_START = /"(in|out)puts":\{$/;
const [QUOTE, BACKSLASH, COLON, COMMA, OPEN_MAP, CLOSE_MAP, OPEN_LIST, CLOSE_LIST] = Buffer.from('"\\:,{}[]');

export class AbridgedLine {
  readonly #kept = Buffer.alloc(MAX_STATE_PIECE_BYTES);
  /** It runs past the end of the buffer in a large value, whose bytes are then dropped. */
  #length = 0;
  #depth = 0;
  #inString = false;
  #escaped = false;
  /** Set inside a map of inputs or outputs. */
  #valuesDepth: number | undefined;
  #valueStart: number | undefined;

  add(bytes: Uint8Array): void {
    for (const byte of bytes) {
      const endsValue = !this.#inString && this.#depth === this.#valuesDepth && (byte === COMMA || byte === CLOSE_MAP);
      if (endsValue) this.#endValue();
      if (this.#length < this.#kept.length) this.#kept[this.#length] = byte;
      this.#length++;
      if (this.#escaped) this.#escaped = false;
      else if (byte === QUOTE) this.#inString = !this.#inString;
      else if (this.#inString) this.#escaped = byte === BACKSLASH;
      else this.#follow(byte);
    }
  }

  toString(): string {
    this.#checkRoom(this.#length);
    return this.#kept.toString('utf8', 0, this.#length);
  }

  #follow(byte: number): void {
    if (byte === OPEN_MAP || byte === OPEN_LIST) {
      this.#depth++;
      if (this.#valuesDepth !== undefined) return;
      const recent = this.#kept.toString('latin1', this.#length - '"outputs":{'.length, this.#length);
      if (VALUES_START.test(recent)) this.#valuesDepth = this.#depth;
    } else if (byte === CLOSE_MAP || byte === CLOSE_LIST) {
      if (this.#depth-- === this.#valuesDepth) this.#valuesDepth = undefined;
    } else if (byte === COLON && this.#depth === this.#valuesDepth) this.#valueStart = this.#length;
  }

  #endValue(): void {
    const start = this.#valueStart ?? this.#length;
    this.#valueStart = undefined;
    // Half of the buffer is saved for the names and fields that follow.
    const limit = this.#length > this.#kept.length / 2 ? LEFT_OUT.length : MAX_VALUE_BYTES;
    if (this.#length - start <= limit) return;
    this.#checkRoom(start + LEFT_OUT.length);
    this.#length = start + this.#kept.write(LEFT_OUT, start);
  }

  #checkRoom(length: number): void {
    if (length <= this.#kept.length) return;
    throw new CheckpointFault(`has more than ${megabytes(this.#kept.length)} in one piece, apart from its values`);
  }
}
