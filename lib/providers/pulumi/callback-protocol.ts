// The protocol by which a monitor calls the functions that a program has handed it. As in protocol.ts, a Struct or a
// Value is declared as bytes. Fields have the names that monitor-protocol.ts gives them.
import { defineMessages, type Method } from '../process/rpc.ts';
import { type InvokeRequest, OPTION_MESSAGES, type RegisterRequest } from './monitor-protocol.ts';

const message = defineMessages(`
  ${OPTION_MESSAGES}
  message Call { string token = 1; bytes request = 2; }
  message Result { bytes response = 1; }

  message Options {
    repeated string dependencies = 1; optional bool protect = 2; repeated string ignoreChanges = 3;
    repeated string replaceOnChanges = 4; string version = 5; repeated Alias aliases = 6; string provider = 7;
    Timeouts customTimeouts = 8; string pluginDownloadUrl = 9; optional bool retainOnDelete = 10;
    string deletedWith = 11; optional bool deleteBeforeReplace = 12; repeated string additionalSecretOutputs = 13;
    repeated Pair providers = 14; Hooks hooks = 16; string importId = 17; repeated string hideDiffs = 18;
    repeated string replaceWith = 19; bytes replacementTrigger = 20;
  }
  message ResourceRequest {
    string type = 1; string name = 2; bool custom = 3; string parent = 4; optional bytes values = 5; Options options = 6;
  }
  message ResourceResponse { optional bytes values = 1; Options options = 2; }

  message InvokeOptions { string provider = 1; string pluginDownloadUrl = 2; string version = 3; }
  message InvokeRequest { string token = 1; optional bytes values = 2; InvokeOptions options = 3; }
  message InvokeResponse { optional bytes values = 1; InvokeOptions options = 2; }

  message HookRequest {
    string urn = 1; string id = 2; string name = 3; string type = 4; optional bytes newInputs = 5;
    optional bytes oldInputs = 6; optional bytes newOutputs = 7; optional bytes oldOutputs = 8;
  }
  message HookResponse { string error = 1; }
  message ErrorHookRequest {
    string urn = 1; string id = 2; string name = 3; string type = 4; optional bytes newInputs = 5;
    optional bytes oldInputs = 6; optional bytes oldOutputs = 7; string failedOperation = 8; repeated string errors = 9;
  }
  message ErrorHookResponse { string error = 1; bool retry = 2; }
`);

/** The options that a transform is given, and may change, under the names that they have in a registration. */
export const TRANSFORMED_OPTIONS = [
  ...(['dependencies', 'protect', 'ignoreChanges', 'replaceOnChanges', 'version', 'aliases', 'provider'] as const),
  ...(['customTimeouts', 'pluginDownloadUrl', 'retainOnDelete', 'deletedWith', 'additionalSecretOutputs'] as const),
  ...(['providers', 'hooks', 'importId', 'hideDiffs', 'replaceWith', 'replacementTrigger'] as const),
];
export type TransformOptions = Pick<RegisterRequest, (typeof TRANSFORMED_OPTIONS)[number]> & {
  deleteBeforeReplace: boolean | null;
};
export type InvokeOptions = Pick<InvokeRequest, 'provider' | 'pluginDownloadUrl' | 'version'>;

/** A part that is null stays as it was. */
interface Transformed<Options> {
  values: Uint8Array | null;
  options: Options | null;
}

/** What each kind of callback answers. Its messages are named after the kind. */
export interface CallbackResponses {
  Resource: Transformed<TransformOptions>;
  Invoke: Transformed<InvokeOptions>;
  Hook: { error: string; retry?: undefined };
  ErrorHook: { error: string; retry: boolean };
}

export const INVOKE_CALLBACK: Method = {
  path: '/pulumirpc.Callbacks/Invoke',
  request: message('Call'),
  response: message('Result'),
};

/** These messages travel as bytes inside those of `INVOKE_CALLBACK`. */
export function callbackMessages(kind: keyof CallbackResponses): Omit<Method, 'path'> {
  return { request: message(`${kind}Request`), response: message(`${kind}Response`) };
}
