//! Files, child processes, Unix sockets and signals.

use super::{BEST, RUNTIMES};
use crate::case::{Case, Setup, Target, Unit, Work};
use crate::contenders::Contender::{self, Node, Smol, Tokio, TokioCurrent, Uvtask};
use crate::load::Load;
use crate::window::Timing;
use crate::workload::{FileWork, Raiser, Workload};

const RUNTIMES_AND_NODE: &[Contender] = &[Uvtask, Tokio, TokioCurrent, Smol, Node];

pub(super) fn small_files() -> Vec<Case> {
    let read = Case {
        row: "15",
        name: "file-small",
        title: "Read a cached file of 4 KiB",
        work: Work::InProcess(Workload::Files(FileWork::ReadSmall)),
        setup: Setup::Default,
        unit: Unit::Time("ns/file"),
        contenders: RUNTIMES_AND_NODE,
        reference: BEST,
        target: Target::Ratio(5.0),
        least: Timing::ANY,
    };
    vec![
        read,
        Case {
            name: "file-floor",
            title: "Read a cached file, the floor: bare `openat2`, `fstat`, `preadv2` and `close`",
            work: Work::InProcess(Workload::Files(FileWork::ReadSmallBare)),
            contenders: &[Uvtask],
            reference: &[],
            target: Target::None,
            ..read
        },
    ]
}

fn os_case(name: &'static str, title: &'static str, work: Work, unit: Unit) -> Case {
    Case {
        row: "os",
        name,
        title,
        work,
        setup: Setup::Default,
        unit,
        contenders: RUNTIMES_AND_NODE,
        reference: &[Tokio, TokioCurrent, Node],
        target: Target::Ratio(1.0),
        least: Timing::ANY,
    }
}

pub(super) fn files() -> Vec<Case> {
    let case = |name, title, work, unit| {
        os_case(name, title, Work::InProcess(Workload::Files(work)), unit)
    };
    let file = Unit::Reading("ms/file");
    vec![
        case("file-read", "Read a cached file of 16 MiB whole", FileWork::ReadWhole, file),
        case("file-write", "Write a file of 16 MiB whole", FileWork::WriteWhole, file),
        case("file-read-64k", "Read 16 MiB in pieces of 64 KiB", FileWork::ReadPieces, file),
        case("file-write-64k", "Write 16 MiB in pieces of 64 KiB", FileWork::WritePieces, file),
        case("file-lines", "Read a file of 100,000 lines, line by line", FileWork::ReadLines, file),
        case("metadata", "Metadata of one path", FileWork::Metadata, Unit::Time("ns/call")),
        case(
            "read-dir",
            "List 10,000 entries, with names and types",
            FileWork::List,
            Unit::Reading("ms/listing"),
        ),
    ]
}

pub(super) fn processes() -> Vec<Case> {
    let case = |name, title, workload| {
        os_case(name, title, Work::InProcess(workload), Unit::Reading("ms/child"))
    };
    vec![
        case("child-status", "Spawn `true` and wait for its status", Workload::ChildStatus),
        case("child-output", "Spawn a child and collect 1 MiB of output", Workload::ChildOutput),
    ]
}

pub(super) fn unix_sockets() -> Vec<Case> {
    let case = |name, title, connections| {
        let work = Work::Served(Load::UnixEcho { connections });
        os_case(name, title, work, Unit::Rate("round trips/s"))
    };
    vec![
        case("unix-echo-1", "Unix-socket round trips, 1 connection, 64 B", 1),
        case("unix-echo-64", "Unix-socket echo, 64 connections", 64),
    ]
}

pub(super) fn signals() -> Vec<Case> {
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
        least: Timing::ANY,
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
