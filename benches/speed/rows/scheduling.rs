//! Tasks and timers.

use super::{BEST, EVERYONE, RUNTIMES};
use crate::case::{Case, Setup, Target, Unit, Work};
use crate::contenders::Contender::{Smol, Tokio, Uvtask};
use crate::window::Timing;
use crate::workload::{Trigger, Workload};

pub(super) fn tasks() -> Vec<Case> {
    let spawn = Case {
        row: "6",
        name: "spawn",
        title: "Spawn and join, 1,000 at a time",
        work: Work::InProcess(Workload::SpawnInTask),
        setup: Setup::Default,
        unit: Unit::Time("ns/task"),
        contenders: RUNTIMES,
        reference: BEST,
        target: Target::Ratio(2.0),
        least: Timing::ANY,
    };
    vec![
        spawn,
        Case {
            name: "spawn-block-on",
            title: "Spawn and join, from `block_on`",
            work: Work::InProcess(Workload::SpawnInBlockOn),
            target: Target::None,
            ..spawn
        },
        Case {
            row: "7",
            name: "fan-out",
            title: "Fan-out of 100 us tasks, 64 at a time",
            work: Work::InProcess(Workload::FanOut),
            target: Target::Ratio(1.0),
            ..spawn
        },
        Case {
            row: "7",
            name: "spawn-outside",
            title: "Spawn and join, from an outside thread",
            work: Work::InProcess(Workload::SpawnOutside),
            target: Target::Ratio(1.0),
            ..spawn
        },
    ]
}

pub(super) fn timers() -> Vec<Case> {
    let arm = Case {
        row: "8",
        name: "timer",
        title: "Arm and cancel a timer",
        work: Work::InProcess(Workload::ArmAndCancel { live: 0 }),
        setup: Setup::Default,
        unit: Unit::Time("ns/timer"),
        contenders: EVERYONE,
        reference: BEST,
        target: Target::Ratio(2.0),
        least: Timing::ANY,
    };
    vec![
        arm,
        Case {
            name: "timer-1m",
            title: "Arm and cancel a timer, 1M live",
            work: Work::InProcess(Workload::ArmAndCancel { live: 1_000_000 }),
            ..arm
        },
        Case {
            row: "9",
            name: "lateness",
            title: "Median lateness of a 1 ms sleep",
            work: Work::InProcess(Workload::SleepLateness),
            unit: Unit::Reading("us"),
            reference: &[Smol],
            target: Target::Ratio(1.0),
            ..arm
        },
    ]
}

pub(super) fn stalls() -> Vec<Case> {
    let case = |name, title, trigger| Case {
        row: "stall",
        name,
        title,
        work: Work::InProcess(Workload::Stall(trigger)),
        setup: Setup::Default,
        unit: Unit::Reading("ms"),
        contenders: &[Uvtask, Tokio],
        reference: &[Tokio],
        target: Target::AtMost(20.0),
        least: Timing::ANY,
    };
    vec![
        case(
            "stall-io",
            "Worst timer lateness while a task woken by I/O blocks for 200 ms",
            Trigger::Io,
        ),
        case(
            "stall-timer",
            "Worst timer lateness while a task woken by a timer blocks for 200 ms",
            Trigger::Timer,
        ),
    ]
}
