// Checks the OpenPGP signature on a provider's list of checksums.
import type { Config, Key, LiteralDataPacket, SignaturePacket } from 'openpgp';
import { messageOf, UserError } from '../../model/diagnostics.ts';

export interface Signer {
  keyId: string;
  /** The signature is genuine, but it or its key is no longer valid today. */
  hasExpired: boolean;
}

/** The library takes a null date to mean that nothing has expired, although its types leave that out. */
const ANY_TIME = null as unknown as Date;

/**
 * Throws unless this key has made this signature. Expiry is no reason to throw: publishers renew their keys, and a
 * registry's copy may be from before a renewal, or may have lapsed again with no record of the time when it signed.
 */
async function verify(signature: SignaturePacket, data: LiteralDataPacket, key: Key, config: Config): Promise<Signer> {
  const signingKeyAt = (date: Date) => key.getSigningKey(signature.issuerKeyID, date, undefined, config);
  // A key that was merely retired still vouches for what it signed before. One that was compromised fails both looks.
  const { keyPacket } = await signingKeyAt(ANY_TIME).catch(() => signingKeyAt(signature.created ?? new Date()));
  await signature.verify(keyPacket, signature.signatureType ?? 0, data, ANY_TIME, true, config);
  const isKeyValid = await signingKeyAt(new Date()).then(Boolean, () => false);
  return { keyId: signature.issuerKeyID.toHex().toUpperCase(), hasExpired: !isKeyValid || signature.isExpired() };
}

/** Returns the key that has signed `data`, and prefers one that has not expired. Throws if none of `keys` has. */
export async function signerOf(what: string, data: Uint8Array, signature: Uint8Array, keys: string[]): Promise<Signer> {
  const pgp = await import('openpgp');
  // Registries accept DSA keys, which the library's defaults refuse.
  const config = { ...pgp.config, rejectPublicKeyAlgorithms: new Set([pgp.enums.publicKey.elgamal]) };
  try {
    const readable = await Promise.allSettled(keys.map((armoredKeys) => pgp.readKeys({ armoredKeys })));
    const known = readable.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
    const [literal] = (await pgp.createMessage({ binary: data })).packets;
    const { packets } = await pgp.readSignature({ binarySignature: signature });
    const { binary, text } = pgp.enums.signature;
    const checks = [...packets]
      .filter(({ signatureType }) => signatureType === binary || signatureType === text)
      .flatMap((packet) =>
        known
          .filter((key) => key.getKeys(packet.issuerKeyID).length > 0)
          .map((key) => verify(packet, literal as LiteralDataPacket, key, config)),
      );
    const results = await Promise.allSettled(checks);
    const signers = results.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
    const signer = signers.find(({ hasExpired }) => !hasExpired) ?? signers[0];
    if (signer) return signer;
    throw (
      results.find((each) => each.status === 'rejected')?.reason ?? new Error("None of the registry's keys made it")
    );
  } catch (error) {
    throw new UserError(`The signature of ${what} is not valid`, `${messageOf(error)}. Nothing was installed.`);
  }
}
