//! Other sizes, settings and calls, to show that the leads are not bought elsewhere.

use std::time::Duration;

use super::{BEST, RUNTIMES};
use crate::case::{Case, Setup, Target, Unit, Work};
use crate::contenders::Contender::{Libuv, Node, Tokio, Uvtask};
use crate::load::Exchange::{Echo, EchoOf, Lines};
use crate::load::Load;
use crate::window::Timing;
use crate::workload::Workload;

fn wide(name: &'static str, title: &'static str, work: Work, unit: Unit) -> Case {
    Case {
        row: "wide",
        name,
        title,
        work,
        setup: Setup::Default,
        unit,
        contenders: RUNTIMES,
        reference: BEST,
        target: Target::Ratio(0.9),
        least: Timing::ANY,
    }
}

fn with_16_workers(case: Case) -> Case {
    Case { setup: Setup::Workers(16), contenders: &[Uvtask, Tokio], reference: &[Tokio], ..case }
}

pub(super) fn sockets() -> Vec<Case> {
    let rate = Unit::Rate("round trips/s");
    let echo = |name, title, exchange, connections| {
        wide(name, title, Work::Served(Load::RoundTrips { exchange, connections }), rate)
    };
    let large = Work::Served(Load::LargeEcho { message_len: 16 << 20 });
    let callbacks =
        Work::Served(Load::CallbackEcho { exchange: EchoOf(16 << 10), connections: 64 });
    let second = Duration::from_secs(1);
    vec![
        echo("echo-1b", "TCP echo of 1 B, 64 connections", EchoOf(1), 64),
        wide("echo-16m", "TCP echo of 16 MiB, 1 connection", large, Unit::Rate("MiB/s")),
        echo("echo-4k", "TCP echo of 4 KiB, 200 connections", EchoOf(4 << 10), 200),
        Case {
            // One turn of all the connections takes about a tenth of a second.
            least: Timing { warm_up: second, measured: second },
            ..echo("echo-10000", "TCP echo, 10,000 connections", Echo, 10_000)
        },
        Case {
            setup: Setup::OneCore,
            ..echo("echo-64-one-core", "TCP echo, 64 connections, all on one core", Echo, 64)
        },
        with_16_workers(echo("echo-64-workers", "TCP echo, 64 connections, 16 workers", Echo, 64)),
        Case {
            unit: Unit::Rate("requests/s"),
            ..echo("lines", "Line requests, 64 connections, 16 pipelined", Lines, 64)
        },
        Case {
            contenders: &[Uvtask, Libuv, Node],
            reference: &[Node],
            ..wide(
                "callback-echo-16k",
                "Callbacks: TCP echo of 16 KiB, 64 connections",
                callbacks,
                rate,
            )
        },
        Case {
            setup: Setup::ThroughC,
            contenders: &[Uvtask, Libuv],
            reference: &[Libuv],
            ..wide("c-echo-16k", "C: TCP echo of 16 KiB, 64 connections", callbacks, rate)
        },
    ]
}

pub(super) fn in_process() -> Vec<Case> {
    let case = |name, title, workload, unit| {
        wide(name, title, Work::InProcess(workload), Unit::Time(unit))
    };
    let blocking =
        |name, title, batch| case(name, title, Workload::SpawnBlocking { batch }, "ns/call");
    vec![
        with_16_workers(case(
            "spawn-workers",
            "Spawn and join, 16 workers",
            Workload::SpawnInTask,
            "ns/task",
        )),
        case(
            "connect",
            "TCP client: connect, one round trip, close",
            Workload::Connect,
            "ns/connection",
        ),
        case("timeout-ready", "`timeout` around a ready future", Workload::TimeoutReady, "ns/call"),
        case(
            "timeout-recv",
            "`timeout` around a channel receive that waits",
            Workload::TimeoutReceive,
            "ns/round trip",
        ),
        blocking("blocking-1", "`spawn_blocking`, one at a time", 1),
        blocking("blocking-1000", "`spawn_blocking`, 1,000 at a time", 1_000),
        case("oneshot", "A oneshot between two tasks", Workload::Oneshot, "ns/oneshot"),
        case("yield", "`yield_now`, 100 tasks", Workload::Yield, "ns/yield"),
        case("sleeps", "100,000 sleeps of 1 to 10 ms", Workload::ManySleeps, "ns/sleep"),
        case("lookup", "Look up `localhost`", Workload::LookUp, "ns/lookup"),
    ]
}
