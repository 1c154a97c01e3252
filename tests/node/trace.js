// Runs one program, and writes its trace to the directory: `node trace.js <file> <program> <directory> [tcp|unix]`.
'use strict';
const fs = require('fs');
const net = require('net');

const [file, program, directory, transport] = process.argv.slice(2);
const traces = new Map();

// Order counts only among the lines of one `who`.
function log(who, what) {
  if (!traces.has(who)) traces.set(who, []);
  traces.get(who).push(what);
}

// Joins chunks, whose boundaries depend on timing.
function logData(who, data) {
  const lines = traces.get(who) ?? [];
  if (lines.at(-1)?.startsWith('data ')) lines[lines.length - 1] += data;
  else log(who, `data ${data}`);
}

// Logs now, and from a tick.
function mark(who, what) {
  log(who, what);
  process.nextTick(() => log(who, `tick of ${what}`));
}

const says = (who, what) => () => log(who, what);
const written = (who, what) => (error) => log(who, `${what} ${error ? 'failed' : 'written'}`);

function watch(who, socket) {
  socket.on('end', () => mark(who, 'end'));
  socket.on('finish', () => mark(who, 'finish'));
  socket.on('error', (error) => mark(who, `error ${error.code}`));
  socket.on('close', (hadError) => mark(who, `close ${hadError}`));
  return socket;
}

const read = (who, socket) => watch(who, socket).on('data', (data) => logData(who, data));

let paths = 0;

// Gives the server, and to `then` a function that connects to it.
function serve(onConnection, then) {
  const server = net.createServer(onConnection);
  const path = `${directory}/${paths++}`;
  server.listen(transport === 'unix' ? { path } : { host: '127.0.0.1', port: 0 }, () => {
    const to = transport === 'unix' ? { path } : { host: '127.0.0.1', port: server.address().port };
    then((onConnect) => {
      const socket = net.connect(to, () => onConnect(socket));
    });
  });
  return server;
}

// One connection, whose ends go to `accepted` and `connected`.
function link(accepted, connected) {
  const server = serve((socket) => {
    server.close();
    accepted(socket);
  }, (dial) => dial(connected));
}

// More than the kernel holds, in a pattern that shows a chunk out of place.
const big = () => Buffer.alloc(16 << 20, 'abcdefghijklmnopqrstuvw');

function expectBig(who, socket) {
  const chunks = [];
  watch(who, socket).on('data', (data) => chunks.push(data));
  socket.on('end', () => log(who, `intact ${Buffer.concat(chunks).equals(big())}`));
}

// For a socket that is writing too, so that its `finish` may fall anywhere.
function expectBigByClose(who, socket) {
  const chunks = [];
  socket.on('data', (data) => chunks.push(data));
  socket.on('close', () => log(who, `intact ${Buffer.concat(chunks).equals(big())}`));
}

module.exports = {
  big, directory, expectBig, expectBigByClose, link, log, logData, mark, read, says, serve, watch, written,
};

process.on('uncaughtException', (error) => {
  if (!error.errno) throw error;
  log('run', `failed ${error.code}`);
  process.exit();
});
process.on('exit', () => {
  const lines = [...traces.keys()].sort().flatMap((who) => traces.get(who).map((what) => `${who}: ${what}\n`));
  fs.writeFileSync(`${directory}/trace`, lines.join(''));
});
require(`./${file}.js`)[program]();
