//! uvtask, through `uvtask::callback` alone.

use std::cell::Cell;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use uvtask::callback::{self, Handle, Socket, set_immediate, set_timeout};

use crate::sample::Sample;
use crate::service::{self, ANY_LOOPBACK_PORT};
use crate::window::{Timing, Window};
use crate::workload::CallbackWork;
use crate::workload::callbacks::LONGEST_DELAY_MS;

/// How many callbacks have run.
type Calls = Rc<Cell<usize>>;

/// Returns only if it fails.
pub(super) fn serve(handle: fn(&Socket)) -> io::Result<Sample> {
    let server = callback::listen(ANY_LOOPBACK_PORT, move |socket| {
        // The load generator ends connections with a reset.
        socket.on_error(|_, _| {});
        handle(&socket);
    })?;
    service::announce(server.local_addr()?.port());
    callback::run()?;
    Err(io::Error::other("the server stopped"))
}

pub(super) fn echo(socket: &Socket) {
    socket.on_data(|socket, bytes| {
        if !socket.write(bytes) {
            socket.pause();
        }
    });
    socket.on_drain(|socket| _ = socket.resume());
}

pub(super) fn pipe(socket: &Socket) {
    socket.pipe(socket);
}

pub(super) fn measure(work: CallbackWork, timing: Timing) -> io::Result<Sample> {
    let count = work.count();
    let calls = Calls::default();
    let mut timers = Vec::new();
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let mut expected = count;
        match work {
            CallbackWork::FireTimers => (0..count).for_each(|index| _ = set_timer(index, &calls)),
            CallbackWork::ClearTimers => {
                timers.extend((0..count).map(|index| set_timer(index, &calls)));
                timers.drain(..).for_each(|timer| timer.clear());
                expected = 0;
            }
            CallbackWork::Immediates => (0..count).for_each(|_| _ = set_immediate(tally(&calls))),
            CallbackWork::ImmediateChain => chain(Rc::clone(&calls), count),
        }
        callback::run()?;
        if calls.take() != expected {
            return Err(io::Error::other("the wrong number of callbacks ran"));
        }
        window.count(count);
    }
    Ok(window.finish())
}

fn tally(calls: &Calls) -> impl FnOnce() + 'static {
    let calls = Rc::clone(calls);
    move || calls.update(|calls| calls + 1)
}

fn set_timer(index: usize, calls: &Calls) -> Handle {
    set_timeout(Duration::from_millis((1 + index % LONGEST_DELAY_MS) as u64), tally(calls))
}

fn chain(calls: Calls, count: usize) {
    set_immediate(move || {
        calls.update(|calls| calls + 1);
        if calls.get() < count {
            chain(calls, count);
        }
    });
}
