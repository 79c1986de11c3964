// Tells from its name and its text that a value is probably a credential, before it is stored in clear.
import { isCommonText, MASK } from './secret-texts.ts';

/** Text that is a credential whatever its setting is called. */
const UNMISTAKABLE = new RegExp(
  [
    /-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[\s\S]*/,
    // The password of a URL or a connection string, unless a placeholder stands for it.
    /(?<=:\/\/[^\s:/@]{0,64}:)[^\s/@$%{<*][^\s/@]{0,255}(?=@)/,
    /(?<=;\s?(?:[Pp]assword|[Pp]wd|PWD|AccountKey|SharedAccessKey)=)[^\s;$%{<*][^\s;]{3,}/,
    /\b(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_(?:live|test)_|sk-(?:ant|proj)-|whsec_)[\w-]{16,}/,
    /\b(?:upd_|pul-|npm_|pypi-|dop_v1_|dckr_pat_|hvs\.|AIza|SG\.|AGE-SECRET-KEY-)(?=[\w.-]{0,64}\d)[\w.-]{30,}/,
    /\beyJ[\w-]{8,512}\.eyJ[\w-]{8,4096}\.[\w-]{8,}/,
    /(?<=hooks\.slack\.com\/services\/)T[\w/]{20,}/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

const PASSWORD_NAME = /(passw(or)?d|passphrase|(^|[-_:.])pass|[-_:.]pwd)$/i;
const TOKEN_NAME =
  /(secret|token|credentials?|[-_]pat|(api|app|secret|private|secret[-_]?access|signing|encryption|license|master|auth)[-_]?key)$/i;
/** An ARN, a URL or a path only says where a credential is kept. But an AWS secret key may begin with a slash too. */
const REFERENCE = /^(arn:|\w+:\/\/|[.~]{0,2}\/(?![A-Za-z0-9+/]{39}$))|\.(json|pem)$/;

export const holdsCredential = (text: string): boolean => text.search(UNMISTAKABLE) >= 0;

/** Masks the credentials in a note that other people will read, such as a run's message. */
export const withoutCredentials = (text: string): string => text.replace(UNMISTAKABLE, MASK);

/** `name` is that of the setting, variable or field that holds the text. */
export function looksLikeCredential(name: string, text: string): boolean {
  if (holdsCredential(text)) return true;
  const value = text.trim();
  if (REFERENCE.test(value) || isCommonText(value)) return false;
  if (PASSWORD_NAME.test(name)) return value.length >= 6;
  const isMixed = /[a-z]/i.test(value) && (/\d/.test(value) || /[a-z][A-Z].*[a-z][A-Z]/.test(value.slice(0, 64)));
  return TOKEN_NAME.test(name) && /^\S{12,}$/.test(value) && isMixed;
}
