// Node's side of the comparison. service.rs defines the protocols, and node.rs supplies the job.
'use strict';

const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const readline = require('node:readline');
const { promisify } = require('node:util');

// The callback forms are faster than those of `fs/promises`.
const read = promisify(fs.read);
const readdir = promisify(fs.readdir);
const readFile = promisify(fs.readFile);
const stat = promisify(fs.stat);
const write = promisify(fs.write);
const writeFile = promisify(fs.writeFile);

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
 * @property {number} longestDelayMs
 * @property {string} path of a file, a directory or a Unix socket
 * @property {number} length in bytes, lines or entries
 * @property {number} entriesPerDirectory
 */

/** @type {Job} */
const job = JSON.parse(process.argv[1]);

const HEADER_LENGTH = 4;
const ID_LENGTH = 4;
const REPLY_LENGTH = HEADER_LENGTH + ID_LENGTH;

/** @returns {void} */
function ignore() {}

/**
 * @param {number} length
 * @returns {Buffer}
 */
function pattern(length) {
  const period = Uint8Array.from({ length: 251 }, (_, index) => index);
  return Buffer.alloc(length, period);
}

/**
 * @param {boolean} isRight
 * @returns {void}
 */
function verify(isRight) {
  if (!isRight) throw new Error('the result is wrong');
}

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
  const address = job.path ? { path: job.path } : { host: '127.0.0.1', port: 0 };
  server.listen({ ...address, backlog: job.backlog }, () => {
    const { port } = /** @type {net.AddressInfo} */ (server.address());
    console.log(`${job.path ?? port} ${process.pid}`);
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
 * @param {net.Socket} socket
 * @returns {void}
 */
function echoWithBackpressure(socket) {
  socket.on('data', (bytes) => {
    if (!socket.write(bytes)) socket.pause();
  });
  socket.on('drain', () => socket.resume());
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
  const bytes = pattern(job.chunk);
  const pump = () => {
    while (socket.write(bytes));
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

/**
 * Measures steps that end with the last of `job.batch` calls. One function takes them all, which
 * spares V8 a closure for each.
 * @param {(tally: () => boolean) => void} start `tally` tells whether more calls are due
 * @returns {Promise<void>}
 */
function measureCalls(start) {
  let due = 0;
  /** @type {(reading: number) => void} */
  let finish = ignore;
  const tally = () => {
    verify(due-- > 0);
    if (due === 0) finish(0);
    return due > 0;
  };
  const step = () =>
    new Promise((resolve) => {
      due = job.batch;
      finish = resolve;
      start(tally);
    });
  return measure(step, job.batch);
}

/** @returns {Promise<void>} */
function fireTimers() {
  const { batch, longestDelayMs } = job;
  return measureCalls((tally) => {
    for (let index = 0; index < batch; index++) setTimeout(tally, 1 + (index % longestDelayMs));
  });
}

/** @returns {Promise<void>} */
function clearTimers() {
  const { batch, longestDelayMs } = job;
  const fail = () => verify(false);
  const timers = new Array(batch);
  return measure(() => {
    for (let index = 0; index < batch; index++) {
      timers[index] = setTimeout(fail, 1 + (index % longestDelayMs));
    }
    for (let index = 0; index < batch; index++) clearTimeout(timers[index]);
    // Otherwise the collector would have to keep them through the next step.
    timers.fill(undefined);
    // A timer that was left would fire in this turn.
    return new Promise((resolve) => setImmediate(resolve, 0));
  }, batch);
}

/** @returns {Promise<void>} */
function immediates() {
  const { batch } = job;
  return measureCalls((tally) => {
    for (let count = 0; count < batch; count++) setImmediate(tally);
  });
}

/** @returns {Promise<void>} */
function immediateChain() {
  return measureCalls((tally) => {
    const link = () => {
      if (tally()) setImmediate(link);
    };
    setImmediate(link);
  });
}

/**
 * Measures one operation at a time. The reading is its milliseconds, without the check.
 * @template T
 * @param {() => Promise<T>} operation
 * @param {(result: T) => boolean} isRight
 * @returns {Promise<void>}
 */
function measureEach(operation, isRight) {
  return measure(async () => {
    const started = performance.now();
    const result = await operation();
    const milliseconds = performance.now() - started;
    verify(isRight(result));
    return milliseconds;
  }, 1);
}

/**
 * Measures an operation that is too short to time alone.
 * @template T
 * @param {() => Promise<T>} operation
 * @param {(result: T) => boolean} isRight
 * @returns {Promise<void>}
 */
function measureBatches(operation, isRight) {
  return measure(async () => {
    for (let count = 0; count < job.batch; count++) verify(isRight(await operation()));
    return 0;
  }, job.batch);
}

/**
 * @param {typeof measureEach} measureWith
 * @returns {Promise<void>}
 */
function readWhole(measureWith) {
  const expected = pattern(job.length);
  return measureWith(
    () => readFile(job.path),
    (bytes) => bytes.equals(expected),
  );
}

/**
 * Removes the file that was written.
 * @param {Buffer} expected
 * @returns {boolean} whether it held that
 */
function takeWritten(expected) {
  const isRight = fs.readFileSync(job.path).equals(expected);
  fs.unlinkSync(job.path);
  return isRight;
}

/** @returns {Promise<void>} */
function writeWhole() {
  const contents = pattern(job.length);
  return measureEach(
    () => writeFile(job.path, contents),
    () => takeWritten(contents),
  );
}

/** @returns {Promise<void>} */
function readPieces() {
  const expected = pattern(job.length);
  const buffer = Buffer.alloc(job.chunk);
  return measure(async () => {
    const fd = fs.openSync(job.path, 'r');
    const started = performance.now();
    let total = 0;
    for (;;) {
      const { bytesRead } = await read(fd, buffer, 0, buffer.length, null);
      if (bytesRead === 0) break;
      const last = bytesRead - 1;
      verify(buffer[0] === expected[total] && buffer[last] === expected[total + last]);
      total += bytesRead;
    }
    const milliseconds = performance.now() - started;
    fs.closeSync(fd);
    verify(total === job.length);
    return milliseconds;
  }, 1);
}

/** @returns {Promise<void>} */
function writePieces() {
  const contents = pattern(job.length);
  return measure(async () => {
    const fd = fs.openSync(job.path, 'w');
    const started = performance.now();
    for (let total = 0; total < job.length; ) {
      const length = Math.min(job.chunk, job.length - total);
      total += (await write(fd, contents, total, length, null)).bytesWritten;
    }
    const milliseconds = performance.now() - started;
    fs.closeSync(fd);
    verify(takeWritten(contents));
    return milliseconds;
  }, 1);
}

/** @returns {Promise<void>} */
function readLines() {
  const expected = fs.readFileSync(job.path, 'utf8').split('\n');
  const countMatches = async () => {
    const input = fs.createReadStream(job.path, { highWaterMark: job.chunk });
    const lines = readline.createInterface({ input, crlfDelay: Infinity });
    let count = 0;
    // Events are faster than `for await`.
    lines.on('line', (line) => verify(line === expected[count++]));
    await once(lines, 'close');
    return count;
  };
  return measureEach(countMatches, (count) => count === job.length);
}

/** @returns {Promise<void>} */
function metadata() {
  return measureBatches(
    () => stat(job.path),
    ({ size }) => size === job.length,
  );
}

/** @returns {Promise<void>} */
function list() {
  /** @type {(entry: fs.Dirent, index: number) => boolean} */
  const isRight = (entry, index) =>
    Number(entry.name) === index && entry.isDirectory() === (index % job.entriesPerDirectory === 0);
  return measureEach(
    () => readdir(job.path, { withFileTypes: true }),
    (entries) =>
      entries.length === job.length &&
      entries.sort((a, b) => Number(a.name) - Number(b.name)).every(isRight),
  );
}

/** @returns {Promise<void>} */
function childStatus() {
  return measureEach(
    () => once(spawn('true', { stdio: 'inherit' }), 'exit'),
    ([code]) => code === 0,
  );
}

/** @returns {Promise<void>} */
function childOutput() {
  const expected = Buffer.alloc(job.length);
  const collect = async () => {
    const args = ['-c', String(job.length), '/dev/zero'];
    const child = spawn('head', args, { stdio: ['ignore', 'pipe', 'pipe'] });
    /** @type {Buffer[][]} */
    const [stdout, stderr] = [[], []];
    child.stdout.on('data', (bytes) => stdout.push(bytes));
    child.stderr.on('data', (bytes) => stderr.push(bytes));
    const [code] = await once(child, 'close');
    return { code, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr) };
  };
  return measureEach(
    collect,
    ({ code, stdout, stderr }) => code === 0 && stdout.equals(expected) && stderr.length === 0,
  );
}

const kinds = {
  echo: () => serve(echo),
  echoWithBackpressure: () => serve(echoWithBackpressure),
  pipe: () => serve((socket) => socket.pipe(socket)),
  frames: () => serve(answerFrames),
  source: () => serve(source),
  sink: () => serve(sink, { allowHalfOpen: true }),
  armAndCancel,
  sleepLateness: () => measure(sleepOnce, 1),
  fireTimers,
  clearTimers,
  immediates,
  immediateChain,
  readSmall: () => readWhole(measureBatches),
  readWhole: () => readWhole(measureEach),
  writeWhole,
  readPieces,
  writePieces,
  readLines,
  metadata,
  list,
  childStatus,
  childOutput,
};

kinds[job.kind]();
