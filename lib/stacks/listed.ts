// Lists inside messages.

const MAX_LISTED = 50;
export const MAX_LINE_CHARACTERS = 1000;

/** One indented line for each, to follow a colon. A long list is cut short. */
export function listed(items: string[]): string {
  const more = items.length > MAX_LISTED ? [`and ${items.length - MAX_LISTED} more`] : [];
  return [...items.slice(0, MAX_LISTED), ...more].map((item) => `\n  ${item.slice(0, MAX_LINE_CHARACTERS)}`).join('');
}
