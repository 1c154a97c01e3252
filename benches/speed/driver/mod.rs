//! Takes the measurements in turn, each in fresh processes.

mod child;
mod outcome;
mod table;

use std::io;

use crate::case::{Case, Work};
use crate::contenders::Contender;
use crate::options::Comparison;
use crate::sample::Sample;
use crate::window::Timing;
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
    Ok(())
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

fn measure(case: &Case, contender: Contender, mut timing: Timing) -> io::Result<Sample> {
    timing.warm_up = timing.warm_up.max(contender.least_warm_up());
    let mut measured = Child::start(&["--run", case.name, contender.name()], timing)?;
    let line = measured.read_line()?;
    match case.work {
        Work::InProcess(_) => Sample::from_json(&line),
        Work::Served(_) => {
            let announced = line.trim_end().rsplit_once(' ');
            let (address, pid) = announced.ok_or_else(|| io::Error::other("it gave no address"))?;
            let arguments = ["--load", case.name, address, pid];
            Sample::from_json(&Child::start(&arguments, timing)?.read_line()?)
        }
    }
}
