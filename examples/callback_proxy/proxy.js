// A TCP proxy, and the original of main.rs.
//
//     node proxy.js 127.0.0.1:7001 127.0.0.1:7000
'use strict';

const net = require('node:net');

/**
 * `pipe` carries backpressure and the end across, but not an error.
 * @param {net.Socket} from
 * @param {net.Socket} to
 */
function forward(from, to) {
  from.pipe(to);
  from.on('error', (error) => {
    console.error(`a connection failed: ${error.message}`);
    // A clean end would pass off part of the stream as all of it.
    to.resetAndDestroy();
  });
}

/**
 * @param {net.Socket} client
 * @param {{ host: string, port: number }} target
 */
function serve(client, target) {
  const upstream = net.connect({ ...target, allowHalfOpen: true });
  forward(client, upstream);
  forward(upstream, client);
}

/** @param {string} address */
function parse(address) {
  const [, host, port] = address.match(/^\[?(.*?)\]?:(\d+)$/) ?? [];
  return { host, port: Number(port) };
}

const [address, target] = process.argv.slice(2);
if (!target) throw new Error('usage: proxy.js LISTEN TARGET');

const server = net.createServer({ allowHalfOpen: true }, (client) => serve(client, parse(target)));
server.listen(parse(address), () => {
  const { address, family, port } = /** @type {net.AddressInfo} */ (server.address());
  console.log(`listening on ${family === 'IPv6' ? `[${address}]` : address}:${port}`);
});
