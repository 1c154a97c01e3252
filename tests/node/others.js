// The twins of others.rs.
'use strict';
const { spawn } = require('child_process');
const dgram = require('dgram');
const net = require('net');
const { big, directory, expectBigByClose, link, log, logData, mark, read, says } = require('./trace.js');

const resetter = (socket) => socket.on('data', () => socket.resetAndDestroy());

function bind(then) {
  const udp = dgram.createSocket('udp4').bind(0, '127.0.0.1', () => then(udp));
}

function watchChild(child) {
  child.on('exit', (code, signal) => log('child', `exit ${code ?? signal}`));
  return child.on('close', (code, signal) => log('child', `close ${code ?? signal}`));
}

module.exports = {
  refusal() {
    link(() => {}, (socket) => net.connect(socket.localPort, '127.0.0.1').on('error', (error) => {
      mark('tcp', error.code);
      socket.end();
    }));
    net.connect(`${directory}/absent`).on('error', (error) => mark('unix', error.code));
  },
  reset() {
    link((socket) => {
      resetter(socket).on('close', (hadError) => log('server', `close ${hadError}`));
    }, (socket) => read('client', socket).write('x'));
  },
  an_unhandled_reset() {
    link(resetter, (socket) => {
      socket.on('close', says('run', 'close'));
      socket.write('x', says('run', 'written'));
    });
  },
  udp() {
    bind((server) => bind((client) => {
      server.on('message', (message, from) => {
        mark('server', `[${message}] ${from.port === client.address().port}`);
        server.send(message, from.port, from.address);
      });
      server.on('close', () => mark('server', 'close'));
      client.on('message', (message) => {
        mark('client', `[${message}]`);
        if (`${message}` !== 'last') return;
        client.close();
        server.close();
      });
      client.on('close', () => mark('client', 'close'));
      for (const message of ['first', '', 'last']) {
        client.send(message, server.address().port, '127.0.0.1', (_, count) => log('sent', `${count}`));
      }
    }));
  },
  udp_failure_and_unref() {
    bind((udp) => udp.unref().send(Buffer.alloc(70000), udp.address().port, '127.0.0.1', (error) => {
      mark('udp', error.code);
    }));
  },
  a_child_exits_and_closes() {
    const child = watchChild(spawn('sh', ['-c', 'printf out; printf err >&2; exit 3']));
    for (const who of ['stdout', 'stderr']) {
      child[who].on('data', (data) => logData(who, data));
      child[who].on('end', says(who, 'end')).on('close', says(who, 'close'));
    }
  },
  a_child_that_nobody_reads_closes() {
    watchChild(spawn('echo', ['unread']));
  },
  a_killed_child() {
    const child = watchChild(spawn('cat'));
    child.stdin.on('close', says('stdin', 'close'));
    child.kill('SIGTERM');
  },
  close_waits_for_inherited_output() {
    // The grandchild reads until the child's exit destroys the input.
    const child = watchChild(spawn('sh', ['-c', 'exec 3<&0; (cat <&3; printf late) 2>&- &']));
    child.stdout.on('data', (data) => logData('child', data)).on('end', says('child', 'end'));
  },
  a_socket_through_cat() {
    link((socket) => {
      socket.allowHalfOpen = true;
      const child = watchChild(spawn('cat'));
      socket.pipe(child.stdin);
      child.stdout.pipe(socket);
      socket.on('close', (hadError) => log('server', `close ${hadError}`));
    }, (socket) => expectBigByClose('client', socket.end(big())));
  },
  unref_of_a_child() {
    const child = watchChild(spawn('cat'));
    child.unref();
    child.stderr.unref();
    child.stdout.on('data', (data) => {
      logData('child', data);
      child.stdout.unref();
    });
    child.stdin.write('x');
  },
  udp_close_is_a_tick() {
    bind((udp) => {
      udp.on('close', says('udp', 'close')).close();
      process.nextTick(says('udp', 'tick'));
      setImmediate(says('udp', 'immediate'));
    });
  },
  a_child_with_paused_output_closes() {
    watchChild(spawn('echo', ['unread'])).stdout.pause();
  },
};
