//! hyper, other crates' executors and traits, and the HTTP client.

use super::{BEST, RUNTIMES, TOKIOS, UVTASK_AND_TOKIOS};
use crate::case::{Case, Setup, Target, Unit, Work};
use crate::contenders::Contender::{Libuv, Tokio, TokioCurrent, Uvtask};
use crate::load::{Exchange, Load};
use crate::origin::Protocol::{Http1, Http2OverTls};
use crate::origin::Resource::{Download, Small, Upload};
use crate::window::Timing;
use crate::workload::{Fetch, Workload};

const MIB: usize = 1 << 20;

fn round_trips(exchange: Exchange, connections: usize) -> Work {
    Work::Served(Load::RoundTrips { exchange, connections })
}

pub(super) fn hyper_server() -> Vec<Case> {
    let hello = Case {
        row: "17",
        name: "hyper-64",
        title: "hyper's HTTP/1 server, 64 connections",
        work: round_trips(Exchange::Hello, 64),
        setup: Setup::Default,
        unit: Unit::Rate("requests/s"),
        contenders: UVTASK_AND_TOKIOS,
        reference: &[Tokio],
        target: Target::Ratio(1.15),
        least: Timing::ANY,
    };
    vec![
        hello,
        Case {
            name: "hyper-1",
            title: "hyper's HTTP/1 server, 1 connection",
            work: round_trips(Exchange::Hello, 1),
            reference: TOKIOS,
            target: Target::None,
            ..hello
        },
        Case {
            name: "hyper-1m",
            title: "hyper's HTTP/1 server, responses of 1 MiB",
            work: Work::Served(Load::Pages { len: MIB }),
            unit: Unit::Rate("MiB/s"),
            reference: TOKIOS,
            target: Target::Ratio(0.9),
            ..hello
        },
    ]
}

pub(super) fn guests() -> Vec<Case> {
    let echo = Case {
        row: "18",
        name: "guest-64",
        title: "TCP echo on tokio's executor, 64 connections",
        work: round_trips(Exchange::Echo, 64),
        setup: Setup::OnTokio,
        unit: Unit::Rate("round trips/s"),
        contenders: &[Uvtask, Tokio, Libuv],
        reference: &[Libuv],
        target: Target::Ratio(0.75),
        least: Timing::ANY,
    };
    vec![
        echo,
        Case {
            name: "guest-64-current",
            title: "TCP echo on tokio's current-thread executor, 64 connections",
            setup: Setup::OnTokioCurrent,
            contenders: &[Uvtask, TokioCurrent, Libuv],
            target: Target::None,
            ..echo
        },
        Case {
            name: "guest-1",
            title: "TCP echo on tokio's executor, 1 connection",
            work: round_trips(Exchange::Echo, 1),
            target: Target::None,
            ..echo
        },
    ]
}

pub(super) fn compat() -> Vec<Case> {
    let echo = Case {
        row: "compat",
        name: "compat-echo-64",
        title: "tokio's traits: TCP echo, 64 connections",
        work: round_trips(Exchange::Echo, 64),
        setup: Setup::ThroughCompat,
        unit: Unit::Rate("round trips/s"),
        contenders: RUNTIMES,
        reference: BEST,
        target: Target::Ratio(0.9),
        least: Timing::ANY,
    };
    let bulk = |name, title, load| Case {
        name,
        title,
        work: Work::Served(load),
        unit: Unit::Rate("MiB/s"),
        ..echo
    };
    vec![
        echo,
        bulk("compat-write-1m", "tokio's traits: writes of 1 MiB", Load::Download { chunk: MIB }),
        bulk("compat-read-1m", "tokio's traits: reads of 1 MiB", Load::Upload { chunk: MIB }),
        Case {
            name: "compat-copy",
            title: "`tokio::io::copy` of a cached file of 16 MiB",
            work: Work::InProcess(Workload::CopyFile),
            unit: Unit::Reading("ms/file"),
            contenders: UVTASK_AND_TOKIOS,
            reference: TOKIOS,
            ..echo
        },
    ]
}

pub(super) fn http_client() -> Vec<Case> {
    let case = |name, title, protocol, resource, tasks| Case {
        row: "http",
        name,
        title,
        work: Work::InProcess(Workload::Fetch(Fetch { protocol, resource, tasks })),
        setup: Setup::Default,
        unit: match resource {
            Small => Unit::Rate("requests/s"),
            Download | Upload => Unit::Reading("ms/request"),
        },
        contenders: UVTASK_AND_TOKIOS,
        reference: TOKIOS,
        target: Target::Ratio(1.0),
        least: Timing::ANY,
    };
    vec![
        case("http-1", "GET 100 B, one at a time", Http1, Small, 1),
        case("http-32", "GET 100 B, 32 at a time", Http1, Small, 32),
        case("http-download", "GET 16 MiB", Http1, Download, 1),
        case("http-upload", "POST 16 MiB", Http1, Upload, 1),
        case("h2-32", "HTTP/2 over TLS: GET 100 B, 32 at a time", Http2OverTls, Small, 32),
        case("h2-download", "HTTP/2 over TLS: GET 16 MiB", Http2OverTls, Download, 1),
    ]
}
