// Reads where pip is set up to look for packages. uv reads none of pip's settings, and would ask PyPI for a private name.
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { readText } from './files.ts';
import type { Requirements } from './requirements.ts';

const LISTS = ['index-url', 'extra-index-url', 'find-links', 'trusted-host'];
const SWITCHES = ['no-index', 'pre'];

/** From the lowest priority to the highest. */
function settingsFiles(environment: NodeJS.ProcessEnv, virtualenv: string | undefined): string[] {
  const { PIP_CONFIG_FILE: named, HOME: home = homedir(), XDG_CONFIG_DIRS, XDG_CONFIG_HOME } = environment;
  if (named === '/dev/null') return [];
  const shared = [...(XDG_CONFIG_DIRS || '/etc/xdg').split(delimiter), '/Library/Application Support'];
  const own = [XDG_CONFIG_HOME || join(home, '.config'), join(home, 'Library/Application Support')];
  const inPip = (folder: string): string => join(folder, 'pip');
  const isNamed = named !== undefined && readText(named) !== undefined;
  const folders = [
    ...shared.map(inPip),
    '/etc',
    ...(isNamed ? [] : [join(home, '.pip'), ...own.map(inPip)]),
    virtualenv ?? [],
  ];
  return [...folders.flat().map((folder) => join(folder, 'pip.conf')), ...(isNamed ? [named] : [])];
}

function sectionOf(text: string, name: string): [string, string][] {
  const bodies = text
    .replace(/^[ \t]*[#;].*\n?/gm, '')
    .split(/^(?=\[)/m)
    .filter((each) => each.startsWith(`[${name}]`));
  const entries = [...bodies.join('\n').matchAll(/^([ \t]*)([\w-]+)[ \t]*[=:](.*(?:\n\1[ \t]+.*)*)/gm)];
  return entries.map(([, , key = '', value = '']) => [key, value]);
}

export function readPipSettings(
  environment: NodeJS.ProcessEnv,
  virtualenv: string | undefined,
): Pick<Requirements, 'options'> & { environment: Record<string, string> } {
  const texts = settingsFiles(environment, virtualenv).flatMap((file) => readText(file) ?? []);
  const written = ['global', 'install'].flatMap((name) => texts.flatMap((text) => sectionOf(text, name)));
  const variables = Object.entries(environment).flatMap(([name, value]): [string, string][] =>
    name.startsWith('PIP_') && value ? [[name.slice('PIP_'.length), value]] : [],
  );
  const settings = new Map(
    [...written, ...variables].map(([key, value]) => [key.toLowerCase().replaceAll('_', '-'), value.trim()]),
  );
  const options = [
    ...LISTS.flatMap((key) =>
      (settings.get(key)?.match(/\S+/g) ?? []).map((value): [string, string] => [`--${key}`, value]),
    ),
    ...SWITCHES.filter((key) => /^(1|true|yes|on)$/i.test(settings.get(key) ?? '')).map((key): [string, string] => [
      `--${key}`,
      '',
    ]),
  ];
  const forUv = {
    SSL_CERT_FILE: settings.get('cert'),
    SSL_CLIENT_CERT: settings.get('client-cert'),
    ALL_PROXY: settings.get('proxy'),
  };
  const given = Object.entries(forUv).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return { options, environment: Object.fromEntries(given) };
}
