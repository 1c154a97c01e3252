// The servers of the HTTP client's tests. It prints their ports, then a line for each event. A server's name
// on its input makes that one read the uploads that it was ignoring. It ends when its input does.
'use strict';
const http = require('node:http');
const http2 = require('node:http2');
const https = require('node:https');
const net = require('node:net');
const readline = require('node:readline');
const { once } = require('node:events');

/** @typedef {http.IncomingMessage & Partial<http2.Http2ServerRequest>} Request */
/** @typedef {http.ServerResponse & Partial<http2.Http2ServerResponse>} Response */
/** @typedef {(req: Request, res: Response, query: Record<string, string>, server: net.Server) => unknown} Route */

const tls = { key: process.env.KEY, cert: process.env.CERT };
/** @type {Request[]} */
const ignored = [];
/** @type {WeakMap<Request, string>} The server that each came to. */
const names = new WeakMap();
/** @type {Response[]} */
const gathered = [];
/** @param {number} length */
const pattern = (length) => Buffer.alloc(length, Buffer.from(Array.from({ length: 251 }, (_, i) => i)));

/** @type {Record<string, Route>} */
const routes = {
  /** Describes the request. */
  echo(req, res) {
    /** @type {Buffer[]} */
    const chunks = [];
    req.on('data', (chunk) => chunks.push(chunk));
    req.on('end', () => {
      if (req.aborted) return;
      const all = Buffer.concat(chunks);
      const body = all.length < 4096 ? all.toString() : '';
      res.setHeader('x-method', req.method);
      res.end(JSON.stringify({
        method: req.method, url: req.url, headers: req.headers, port: req.socket.remotePort,
        body, length: all.length, isPattern: all.equals(pattern(all.length)),
        query: [...new URL(req.url, 'http://localhost').searchParams], form: [...new URLSearchParams(body)],
      }));
    });
  },
  bytes(req, res, { length, chunked }) {
    if (!chunked) res.setHeader('content-length', length);
    if (req.method !== 'HEAD') res.write(pattern(Number(length)));
    res.end();
  },
  pieces(req, res) {
    for (const piece of ['a', 'b', 'c']) res.write(piece);
    res.end();
  },
  text(req, res, { type, hex }) {
    res.setHeader('content-type', type);
    res.end(Buffer.from(hex, 'hex'));
  },
  status(req, res, { code, to }) {
    res.writeHead(Number(code), to ? { location: to } : {});
    req.resume().on('end', () => res.end());
  },
  countdown(req, res, { n }) {
    res.writeHead(n === '0' ? 200 : 302, { location: `?n=${Number(n) - 1}` }).end();
  },
  hang: (req) => ignored.push(req),
  swallow: (req) => req.resume(),
  /** Starts a response, and ignores the upload. */
  stall(req, res, { length }) {
    if (length) res.setHeader('content-length', length);
    res.write('x');
    ignored.push(req);
  },
  drip(req, res) {
    const timer = setInterval(() => res.write('x'), 10);
    res.on('close', () => clearInterval(timer));
  },
  flood(req, res) {
    const chunk = pattern(1 << 16);
    const more = () => res.write(chunk, (error) => error || setImmediate(more));
    more();
  },
  /** Breaks off a response: by an HTTP/2 reset with `code`, or by closing the socket with no goodbye. */
  cut(req, res, { length, code, unframed }) {
    if (unframed) return req.socket.write('HTTP/1.1 200 OK\r\n\r\npart', () => req.socket.destroy());
    if (length) res.setHeader('content-length', length);
    res.write('part', () => {
      if (!req.stream) req.socket.destroy();
      else if (code) req.stream.destroy(new Error('cut'));
      else req.stream.session.destroy();
    });
  },
  /** Answers once `count` requests are waiting. */
  gather(req, res, { count }) {
    if (gathered.push(res) < Number(count)) return;
    for (const each of gathered.splice(0)) each.end(String(each.socket.remotePort));
  },
  goaway(req, res) {
    req.stream.session.close();
    res.write('before ', () => setTimeout(() => res.end('after'), 20));
  },
  /** Serves on `count` more ports. */
  async listen(req, res, { count }, server) {
    const one = () => listen(net.createServer({ noDelay: true }, (socket) => server.emit('connection', socket)));
    res.end(JSON.stringify(await Promise.all(Array.from({ length: Number(count) }, one))));
  },
};

/**
 * @param {net.Server} server
 * @returns {Promise<number>} its port
 */
async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return /** @type {net.AddressInfo} */ (server.address()).port;
}

const servers = {
  http: http.createServer({ keepAliveTimeout: 0 }),
  https: https.createServer({ ...tls, keepAliveTimeout: 0 }),
  h2: http2.createSecureServer({ ...tls, maxSessionMemory: 1000, noDelay: true }),
  h2c: http2.createServer({ maxSessionMemory: 1000, noDelay: true }),
};
for (const [name, server] of Object.entries(servers)) {
  server.on('request', (/** @type {Request} */ req, /** @type {Response} */ res) => {
    const url = new URL(req.url, 'http://localhost');
    const route = url.pathname.split('/')[1];
    names.set(req, name);
    console.log(`${name} request ${route}`);
    res.on('close', () => console.log(`${name} closed ${route}`));
    (routes[route] ?? routes.echo)(req, res, Object.fromEntries(url.searchParams), server);
  });
}
Promise.all(Object.values(servers).map(listen)).then((ports) => console.log(ports.join(' ')));
const input = readline.createInterface({ input: process.stdin });
input.on('line', (name) => ignored.filter((req) => names.get(req) === name).forEach((req) => req.resume()));
input.on('close', () => process.exit());
