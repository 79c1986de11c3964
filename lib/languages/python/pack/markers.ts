// Decides whether a requirement's marker, such as `sys_platform == "win32"`, holds where the program runs.
import { allows, canonicalName } from './specifiers.ts';
import { fullVersionOf, type Target } from './target.ts';

const TOKEN = /"[^"]*"|'[^']*'|[()]|[<>=!~]+|not\s+in\b|[\w.]+/g;

function variablesOf(target: Target): Record<string, string> {
  const [isLinux, isArm] = [target.platform.startsWith('linux'), target.platform.endsWith('arm64')];
  return {
    python_version: target.minor,
    python_full_version: fullVersionOf(target),
    implementation_version: fullVersionOf(target),
    implementation_name: 'cpython',
    platform_python_implementation: 'CPython',
    os_name: 'posix',
    sys_platform: isLinux ? 'linux' : 'darwin',
    platform_system: isLinux ? 'Linux' : 'Darwin',
    platform_machine: isArm ? (isLinux ? 'aarch64' : 'arm64') : 'x86_64',
  };
}

function compare(left: string, operator: string, right: string): boolean {
  if (operator.endsWith('in')) return right.includes(left) === (operator === 'in');
  if (/^\d/.test(left) && /^\d/.test(right)) return allows(operator + right, left);
  return (left === right) === (operator !== '!=');
}

/** `extras` are those that the package with this requirement is installed with. */
export function markerHolds(marker: string | undefined, target: Target, extras: string[] = []): boolean {
  const tokens = marker?.match(TOKEN) ?? [];
  const variables = variablesOf(target);
  const textOf = (token: string): string =>
    /^["']/.test(token) ? token.slice(1, -1) : (variables[token.replaceAll('.', '_')] ?? '');

  function comparison(): boolean {
    if (tokens[0] === '(') {
      tokens.shift();
      const inner = anyOf();
      tokens.shift();
      return inner;
    }
    const [left = '', operator = '', right = ''] = tokens.splice(0, 3);
    if (left !== 'extra' && right !== 'extra') return compare(textOf(left), operator, textOf(right));
    return extras.includes(canonicalName(textOf(left) + textOf(right))) === (operator === '==');
  }

  function joinedBy(word: string, part: () => boolean): boolean[] {
    const parts = [part()];
    while (tokens[0] === word && tokens.shift()) parts.push(part());
    return parts;
  }

  const anyOf = (): boolean => joinedBy('or', () => joinedBy('and', comparison).every(Boolean)).some(Boolean);
  return tokens.length === 0 || anyOf();
}
