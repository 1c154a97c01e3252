//! How long a signal takes to reach a task.

use std::sync::mpsc;
use std::time::Instant;
use std::{io, thread};

use crate::os;
use crate::runtime::{Runtime, UserSignal};
use crate::sample::Sample;
use crate::window::{Timing, Window};

/// Who sends the signal to the process.
#[derive(Clone, Copy)]
pub(crate) enum Raiser {
    /// The task that receives it.
    Task,
    /// Another thread, which waits until the task has received the one before.
    Thread,
}

/// The reading is the time from `kill` until the task resumes, in microseconds.
pub(super) async fn median_latency<R: Runtime>(
    raiser: Raiser,
    timing: Timing,
) -> io::Result<Sample> {
    let mut signal = R::UserSignal::watch()?;
    let (ask, requests) = mpsc::channel();
    let (note_time, raise_times) = mpsc::channel();
    let raise = move || {
        note_time.send(Instant::now()).expect("the task waits for this signal");
        os::signal_this_process(libc::SIGUSR1);
    };
    let trigger: Box<dyn Fn() + Send> = match raiser {
        Raiser::Task => Box::new(raise),
        Raiser::Thread => {
            thread::spawn(move || requests.iter().for_each(|()| raise()));
            Box::new(move || ask.send(()).expect("the thread lasts as long as the task"))
        }
    };

    let mut window = Window::in_process(timing);
    while window.is_open() {
        trigger();
        signal.arrival().await?;
        let received = Instant::now();
        let raised = raise_times.try_recv().map_err(|_| io::Error::other("a stray signal"))?;
        window.record((received - raised).as_secs_f64() * 1e6);
    }
    Ok(window.finish())
}
