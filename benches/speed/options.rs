//! The command line.

use std::io;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::case::Case;
use crate::contenders::Contender;
use crate::load::{Address, Server};
use crate::origin::Protocol;
use crate::rows;
use crate::window::Timing;

const USAGE: &str = "\
Usage: cargo bench --features http --bench speed -- [FLAGS] [ROW | CASE]...
       cargo bench --features http --bench speed -- [FLAGS] --run CASE CONTENDER
       cargo bench --features http --bench speed -- [FLAGS] --load CASE ADDRESS PID
       cargo bench --features http --bench speed -- --origin http|https

The first form compares the contenders, on every row if none is named. The ROW `rows` stands
for all the numbered ones.
--run starts one contender alone, for a profiler. If the case has a server, it prints ADDRESS (a
port, or a Unix socket's path) and PID and serves until killed, and --load drives it.
--origin is the server that an HTTP client's case starts for itself.

Flags:
  --rounds N        measurements of each contender (default 9)
  --seconds S       length of a measurement (default 0.3)
  --warm-up S       work before a measurement (default 0.05; Node gets at least 0.2)
  --only NAME,NAME  compare only these contenders
  --chart FILE      also draw the numbered rows' ratios, as SVG

Some cases have a least warm-up and length of their own.
";

const DEFAULT_ROUNDS: usize = 9;
const DEFAULT_TIMING: Timing =
    Timing { warm_up: Duration::from_millis(50), measured: Duration::from_millis(300) };

/// What this process was asked to do, and for how long.
pub(crate) struct Options {
    pub(crate) role: Role,
    pub(crate) timing: Timing,
}

/// The part that this process plays.
pub(crate) enum Role {
    /// Started by `cargo test`.
    Nothing,
    Help,
    Compare(Comparison),
    Run {
        contender: Contender,
        case: Case,
    },
    Load {
        case: Case,
        server: Server,
    },
    Origin(Protocol),
}

/// What to put in the table.
pub(crate) struct Comparison {
    pub(crate) cases: Vec<Case>,
    pub(crate) contenders: Vec<Contender>,
    pub(crate) rounds: usize,
    pub(crate) chart: Option<PathBuf>,
}

impl Options {
    pub(crate) fn parse(arguments: impl Iterator<Item = String>) -> io::Result<Self> {
        let (bench_flags, arguments): (Vec<_>, Vec<_>) =
            arguments.partition(|argument| argument == "--bench");
        let has_role =
            |argument: &String| matches!(&**argument, "--run" | "--load" | "--origin" | "--help");
        let mut timing = DEFAULT_TIMING;
        if bench_flags.is_empty() && !arguments.iter().any(has_role) {
            // Any arguments are meant for the test harness.
            let role = Role::Nothing;
            return Ok(Self { role, timing });
        }

        let mut role = None;
        let mut selectors = Vec::new();
        let mut contenders = Contender::ALL.to_vec();
        let mut rounds = DEFAULT_ROUNDS;
        let mut chart = None;
        let mut arguments = arguments.iter().map(String::as_str);
        while let Some(argument) = arguments.next() {
            let mut value = || {
                let missing = || invalid(format!("{argument} lacks a value"));
                arguments.next().ok_or_else(missing)
            };
            match argument {
                "--help" => role = Some(Role::Help),
                "--rounds" => rounds = number::<std::num::NonZeroUsize>(value()?)?.get(),
                "--seconds" => timing.measured = seconds(value()?)?,
                "--warm-up" => timing.warm_up = seconds(value()?)?,
                "--chart" => chart = Some(value()?.into()),
                "--only" => {
                    let names = value()?.split(',');
                    contenders = names.map(contender).collect::<io::Result<_>>()?;
                }
                "--run" => {
                    let (case, contender) = (case(value()?)?, contender(value()?)?);
                    role = Some(Role::Run { contender, case });
                }
                "--load" => {
                    let case = case(value()?)?;
                    let (address, pid) = (Address::from(value()?), number(value()?)?);
                    let server = Server { address, pid };
                    role = Some(Role::Load { case, server });
                }
                "--origin" => role = Some(Role::Origin(protocol(value()?)?)),
                selector => selectors.push(selector),
            }
        }
        let role = role.unwrap_or(Role::Compare(Comparison {
            cases: select(&selectors)?,
            contenders,
            rounds,
            chart,
        }));
        Ok(Self { role, timing })
    }
}

/// The usage, followed by the names that it accepts.
pub(crate) fn help() -> String {
    let contenders = Contender::ALL.map(Contender::name).join(", ");
    let mut text = format!("{USAGE}\nContenders: {contenders}\n\nRows and their cases:\n");
    for case in rows::all() {
        text += &format!("  {:<7} {:<22} {}\n", case.row, case.name, case.title);
    }
    text
}

fn select(selectors: &[&str]) -> io::Result<Vec<Case>> {
    let selects = |selector: &str, case: &Case| match selector {
        "rows" => case.is_numbered(),
        _ => selector == case.row || selector == case.name,
    };
    let mut cases = rows::all();
    for selector in selectors {
        if !cases.iter().any(|case| selects(selector, case)) {
            return Err(invalid(format!("unknown row, case or flag `{selector}`")));
        }
    }
    if !selectors.is_empty() {
        cases.retain(|case| selectors.iter().any(|selector| selects(selector, case)));
    }
    Ok(cases)
}

fn case(name: &str) -> io::Result<Case> {
    let found = rows::all().into_iter().find(|case| case.name == name);
    found.ok_or_else(|| invalid(format!("unknown case `{name}`")))
}

fn contender(name: &str) -> io::Result<Contender> {
    let found = Contender::ALL.into_iter().find(|it| it.name() == name);
    found.ok_or_else(|| invalid(format!("unknown contender `{name}`")))
}

fn protocol(scheme: &str) -> io::Result<Protocol> {
    let found = Protocol::ALL.into_iter().find(|it| it.scheme() == scheme);
    found.ok_or_else(|| invalid(format!("unknown scheme `{scheme}`")))
}

fn number<T: FromStr>(text: &str) -> io::Result<T> {
    text.parse().map_err(|_| invalid(format!("`{text}` is not a valid number here")))
}

fn seconds(text: &str) -> io::Result<Duration> {
    Duration::try_from_secs_f64(number(text)?)
        .map_err(|_| invalid(format!("`{text}` is not a valid number of seconds")))
}

fn invalid(problem: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, format!("{problem}; see --help"))
}
