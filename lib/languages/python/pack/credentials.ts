// Keeps the credentials of private indexes and repositories out of errors, bundles and hashes.

/** Drops the user and the password from each URL in a text. */
export const withoutLogins = (text: string): string => text.replace(/(?<=:\/\/)[^/\s]*@/g, '');

/** For a text that is shown or sent. It also drops queries, and passwords with a `/` that was not escaped. */
export const withoutCredentials = (text: string): string =>
  withoutLogins(text)
    .replace(/(?<=:\/\/)[^/\s:]+:(?!\d+\/)\S*@/g, '')
    .replace(/(:\/\/[^\s?]+)\?[^\s`)]+/g, '$1');
