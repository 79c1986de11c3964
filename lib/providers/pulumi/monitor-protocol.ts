// The parts of Pulumi's resource monitor protocol that updraft serves. As in protocol.ts, a Struct is declared as bytes.
import type { HookPoint } from '../../model/hooks.ts';
import { defineMessages, type Method } from '../process/rpc.ts';
import type { UrnsOf } from './protocol.ts';

/** The messages that a resource's options are made of. Callbacks are given them too. */
export const OPTION_MESSAGES = `
  message Pair { string name = 1; string value = 2; }
  message Timeouts { string create = 1; string update = 2; string delete = 3; string read = 4; }
  message AliasSpec {
    string name = 1; string type = 2; string stack = 3; string project = 4; string parent = 5; bool noParent = 6;
  }
  message Alias { string urn = 1; AliasSpec spec = 2; }
  message Hooks {
    repeated string BeforeCreate = 1; repeated string AfterCreate = 2; repeated string BeforeUpdate = 3;
    repeated string AfterUpdate = 4; repeated string BeforeDelete = 5; repeated string AfterDelete = 6;
    repeated string OnError = 7;
  }
`;

const message = defineMessages(`
  ${OPTION_MESSAGES}
  message Empty {}
  message Urns { repeated string urns = 1; }
  message UrnsOf { string name = 1; Urns value = 2; }
  message Failure { string property = 1; string reason = 2; }
  message Position { string uri = 1; int32 line = 2; int32 column = 3; }
  message Frame { Position position = 1; }
  message Trace { repeated Frame frames = 1; }
  message Callback { string target = 1; string token = 2; }

  message HookRequest { string name = 1; Callback callback = 2; bool onDryRun = 3; bool ignoreErrors = 4; }
  message FeatureRequest { string name = 1; }
  message FeatureResponse { bool supported = 1; }
  message RegisterRequest {
    string type = 1; string name = 2; string parent = 3; bool custom = 4; bytes inputs = 5; optional bool protect = 6;
    repeated string dependencies = 7; string provider = 8; repeated UrnsOf propertyDependencies = 9;
    bool deleteBeforeReplace = 10; repeated string ignoreChanges = 12; repeated string additionalSecretOutputs = 14;
    repeated string aliasUrns = 15; string importId = 16; Timeouts customTimeouts = 17;
    bool deleteBeforeReplaceDefined = 18; bool remote = 20; repeated Pair providers = 22;
    repeated string replaceOnChanges = 23; optional bool retainOnDelete = 25; repeated Alias aliases = 26;
    string deletedWith = 27; bool aliasSpecs = 28; Position position = 29; bool takesResult = 32; Trace trace = 35;
    repeated string hideDiffs = 37; repeated string replaceWith = 38; bytes replacementTrigger = 39;
    repeated Pair envVarMappings = 41; string version = 11; string pluginDownloadUrl = 24;
    repeated Callback transforms = 31; string packageRef = 33; Hooks hooks = 34;
  }
  message RegisterResponse {
    string urn = 1; string id = 2; bytes outputs = 3; repeated UrnsOf propertyDependencies = 6; int32 result = 7;
  }
  message ReadRequest {
    string id = 1; string type = 2; string name = 3; string parent = 4; bytes inputs = 5;
    repeated string dependencies = 6; string provider = 7; repeated string additionalSecretOutputs = 10;
    Position position = 14; Trace trace = 17; string version = 8; string pluginDownloadUrl = 13; string packageRef = 16;
  }
  message ReadResponse { string urn = 1; bytes outputs = 2; }
  message OutputsRequest { string urn = 1; bytes outputs = 2; }
  message InvokeRequest {
    string token = 1; bytes args = 2; string provider = 3; string version = 4; string pluginDownloadUrl = 6;
    string packageRef = 9;
  }
  message InvokeResponse { bytes values = 1; }
  message CallRequest {
    string token = 1; bytes args = 2; repeated UrnsOf argDependencies = 3; string provider = 4; string version = 5;
    string pluginDownloadUrl = 13; string packageRef = 17;
  }
  message CallResponse { bytes values = 1; repeated UrnsOf dependencies = 2; repeated Failure failures = 3; }
  message Parameter { string name = 1; string version = 2; bytes value = 3; }
  message PackageRequest {
    string name = 1; string version = 2; string downloadUrl = 3; Parameter parameterization = 5; Parameter extension = 6;
  }
  message PackageResponse { string reference = 1; }
`);

interface Position {
  uri: string;
  line: number;
  column: number;
}

export interface Alias {
  urn: string;
  spec: (Record<'name' | 'type' | 'stack' | 'project' | 'parent', string> & { noParent: boolean }) | null;
}

