//! Measures uvtask against tokio, smol, plain libuv and Node, and prints one Markdown table.
//!
//! `cargo bench --features http --bench speed -- --help` lists the flags and the cases.
//!
//! Each measurement runs in a fresh process: the [`driver`] starts this binary again as a server
//! with a [`load`] generator, or to run a [`workload`] in process. It needs Linux.
//!
//! To add a row, list its cases in [`rows`]. Work of a new kind is a variant of
//! [`workload::Workload`], or of [`service::Service`] and [`load::Load`].

mod case;
mod contenders;
mod driver;
mod ecosystem;
mod load;
mod options;
mod origin;
mod os;
mod primitives;
mod rows;
mod runtime;
mod sample;
mod scratch;
mod service;
mod system;
mod window;
mod workload;

use std::io;
use std::process::ExitCode;

use case::{Case, Setup};
use options::{Options, Role};

fn main() -> ExitCode {
    match Options::parse(std::env::args().skip(1)).and_then(play_role) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("speed: {error}");
            ExitCode::FAILURE
        }
    }
}

fn play_role(options: Options) -> io::Result<()> {
    match options.role {
        Role::Nothing => {}
        Role::Help => print!("{}", options::help()),
        Role::Compare(comparison) => driver::compare(&comparison, options.timing)?,
        Role::Run { contender, case } => {
            prepare_process(&case)?;
            println!("{}", contender.run(&case, options.timing)?.to_json());
        }
        Role::Origin(protocol) => origin::serve(protocol)?,
        Role::Load { case, server } => {
            prepare_process(&case)?;
            println!("{}", load::run(&case, &server, options.timing)?.to_json());
        }
    }
    Ok(())
}

/// Must come before any thread starts, so that every thread inherits the affinity.
fn prepare_process(case: &Case) -> io::Result<()> {
    if case.setup == Setup::OneCore {
        os::pin_to_one_core()?;
    }
    os::raise_descriptor_limit()
}
