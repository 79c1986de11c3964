// The terminal shows values as the console does.
export * from '../values.ts';
