// The connection to one Pulumi plugin. It marshals properties as the plugin's capabilities allow, and turns gRPC errors
// into ProviderErrors with the secrets hidden.
import { type Diagnostic, errorDiagnostic } from '../../model/diagnostics.ts';
import { parseUrn, type Urn } from '../../model/names.ts';
import { ProviderError, ProviderLostError, type ResourceState } from '../../model/provider.ts';
import { reveal, type ValueMap } from '../../model/values.ts';
import type { SecretTexts } from '../../secrets/secret-texts.ts';
import { RPC_STATUS, type RpcClient, RpcError } from '../process/rpc.ts';
import {
  type Capabilities,
  type CheckResponse,
  type InitFailed,
  type MethodName,
  type MissingKeys,
  message,
  providerMethod,
  type Responses,
} from './protocol.ts';
import { decodeStruct, encodeStruct } from './struct.ts';
import { fromWire, toWire } from './values.ts';

/** What we assume of a plugin until Configure has answered. */
export const NO_CAPABILITIES: Capabilities = { acceptSecrets: false, supportsPreview: false, acceptResources: false };

/** Builds the partial state of a resource that exists although the call failed (ErrorResourceInitFailed). */
type PartialStateOf = (failure: InitFailed) => ResourceState | undefined;

class UnimplementedError extends ProviderError {}

/** The fields by which a request names its resource. */
export function namingFields(urn: Urn): { urn: Urn; name: string; type: string } {
  const { name, type } = parseUrn(urn);
  return { urn, name, type };
}

export class Connection {
  capabilities = NO_CAPABILITIES;
  readonly name: string;
  readonly secrets: SecretTexts;
  readonly #rpc: RpcClient;

  constructor(name: string, rpc: RpcClient, secrets: SecretTexts) {
    this.name = name;
    this.#rpc = rpc;
    this.secrets = secrets;
  }

  /**
   * Encodes without secret marks. A plugin that compared a secret with the same value in plaintext would see a change,
   * and might replace the resource.
   */
  encodeForDiff(values: ValueMap): Uint8Array {
    this.secrets.learn(values);
    return this.encode(reveal(values) as ValueMap);
  }

  encode(values: ValueMap): Uint8Array {
    this.secrets.learn(values);
    return encodeStruct(toWire(values, this.capabilities));
  }

  decode(bytes: Uint8Array): ValueMap {
    // protobufjs gives a plain empty array for bytes that were not sent.
    return bytes.length === 0 ? {} : fromWire(decodeStruct(bytes));
  }

  async call<Name extends MethodName>(
    name: Name,
    request: object,
    partialStateOf?: PartialStateOf,
  ): Promise<Responses[Name]> {
    try {
      return await this.#rpc.call<Responses[Name]>(providerMethod(name), request);
    } catch (error) {
      if (error instanceof ProviderLostError) throw new ProviderLostError(this.secrets.hide(error.message));
      throw error instanceof RpcError ? this.#providerError(name, error, partialStateOf) : error;
    }
  }

  /** Returns undefined if the plugin does not implement the call. */
  async callIfImplemented<Name extends MethodName>(
    name: Name,
    request: object,
    partialStateOf?: PartialStateOf,
  ): Promise<Responses[Name] | undefined> {
    try {
      return await this.call(name, request, partialStateOf);
    } catch (error) {
      if (error instanceof UnimplementedError) return undefined;
      throw error;
    }
  }

  /** Returns the properties that a Check or an Invoke gave, or throws its check failures. */
  accepted({ values, failures }: CheckResponse): ValueMap {
    if (failures.length === 0) return this.decode(values);
    throw new ProviderError(
      failures.map(({ property, reason }) => this.#quote(property ? `${property}: ${reason}` : reason)),
    );
  }

  #quote(text: string): Diagnostic {
    return errorDiagnostic(this.secrets.hide(text).trim());
  }

  #providerError(name: MethodName, error: RpcError, partialStateOf: PartialStateOf | undefined): ProviderError {
    if (error.code === RPC_STATUS.unimplemented) {
      const detail = this.secrets.hide(error.message) || undefined;
      return new UnimplementedError([errorDiagnostic(`The plugin ${this.name} does not implement ${name}`, detail)]);
    }
    const missing = detailOf<MissingKeys>(error, 'ConfigureErrorMissingKeys', 'MissingKeys')?.keys ?? [];
    if (missing.length > 0) return new ProviderError(missing.map(missingSetting));
    type Faults = { faults: { path: string; reason: string }[] };
    const faults = detailOf<Faults>(error, 'InputPropertiesError', 'PropertyFaults')?.faults ?? [];
    if (faults.length > 0)
      return new ProviderError(faults.map(({ path, reason }) => this.#quote(`${path}: ${reason}`)));
    const failure = detailOf<InitFailed>(error, 'ErrorResourceInitFailed', 'InitFailed');
    const partial = failure && partialStateOf?.(failure);
    if (partial) this.secrets.learn(partial.outputs);
    const reasons = failure?.reasons.length
      ? failure.reasons
      : [error.message || `${name} failed, and the plugin gave no reason`];
    return new ProviderError(
      reasons.map((reason) => this.#quote(reason)),
      partial,
    );
  }
}

function missingSetting({ name, description }: MissingKeys['keys'][number]): Diagnostic {
  const key = name.replace(':config:', ':');
  const remedy = `Set it with \`updraft config set ${key} VALUE\`, or on the provider resource.`;
  return errorDiagnostic(`The provider needs the setting ${key}${description ? ` (${description})` : ''}`, remedy);
}

/** Finds the error detail of Pulumi's type `typeName`, and decodes it as our message `messageName`. */
function detailOf<Detail>(error: RpcError, typeName: string, messageName: string): Detail | undefined {
  if (!error.statusDetails) return undefined;
  const { details } = message('Status').decode(error.statusDetails) as unknown as {
    details: { typeUrl: string; value: Uint8Array }[];
  };
  const found = details.find(({ typeUrl }) => typeUrl.endsWith(`pulumirpc.${typeName}`));
  return found && (message(messageName).decode(Buffer.from(found.value)) as Detail);
}
