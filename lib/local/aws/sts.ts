// The stand-in for STS's AssumeRole and GetCallerIdentity. There are no real roles here: every role gives the plugins'
// credentials, which work only against the stand-ins.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Credentials } from './signatures.ts';
import { ACCOUNT, parseInput, unsupported, type Xml } from './wire.ts';

const AssumeRoleSchema = z.object({
  RoleArn: z.string().regex(/^arn:[\w-]+:iam::\d{12}:role\/.+$/, 'expected the ARN of a role'),
  RoleSessionName: z.string().regex(/^[\w+=,.@-]{2,64}$/),
  // The limits for a role that is assumed from another.
  DurationSeconds: z.coerce.number().min(900).max(3600).default(3600),
});

export function answerSts(form: URLSearchParams, credentials: Credentials): Xml {
  if (form.get('Action') === 'GetCallerIdentity') {
    const GetCallerIdentityResult = { Account: ACCOUNT, Arn: `arn:aws:iam::${ACCOUNT}:user/local`, UserId: 'local' };
    return { GetCallerIdentityResponse: { GetCallerIdentityResult } };
  }
  if (form.get('Action') !== 'AssumeRole') throw unsupported(`STS's ${form.get('Action')}`);
  const { DurationSeconds: seconds } = parseInput(AssumeRoleSchema, Object.fromEntries(form));
  const Credentials = {
    AccessKeyId: credentials.accessKeyId,
    SecretAccessKey: credentials.secretAccessKey,
    SessionToken: randomUUID(),
    Expiration: new Date(Date.now() + seconds * 1000).toISOString(),
  };
  return { AssumeRoleResponse: { AssumeRoleResult: { Credentials } } };
}
