//! Takes the measurements in turn, each in fresh processes.

mod chart;
mod child;
mod outcome;
mod table;

use std::time::Instant;
use std::{fs, io};

use crate::case::{Case, Work};
use crate::contenders::Contender;
use crate::load::{Load, Server};
use crate::options::Comparison;
use crate::os::CpuClock;
use crate::sample::{Sample, median};
use crate::window::{Timing, Window};
use outcome::{Outcome, Series};

pub(crate) use child::Child;

/// Prints progress to stderr, and then the table to stdout.
pub(crate) fn compare(comparison: &Comparison, timing: Timing) -> io::Result<()> {
    let mut contenders = Contender::ALL.to_vec();
    contenders.retain(|contender| comparison.contenders.contains(contender));
    for missing in contenders.extract_if(.., |contender| !contender.is_installed()) {
        eprintln!("{} is not installed, so it is left out", missing.name());
    }
    let outcomes = comparison
        .cases
        .iter()
        .map(|case| run_rounds(case, &contenders, comparison.rounds, timing))
        .collect::<io::Result<Vec<_>>>()?;
    print!("{}", table::render(&outcomes, &contenders));
    comparison.chart.as_ref().map_or(Ok(()), |path| fs::write(path, chart::render(&outcomes)))
}

fn run_rounds(
    case: &Case,
    contenders: &[Contender],
    rounds: usize,
    timing: Timing,
) -> io::Result<Outcome> {
    let entrants = contenders.iter().filter(|it| case.contenders.contains(it));
    let mut series: Vec<_> = entrants.copied().map(Series::new).collect();
    let count = series.len();
    for round in 0..rounds {
        // The order rotates, so that no contender always goes first.
        for turn in 0..count {
            let Series { contender, samples } = &mut series[(round + turn) % count];
            let label = format!("{} {}/{rounds} {}", case.name, round + 1, contender.name());
            let sample = measure(case, *contender, timing)
                .map_err(|error| io::Error::other(format!("{label}: {error}")))?;
            eprintln!("{label}: {}", table::describe(case.unit, &sample));
            samples.push(sample);
        }
    }
    let case = *case;
    Ok(Outcome { case, series })
}

fn measure(case: &Case, contender: Contender, timing: Timing) -> io::Result<Sample> {
    let mut timing = timing.at_least(case.least);
    timing.warm_up = timing.warm_up.max(contender.least_warm_up());
    let start = || Child::start(&["--run", case.name, contender.name()], timing);
    match case.work {
        Work::InProcess(_) => Sample::from_json(&start()?.read_line()?),
        Work::Served(Load::FirstByte) => time_start_ups(start, timing),
        Work::Served(_) => {
            let mut server = start()?;
            let (address, pid) = announcement(&mut server)?;
            let arguments = ["--load", case.name, &address, &pid.to_string()];
            Sample::from_json(&Child::start(&arguments, timing)?.read_line()?)
        }
    }
}

fn announcement(server: &mut Child) -> io::Result<(String, libc::pid_t)> {
    let line = server.read_line()?;
    let announced = line.trim_end().rsplit_once(' ');
    let (address, pid) = announced.ok_or_else(|| io::Error::other("it gave no address"))?;
    Ok((address.to_owned(), pid.parse().map_err(io::Error::other)?))
}

/// The reading is in microseconds. The driver is the client, since starting one would be timed too.
fn time_start_ups(start: impl Fn() -> io::Result<Child>, timing: Timing) -> io::Result<Sample> {
    let mut cpu_seconds = Vec::new();
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let started = Instant::now();
        let mut process = start()?;
        let (address, pid) = announcement(&mut process)?;
        let _connection = Server { address: address.as_str().into(), pid }.echo_one_byte()?;
        window.record(started.elapsed().as_secs_f64() * 1e6);
        cpu_seconds.push(CpuClock::of_process(pid)?.total().as_secs_f64());
    }
    let mut sample = window.finish();
    // The window's own figure is the driver's.
    sample.cpu_seconds = median(cpu_seconds).unwrap_or_default() * sample.operations;
    Ok(sample)
}
