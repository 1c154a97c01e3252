// Interprets the programs that random.rs has generated.
'use strict';
const fs = require('fs');
const { directory, log } = require('./trace.js');

function call(who, bodies, handles, id) {
  log(who, `${id}`);
  for (const [op, other] of bodies[id]) {
    const callback = () => call(who, bodies, handles, other);
    if (op === 'tick') process.nextTick(callback);
    else if (op === 'immediate') handles[other] = setImmediate(callback);
    else if (op === 'timeout') handles[other] = setTimeout(callback, other % 2);
    else if (op === 'refresh') handles[other].refresh();
    else if (op === 'clearTimeout') clearTimeout(handles[other]);
    else clearImmediate(handles[other]);
  }
}

exports.nestings = () => {
  const programs = JSON.parse(fs.readFileSync(`${directory}/input`));
  programs.forEach((bodies, seed) => call(`seed ${seed}`, bodies, [], 0));
};
