// The API function. For each request it finds the route in lib/contract/routes.ts, checks the caller's token and rights,
// runs the route's answer, replies in JSON, and logs one line.
import type { Logger } from '@aws-lambda-powertools/logger';
import middy from '@middy/core';
import httpRouter from '@middy/http-router';
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2, Context } from 'aws-lambda';
import { z } from 'zod';
import type { Holder } from '../access/tokens.ts';
import { CONSOLE_PATH } from '../contract/links.ts';
import type { Route } from '../contract/route.ts';
import { type RouteName, routes } from '../contract/routes.ts';
import { LAMBDA_PAYLOAD_BYTES } from '../model/limits.ts';
import { answers } from './answers.ts';
import { AuditTrail } from './audit-trail.ts';
import { type ApiServices, type Call, type ParsedCall, Reply } from './call.ts';
import { consolePage } from './console-page.ts';
import { HttpError, refusalOf, unavailable } from './errors.ts';
import { admit, authenticate, NOBODY } from './guard.ts';
import { readBody, readQuery } from './requests.ts';

/** The handler gives up this long before Lambda would end it, which leaves time to answer 503. */
const TIMEOUT_MARGIN_MS = 500;

type Response = APIGatewayProxyStructuredResultV2 & { statusCode: number };
/** The request's event, with its caller and its route once they are known, for the log. */
type Exchange = APIGatewayProxyEventV2 & { holder?: Holder; route?: string };
type Invocation = middy.Request<Exchange, Response>;

function respond(statusCode: number, body: object | undefined, more: Record<string, string> = {}): Response {
  const headers = { ...more, 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };
  if (body === undefined) return { statusCode: statusCode === 200 ? 204 : statusCode, headers };
  const response = {
    statusCode,
    headers: { ...headers, 'content-type': 'application/json' },
    body: JSON.stringify(body),
  };
  if (Buffer.byteLength(JSON.stringify(response)) <= LAMBDA_PAYLOAD_BYTES) return response;
  throw new HttpError(413, `The answer would be larger than ${LAMBDA_PAYLOAD_BYTES} bytes. Ask for less at a time.`);
}

/** What all the answers have in common. `Answers` has already held each one to its own route's schemas. */
type AnyAnswer = (call: ParsedCall<unknown>) => Promise<object | undefined>;

async function serve(services: ApiServices, name: RouteName, event: Exchange): Promise<Response> {
  const route: Route = routes[name];
  const answer = answers[name] as AnyAnswer;
  event.route = `${route.method} ${route.path}`;
  if (route.needs !== 'nothing') event.holder = await authenticate(services, event);
  const trail = new AuditTrail(services.store, route, event, event.holder);
  const call: Call = { ...services, event, holder: event.holder ?? NOBODY, trail };
  let reply: object | undefined;
  try {
    admit(call, route);
    await trail.begin();
    reply = await answer({
      ...call,
      body: () => readBody(event, route.body ?? z.never()),
      query: () => readQuery(event, route.query ?? z.never()),
    });
  } catch (error) {
    if (refusalOf(error)) await trail.end('refused');
    throw error;
  }
  const { status, body, headers } = reply instanceof Reply ? reply : new Reply(200, reply);
  await trail.end(status < 400 ? 'done' : 'refused');
  return respond(status, body, headers);
}

function noSuchRoute(): never {
  throw new HttpError(
    404,
    'There is no such route. If a newer CLI asked for it, upgrade the service with `updraft service install`.',
  );
}

/**
 * The headers and the body are never logged, since they may hold secrets. The path's parameters are left out of a
 * refusal's line, since a refused path may hold anything.
 */
function logExchange(logger: Logger, { event, context, response }: Invocation, fault?: unknown): void {
  const status = response?.statusCode ?? 0;
  const { org, project, stack, runId } = (status < 400 || fault ? event.pathParameters : undefined) ?? {};
  const line = {
    requestId: context.awsRequestId,
    route: event.route,
    status,
    user: event.holder?.user,
    org,
    project,
    stack,
    runId,
  };
  if (fault) logger.error('request failed', { ...line, fault: fault instanceof Error ? fault.stack : String(fault) });
  else logger.info('request', line);
}

export function createApiHandler(
  services: ApiServices,
  logger: Logger,
): (event: APIGatewayProxyEventV2, context: Context) => Promise<Response> {
  const showConsole = async (event: Exchange): Promise<Response> =>
    consolePage(Object.assign(event, { route: `GET ${CONSOLE_PATH}` }));
  // A request for an unknown route is authenticated too, so a caller without a token always gets 401.
  const refuse = (event: Exchange): Promise<Response> => authenticate(services, event).then(noSuchRoute);
  // A browser that opens the service's URL is sent on to the console.
  const greet = async (event: Exchange): Promise<Response> =>
    event.headers.accept?.includes('text/html') ? respond(302, undefined, { location: CONSOLE_PATH }) : refuse(event);
  const router = httpRouter<Exchange, Response>({
    routes: [
      ...(Object.keys(routes) as RouteName[]).map((name) => ({
        method: routes[name].method,
        path: routes[name].path,
        handler: (event: Exchange) => serve(services, name, event),
      })),
      { method: 'GET', path: '/', handler: greet },
      { method: 'GET', path: `${CONSOLE_PATH}/{proxy+}`, handler: showConsole },
      { method: 'ANY', path: '/{proxy+}', handler: refuse },
    ],
    notFoundResponse: noSuchRoute,
  });
  return middy<Exchange, Response>({ timeoutEarlyInMillis: TIMEOUT_MARGIN_MS })
    .after((invocation) => logExchange(logger, invocation))
    .onError((invocation) => {
      const refusal = refusalOf(invocation.error);
      const body = refusal ?? unavailable(invocation.context.awsRequestId);
      invocation.response = respond(body.code, body);
      logExchange(logger, invocation, refusal ? undefined : invocation.error);
    })
    .handler(router);
}
