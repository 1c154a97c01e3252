//! Cases that need no load generator, written once for all the async runtimes.

pub(crate) mod callbacks;
mod channels;
mod client;
mod coordination;
mod crowd;
mod fetch;
pub(crate) mod files;
mod locks;
pub(crate) mod processes;
mod signals;
mod stall;
mod tasks;
pub(crate) mod timers;
mod udp;

use std::io;
use std::time::Instant;

use crate::contenders::not_a_contender;
use crate::runtime::Runtime;
use crate::sample::Sample;
use crate::window::Timing;

pub(crate) use callbacks::CallbackWork;
pub(crate) use coordination::Coordination;
pub(crate) use crowd::{Crowd, Wait};
pub(crate) use fetch::Fetch;
pub(crate) use files::FileWork;
pub(crate) use signals::Raiser;
pub(crate) use stall::Trigger;
pub(crate) use udp::Sending;

/// Work that a contender does, and measures, in its own process.
#[derive(Clone, Copy)]
pub(crate) enum Workload {
    SpawnInTask,
    SpawnInBlockOn,
    SpawnOutside,
    FanOut,
    SpawnBlocking {
        batch: usize,
    },
    Yield,
    Oneshot,
    TimeoutReady,
    TimeoutReceive,
    ManySleeps,
    Connect,
    LookUp,
    CrowdTime(Crowd),
    CrowdMemory(Crowd),
    /// While `live` other timers are armed.
    ArmAndCancel {
        live: u32,
    },
    SleepLateness,
    Stall(Trigger),
    UdpBursts(Sending),
    UdpEcho,
    Signal(Raiser),
    SignalInBlockOn,
    PingPong,
    PingPongKib,
    PingPongWithThread,
    FanIn,
    FanInUnbounded,
    FanInFromThreads,
    SelectEither,
    MutexUncontended,
    MutexContended,
    RwLock,
    Semaphore,
    Coordination(Coordination),
    Callbacks(CallbackWork),
    Files(FileWork),
    CopyFile,
    Fetch(Fetch),
    ChildStatus,
    ChildOutput,
}

impl Workload {
    /// Whether a second thread helps. Elsewhere it only adds contention.
    pub(crate) fn is_parallel(self) -> bool {
        matches!(self, Self::FanOut | Self::Stall(_))
    }

    pub(crate) fn run<R: Runtime>(self, runtime: R, timing: Timing) -> io::Result<Sample> {
        match self {
            Self::SpawnInTask => Ok(runtime.in_task(tasks::spawn_empty(runtime, timing))),
            Self::SpawnInBlockOn => Ok(runtime.block_on(tasks::spawn_empty(runtime, timing))),
            Self::SpawnOutside => Ok(tasks::spawn_from_outside(runtime, timing)),
            Self::FanOut => Ok(runtime.in_task(tasks::fan_out(runtime, timing))),
            Self::SpawnBlocking { batch } => {
                Ok(runtime.in_task(tasks::spawn_blocking(runtime, batch, timing)))
            }
            Self::Yield => Ok(runtime.in_task(tasks::yield_in_turn(runtime, timing))),
            Self::Oneshot => Ok(runtime.in_task(tasks::oneshots(runtime, timing))),
            Self::TimeoutReady => Ok(runtime.in_task(timers::timeout_ready(runtime, timing))),
            Self::TimeoutReceive => {
                Ok(runtime.in_task(channels::ping_pong_with_timeout(runtime, timing)))
            }
            Self::ManySleeps => Ok(runtime.in_task(timers::many_sleeps(runtime, timing))),
            Self::Connect => runtime.in_task(client::connect(runtime, timing)),
            Self::LookUp => runtime.in_task(client::look_up::<R>(timing)),
            Self::CrowdTime(crowd) => Ok(runtime.in_task(crowd.time(runtime, timing))),
            Self::CrowdMemory(crowd) => runtime.in_task(crowd.memory(runtime)),
            Self::ArmAndCancel { live } => {
                Ok(runtime.in_task(timers::arm_and_cancel(runtime, live, timing)))
            }
            Self::SleepLateness => runtime.in_task(timers::median_lateness(runtime, timing)),
            Self::Stall(trigger) => runtime.block_on(stall::measure(runtime, trigger, timing)),
            Self::UdpBursts(sending) => runtime.in_task(udp::send_bursts::<R>(sending, timing)),
            Self::UdpEcho => runtime.in_task(udp::round_trips(runtime, timing)),
            Self::SignalInBlockOn => {
                runtime.block_on(signals::median_latency::<R>(Raiser::Task, timing))
            }
            Self::Signal(raiser) => runtime.in_task(signals::median_latency::<R>(raiser, timing)),
            Self::PingPong => Ok(runtime.in_task(channels::ping_pong::<R, 1>(runtime, timing))),
            Self::PingPongKib => Ok(runtime
                .in_task(channels::ping_pong::<R, { channels::WORDS_IN_KIB }>(runtime, timing))),
            Self::PingPongWithThread => Ok(channels::ping_pong_with_thread(runtime, timing)),
            Self::FanIn => Ok(runtime.in_task(channels::fan_in_bounded(runtime, timing))),
            Self::FanInUnbounded => {
                Ok(runtime.in_task(channels::fan_in_unbounded(runtime, timing)))
            }
            Self::FanInFromThreads => Ok(channels::fan_in_from_threads(runtime, timing)),
            Self::SelectEither => Ok(runtime.in_task(channels::select_either(runtime, timing))),
            Self::MutexUncontended => Ok(runtime.in_task(locks::mutex_uncontended::<R>(timing))),
            Self::MutexContended => Ok(runtime.in_task(locks::mutex_contended(runtime, timing))),
            Self::RwLock => Ok(runtime.in_task(locks::rw_lock(runtime, timing))),
            Self::Semaphore => Ok(runtime.in_task(locks::semaphore(runtime, timing))),
            Self::Files(work) => {
                let scratch = work.prepare()?;
                runtime.in_task(work.run::<R>(scratch.path.clone(), timing))
            }
            Self::ChildStatus => runtime.in_task(processes::wait_for_status::<R>(timing)),
            Self::ChildOutput => runtime.in_task(processes::collect_output::<R>(timing)),
            Self::Coordination(_) | Self::Callbacks(_) | Self::CopyFile | Self::Fetch(_) => {
                Err(not_a_contender())
            }
        }
    }
}

/// What a future gives, and how many milliseconds it took. It must do nothing until polled.
async fn timed<T>(future: impl Future<Output = io::Result<T>>) -> io::Result<(T, f64)> {
    let started = Instant::now();
    Ok((future.await?, started.elapsed().as_secs_f64() * 1e3))
}

/// Joins tasks that are already running, in order.
async fn join_all(tasks: Vec<impl Future<Output = ()>>) {
    for task in tasks {
        task.await;
    }
}
