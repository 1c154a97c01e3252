//! TCP and UDP.

use super::{BEST, EVERYONE, RUNTIMES};
use crate::case::{Case, Setup, Target, Unit, Work};
use crate::contenders::Contender::{Libuv, Tokio, TokioCurrent, Uvtask};
use crate::load::{Exchange, Load};
use crate::window::Timing;
use crate::workload::{Sending, Workload};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

pub(super) fn round_trips() -> Vec<Case> {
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
        least: Timing::ANY,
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

pub(super) fn bulk_and_churn() -> Vec<Case> {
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
        least: Timing::ANY,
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

pub(super) fn at_rest() -> Vec<Case> {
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
        least: Timing::ANY,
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

pub(super) fn datagrams() -> Vec<Case> {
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
        least: Timing::ANY,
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
