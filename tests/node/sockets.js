// The twins of sockets.rs.
'use strict';
const { big, expectBig, expectBigByClose, link, log, logData, mark, read, says, serve, watch, written } = require('./trace.js');

const failure = () => Object.assign(new Error('given'), { code: 'EINVAL' });
const reader = (socket) => read('server', socket);
const asker = (socket) => read('client', socket).end('ask');

module.exports = {
  life() {
    link((socket) => {
      mark('server', 'connection');
      read('server', socket);
    }, (socket) => {
      mark('client', 'connect');
      read('client', socket);
      log('client', `${socket.write('a', written('client', 'a'))}`);
      process.nextTick(says('client', 'between'));
      socket.write('b', written('client', 'b'));
      socket.end('c');
      log('client', `writable ${socket.writable}`);
    });
  },
  ticks_and_immediates_in_handlers() {
    link((socket) => {
      watch('server', socket).on('data', (data) => {
        mark('server', `got ${data}`);
        setImmediate(() => {
          log('server', 'immediate');
          socket.write(data, () => mark('server', 'written'));
        });
      });
      socket.on('close', () => setImmediate(says('server', 'immediate of close')));
    }, (socket) => {
      watch('client', socket).on('data', (data) => {
        mark('client', `got ${data}`);
        setImmediate(() => (`${data}` === 'a' ? socket.write('b') : socket.end()));
      });
      socket.write('a');
    });
  },
  an_immediate_of_the_last_end_precedes_close() {
    link(reader, (socket) => {
      asker(socket);
      socket.on('end', () => setImmediate(says('client', 'immediate')));
    });
  },
  writing_in_the_end_handler() {
    link((socket) => read('server', socket).on('end', () => {
      socket.write('a', written('server', 'a'));
      process.nextTick(() => socket.write('b', written('server', 'b')));
    }), asker);
  },
  writing_after_the_end_handler() {
    link((socket) => read('server', socket).on('finish', () => {
      log('server', `${socket.write('late', written('server', 'late'))}`);
    }), asker);
  },
  writing_after_close() {
    link((socket) => read('server', socket).on('close', () => {
      log('server', `${socket.write('late', written('server', 'late'))}`);
    }), asker);
  },
  an_end_with_no_data_handler() {
    link((socket) => watch('server', socket), (socket) => watch('client', socket).end());
  },
  unread_data_holds_the_end_back() {
    link((socket) => {
      watch('server', socket);
      setTimeout(() => {
        log('server', 'asking');
        socket.on('data', (data) => logData('server', data));
      }, 30);
    }, asker);
  },
  destroy() {
    link(reader, (socket) => {
      read('client', socket).write('a', written('client', 'a'));
      socket.destroy();
      socket.destroy(failure());
      mark('client', `destroyed ${socket.destroyed}`);
      setImmediate(says('client', 'immediate'));
    });
  },
  destroy_with_an_error() {
    link(reader, (socket) => {
      process.nextTick(says('client', 'before'));
      read('client', socket).destroy(failure());
      process.nextTick(says('client', 'after'));
      setImmediate(says('client', 'immediate'));
    });
  },
  destroy_in_the_end_handler() {
    link((socket) => read('server', socket).on('end', () => socket.destroy()), asker);
  },
  half_close() {
    link((socket) => {
      socket.allowHalfOpen = true;
      read('server', socket).on('end', () => setTimeout(() => {
        log('server', `writable ${socket.writable}`);
        socket.write('late ', written('server', 'late'));
        socket.end('answer');
      }, 10));
    }, asker);
  },
  backpressure() {
    link((socket) => {
      expectBig('server', socket.pause());
      setTimeout(() => {
        log('server', `paused ${socket.isPaused()}`);
        socket.resume();
      }, 20);
    }, (socket) => {
      const hasRoom = read('client', socket).write(big(), written('client', 'big'));
      log('client', `${hasRoom} ${socket.writableNeedDrain}`);
      socket.on('drain', () => {
        mark('client', `drain ${socket.writableLength} ${socket.writableNeedDrain}`);
        socket.end();
      });
    });
  },
  no_drain_after_end() {
    link((socket) => expectBig('server', socket), (socket) => {
      read('client', socket).on('drain', says('client', 'drain'));
      socket.write(big(), written('client', 'big'));
      socket.end();
    });
  },
  no_drain_is_needed_after_end() {
    link((socket) => socket.resume(), (socket) => {
      socket.write(big());
      socket.end();
      log('client', `needs drain ${socket.writableNeedDrain}`);
    });
  },
  pause_in_the_data_handler() {
    link((socket) => watch('server', socket).on('data', (data) => {
      log('server', `got ${data}`);
      if (`${data}` !== 'a') return;
      socket.pause().write('more');
      setTimeout(() => {
        socket.resume();
        log('server', 'resumed');
      }, 20);
    }), (socket) => {
      watch('client', socket).once('data', () => socket.end('b')).write('a');
    });
  },
  pipe_with_backpressure() {
    let client;
    link((socket) => {
      watch('server', socket).pipe(socket);
      // The client reads nothing until the pipe has stalled.
      const poll = setInterval(() => {
        if (!socket.isPaused()) return;
        clearInterval(poll);
        log('server', `stalled ${socket.writableNeedDrain}`);
        expectBigByClose('client', client);
      }, 2);
    }, (socket) => (client = socket.end(big())));
  },
  pipe_to_another() {
    link((socket) => read('sink', socket), (target) => {
      link((socket) => watch('server', socket).pipe(watch('target', target)), asker);
    });
  },
  pipe_without_end() {
    link((socket) => read('sink', socket), (target) => link((socket) => {
      watch('server', socket).pipe(watch('target', target), { end: false });
      socket.on('close', () => target.end(' and more'));
    }, asker));
  },
  unpipe() {
    link((socket) => {
      watch('server', socket).pipe(socket);
      socket.once('data', () => setImmediate(() => {
        socket.unpipe(socket);
        log('server', `paused ${socket.isPaused()}`);
        socket.write('!');
        socket.on('data', (data) => logData('server', data)).resume();
      }));
    }, (socket) => {
      watch('client', socket).on('data', (data) => {
        logData('client', data);
        if (data.includes('!')) socket.end('not echoed');
      });
      socket.write('a');
    });
  },
  a_destroyed_target_pauses_its_source() {
    link((socket) => read('sink', socket), (target) => link((socket) => {
      watch('server', socket).pipe(target);
      target.destroy();
      target.on('close', () => setImmediate(() => {
        log('server', `paused ${socket.isPaused()}`);
        socket.resume().end();
      }));
    }, (socket) => read('client', socket)));
  },
  idle_timeouts() {
    link((socket) => {
      let count = 0;
      read('server', socket).setTimeout(10).on('timeout', () => {
        mark('server', `timeout ${++count}`);
        if (count === 2) socket.setTimeout(0).end();
        else setTimeout(() => socket.write('awake', written('server', 'awake')), 40);
      });
    }, (socket) => read('client', socket).setTimeout(1).setTimeout(0).on('timeout', says('client', 'timeout')));
  },
  input_restarts_an_idle_timeout() {
    let client;
    link((socket) => {
      let count = 0;
      read('server', socket).setTimeout(5).on('timeout', () => {
        log('server', `timeout ${++count}`);
        if (count === 2) return socket.setTimeout(0).end();
        // The other end may be slow to hear that it has connected.
        const poll = setInterval(() => {
          if (!client) return;
          clearInterval(poll);
          client.write('awake');
        }, 10);
      });
    }, (socket) => (client = read('client', socket)));
  },
  closing_a_server_with_a_connection() {
    const server = serve((socket) => {
      server.close();
      log('server', `listening ${server.listening}`);
      read('server', socket).write('still here');
    }, (dial) => dial((socket) => socket.once('data', () => socket.end('bye'))));
    server.on('close', says('server', 'server closed'));
  },
  closing_an_idle_server() {
    const server = serve(() => {}, () => {
      process.nextTick(says('server', 'before'));
      server.close();
      process.nextTick(says('server', 'after'));
      setImmediate(says('server', 'immediate'));
    });
    server.on('close', says('server', 'server closed'));
  },
  unref_of_servers_and_sockets() {
    serve((socket) => read('server', socket).unref().write('x'), (dial) => dial((socket) => {
      watch('client', socket).unref().ref().on('data', () => {
        log('client', 'letting go');
        socket.unref();
      });
    })).unref();
  },
  an_unhandled_error() {
    link(() => {}, (socket) => {
      socket.on('close', says('run', 'close'));
      process.nextTick(says('run', 'before'));
      socket.destroy(Object.assign(failure(), { errno: -22 }));
      process.nextTick(says('run', 'after'));
      setImmediate(says('run', 'immediate'));
    });
  },
};
