// A helper module is loaded once for many test files, so an `afterAll` at its top would serve only the first of them.

/** Each of these is called once, after the tests of the file that is running. */
export const cleanUps: (() => unknown)[] = [];
