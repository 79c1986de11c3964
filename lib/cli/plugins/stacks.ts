// What stacks' states need of plugins.

import type { Client } from '../../client/client.ts';
import type { StackInfo } from '../../contract/api.ts';
import { fetchStacks } from '../commands/stack/list.ts';

/** Every stack, or those of one project. */
export const listStacks = (client: Client, project?: string): Promise<StackInfo[]> => fetchStacks(client, { project });
