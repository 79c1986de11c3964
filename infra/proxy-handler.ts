// The HTTP handler for AWS SDK clients on a person's machine. The SDK's own handler ignores the proxy variables.
import { FetchHttpHandler } from '@smithy/fetch-http-handler';
import { proxyAwareFetch } from '../lib/client/http.ts';

export const requestHandler = new FetchHttpHandler({
  async customFetch(input) {
    const request = new Request(input);
    const body = request.body ? await request.arrayBuffer() : undefined;
    return proxyAwareFetch(request.url, { method: request.method, headers: [...request.headers], body });
  },
});
