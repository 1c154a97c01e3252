//! Times a stretch of work, and the CPU that it took.

use std::io;
use std::time::{Duration, Instant};

use crate::os::CpuClock;
use crate::sample::{Sample, median};

/// How long a measurement takes.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) warm_up: Duration,
    pub(crate) measured: Duration,
}

impl Timing {
    /// As a case's least timing, it leaves the choice to the flags.
    pub(crate) const ANY: Self = Self { warm_up: Duration::ZERO, measured: Duration::ZERO };

    pub(crate) fn at_least(self, least: Self) -> Self {
        Self {
            warm_up: self.warm_up.max(least.warm_up),
            measured: self.measured.max(least.measured),
        }
    }
}

/// A stopwatch for elapsed and CPU time.
pub(crate) struct Meter {
    contender: CpuClock,
    generator: Option<CpuClock>,
    started: Instant,
}

impl Meter {
    /// For a contender that measures itself.
    pub(crate) fn of_this_process() -> Self {
        Self { contender: CpuClock::of_this_process(), generator: None, started: Instant::now() }
    }

    /// For a load generator, which measures its server and itself.
    pub(crate) fn of_server(pid: libc::pid_t) -> io::Result<Self> {
        Ok(Self {
            contender: CpuClock::of_process(pid)?,
            generator: Some(CpuClock::of_this_process()),
            started: Instant::now(),
        })
    }

    fn restart(&mut self) {
        self.contender.restart();
        if let Some(generator) = &mut self.generator {
            generator.restart();
        }
        self.started = Instant::now();
    }

    pub(crate) fn sample(&self, operations: f64, reading: f64) -> Sample {
        let seconds = |clock: &CpuClock| clock.elapsed().as_secs_f64();
        Sample {
            operations,
            seconds: self.started.elapsed().as_secs_f64(),
            cpu_seconds: seconds(&self.contender),
            generator_cpu_seconds: self.generator.as_ref().map(seconds),
            reading,
        }
    }
}

/// Leads a loop through its warm-up and then its measured part:
/// `while window.is_open() { work(); window.count(1); }`.
pub(crate) struct Window {
    meter: Meter,
    timing: Timing,
    warming_up: bool,
    operations: usize,
    readings: Vec<f64>,
}

impl Window {
    pub(crate) fn new(mut meter: Meter, timing: Timing) -> Self {
        meter.restart();
        Self { meter, timing, warming_up: true, operations: 0, readings: Vec::new() }
    }

    pub(crate) fn in_process(timing: Timing) -> Self {
        Self::new(Meter::of_this_process(), timing)
    }

    /// Whether to go round again. It stays open until something has been measured.
    pub(crate) fn is_open(&mut self) -> bool {
        let elapsed = self.meter.started.elapsed();
        if self.warming_up && elapsed >= self.timing.warm_up {
            self.warming_up = false;
            self.meter.restart();
        }
        self.operations == 0 || elapsed < self.timing.measured
    }

    pub(crate) fn count(&mut self, operations: usize) {
        if !self.warming_up {
            self.operations += operations;
        }
    }

    /// Counts one operation. The sample's reading is the median of those recorded.
    pub(crate) fn record(&mut self, reading: f64) {
        self.record_many(1, reading);
    }

    /// Counts several operations that share one reading.
    pub(crate) fn record_many(&mut self, operations: usize, reading: f64) {
        self.count(operations);
        if !self.warming_up {
            self.readings.push(reading);
        }
    }

    pub(crate) fn finish(self) -> Sample {
        let mut sample = self.meter.sample(self.operations as f64, 0.0);
        sample.reading = median(self.readings).unwrap_or_default();
        sample
    }
}
