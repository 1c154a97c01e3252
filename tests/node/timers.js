// The twins of timers.rs.
'use strict';
const { link, log, mark, says } = require('./trace.js');

function stall(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

function queueAll() {
  setTimeout(() => mark('t', 'timeout'), 0);
  setImmediate(() => mark('t', 'immediate'));
  process.nextTick(() => mark('t', 'tick'));
  log('t', 'queued');
}

module.exports = {
  ticks_follow_each_timer() {
    setTimeout(() => mark('t', 'a'), 1);
    setTimeout(() => mark('t', 'b'), 0);
    setTimeout(() => mark('t', 'c'), 1);
    setTimeout(() => mark('t', 'd'), 10);
    process.nextTick(() => mark('t', 'e'));
    process.nextTick(() => mark('t', 'f'));
    log('t', 'script');
  },
  from_a_timer() {
    setTimeout(() => {
      setImmediate(() => {
        mark('t', 'immediate');
        setTimeout(() => mark('t', 'timeout'), 0);
      });
      mark('t', 'timer');
    }, 1);
  },
  from_io() {
    link((socket) => socket.on('data', queueAll), (socket) => socket.end('x'));
  },
  a_due_timer_comes_between_immediates() {
    setImmediate(() => {
      setImmediate(says('t', 'next turn'));
      setTimeout(says('t', 'timeout'), 1);
      stall(5);
    });
    setImmediate(says('t', 'this turn'));
  },
  clearing_what_is_due() {
    setTimeout(() => {
      log('t', 'first');
      clearTimeout(second);
    }, 1);
    const second = setTimeout(says('t', 'second'), 1);
    setTimeout(says('t', 'third'), 1);
    stall(5);
  },
  refreshing_what_is_due() {
    setTimeout(() => second.refresh(), 2);
    const second = setTimeout(says('t', 'second'), 2);
    setTimeout(says('t', 'third'), 2);
    const cleared = setTimeout(says('t', 'cleared'), 2);
    clearTimeout(cleared);
    cleared.refresh();
    stall(5);
  },
  intervals_take_turns() {
    for (const name of ['a', 'b']) {
      let count = 0;
      const interval = setInterval(() => {
        mark('t', `${name} ${++count}`);
        if (count === 3) clearInterval(interval);
      }, 2);
    }
  },
  an_interval_is_cleared_by_its_tick() {
    const interval = setInterval(() => {
      mark('t', 'interval');
      process.nextTick(() => clearInterval(interval));
      stall(3);
    }, 1);
  },
  a_timeout_from_an_interval_precedes_its_next_call() {
    let count = 0;
    const interval = setInterval(() => {
      log('t', `interval ${++count}`);
      setTimeout(says('t', 'timeout'), 5);
      if (count === 3) clearInterval(interval);
    }, 5);
  },
  unref_of_timers() {
    const never = setTimeout(says('t', 'never'), 600000).unref();
    setInterval(says('t', 'never'), 600000).unref();
    setTimeout(says('t', 'carried'), 1).unref();
    const held = setTimeout(() => {
      log('t', 'held');
      setTimeout(says('t', 'too late'), 600000).unref();
    }, 5).unref().ref();
    log('t', `${never.hasRef()} ${held.hasRef()}`);
  },
  unref_of_a_lone_immediate() {
    log('t', `${setImmediate(says('t', 'never')).unref().hasRef()}`);
  },
  unref_of_immediates() {
    setImmediate(says('t', 'carried')).unref();
    setImmediate(() => {
      log('t', 'held');
      setImmediate(says('t', 'too late')).unref();
    });
  },
};
