// Sizes, as messages give them.

/** For a limit, or a size that is held against one. It rounds up, so that a size over the limit never looks within it. */
export function megabytes(bytes: number, decimals = 0): string {
  const scale = 10 ** decimals;
  return `${Math.ceil((bytes / 2 ** 20) * scale) / scale} MB`;
}

/** For a plugin's size and its download, in millions of bytes. */
export const decimalMegabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;
