// The environment variables of a plugin or a program. They are built up from an empty set, so that the worker's own
// credentials and endpoints are never passed on.

import { delimiter, dirname } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../model/diagnostics.ts';

type Variables = Record<string, string>;

/** The worker's own variables that are passed on: proxies, certificates and the locale, for the most part. */
const INHERITED = [
  /^(http|https|all|no)_proxy$/i,
  /^(SSL_CERT_FILE|SSL_CERT_DIR|NODE_EXTRA_CA_CERTS|AWS_CA_BUNDLE|REQUESTS_CA_BUNDLE|CURL_CA_BUNDLE)$/,
  /^(LANG|LANGUAGE|LC_[A-Z]+|TZ)$/,
  // On Lambda and CodeBuild, Node finds its shared libraries by this.
  /^LD_LIBRARY_PATH$/,
  /^AWS_EC2_METADATA_DISABLED$/,
];
const REGION = /^AWS_(DEFAULT_)?REGION$/;
/**
 * Each of these variables can bring a region of its own, which the worker's region would override if it were passed on.
 */
const CHOOSES_REGION = /^AWS_((DEFAULT_)?(REGION|PROFILE)|CONFIG_FILE)$/;
/** Every way in which an AWS SDK finds credentials before, or instead of, the default profile. */
const AWS_IDENTITY =
  /^(AWS|AMAZON)_(ACCESS_KEY(_ID)?|SECRET_(ACCESS_)?KEY|(SESSION|SECURITY)_TOKEN|CREDENTIAL_EXPIRATION|ACCOUNT_ID|(DEFAULT_)?PROFILE|CONFIG_FILE|SHARED_CREDENTIALS_FILE|ROLE_(ARN|SESSION_NAME)|WEB_IDENTITY_TOKEN_FILE|CONTAINER_\w+)$/;

function pick(variables: NodeJS.ProcessEnv, wanted: (name: string) => boolean): Variables {
  return Object.fromEntries(
    Object.entries(variables).filter((pair): pair is [string, string] => pair[1] !== undefined && wanted(pair[0])),
  );
}

/** Parses the variables that whoever runs the worker gives to every plugin. */
function operatorVariables(json: string | undefined): Variables {
  try {
    return z.record(z.string(), z.string()).parse(JSON.parse(json || '{}'));
  } catch {
    // The parser's error is dropped, because it would quote the text, which may hold keys.
    throw new UserError("The worker's UPDRAFT_PLUGIN_ENVIRONMENT is not a JSON object of strings");
  }
}

export function pluginEnvironment(options: {
  /** The worker's own environment. */
  worker: NodeJS.ProcessEnv;
  folders: { home: string; tmp: string };
  /** The stack's variables, which override the operator's. */
  stack: Variables;
  /** The AWS config file that gives a role's credentials. With it, every other source of credentials is removed. */
  roleConfig?: string | undefined;
}): Variables {
  const { worker, folders, roleConfig } = options;
  const given = { ...operatorVariables(worker.UPDRAFT_PLUGIN_ENVIRONMENT), ...options.stack };
  const chosen = pick(given, (name) => !(roleConfig && AWS_IDENTITY.test(name)));
  const hasRegion = Object.keys(chosen).some((name) => CHOOSES_REGION.test(name));
  return {
    ...pick(worker, (name) => INHERITED.some((rule) => rule.test(name)) || (REGION.test(name) && !hasRegion)),
    PATH: [dirname(process.execPath), worker.PATH || '/usr/local/bin:/usr/bin:/bin'].join(delimiter),
    HOME: folders.home,
    TMPDIR: folders.tmp,
    CHECKPOINT_DISABLE: '1',
    ...chosen,
    ...(roleConfig && {
      AWS_CONFIG_FILE: roleConfig,
      AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
      AWS_SDK_LOAD_CONFIG: '1',
    }),
  };
}
