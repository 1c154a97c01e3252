//! Every case that is measured, with its target.

use crate::case::{Case, Setup, Target, Unit, Work};
use crate::contenders::Contender::{self, Libuv, Smol, Tokio, TokioCurrent, Uvtask};
use crate::load::{Exchange, Load};
use crate::workload::{Coordination, Raiser, Sending, Trigger, Workload};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

const EVERYONE: &[Contender] = &Contender::ALL;
const RUNTIMES: &[Contender] = &[Uvtask, Tokio, TokioCurrent, Smol];
const BEST: &[Contender] = &[Tokio, TokioCurrent, Smol];

/// The cases, in the table's order.
pub(crate) fn all() -> Vec<Case> {
    [
        round_trips(),
        bulk_and_churn(),
        tasks(),
        timers(),
        at_rest(),
        datagrams(),
        channels(),
        primitives(),
        coordination(),
        signals(),
        stalls(),
    ]
    .concat()
}

fn round_trips() -> Vec<Case> {
    let load = |exchange, connections| Work::Served(Load::RoundTrips { exchange, connections });
    let single = Case {
        row: "1",
        name: "echo-1",
        title: "TCP round trips, 1 connection, 64 B",
        work: load(Exchange::Echo, 1),
        setup: Setup::Default,
        unit: Unit::Rate("round trips/s"),
        contenders: EVERYONE,
        reference: BEST,
        target: Target::Ratio(2.0),
    };
    vec![
        single,
        Case {
            name: "echo-1-no-poll",
            title: "TCP round trips, busy polling off",
            setup: Setup::NoBusyPoll,
            contenders: RUNTIMES,
            target: Target::None,
            ..single
        },
        Case {
            name: "echo-1-one-core",
            title: "TCP round trips, all on one core",
            setup: Setup::OneCore,
            target: Target::None,
            ..single
        },
        Case {
            row: "2",
            name: "echo-64",
            title: "TCP echo, 64 connections",
            work: load(Exchange::Echo, 64),
            reference: &[Libuv],
            target: Target::Ratio(0.97),
            ..single
        },
        Case {
            row: "3",
            name: "echo-2000",
            title: "TCP echo, 2,000 connections",
            work: load(Exchange::Echo, 2_000),
            reference: &[Libuv],
            target: Target::Level,
            ..single
        },
        Case {
            row: "4",
            name: "frames",
            title: "Framed requests, 64 connections, 16 pipelined",
            work: load(Exchange::Frames, 64),
            unit: Unit::Rate("requests/s"),
            reference: &[Tokio, TokioCurrent],
            target: Target::Ratio(0.95),
            ..single
        },
    ]
}

fn bulk_and_churn() -> Vec<Case> {
    let case = |name, title, load| Case {
        row: "5",
        name,
        title,
        work: Work::Served(load),
        setup: Setup::Default,
        unit: Unit::Rate("MiB/s"),
        contenders: EVERYONE,
        reference: BEST,
        target: Target::Ratio(1.0),
    };
    let download = |chunk| Load::Download { chunk };
    let upload = |chunk| Load::Upload { chunk };
    vec![
        case("write-64k", "Bulk writes of 64 KiB", download(64 * KIB)),
        case("write-1m", "Bulk writes of 1 MiB", download(MIB)),
        case("read-64k", "Bulk reads of 64 KiB", upload(64 * KIB)),
        case("read-1m", "Bulk reads of 1 MiB", upload(MIB)),
        Case {
            unit: Unit::Rate("connections/s"),
            ..case("churn", "Connect, one round trip, close", Load::Churn)
        },
    ]
}

fn tasks() -> Vec<Case> {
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

fn timers() -> Vec<Case> {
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

fn at_rest() -> Vec<Case> {
    let paced = Case {
        row: "10",
        name: "paced",
        title: "CPU at 1,000 requests/s",
        work: Work::Served(Load::Paced { per_second: 1_000 }),
        setup: Setup::Default,
        unit: Unit::Cpu("ns/request"),
        contenders: EVERYONE,
        reference: BEST,
        target: Target::Ratio(1.0 / 1.1),
    };
    vec![
        paced,
        Case {
            name: "idle",
            title: "Wake-ups in an idle second",
            work: Work::Served(Load::Idle),
            unit: Unit::Reading("context switches"),
            reference: &[],
            target: Target::AtMost(0.0),
            ..paced
        },
        Case {
            row: "11",
            name: "memory",
            title: "Memory per idle connection, at 10,000",
            work: Work::Served(Load::Hold { connections: 10_000 }),
            unit: Unit::Reading("bytes"),
            target: Target::AtMost(KIB as f64),
            ..paced
        },
    ]
}

fn datagrams() -> Vec<Case> {
    let bursts = |sending| Work::InProcess(Workload::UdpBursts(sending));
    let batch = Case {
        row: "12",
        name: "udp-batch",
        title: "UDP bursts of 32 x 1,200 B, as a batch",
        work: bursts(Sending::Batch),
        setup: Setup::Default,
        unit: Unit::Reading("ns/datagram"),
        contenders: RUNTIMES,
        reference: BEST,
        target: Target::Ratio(3.0),
    };
    vec![
        batch,
        Case {
            name: "udp-floor",
            title: "UDP bursts, the floor: a bare `sendmsg` with `UDP_SEGMENT`",
            work: bursts(Sending::Bare),
            contenders: &[Uvtask],
            reference: &[],
            target: Target::None,
            ..batch
        },
        Case {
            name: "udp-single",
            title: "UDP bursts, one send for each datagram",
            work: bursts(Sending::Singly),
            target: Target::Ratio(1.0),
            ..batch
        },
        Case {
            name: "udp-echo",
            title: "UDP round trips between two tasks, 64 B",
            work: Work::InProcess(Workload::UdpEcho),
            unit: Unit::Rate("round trips/s"),
            target: Target::Ratio(1.0),
            ..batch
        },
    ]
}

fn channels() -> Vec<Case> {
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
    }
}

fn primitives() -> Vec<Case> {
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

fn coordination() -> Vec<Case> {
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

fn signals() -> Vec<Case> {
    let case = |name, title, workload| Case {
        row: "signal",
        name,
        title,
        work: Work::InProcess(workload),
        setup: Setup::Default,
        unit: Unit::Reading("us"),
        contenders: RUNTIMES,
        reference: &[Tokio, TokioCurrent],
        target: Target::Ratio(1.0),
    };
    vec![
        case(
            "signal-task",
            "Median latency of a signal from the task itself",
            Workload::Signal(Raiser::Task),
        ),
        case("signal-block-on", "The same, in `block_on`", Workload::SignalInBlockOn),
        case(
            "signal-thread",
            "Median latency of a signal from another thread",
            Workload::Signal(Raiser::Thread),
        ),
    ]
}

fn stalls() -> Vec<Case> {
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
