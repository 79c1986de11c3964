// The addresses of the console's pages, from the service's URL on. The CLI prints links to them.
import { formatStackName, type StackName } from '../model/names.ts';

export const CONSOLE_PATH = '/console';
export const stackPage = (name: StackName): string => `${CONSOLE_PATH}/stacks/${formatStackName(name)}`;
export const runPage = (id: string): string => `${CONSOLE_PATH}/runs/${id}`;

/** A sign-in code goes in a link's fragment, because a browser never sends the fragment, and so no log can hold it. */
export const CODE_FRAGMENT = '#code=';
