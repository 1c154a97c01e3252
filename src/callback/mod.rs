//! Node-style callbacks, over the same tasks and streams as the rest of the crate.
//!
//! ```
//! use uvtask::callback::{connect, listen, run};
//!
//! let server = listen("127.0.0.1:0", |socket| _ = socket.pipe(&socket))?;
//! connect(server.local_addr()?, move |socket| {
//!     let socket = socket.unwrap();
//!     socket.on_data(|_, data| assert_eq!(data, "hello"));
//!     socket.on_close(move |_, _| server.close());
//!     socket.end_with("hello");
//! });
//! run()?;
//! # std::io::Result::Ok(())
//! ```
//!
//! Closures need not be `Send`. They run one at a time, on the thread that gave them, while it is
//! in [`run`] or [`block_on`](crate::block_on), and never inside the call that gave them. Each turn
//! runs timers, then I/O, then immediates, then `close` events; and ticks after every callback.
//!
//! A handle's methods may be called from any callback, its own included. Setting a handler replaces
//! the one before. Dropping a handle stops nothing: a socket lives until it is closed, and then
//! frees its closures.
//!
//! # Panics
//!
//! Whatever queues a callback panics on one of uvtask's own threads outside `block_on`, which would
//! never run it, and in a child forked after the runtime's first use.

mod abandon;
mod bridge;
mod child;
mod dispatcher;
mod handle;
mod handler;
mod run;
mod schedule;
mod server;
mod socket;
mod timers;
mod udp;

pub use bridge::{each, each_then, promisify, when};
pub use child::{Child, spawn};
pub use handle::Handle;
pub use run::run;
pub use server::{Server, listen, listen_unix};
pub use socket::{Socket, connect, connect_unix};
pub use timers::{next_tick, set_immediate, set_interval, set_timeout};
pub use udp::Udp;
