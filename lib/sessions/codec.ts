// Converts values between Pulumi's wire format and the engine's. Every secret that passes is made known to the
// program's output, so that it is masked if the program prints it.
import { posix } from 'node:path';
import type { Workplace } from '../bundles/left-out.ts';
import { WITHHELD_MARK } from '../languages/sdk.ts';
import { errorDiagnostic, UserError } from '../model/diagnostics.ts';
import { MAX_VALUE_DEPTH } from '../model/limits.ts';
import { isTerraformPackage, packageOf } from '../model/names.ts';
import {
  type Archive,
  type Asset,
  isArchive,
  isAsset,
  isBigNumber,
  isMap,
  isReference,
  isSecret,
  mapChildren,
  mapValues,
  secret,
  UNKNOWN,
  type Value,
  type ValueMap,
  ValueMapSchema,
} from '../model/values.ts';
import { outputsWith, WITHHELD_KEY, type WithheldOutput, withheldIn } from '../model/withheld-outputs.ts';
import { decodeStruct, decodeValue, encodeStruct, type JsonObject } from '../providers/pulumi/struct.ts';
import { fromWire, toWire, UNKNOWN_STRING } from '../providers/pulumi/values.ts';
import { Assets } from './assets.ts';
import type { ProgramOutput } from './output.ts';

const EVERYTHING = { acceptSecrets: true, acceptResources: true, supportsPreview: true };
/** In a preview the SDK adds this tag to each resource that a stack exports. */
const EXPORT_TAG = '@isPulumiResource';

/** Replaces every part of a value, at any depth, for which `change` gives a replacement. */
function rebuild(value: Value, change: (each: Value) => Value | undefined): Value {
  const changed = change(value);
  if (changed !== undefined) return changed;
  return isSecret(value) ? secret(rebuild(value.value, change)) : mapChildren(value, (child) => rebuild(child, change));
}

export class Codec {
  readonly #root: string;
  readonly #folder: string;
  readonly #assets: Assets;
  readonly #output: ProgramOutput;
  /** The outputs of other stacks for which the program has been given a stand-in, by its text. */
  readonly #withheld = new Map<string, WithheldOutput>();

  constructor(place: Workplace, folder: string, output: ProgramOutput) {
    this.#root = place.directory;
    this.#folder = folder;
    this.#assets = new Assets(place, folder);
    this.#output = output;
  }

  /** Decodes values without adapting them, for those that only pass through to a component plugin. */
  decodeAsSent(bytes: Uint8Array): ValueMap {
    const values = bytes.length === 0 ? {} : fromWire(decodeStruct(bytes));
    if (!ValueMapSchema.safeParse(values).success)
      throw new UserError(`A value is nested more than ${MAX_VALUE_DEPTH} levels deep`);
    this.#output.learnSecrets(values);
    if (this.#withheld.size > 0) this.#refuseWithheld(values);
    return values;
  }

  #refuseWithheld(values: ValueMap): void {
    const text = JSON.stringify(values);
    if (!text.includes(WITHHELD_MARK)) return;
    const given = [...this.#withheld];
    const used = given.filter(([standIn]) => text.includes(JSON.stringify(standIn).slice(1, -1)));
    throw new UserError(
      (used.length > 0 ? used : given).map(([, { summary, detail }]) => errorDiagnostic(summary, detail)),
    );
  }

  /** Puts a stand-in for each withheld output in what was read. An SDK would take one that is left out for undefined. */
  withStandIns(result: ValueMap): ValueMap {
    const standIns = withheldIn(result).map((output): [string, string] => {
      const standIn = `${WITHHELD_MARK}${output.summary}. ${output.detail}`;
      this.#withheld.set(standIn, output);
      return [output.name, standIn];
    });
    if (standIns.length === 0) return result;
    const { [WITHHELD_KEY]: _note, ...rest } = result;
    return { ...rest, outputs: outputsWith(result, standIns) };
  }

  /** Decodes values for the engine. `token` is the type or function that they are for. */
  async decode(bytes: Uint8Array, token = ''): Promise<ValueMap> {
    const idsOnly = isTerraformPackage(packageOf(token));
    const assets = new Map<Value, Value>();
    const convert = (value: Value): Value | undefined => {
      // An absolute path is made relative, because each plugin runs in its own copy of the project, in another folder.
      if (typeof value === 'string') return value.replaceAll(this.#root, '.');
      if (isAsset(value) || isArchive(value)) assets.set(value, value);
      if (isMap(value) && Object.hasOwn(value, EXPORT_TAG)) {
        const { [EXPORT_TAG]: _tag, ...rest } = value as ValueMap;
        return rebuild(rest, convert);
      }
      if (!isReference(value)) return undefined;
      if (value.id === UNKNOWN_STRING || value.id === '') return UNKNOWN;
      // Pulumi's engine stores a version with every reference.
      return idsOnly ? (value.id ?? value.urn) : ({ packageVersion: '', ...value } as Value);
    };
    let values = rebuild(this.decodeAsSent(bytes), convert) as ValueMap;
    for (const asset of assets.keys()) assets.set(asset, await this.#assets.hashed(asset as Asset | Archive));
    if (assets.size > 0) values = rebuild(values, (value) => assets.get(value)) as ValueMap;
    return values;
  }

  /** Decodes one value that stands outside a map of properties. Null, or none at all, gives undefined. */
  async decodeOne(bytes: Uint8Array): Promise<Value | undefined> {
    const value = decodeValue(bytes);
    return value === null ? undefined : ((await this.decode(encodeStruct({ value }))).value ?? undefined);
  }

  toJson(values: ValueMap): JsonObject {
    this.#output.learnSecrets(values);
    const relocate = (value: Value): Value | undefined => {
      if (!isAsset(value) && !isArchive(value)) return undefined;
      if (value.path !== undefined) return { ...value, path: posix.relative(this.#folder, value.path) || '.' };
      return isArchive(value) && value.assets
        ? ({ ...value, assets: mapValues(value.assets, relocate) } as Value)
        : value;
    };
    // A program's numbers are doubles, so a number that would lose a digit is given as text.
    const plain = (value: Value): Value | undefined => {
      if (!isBigNumber(value)) return relocate(value);
      const double = Number(value.digits);
      return String(double) === value.digits ? double : value.digits;
    };
    return toWire(rebuild(values, plain) as ValueMap, EVERYTHING);
  }

  encode(values: ValueMap): Uint8Array {
    return encodeStruct(this.toJson(values));
  }

  /**
   * Gives an empty text while the id is unknown. The protocol cannot mark an id as secret, so a secret id is later
   * recognised by its text.
   */
  encodeId(id: Value | undefined): string {
    if (!isSecret(id)) return typeof id === 'string' ? id : '';
    this.#output.learnSecrets(id);
    return this.encodeId(id.value);
  }
}
