// The OpenPGP signature on a provider's list of checksums.
import { messageOf, UserError } from '../../model/diagnostics.ts';

/**
 * Checks the OpenPGP signature on a provider's checksums, and returns the id of the key that made it. The key need only
 * have been valid when it signed.
 */
export async function signerOf(what: string, data: Uint8Array, signature: Uint8Array, keys: string[]): Promise<string> {
  const pgp = await import('openpgp');
  try {
    const readable = await Promise.allSettled(keys.map((armoredKeys) => pgp.readKeys({ armoredKeys })));
    const { signatures } = await pgp.verify({
      message: await pgp.createMessage({ binary: data }),
      signature: await pgp.readSignature({ binarySignature: signature }),
      verificationKeys: readable.flatMap((each) => (each.status === 'fulfilled' ? each.value : [])),
      config: {
        // Extending a key's life gives it a self-signature that is newer than the releases which it has signed.
        allowInsecureVerificationWithReformattedKeys: true,
        // Registries accept DSA keys, which the library's defaults refuse.
        rejectPublicKeyAlgorithms: new Set([pgp.enums.publicKey.elgamal]),
      },
    });
    const signer = await Promise.any(signatures.map(({ verified, keyID }) => verified.then(() => keyID)));
    return signer.toHex().toUpperCase();
  } catch (error) {
    const cause = messageOf(error instanceof AggregateError ? (error.errors[0] ?? 'There is none') : error);
    throw new UserError(`The signature of ${what} is not valid`, `${cause}. Nothing was installed.`);
  }
}
