// A line-based chat server, and the original of main.rs.
//
//     node chat.js 127.0.0.1:7000 [IDLE_MS]
'use strict';

const net = require('node:net');

const MAX_LINE = 1024;
const MAX_QUEUED = 1 << 20;
const GRACE = 1000;

/** @typedef {Map<net.Socket, string | null>} Room Every client, with its nickname once it has one. */

/**
 * @param {Room} room
 * @param {net.Socket} from
 * @param {string} text
 */
function broadcast(room, from, text) {
  for (const [socket, nick] of room) {
    if (socket === from || nick === null || !socket.writable) continue;
    socket.write(Buffer.from(`${text}\n`));
    // Waiting for `drain` would let one slow reader hold up the room.
    if (socket.writableLength > MAX_QUEUED) socket.destroy();
  }
}

/**
 * @param {net.Socket} socket
 * @param {string} reason
 */
function dismiss(socket, reason) {
  if (socket.writable) socket.end(`! ${reason}\n`);
  // The client may never end its own side.
  setTimeout(() => socket.destroy(), GRACE).unref();
}

/**
 * @param {Room} room
 * @param {net.Socket} socket
 * @param {string} line
 */
function hear(room, socket, line) {
  if (line === '') return;
  const nick = room.get(socket);
  if (nick) {
    broadcast(room, socket, `${nick}: ${line}`);
  } else if ([...room.values()].includes(line)) {
    dismiss(socket, 'that nickname is taken');
  } else {
    room.set(socket, line);
    socket.write(`* welcome, ${line}\n`);
    broadcast(room, socket, `* ${line} joined`);
  }
}

/**
 * @param {Room} room
 * @param {net.Socket} socket
 * @param {number} idle
 */
function serve(room, socket, idle) {
  room.set(socket, null);
  socket.write('* nickname?\n');

  // Only whole lines are decoded, since a chunk can end inside a character.
  let pending = Buffer.alloc(0);
  socket.on('data', (data) => {
    if (!socket.writable) return;
    pending = Buffer.concat([pending, data]);
    while (socket.writable) {
      const end = pending.indexOf('\n');
      if ((end < 0 ? pending.length : end) > MAX_LINE) return dismiss(socket, 'line too long');
      if (end < 0) return;
      hear(room, socket, pending.toString('utf8', 0, end).trim());
      pending = pending.subarray(end + 1);
    }
  });
  socket.setTimeout(idle);
  socket.on('timeout', () => dismiss(socket, 'idle for too long'));
  socket.on('error', (error) => console.error(`a client failed: ${error.message}`));
  socket.on('close', () => {
    const nick = room.get(socket);
    room.delete(socket);
    if (nick) broadcast(room, socket, `* ${nick} left`);
  });
}

const [address = '127.0.0.1:7000', idle = '300000'] = process.argv.slice(2);
const [, host, port] = address.match(/^\[?(.*?)\]?:(\d+)$/) ?? [];

/** @type {Room} */
const room = new Map();
const server = net.createServer((socket) => serve(room, socket, Number(idle)));
server.listen(Number(port), host, () => {
  const { address, family, port } = /** @type {net.AddressInfo} */ (server.address());
  console.log(`listening on ${family === 'IPv6' ? `[${address}]` : address}:${port}`);
});

for (const signal of ['SIGINT', 'SIGTERM']) {
  process.on(signal, () => {
    server.close();
    for (const socket of room.keys()) dismiss(socket, 'goodbye');
  });
}
