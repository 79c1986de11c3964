// A recorded asset's path may lead to another file by now, or to none. So a plugin is told only its hash. Given the path,
// Pulumi's Terraform bridge would cache whatever it finds there under the old hash, and upload that in a rollback.
import {
  type Archive,
  type Asset,
  isArchive,
  isAsset,
  isMap,
  isSecret,
  mapValues,
  SIGNATURE,
  secret,
  type Value,
  type ValueMap,
} from '../../model/values.ts';

function mapAssets(values: ValueMap, change: (asset: Asset | Archive) => Value): ValueMap {
  const visit = (value: Value): Value => {
    if (isAsset(value) || isArchive(value)) return change(value);
    if (isSecret(value)) return secret(visit(value.value));
    if (Array.isArray(value)) return value.map(visit);
    return isMap(value) ? mapValues(value, visit) : value;
  };
  return mapValues(values, visit);
}

const keyOf = (asset: Asset | Archive): string => `${asset[SIGNATURE]} ${asset.hash}`;

/** A plugin's asset that has only a hash is decoded as an empty text, or as an archive with no members. */
function isBare(asset: Asset | Archive): boolean {
  if (!asset.hash || asset.path || asset.uri) return false;
  return isAsset(asset) ? !asset.text : Object.keys(asset.assets ?? {}).length === 0;
}

/** An asset that has no hash is known only by its source, and stays whole. */
export const withoutContents = (values: ValueMap): ValueMap =>
  mapAssets(values, (asset) => (asset.hash ? ({ [SIGNATURE]: asset[SIGNATURE], hash: asset.hash } as Value) : asset));

/** Gives their contents back to the assets that a plugin has returned as it was told them. The first source counts. */
export function withContentsFrom(values: ValueMap, ...sources: ValueMap[]): ValueMap {
  let known: Map<string, Asset | Archive> | undefined;
  const collect = (): Map<string, Asset | Archive> => {
    const found = new Map<string, Asset | Archive>();
    for (const source of sources.toReversed()) {
      mapAssets(source, (asset) => {
        if (!isBare(asset)) found.set(keyOf(asset), asset);
        return asset;
      });
    }
    return found;
  };
  return mapAssets(values, (asset) => {
    if (!isBare(asset)) return asset;
    known ??= collect();
    return known.get(keyOf(asset)) ?? asset;
  });
}
