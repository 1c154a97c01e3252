// Node's side of the comparison. service.rs defines the protocols, and node.rs supplies the job.
'use strict';

const net = require('node:net');

/**
 * Only the fields that its kind needs are present.
 * @typedef {object} Job
 * @property {keyof typeof kinds} kind
 * @property {number} backlog
 * @property {number} warmUpSeconds
 * @property {number} measuredSeconds
 * @property {number} maxFrameLength
 * @property {number} chunk
 * @property {number} live
 * @property {number} batch
 * @property {number} earliestLiveMs
 * @property {number} liveSpreadMs
 * @property {number} liveStrideMs
 * @property {number} timeoutMs
 */

/** @type {Job} */
const job = JSON.parse(process.argv[1]);

const HEADER_LENGTH = 4;
const ID_LENGTH = 4;
const REPLY_LENGTH = HEADER_LENGTH + ID_LENGTH;

/** @returns {void} */
function ignore() {}

/**
 * @param {(socket: net.Socket) => void} handle
 * @param {net.ServerOpts} [options]
 * @returns {void}
 */
function serve(handle, options) {
  const server = net.createServer({ noDelay: true, ...options }, (socket) => {
    // The load generator ends connections with a reset.
    socket.on('error', ignore);
    handle(socket);
  });
  server.listen({ host: '127.0.0.1', port: 0, backlog: job.backlog }, () => {
    const { port } = /** @type {net.AddressInfo} */ (server.address());
    console.log(`${port} ${process.pid}`);
  });
}

/**
 * @param {net.Socket} socket
 * @returns {void}
 */
function echo(socket) {
  socket.on('data', (bytes) => socket.write(bytes));
}

/**
 * One write answers all the frames of one read.
 * @param {net.Socket} socket
 * @returns {void}
 */
function answerFrames(socket) {
  /** @type {Buffer | null} */
  let partial = null;
  socket.on('data', (/** @type {Buffer} */ bytes) => {
    const input = partial ? Buffer.concat([partial, bytes]) : bytes;
    // No reply is longer than its request.
    const output = Buffer.allocUnsafe(input.length);
    let parsed = 0;
    let written = 0;
    while (parsed + HEADER_LENGTH <= input.length) {
      const length = HEADER_LENGTH + input.readUInt32BE(parsed);
      if (length < REPLY_LENGTH || length > job.maxFrameLength) return void socket.destroy();
      if (parsed + length > input.length) break;
      written = output.writeUInt32BE(ID_LENGTH, written);
      written = output.writeUInt32BE(input.readUInt32BE(parsed + HEADER_LENGTH), written);
      parsed += length;
    }
    partial = parsed < input.length ? input.subarray(parsed) : null;
    if (written > 0) socket.write(output.subarray(0, written));
  });
}

/**
 * @param {net.Socket} socket
 * @returns {void}
 */
function source(socket) {
  const period = Uint8Array.from({ length: 251 }, (_, index) => index);
  const pattern = Buffer.alloc(job.chunk, period);
  const pump = () => {
    while (socket.write(pattern));
  };
  socket.on('drain', pump);
  pump();
}

/**
 * @param {net.Socket} socket
 * @returns {void}
 */
function sink(socket) {
  let total = 0;
  socket.on('data', (bytes) => (total += bytes.length));
  socket.on('end', () => {
    const reply = Buffer.alloc(8);
    reply.writeBigUInt64BE(BigInt(total));
    socket.end(reply);
  });
}

/**
 * Repeats a step for a time, and at least once.
 * @param {() => Promise<number>} step resolves to its reading
 * @param {number} duration in seconds
 * @returns {Promise<{readings: number[], seconds: number, cpuSeconds: number}>}
 */
async function repeat(step, duration) {
  const cpuBefore = process.cpuUsage();
  const started = performance.now();
  const elapsed = () => (performance.now() - started) / 1e3;
  const readings = [];
  do readings.push(await step());
  while (elapsed() < duration);
  const { user, system } = process.cpuUsage(cpuBefore);
  return { readings, seconds: elapsed(), cpuSeconds: (user + system) / 1e6 };
}

/**
 * Warms up, measures, prints the sample and exits.
 * @param {() => Promise<number>} step resolves to its reading
 * @param {number} operationsPerStep
 * @returns {Promise<void>}
 */
async function measure(step, operationsPerStep) {
  await repeat(step, job.warmUpSeconds);
  const { readings, seconds, cpuSeconds } = await repeat(step, job.measuredSeconds);
  const operations = readings.length * operationsPerStep;
  const reading = readings.sort((a, b) => a - b)[readings.length >> 1];
  console.log(JSON.stringify({ operations, seconds, cpuSeconds, reading }));
  process.exit();
}

/** @returns {Promise<void>} */
function armAndCancel() {
  for (let index = 0; index < job.live; index++) {
    setTimeout(ignore, job.earliestLiveMs + ((index * job.liveStrideMs) % job.liveSpreadMs));
  }
  return measure(() => {
    for (let count = 0; count < job.batch; count++) clearTimeout(setTimeout(ignore, job.timeoutMs));
    return new Promise((resolve) => setImmediate(resolve, 0));
  }, job.batch);
}

/** @returns {Promise<number>} the lateness in microseconds, negative if early */
function sleepOnce() {
  return new Promise((resolve) => {
    const due = performance.now() + job.timeoutMs;
    setTimeout(() => resolve((performance.now() - due) * 1e3), job.timeoutMs);
  });
}

const kinds = {
  echo: () => serve(echo),
  frames: () => serve(answerFrames),
  source: () => serve(source),
  sink: () => serve(sink, { allowHalfOpen: true }),
  armAndCancel,
  sleepLateness: () => measure(sleepOnce, 1),
};

kinds[job.kind]();
