// What a project's packages are installed for: the service's platform, and a minor version of Python.
import { UserError } from '../../../model/diagnostics.ts';
import { tripleOf } from '../../../plugins/interpreter.ts';
import type { PackHost } from '../../roles.ts';

export interface Target {
  /** Such as `3.13`. */
  minor: string;
  /** Such as `linux_amd64`. */
  platform: string;
  /** The platform as uv names it. */
  triple: string;
}

/** The minor versions of glibc that uv has a platform for. The first is that of Lambda's Amazon Linux 2023. */
const GLIBCS = [34, 33, 32, 31, 28, 17];

/** Local mode gets the same wheels as Lambda, unless this machine is too old for them. */
function glibcOf({ isLocal }: PackHost): number {
  const report = (isLocal ? process.report.getReport() : {}) as { header?: { glibcVersionRuntime?: string } };
  const own = Number(report.header?.glibcVersionRuntime?.split('.')[1] ?? Number.POSITIVE_INFINITY);
  return GLIBCS.find((minor) => minor <= own) ?? own;
}

export function targetOf(host: PackHost, minor: string): Target {
  const { platform } = host;
  const triple = tripleOf(platform);
  if (!triple) throw new UserError(`Python programs cannot run on ${platform}, which is the service's platform`);
  return { minor, platform, triple: triple.replace('unknown-linux-gnu', () => `manylinux_2_${glibcOf(host)}`) };
}

/** The interpreter is one of the latest releases of its minor version, and some packages refuse the earliest. */
export const fullVersionOf = ({ minor }: Target): string => `${minor}.99`;

export const describeTarget = ({ minor, triple }: Target): string => `Python ${minor} on ${triple}`;
