// The parts of Pulumi's provider protocol that updraft uses. Only field numbers and types matter on the wire, so some
// names differ from Pulumi's. A `google.protobuf.Struct` is declared as bytes, which is the same on the wire, and
// struct.ts encodes it.
import { defineMessages, type Method } from '../process/rpc.ts';

export const message = defineMessages(`
  message Empty {}
  message GetSchemaRequest { int32 version = 1; string packageName = 2; string packageVersion = 3; }
  message Parameter { string name = 1; string version = 2; bytes value = 3; }
  message ParameterizeRequest { Parameter value = 2; }
  message ParameterizeResponse { string name = 1; }
  message GetSchemaResponse { bytes json = 1; }
  message Failure { string property = 1; string reason = 2; }
  message CheckRequest {
    string urn = 1; bytes oldInputs = 2; bytes inputs = 3; bytes seed = 5; string name = 6; string type = 7;
  }
  message CheckResponse { bytes values = 1; repeated Failure failures = 2; }
  message DiffRequest {
    string id = 1; string urn = 2; bytes oldOutputs = 3; bytes inputs = 4; repeated string ignoreChanges = 5;
    bytes oldInputs = 6; string name = 7; string type = 8;
  }
  message Change { int32 kind = 1; }
  message ChangeAtPath { string path = 1; Change change = 2; }
  message DiffResponse {
    repeated string replaces = 1; repeated string stables = 2; bool deleteBeforeReplace = 3; int32 changes = 4;
    repeated ChangeAtPath detail = 6;
  }
  message ConfigureRequest {
    map<string, string> variables = 1; bytes args = 2; bool acceptSecrets = 3; bool acceptResources = 4;
    bool sendsOldInputs = 5; bool sendsOldInputsToDelete = 6;
  }
  message ConfigureResponse {
    bool acceptSecrets = 1; bool supportsPreview = 2; bool acceptResources = 3; bool acceptOutputs = 4;
  }
  message CreateRequest {
    string urn = 1; bytes inputs = 2; double timeoutSeconds = 3; bool preview = 4; string name = 5; string type = 6;
  }
  message CreateResponse { string id = 1; bytes outputs = 2; }
  message ReadRequest { string id = 1; string urn = 2; bytes outputs = 3; bytes inputs = 4; string name = 5; string type = 6; }
  message ReadResponse { string id = 1; bytes outputs = 2; bytes inputs = 3; }
  message UpdateRequest {
    string id = 1; string urn = 2; bytes oldOutputs = 3; bytes inputs = 4; double timeoutSeconds = 5;
    repeated string ignoreChanges = 6; bool preview = 7; bytes oldInputs = 8; string name = 9; string type = 10;
  }
  message UpdateResponse { bytes outputs = 1; }
  message DeleteRequest {
    string id = 1; string urn = 2; bytes oldOutputs = 3; double timeoutSeconds = 4; bytes oldInputs = 5;
    string name = 6; string type = 7;
  }
  message InvokeRequest { string token = 1; bytes args = 2; }

  message Urns { repeated string urns = 1; }
  message UrnsOf { string name = 1; Urns value = 2; }
  message Pair { string name = 1; string value = 2; }
  message Timeouts { string create = 1; string update = 2; string delete = 3; string read = 4; }
  message ConstructRequest {
    string project = 1; string stack = 2; repeated Pair config = 3; bool preview = 4; int32 parallel = 5;
    string monitor = 6; string type = 7; string name = 8; string parent = 9; bytes inputs = 10;
    repeated UrnsOf inputDependencies = 11; bool protect = 12; repeated Pair providers = 13;
    repeated string dependencies = 15; repeated string secretKeys = 16; string organization = 17;
    repeated string additionalSecretOutputs = 18; Timeouts customTimeouts = 19; bool deleteBeforeReplace = 21;
    repeated string ignoreChanges = 22; repeated string replaceOnChanges = 23; bool retainOnDelete = 24;
  }
  message ConstructResponse { string urn = 1; bytes state = 2; repeated UrnsOf stateDependencies = 3; }
  message CallRequest {
    string token = 1; bytes args = 2; repeated UrnsOf argDependencies = 3; string project = 6; string stack = 7;
    repeated Pair config = 8; repeated string secretKeys = 9; bool preview = 10; int32 parallel = 11;
    string monitor = 12; string organization = 14;
  }
  message CallResponse { bytes values = 1; repeated UrnsOf dependencies = 2; repeated Failure failures = 3; }
  message PropertyFault { string path = 1; string reason = 2; }
  message PropertyFaults { repeated PropertyFault faults = 1; }

  message StatusDetail { string typeUrl = 1; bytes value = 2; }
  message Status { repeated StatusDetail details = 3; }
  message InitFailed { string id = 1; bytes outputs = 2; repeated string reasons = 3; bytes inputs = 4; }
  message MissingKey { string name = 1; string description = 2; }
  message MissingKeys { repeated MissingKey keys = 1; }

  message LogRequest { int32 severity = 1; string text = 2; string urn = 3; bool ephemeral = 5; }
`);