/** A function that a program or a plugin serves at the address `target`. */
export interface Callback {
  target: string;
  token: string;
}

/** The fields by which a request chooses its plugin. `packageRef` is what RegisterPackage has answered. */
export type PluginFields = Record<'version' | 'pluginDownloadUrl' | 'packageRef', string>;

/** The first three fields name a plugin, and `parameterization` the package that is made of it. */
export interface PackageRequest extends Record<'name' | 'version' | 'downloadUrl', string> {
  parameterization: { name: string; version: string; value: Uint8Array } | null;
  extension: { name: string } | null;
}

/** An error hook has neither flag. */
export interface HookRequest {
  name: string;
  callback: Callback | null;
  onDryRun: boolean;
  ignoreErrors: boolean;
}

/** The fields that ReadResource and RegisterResource share. */
export interface Declaration extends PluginFields {
  type: string;
  name: string;
  parent: string;
  inputs: Uint8Array;
  dependencies: string[];
  /** A provider reference: `URN::id`. */
  provider: string;
  additionalSecretOutputs: string[];
  position: Position | null;
  trace: { frames: { position: Position | null }[] } | null;
}

export interface RegisterRequest extends Declaration {
  custom: boolean;
  remote: boolean;
  propertyDependencies: UrnsOf[];
  providers: { name: string; value: string }[];
  /** `protect` and `retainOnDelete` are null if the program did not give them. */
  protect: boolean | null;
  retainOnDelete: boolean | null;
  deleteBeforeReplace: boolean;
  deleteBeforeReplaceDefined: boolean;
  ignoreChanges: string[];
  replaceOnChanges: string[];
  aliasUrns: string[];
  aliases: Alias[];
  /** The SDK sends correct alias specs. Older Node.js SDKs did not, and do not set this flag. */
  aliasSpecs: boolean;
  importId: string;
  customTimeouts: Record<'create' | 'update' | 'delete' | 'read', string> | null;
  deletedWith: string;
  /** Pulumi's `supportsResultReporting`: the SDK can be told that the resource failed or was skipped, and carry on. */
  takesResult: boolean;
  hideDiffs: string[];
  replaceWith: string[];
  /** A `google.protobuf.Value`. */
  replacementTrigger: Uint8Array;
  envVarMappings: unknown[];
  transforms: Callback[];
  hooks: Record<HookPoint, string[]> | null;
}

export const RESULT_FAILED = 1;
export const RESULT_SKIPPED = 2;

export interface RegisterResponse {
  urn: string;
  id?: string;
  outputs?: Uint8Array;
  propertyDependencies?: UrnsOf[];
  result?: number;
}

export interface InvokeRequest extends PluginFields {
  token: string;
  args: Uint8Array;
  provider: string;
}

export interface MonitorRequests {
  SupportsFeature: { name: string };
  RegisterResource: RegisterRequest;
  ReadResource: Declaration & { id: string };
  RegisterResourceOutputs: { urn: string; outputs: Uint8Array };
  Invoke: InvokeRequest;
  Call: InvokeRequest & { argDependencies: UrnsOf[] };
  RegisterStackTransform: Callback;
  RegisterStackInvokeTransform: Callback;
  RegisterResourceHook: HookRequest;
  RegisterErrorHook: HookRequest;
  SignalAndWaitForShutdown: object;
  ExistsResource: object;
  RegisterPackage: PackageRequest;
}

const MESSAGES_OF: Record<keyof MonitorRequests, [request: string, response: string]> = {
  SupportsFeature: ['FeatureRequest', 'FeatureResponse'],
  RegisterResource: ['RegisterRequest', 'RegisterResponse'],
  ReadResource: ['ReadRequest', 'ReadResponse'],
  RegisterResourceOutputs: ['OutputsRequest', 'Empty'],
  Invoke: ['InvokeRequest', 'InvokeResponse'],
  Call: ['CallRequest', 'CallResponse'],
  RegisterStackTransform: ['Callback', 'Empty'],
  RegisterStackInvokeTransform: ['Callback', 'Empty'],
  RegisterResourceHook: ['HookRequest', 'Empty'],
  RegisterErrorHook: ['HookRequest', 'Empty'],
  SignalAndWaitForShutdown: ['Empty', 'Empty'],
  ExistsResource: ['Empty', 'Empty'],
  RegisterPackage: ['PackageRequest', 'PackageResponse'],
};

export function monitorMethod(name: keyof MonitorRequests): Method {
  const [request, response] = MESSAGES_OF[name];
  return { path: `/pulumirpc.ResourceMonitor/${name}`, request: message(request), response: message(response) };
}
