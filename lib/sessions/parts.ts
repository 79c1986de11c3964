// What the pieces of a session's monitor share.
import type { TraceReader } from '../languages/roles.ts';
import type { Callbacks } from './callbacks.ts';
import type { EngineQueries } from './channel.ts';
import type { Codec } from './codec.ts';
import type { ComponentPlugins } from './components.ts';
import type { ProgramOutput } from './output.ts';
import type { Packages } from './packages.ts';
import type { Session } from './session.ts';

export interface MonitorParts {
  session: Session;
  queries: EngineQueries;
  codec: Codec;
  output: ProgramOutput;
  traces: TraceReader;
  plugins: ComponentPlugins;
  packages: Packages;
  callbacks: Callbacks;
}
