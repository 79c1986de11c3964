// Encrypts and decrypts the secrets of a deployment, which is Pulumi's word for a state, and those of a stack's config.

import { inJson, parseExactJson, toExactJson } from '../encoding/exact-json.ts';
import { type Deployment, foreignSecretsProvider, type Resource } from '../model/checkpoint.ts';
import type { Config, ConfigValue, OpenConfig, OpenConfigValue } from '../model/config.ts';
import { UserError } from '../model/diagnostics.ts';
import {
  isBigNumber,
  isSecret,
  mapChildren,
  mapValues,
  SECRET_TAG,
  SIGNATURE,
  secret,
  type Value,
} from '../model/values.ts';
import { type Cipher, mayBeOurs } from './cipher.ts';
import { type StoredSecret, storedSecretsIn } from './stored-secrets.ts';

function encryptValue(value: Value, cipher: Cipher): Value {
  if (isBigNumber(value)) return inJson(value);
  if (!isSecret(value)) return mapChildren(value, (child) => encryptValue(child, cipher));
  return { [SIGNATURE]: SECRET_TAG, ciphertext: cipher.encryptText(toExactJson(encryptValue(value.value, cipher))) };
}

export function decryptValue(value: Value, cipher: Cipher, insideSecret = false): Value {
  if (!isSecret(value)) return mapChildren(value, (child) => decryptValue(child, cipher, insideSecret));
  const { plaintext, ciphertext = '' } = value as StoredSecret;
  // Pulumi does not encrypt a secret inside a secret a second time, although it may call the field `ciphertext`.
  const json = insideSecret && !mayBeOurs(ciphertext) ? (plaintext ?? ciphertext) : cipher.decryptText(ciphertext);
  return secret(decryptValue(parseExactJson(json) as Value, cipher, true));
}

function mapProperties(deployment: Deployment, change: (value: Value) => Value): Deployment {
  const changeResource = (resource: Resource): Resource => ({
    ...resource,
    ...(resource.inputs && { inputs: mapValues(resource.inputs, change) }),
    ...(resource.outputs && { outputs: mapValues(resource.outputs, change) }),
    ...(resource.replacementTrigger !== undefined && { replacementTrigger: change(resource.replacementTrigger) }),
  });
  return {
    ...deployment,
    resources: deployment.resources.map(changeResource),
    pending_operations: deployment.pending_operations.map((each) => ({
      ...each,
      resource: changeResource(each.resource),
    })),
  };
}

export function encryptDeployment(deployment: Deployment, cipher: Cipher): Deployment {
  // The deployment's old secrets provider is dropped, since its secrets are now under the stack's key.
  const { secrets_providers: _before, ...rest } = deployment;
  return mapProperties(rest as Deployment, (value) => encryptValue(value, cipher));
}

/** The deployment as `pulumi stack export --show-secrets` would write it. */
export function showSecrets(deployment: Deployment): Deployment {
  const show = (value: Value): Value => {
    if (isBigNumber(value)) return inJson(value);
    if (!isSecret(value)) return mapChildren(value, show);
    return { [SIGNATURE]: SECRET_TAG, plaintext: toExactJson(show(value.value)) };
  };
  return mapProperties(deployment, show);
}

export function foreignSecretsError(provider: string): UserError {
  return new UserError(
    `The state's secrets are under Pulumi's ${toExactJson(provider.slice(0, 100))} secrets provider, which the service cannot open`,
    "Put them under the stack's own key with `pulumi stack change-secrets-provider default`, or `updraft stack migrate --force`.",
  );
}

export function decryptDeployment(deployment: Deployment, cipher: Cipher): Deployment {
  const outside = foreignSecretsProvider(deployment);
  if (outside && storedSecretsIn(deployment).length > 0) throw foreignSecretsError(outside.type);
  return mapProperties(deployment, (value) => decryptValue(value, cipher));
}

export function decryptConfig(config: Config, cipher: Cipher): OpenConfig {
  const open = (value: ConfigValue): OpenConfigValue => {
    if (value.kind === 'secure') return { kind: 'secret', text: cipher.decryptText(value.ciphertext) };
    if (value.kind === 'list') return { kind: 'list', items: value.items.map(open) };
    return value.kind === 'map' ? { kind: 'map', entries: mapValues(value.entries, open) } : value;
  };
  return mapValues(config, (value, key) => {
    try {
      return open(value);
    } catch {
      throw new UserError(
        `The config secret ${key} cannot be decrypted with this stack's key`,
        `It was encrypted for another stack or service. Set it again with \`updraft config set --secret ${key}\`.`,
      );
    }
  });
}
