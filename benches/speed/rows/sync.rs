//! Channels, locks and other ways for tasks to coordinate.

use super::{BEST, RUNTIMES};
use crate::case::{Case, Setup, Target, Unit, Work};
use crate::contenders::Contender::{Tokio, TokioCurrent, Uvtask};
use crate::window::Timing;
use crate::workload::{Coordination, Workload};

pub(super) fn channels() -> Vec<Case> {
    let ping_pong = Case {
        row: "13",
        name: "ping-pong",
        title: "Channel ping-pong between two tasks",
        work: Work::InProcess(Workload::PingPong),
        setup: Setup::Default,
        unit: Unit::Time("ns/round trip"),
        contenders: RUNTIMES,
        reference: BEST,
        target: Target::Ratio(2.0),
        least: Timing::ANY,
    };
    let fan_in = Case {
        row: "14",
        name: "fan-in",
        title: "Channel of 128, 4 tasks to 1",
        work: Work::InProcess(Workload::FanIn),
        unit: Unit::Time("ns/message"),
        ..ping_pong
    };
    vec![
        ping_pong,
        Case {
            name: "ping-pong-1k",
            title: "Channel ping-pong, 1 KiB inline messages",
            work: Work::InProcess(Workload::PingPongKib),
            target: Target::None,
            ..ping_pong
        },
        fan_in,
        Case {
            name: "fan-in-threads",
            title: "Channel of 128, 4 plain threads to 1 task",
            work: Work::InProcess(Workload::FanInFromThreads),
            target: Target::Ratio(1.0),
            ..fan_in
        },
        Case {
            name: "fan-in-unbounded",
            title: "Unbounded channel, 4 tasks to 1",
            work: Work::InProcess(Workload::FanInUnbounded),
            target: Target::Ratio(1.0),
            ..fan_in
        },
        Case {
            row: "14",
            name: "ping-pong-thread",
            title: "Channel ping-pong between a plain thread and a task",
            work: Work::InProcess(Workload::PingPongWithThread),
            target: Target::Ratio(1.0),
            ..ping_pong
        },
    ]
}

fn sync_case(name: &'static str, title: &'static str, workload: Workload, unit: Unit) -> Case {
    Case {
        row: "sync",
        name,
        title,
        work: Work::InProcess(workload),
        setup: Setup::Default,
        unit,
        contenders: RUNTIMES,
        reference: &[Tokio, TokioCurrent],
        target: Target::Ratio(1.0),
        least: Timing::ANY,
    }
}

pub(super) fn primitives() -> Vec<Case> {
    let lock = Unit::Time("ns/lock");
    vec![
        sync_case("mutex", "Mutex, uncontended", Workload::MutexUncontended, lock),
        sync_case(
            "mutex-8",
            "Mutex, 8 tasks that yield holding it",
            Workload::MutexContended,
            lock,
        ),
        sync_case("rwlock", "RwLock, 8 tasks, 1 write in 10", Workload::RwLock, lock),
        sync_case(
            "semaphore",
            "Semaphore, 16 tasks, 4 permits",
            Workload::Semaphore,
            Unit::Time("ns/permit"),
        ),
        sync_case(
            "select",
            "`select!` over two channels",
            Workload::SelectEither,
            Unit::Time("ns/message"),
        ),
    ]
}

pub(super) fn coordination() -> Vec<Case> {
    let case = |name, title, workload, unit| Case {
        contenders: &[Uvtask, Tokio, TokioCurrent],
        ..sync_case(name, title, Workload::Coordination(workload), unit)
    };
    let broadcast = |name, title, receivers| {
        case(name, title, Coordination::Broadcast { receivers }, Unit::Time("ns/delivery"))
    };
    vec![
        case(
            "select-guarded",
            "`select!` over a channel, a sleep and a cancellation",
            Coordination::SelectGuarded,
            Unit::Time("ns/message"),
        ),
        broadcast("broadcast-4", "Broadcast to 4 receivers", 4),
        broadcast("broadcast-1000", "Broadcast to 1,000 receivers", 1_000),
        case(
            "broadcast-arc-16",
            "Broadcast of an `Arc` to 16 receivers",
            Coordination::BroadcastShared { receivers: 16 },
            Unit::Time("ns/delivery"),
        ),
        case(
            "notify",
            "Notify ping-pong between two tasks",
            Coordination::NotifyPingPong,
            Unit::Time("ns/round trip"),
        ),
        case(
            "cancel-tree",
            "Cancel a tree of 100,000 contexts",
            Coordination::CancelTree,
            Unit::Reading("ns/context"),
        ),
        case(
            "cancel-waiters",
            "Cancel a tree of 10,000 contexts, a task waiting on each",
            Coordination::CancelAwaitedTree,
            Unit::Reading("ns/context"),
        ),
        case(
            "child-context",
            "Make and drop a child context",
            Coordination::ChildContext,
            Unit::Time("ns/context"),
        ),
        case(
            "task-set",
            "Task set: spawn and join, 1,000 at a time",
            Coordination::TaskSet,
            Unit::Time("ns/task"),
        ),
    ]
}
