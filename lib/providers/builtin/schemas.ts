// The types of the built-in Terraform provider, as the type checker reads them.
import { providerType, TERRAFORM_BUILTIN, TERRAFORM_DATA, TERRAFORM_REMOTE_STATE } from '../../model/names.ts';
import type {
  PackageDescription,
  Properties,
  Property,
  TypeLookup,
  TypeSchema,
  WantedTypes,
} from '../../model/schemas.ts';

const ANY: Property = { shape: { kind: 'any' } };
const STRING: Property = { shape: { kind: 'string' } };
const MAP: Property = { shape: { kind: 'map', item: ANY.shape } };
const objectOf = (properties: Properties): Property => ({ shape: { kind: 'object', properties } });

const DATA_INPUTS = { input: ANY, triggers_replace: ANY };
export const DATA_SCHEMA: TypeSchema = {
  token: TERRAFORM_DATA,
  inputs: DATA_INPUTS,
  outputs: { ...DATA_INPUTS, id: STRING, output: ANY },
};

const REMOTE_STATE_INPUTS: Properties = {
  backend: { shape: { kind: 'string', allowed: ['updraft', 'remote'] } },
  // `organization` and `workspaces` are how Terraform's `remote` backend names a state.
  config: {
    ...objectOf({ name: STRING, organization: STRING, workspaces: objectOf({ name: STRING }) }),
    required: true,
  },
  defaults: MAP,
};
const REMOTE_STATE_SCHEMA: TypeSchema = {
  token: TERRAFORM_REMOTE_STATE,
  inputs: REMOTE_STATE_INPUTS,
  outputs: { ...REMOTE_STATE_INPUTS, outputs: MAP },
};

function lookUp(tokens: string[], only: TypeSchema): Record<string, TypeLookup> {
  return Object.fromEntries(
    tokens.map((token) => [token, token === only.token ? { found: only } : { similar: [only.token] }]),
  );
}

/** Describes the Terraform types of the built-in provider, for the type checker. */
export function describeBuiltin(wanted: WantedTypes): PackageDescription {
  return {
    // Like a plugin in a Lambda layer, this provider is there before the run. It has no pin, so it is never listed
    // among a run's plugins.
    origin: 'layer',
    provider: { token: providerType(TERRAFORM_BUILTIN), inputs: {}, outputs: {} },
    resources: lookUp(wanted.resources, DATA_SCHEMA),
    functions: lookUp(wanted.functions, REMOTE_STATE_SCHEMA),
  };
}
