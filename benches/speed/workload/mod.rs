//! Cases that need no load generator, written once for all the async runtimes.

mod signals;
mod stall;
mod tasks;
pub(crate) mod timers;
mod udp;

use std::io;

use crate::runtime::Runtime;
use crate::sample::Sample;
use crate::window::Timing;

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
        }
    }
}
