// Sizes, as messages give them.

/** Formats a limit, or a size beside one. The size is rounded up, so that it never seems to be within the limit. */
export function megabytes(bytes: number, decimals = 0): string {
  const scale = 10 ** decimals;
  return `${Math.ceil((bytes / 2 ** 20) * scale) / scale} MB`;
}

/** Formats the size of a plugin or of its download, in millions of bytes. */
export const decimalMegabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;
