/** Where the app finds one of its settings. Each stack has a path of its own. */
export const parameterName = (stack: string, name: string): string => `/estate/${stack}/${name}`;
