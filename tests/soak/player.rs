//! One of the two processes. It takes orders on its input, and answers each with a line.

use std::{env, io, panic};

use uvtask::sync::{Context, Reason};
use uvtask::{Config, TaskSet, Unhandled, block_on};

use crate::leftovers::Baseline;
use crate::tally::{Activity, Count, Report};
use crate::watchdog::{self, Pulse};
use crate::{Size, children, limits, network, signals, timers};

/// Tells an answer from what the test harness prints.
pub(crate) const ANSWER: &str = "answer: ";

pub(crate) fn play(size: Size) {
    limits::cap_memory();
    panic::set_hook(Box::new(|panic| fail(&panic.to_string())));
    fail_on_unhandled_errors();
    watchdog::start();
    let baseline = Baseline::take();

    let load = Load { tasks: TaskSet::background(), stop: Context::new() };
    load.repeat(Activity::Timers, 4, |_, _| timers::round());
    load.repeat(Activity::Children, 2, |_, round| children::round(round));
    load.spawn(signals::run(load.stop.clone()));

    for order in io::stdin().lines().map(Result::unwrap) {
        let _pulse = Pulse::new("an order", 0);
        let mut answer = String::new();
        match order.split_once(' ').unwrap_or((&order, "")) {
            ("listen", _) => answer = network::listen(&load),
            ("connect", ports) => network::connect(&load, ports, size),
            ("report", _) => answer = Report::take().to_line(),
            ("stop", _) => {
                load.finish();
                baseline.assert_nothing_is_left();
            }
            _ => panic!("no such order: {order}"),
        }
        println!("{ANSWER}{answer}");
    }
}

fn fail_on_unhandled_errors() {
    // Without `/proc`, a worker that waits for a core looks blocked, so on a crowded machine the
    // spares' stacks could fill the cap. The hook hears when they reach this limit instead.
    let is_portable = env::var_os("UVTASK_PORTABLE").is_some();
    if is_portable {
        Config::new().max_spare_threads(16).apply().unwrap();
    }
    uvtask::set_error_hook(move |failure| match failure {
        Unhandled::Runtime(_) if is_portable => {}
        _ => fail(&format!("the error hook heard: {failure}")),
    });
}

/// Ends the process at once, from any thread.
pub(crate) fn fail(why: &str) -> ! {
    complain(why);
    // SAFETY: it takes no pointer, and runs nothing more.
    unsafe { libc::_exit(1) }
}

pub(crate) fn complain(why: &str) {
    let line = format!("{}: {why}\n", env::var("UVTASK_SOAK_PLAYER").unwrap_or_default());
    // In one piece, since the other process may be failing too.
    eprint!("{line}");
}

/// Every task of this process. They are asked to stop and never cancelled, so that the accounts are exact.
#[derive(Clone)]
pub(crate) struct Load {
    tasks: TaskSet<()>,
    pub(crate) stop: Context,
}

impl Load {
    pub(crate) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(work);
    }

    /// Starts `lanes` tasks, each of which runs `round(lane, number)` once, and again until the stop.
    pub(crate) fn repeat<F: Future<Output = io::Result<()>> + Send>(
        &self,
        activity: Activity,
        lanes: usize,
        round: impl Fn(usize, u64) -> F + Clone + Send + 'static,
    ) {
        for lane in 0..lanes {
            let (round, stop) = (round.clone(), self.stop.clone());
            let pulse = Pulse::new(activity, lane as u64);
            self.spawn(async move {
                for number in 0.. {
                    if let Err(error) = round(lane, number).await {
                        panic!("{activity:?}, round {number}: {error}");
                    }
                    activity.add(Count::Rounds, 1);
                    pulse.beat();
                    if stop.is_cancelled() {
                        break;
                    }
                }
            });
        }
    }

    fn finish(&self) {
        self.stop.cancel(Reason::Shutdown);
        block_on(async { while self.tasks.join_next().await.is_some() {} });
    }
}
