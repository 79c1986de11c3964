// node:http2 calls `AsyncResource.prototype.bind` for every request. Node's own also gives the bound function a
// deprecated property, which nothing reads, and making it takes a fifth of our CPU time for a call to a plugin.
import { AsyncResource } from 'node:async_hooks';

type Callback = (...args: unknown[]) => unknown;

AsyncResource.prototype.bind = function bind(this: AsyncResource, callback: Callback, thisArg?: unknown): Callback {
  const resource = this;
  return function bound(this: unknown, ...args: unknown[]): unknown {
    return resource.runInAsyncScope(callback, thisArg === undefined ? this : thisArg, ...args);
  };
} as AsyncResource['bind'];
