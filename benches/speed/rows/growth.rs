//! The cost of an item among N, and among ten times as many.

use super::{TOKIOS, UVTASK_AND_TOKIOS};
use crate::case::{Case, Setup, Target, Unit, Work};
use crate::load::Load;
use crate::window::Timing;
use crate::workload::{Crowd, Wait, Workload};

pub(super) fn cases() -> Vec<Case> {
    let case = |name, title, work, unit| Case {
        row: "growth",
        name,
        title,
        work,
        setup: Setup::Default,
        unit: Unit::Reading(unit),
        contenders: UVTASK_AND_TOKIOS,
        reference: TOKIOS,
        target: Target::None,
        least: Timing::ANY,
    };
    let time = |name, title, wait, size| {
        case(name, title, Work::InProcess(Workload::CrowdTime(Crowd { wait, size })), "ns/item")
    };
    let memory = |name, title, wait, size| {
        case(name, title, Work::InProcess(Workload::CrowdMemory(Crowd { wait, size })), "bytes")
    };
    let connections = Work::Served(Load::Hold { connections: 1_000 });
    vec![
        time("parked-100k", "Time for each of 100,000 parked tasks", Wait::Oneshot, 100_000),
        time("parked-1m", "Time for each of 1,000,000 parked tasks", Wait::Oneshot, 1_000_000),
        memory(
            "parked-100k-memory",
            "Memory for each of 100,000 parked tasks",
            Wait::Oneshot,
            100_000,
        ),
        memory(
            "parked-1m-memory",
            "Memory for each of 1,000,000 parked tasks",
            Wait::Oneshot,
            1_000_000,
        ),
        time("timers-100k", "Time for each of 100,000 live timers", Wait::Timer, 100_000),
        time("timers-1m", "Time for each of 1,000,000 live timers", Wait::Timer, 1_000_000),
        memory(
            "timers-100k-memory",
            "Memory for each of 100,000 live timers",
            Wait::Timer,
            100_000,
        ),
        memory(
            "timers-1m-memory",
            "Memory for each of 1,000,000 live timers",
            Wait::Timer,
            1_000_000,
        ),
        time(
            "waiters-10k",
            "Time for each of 10,000 waiters on a semaphore",
            Wait::Semaphore,
            10_000,
        ),
        time(
            "waiters-100k",
            "Time for each of 100,000 waiters on a semaphore",
            Wait::Semaphore,
            100_000,
        ),
        memory(
            "waiters-10k-memory",
            "Memory for each of 10,000 waiters on a semaphore",
            Wait::Semaphore,
            10_000,
        ),
        memory(
            "waiters-100k-memory",
            "Memory for each of 100,000 waiters on a semaphore",
            Wait::Semaphore,
            100_000,
        ),
        case("memory-1000", "Memory per idle connection, at 1,000", connections, "bytes"),
    ]
}
