//! Tasks, promises, timers and the threads behind them, tested through the public API.

#[path = "../support/mod.rs"]
mod support;

mod block_on;
mod blocking_pool;
mod cancel;
mod chains;
mod config;
mod deadlines;
mod executors;
mod fairness;
mod footprint;
mod hook;
mod interval;
mod kit;
mod local;
mod panics;
mod priority;
mod promise;
mod shared;
mod shortage;
mod sleep;
mod stalls;
mod stress;
mod tasks;
mod threads;
mod timeout;
mod timer;
mod traits;
mod wakers;
