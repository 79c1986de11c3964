// The terminal shows changes as the console does.
export * from '../changes.ts';
