//! The C library beside plain libuv.

use crate::case::{Case, Setup, Target, Unit, Work};
use crate::contenders::Contender::{Libuv, Node, Uvtask};
use crate::load::{Exchange, Load};
use crate::window::Timing;

pub(super) fn sockets() -> Vec<Case> {
    let load =
        |connections| Work::Served(Load::CallbackEcho { exchange: Exchange::Echo, connections });
    let echo = Case {
        row: "16",
        name: "c-echo-64",
        title: "C: TCP echo, 64 connections",
        work: load(64),
        setup: Setup::ThroughC,
        unit: Unit::Rate("round trips/s"),
        contenders: &[Uvtask, Libuv],
        reference: &[Libuv],
        target: Target::Ratio(0.9),
        least: Timing::ANY,
    };
    vec![
        echo,
        Case {
            name: "c-echo-1",
            title: "C: TCP echo, 1 connection",
            work: load(1),
            target: Target::None,
            ..echo
        },
        Case {
            name: "c-bulk",
            title: "C: bulk data, echoed",
            work: Work::Served(Load::Piped),
            unit: Unit::Rate("MiB/s"),
            contenders: &[Uvtask, Node],
            reference: &[Node],
            target: Target::None,
            ..echo
        },
    ]
}
