// Checks that an OIDC ID token was signed by its issuer and has not expired.
import { createRemoteJWKSet, decodeJwt, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from 'jose';
import { z } from 'zod';
import { messageOf } from '../model/diagnostics.ts';

const ISSUER_TIMEOUT_MS = 5_000;
const CLOCK_TOLERANCE_SECONDS = 60;

/** The ID token proves nothing, for the reason given. */
export class UntrustedError extends Error {}
/** The issuer's keys could not be fetched, so the ID token could not be judged. */
export class IssuerError extends Error {}

const DiscoverySchema = z.object({ issuer: z.string(), jwks_uri: z.url() });

/**
 * Each issuer's keys, cached while the function is warm. A key set fetches again when it is old or meets an unknown
 * key.
 */
const keySets = new Map<string, JWTVerifyGetKey>();

async function discoverKeys(issuer: string): Promise<JWTVerifyGetKey> {
  const address = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const answer = await fetch(address, { redirect: 'manual', signal: AbortSignal.timeout(ISSUER_TIMEOUT_MS) });
  const found = DiscoverySchema.safeParse(await answer.json().catch(() => undefined)).data;
  if (found?.issuer !== issuer) throw new Error(`${address} does not describe it (HTTP status ${answer.status})`);
  const keys = new URL(found.jwks_uri);
  if (keys.protocol !== 'https:' && keys.origin !== new URL(issuer).origin) throw new Error('they are not on https');
  return createRemoteJWKSet(keys, { timeoutDuration: ISSUER_TIMEOUT_MS });
}

function keysOf(issuer: string): JWTVerifyGetKey {
  return async (header, token) => {
    try {
      const keys = keySets.get(issuer) ?? (await discoverKeys(issuer));
      keySets.set(issuer, keys);
      return await keys(header, token);
    } catch (error) {
      const tokenFaults = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];
      if (tokenFaults.some((kind) => error instanceof kind)) throw error;
      keySets.delete(issuer);
      throw new IssuerError(`The service cannot get the keys of ${issuer}: ${messageOf(error)}.`);
    }
  };
}

/** Returns the issuer that the token names, without checking anything. */
export function claimedIssuer(idToken: string): string {
  try {
    return z.string().parse(decodeJwt(idToken).iss);
  } catch {
    throw new UntrustedError('The ID token is not a JWT that names its issuer.');
  }
}

/**
 * This sends requests to `issuer`, so the caller must take it from a trust rule and never from the token alone. A
 * remote key set accepts neither a shared secret nor the algorithm `none`.
 */
export async function verifyIdToken(idToken: string, issuer: string): Promise<JWTPayload> {
  try {
    const options = { issuer, clockTolerance: CLOCK_TOLERANCE_SECONDS, requiredClaims: ['exp', 'sub', 'aud'] };
    return (await jwtVerify(idToken, keysOf(issuer), options)).payload;
  } catch (error) {
    if (error instanceof errors.JWTExpired) throw new UntrustedError('The ID token has expired.');
    if (error instanceof errors.JOSEError) throw new UntrustedError(`The ID token is not valid: ${error.message}.`);
    throw error;
  }
}
