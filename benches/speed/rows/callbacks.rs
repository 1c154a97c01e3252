//! `uvtask::callback` beside Node.

use crate::case::{Case, Setup, Target, Unit, Work};
use crate::contenders::Contender::{Libuv, Node, Uvtask};
use crate::load::{Exchange, Load};
use crate::window::Timing;
use crate::workload::{CallbackWork, Workload};

pub(super) fn sockets() -> Vec<Case> {
    let load =
        |connections| Work::Served(Load::CallbackEcho { exchange: Exchange::Echo, connections });
    let echo = Case {
        row: "16",
        name: "callback-echo-64",
        title: "Callbacks: TCP echo, 64 connections",
        work: load(64),
        setup: Setup::Default,
        unit: Unit::Rate("round trips/s"),
        contenders: &[Uvtask, Libuv, Node],
        reference: &[Node],
        target: Target::Ratio(1.4),
        least: Timing::ANY,
    };
    vec![
        echo,
        Case {
            name: "callback-echo-1",
            title: "Callbacks: TCP echo, 1 connection",
            work: load(1),
            target: Target::None,
            ..echo
        },
        Case {
            name: "callback-pipe",
            title: "Callbacks: bulk data through `socket.pipe(socket)`",
            work: Work::Served(Load::Piped),
            unit: Unit::Rate("MiB/s"),
            contenders: &[Uvtask, Node],
            target: Target::None,
            ..echo
        },
    ]
}

pub(super) fn timers_and_immediates() -> Vec<Case> {
    let case = |name, title, work, unit| Case {
        row: "16",
        name,
        title,
        work: Work::InProcess(Workload::Callbacks(work)),
        setup: Setup::Default,
        unit: Unit::Time(unit),
        contenders: &[Uvtask, Node],
        reference: &[Node],
        target: Target::Ratio(2.0),
        least: Timing::ANY,
    };
    let timers = |name, title, work| case(name, title, work, "ns/timer");
    let immediates = |name, title, work| case(name, title, work, "ns/immediate");
    vec![
        timers("callback-timers", "Callbacks: 1M timers, set and fired", CallbackWork::FireTimers),
        Case {
            target: Target::None,
            ..timers(
                "callback-clear",
                "Callbacks: 1M timers, set and cleared",
                CallbackWork::ClearTimers,
            )
        },
        immediates(
            "callback-immediates",
            "Callbacks: 1M immediates, queued at once",
            CallbackWork::Immediates,
        ),
        immediates(
            "callback-chain",
            "Callbacks: a chain of 100,000 immediates",
            CallbackWork::ImmediateChain,
        ),
    ]
}
