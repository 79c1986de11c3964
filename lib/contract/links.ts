// The addresses of stacks and runs, in the API and in the console, from the service's URL on.
import { formatStackName, type StackName } from '../model/names.ts';

export const stackPath = (name: StackName): string => `/v1/stacks/${formatStackName(name)}`;
export const runPath = (id: string): string => `/v1/runs/${id}`;

export const CONSOLE_PATH = '/console';
export const stackPage = (name: StackName): string => `${CONSOLE_PATH}/stacks/${formatStackName(name)}`;
export const runPage = (id: string): string => `${CONSOLE_PATH}/runs/${id}`;

/** A browser sends no fragment to the service, so a sign-in code there reaches no log. */
export const CODE_FRAGMENT = '#code=';
