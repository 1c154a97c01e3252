//! Results as text.

use super::outcome::{Outcome, Series};
use crate::case::{Target, Unit};
use crate::contenders::Contender;
use crate::sample::Sample;

const LEGEND: &str = "\
Figures are medians, with the contender's CPU time per operation in brackets. A ratio above 1 \
favours uvtask; it is the median of the rounds' ratios, and its spread runs from the worst to the \
best. Generator CPU is the share of a \
core that the load generator used with uvtask, then with the reference: near 100%, it was the \
limit.";

/// One Markdown table, with a line for each outcome.
pub(super) fn render(outcomes: &[Outcome], contenders: &[Contender]) -> String {
    let mut headings = vec!["Row", "Case", "Unit"];
    headings.extend(contenders.iter().map(|contender| contender.name()));
    headings.extend(["Generator CPU", "Ratio", "Spread", "Target", "Result"]);

    let mut table = format!("| {} |\n", headings.join(" | "));
    table += &format!("|{}\n", "---|".repeat(headings.len()));
    for outcome in outcomes {
        let cells = cells(outcome, contenders).map(|cell| cell.unwrap_or_else(|| "-".to_owned()));
        table += &format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "));
    }
    format!("{table}\n{LEGEND}\n")
}

/// One sample, for the progress report.
pub(super) fn describe(unit: Unit, sample: &Sample) -> String {
    let figure = number(unit.figure(sample));
    let cpu = time(sample.cpu_nanos_per_operation());
    let mut text = format!("{figure} {}, CPU {cpu} an operation", unit.label());
    if let Some(percent) = sample.generator_percent() {
        text += &format!(", generator {percent:.0}%");
    }
    text
}

fn cells(outcome: &Outcome, contenders: &[Contender]) -> impl Iterator<Item = Option<String>> {
    let case = &outcome.case;
    let labels = [case.row, case.title, case.unit.label()].map(|label| Some(label.to_owned()));
    let figures = contenders.iter().map(|&contender| {
        let series = outcome.of(contender)?;
        let cpu = time(series.median(Sample::cpu_nanos_per_operation));
        Some(format!("{} ({cpu})", number(outcome.figure(series))))
    });
    let ratio = outcome.ratio();
    let ratio = ratio.as_ref();
    let verdict = |is_met| if is_met { "met" } else { "**short**" };
    let judgement = [
        generator_use(outcome, ratio.map(|ratio| ratio.against)),
        ratio.map(|ratio| format!("{:.2}x {}", ratio.median, ratio.against.name())),
        ratio.map(|ratio| format!("{:.2} to {:.2}", ratio.worst_round, ratio.best_round)),
        target(case.target),
        outcome.meets_target().map(verdict).map(str::to_owned),
    ];
    labels.into_iter().chain(figures).chain(judgement)
}

fn generator_use(outcome: &Outcome, reference: Option<Contender>) -> Option<String> {
    let compared = [Contender::Uvtask].into_iter().chain(reference);
    compared
        .filter_map(|contender| outcome.of(contender).and_then(Series::generator_percent))
        .map(|percent| format!("{percent:.0}%"))
        .reduce(|ours, theirs| format!("{ours}, {theirs}"))
}

fn target(target: Target) -> Option<String> {
    match target {
        Target::None => None,
        Target::Ratio(least) => Some(format!("{least:.2}x")),
        Target::Level => Some("1.00x within the spread".to_owned()),
        Target::AtMost(most) => Some(format!("at most {most}")),
    }
}

fn number(value: f64) -> String {
    match value.abs() {
        1e6.. => format!("{}M", three_digits(value / 1e6)),
        1e4.. => format!("{}k", three_digits(value / 1e3)),
        _ => three_digits(value),
    }
}

fn time(nanos: f64) -> String {
    match nanos {
        1e6.. => format!("{} ms", three_digits(nanos / 1e6)),
        1e3.. => format!("{} us", three_digits(nanos / 1e3)),
        _ => format!("{} ns", three_digits(nanos)),
    }
}

fn three_digits(value: f64) -> String {
    let decimals = match value.abs() {
        0.0 | 100.0.. => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}