/** An InvokeResponse has the same fields. */
export interface CheckResponse {
  values: Uint8Array;
  failures: { property: string; reason: string }[];
}

export const DIFF_NONE = 1;
export const DIFF_SOME = 2;

export interface DiffResponse {
  replaces: string[];
  /** Outputs that an update leaves as they are. */
  stables: string[];
  deleteBeforeReplace: boolean;
  /** Any value but DIFF_NONE and DIFF_SOME means that the plugin does not know. */
  changes: number;
  /**
   * Pulumi's `detailedDiff`. The kinds are add (0), delete (2) and update (4), each plus one if the change replaces.
   */
  detail: { path: string; change: { kind: number } | null }[];
}

/** What a plugin says that it supports, in its answer to Configure. */
export interface Capabilities {
  acceptSecrets: boolean;
  supportsPreview: boolean;
  acceptResources: boolean;
  acceptOutputs?: boolean;
}

/** One entry of a protobuf map from a property's name to the URNs that it depends on. */
export interface UrnsOf {
  name: string;
  value: { urns: string[] } | null;
}

export interface ConstructResponse {
  urn: string;
  state: Uint8Array;
  stateDependencies: UrnsOf[];
}

export interface CallResponse extends CheckResponse {
  dependencies: UrnsOf[];
}

export interface InitFailed {
  id: string;
  outputs: Uint8Array;
  reasons: string[];
  inputs: Uint8Array;
}

export interface MissingKeys {
  keys: { name: string; description: string }[];
}

export interface LogRequest {
  /** Debug (0), info, warning or error (3). */
  severity: number;
  text: string;
  urn: string;
  /** The line is a status message, which the next one replaces. */
  ephemeral: boolean;
}

export interface Responses {
  Parameterize: { name: string };
  GetSchema: { json: Uint8Array };
  CheckConfig: CheckResponse;
  DiffConfig: DiffResponse;
  Configure: Capabilities;
  Check: CheckResponse;
  Diff: DiffResponse;
  Create: { id: string; outputs: Uint8Array };
  Read: { id: string; outputs: Uint8Array; inputs: Uint8Array };
  Update: { outputs: Uint8Array };
  Delete: object;
  Invoke: CheckResponse;
  Construct: ConstructResponse;
  Call: CallResponse;
  Cancel: object;
}
export type MethodName = keyof Responses;

const MESSAGES_OF: Record<MethodName, [request: string, response: string]> = {
  Parameterize: ['ParameterizeRequest', 'ParameterizeResponse'],
  GetSchema: ['GetSchemaRequest', 'GetSchemaResponse'],
  CheckConfig: ['CheckRequest', 'CheckResponse'],
  DiffConfig: ['DiffRequest', 'DiffResponse'],
  Configure: ['ConfigureRequest', 'ConfigureResponse'],
  Check: ['CheckRequest', 'CheckResponse'],
  Diff: ['DiffRequest', 'DiffResponse'],
  Create: ['CreateRequest', 'CreateResponse'],
  Read: ['ReadRequest', 'ReadResponse'],
  Update: ['UpdateRequest', 'UpdateResponse'],
  Delete: ['DeleteRequest', 'Empty'],
  Invoke: ['InvokeRequest', 'CheckResponse'],
  Construct: ['ConstructRequest', 'ConstructResponse'],
  Call: ['CallRequest', 'CallResponse'],
  Cancel: ['Empty', 'Empty'],
};

export function providerMethod(name: MethodName): Method {
  const [request, response] = MESSAGES_OF[name];
  return { path: `/pulumirpc.ResourceProvider/${name}`, request: message(request), response: message(response) };
}
