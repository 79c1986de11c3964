// Serves the console: one HTML document for all of its addresses, with the script and the style inside. So the console
// loads in one request, and its content security policy can allow just that script and that style, by their hashes.
// The document holds no data, so it needs no token.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from 'aws-lambda';

type Response = APIGatewayProxyStructuredResultV2 & { statusCode: number };

interface Page {
  html: string;
  gzip: string;
  headers: Record<string, string>;
}

const ICON =
  "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E" +
  "%3Crect width='24' height='24' rx='6' fill='%230b7285'/%3E%3Cpath d='m6.5 12 5.5-5.5 5.5 5.5M8.5 17.5 12 14l3.5 3.5' " +
  "fill='none' stroke='%23fff' stroke-width='2.4' stroke-linecap='round' stroke-linejoin='round'/%3E%3C/svg%3E";

const sha256 = (text: string): string => createHash('sha256').update(text).digest('base64');

function assemble(): Page {
  // The build puts both files beside the function's bundle.
  const script = readFileSync(new URL('console.js', import.meta.url), 'utf8');
  const style = readFileSync(new URL('console.css', import.meta.url), 'utf8');
  const html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>updraft</title>
<link rel="icon" href="${ICON}">
<style>${style}</style>
</head>
<body>
<noscript>The console needs JavaScript.</noscript>
<div id="app"></div>
<script type="module">${script}</script>
</body>
</html>
`;
  const policy = [
    "default-src 'none'",
    `script-src 'sha256-${sha256(script)}'`,
    `style-src 'sha256-${sha256(style)}'`,
    "connect-src 'self'",
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ];
  const headers = {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': policy.join('; '),
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'no-referrer',
    'cache-control': 'no-cache',
    vary: 'accept-encoding',
    etag: `W/"${sha256(html)}"`,
  };
  return { html, gzip: gzipSync(html).toString('base64'), headers };
}

let page: Page | undefined;

/** The page is assembled when it is first asked for, so that no other route's cold start pays for the console. */
export function consolePage(event: APIGatewayProxyEventV2): Response {
  page ??= assemble();
  const { html, gzip, headers } = page;
  if (event.headers['if-none-match'] === headers.etag) return { statusCode: 304, headers };
  if (!/\bgzip\b/.test(event.headers['accept-encoding'] ?? '')) return { statusCode: 200, headers, body: html };
  return { statusCode: 200, headers: { ...headers, 'content-encoding': 'gzip' }, body: gzip, isBase64Encoded: true };
}
