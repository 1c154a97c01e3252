//! From samples to medians, ratios and verdicts.

use crate::case::{Case, Target};
use crate::contenders::Contender;
use crate::sample::{Sample, median};

/// One contender's samples for one case, a round each.
pub(super) struct Series {
    pub(super) contender: Contender,
    pub(super) samples: Vec<Sample>,
}

impl Series {
    pub(super) fn new(contender: Contender) -> Self {
        let samples = Vec::new();
        Self { contender, samples }
    }

    pub(super) fn median(&self, of: impl Fn(&Sample) -> f64) -> f64 {
        median(self.samples.iter().map(of)).expect("there is at least one round")
    }

    pub(super) fn generator_percent(&self) -> Option<f64> {
        median(self.samples.iter().filter_map(Sample::generator_percent))
    }
}

/// uvtask against the reference. Above 1, uvtask is better.
pub(super) struct Ratio {
    pub(super) against: Contender,
    /// Of each round's own ratio, since the machine's speed drifts more between rounds than in one.
    pub(super) median: f64,
    pub(super) worst_round: f64,
    pub(super) best_round: f64,
}

/// Everything that was measured for one case.
pub(super) struct Outcome {
    pub(super) case: Case,
    pub(super) series: Vec<Series>,
}

impl Outcome {
    pub(super) fn of(&self, contender: Contender) -> Option<&Series> {
        self.series.iter().find(|it| it.contender == contender)
    }

    pub(super) fn figure(&self, series: &Series) -> f64 {
        series.median(|sample| self.case.unit.figure(sample))
    }

    /// Against the best of the references that ran.
    pub(super) fn ratio(&self) -> Option<Ratio> {
        let ours = self.of(Contender::Uvtask)?;
        let references = self.case.reference.iter().filter_map(|&it| self.of(it));
        references
            .map(|theirs| self.ratio_between(ours, theirs))
            .min_by(|a, b| a.median.total_cmp(&b.median))
    }

    fn ratio_between(&self, ours: &Series, theirs: &Series) -> Ratio {
        let unit = self.case.unit;
        let rounds = ours.samples.iter().zip(&theirs.samples);
        let ratios = rounds.map(|(a, b)| unit.advantage(unit.figure(a), unit.figure(b)));
        Ratio {
            against: theirs.contender,
            median: median(ratios.clone()).expect("there is at least one round"),
            worst_round: ratios.clone().fold(f64::INFINITY, f64::min),
            best_round: ratios.fold(f64::NEG_INFINITY, f64::max),
        }
    }

    /// `None` without a target, or if a contender that it depends on was left out.
    pub(super) fn meets_target(&self) -> Option<bool> {
        let all_ran = self.case.reference.iter().all(|&it| self.of(it).is_some());
        let ratio = self.ratio().filter(|_| all_ran);
        match self.case.target {
            Target::None => None,
            Target::Ratio(least) => Some(ratio?.median >= least),
            Target::Level => Some(ratio?.best_round >= 1.0),
            Target::AtMost(most) => Some(self.figure(self.of(Contender::Uvtask)?) <= most),
        }
    }
}
