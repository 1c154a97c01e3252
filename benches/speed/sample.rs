//! The result of one measurement, as a child reports it to the driver.

use std::io;

use serde_json::{Value, json};

/// What happened during one measured window.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub(crate) operations: f64,
    pub(crate) seconds: f64,
    /// User and system time of all the contender's threads.
    pub(crate) cpu_seconds: f64,
    /// The same for the load generator, if there is one.
    pub(crate) generator_cpu_seconds: Option<f64>,
    /// For cases that measure something other than speed.
    pub(crate) reading: f64,
}

impl Sample {
    pub(crate) fn cpu_nanos_per_operation(&self) -> f64 {
        self.cpu_seconds * 1e9 / self.operations
    }

    /// The share of a core that the generator used. Near 100, it was the limit.
    pub(crate) fn generator_percent(&self) -> Option<f64> {
        Some(self.generator_cpu_seconds? * 100.0 / self.seconds)
    }

    pub(crate) fn to_json(self) -> Value {
        json!({
            "operations": self.operations,
            "seconds": self.seconds,
            "cpuSeconds": self.cpu_seconds,
            "generatorCpuSeconds": self.generator_cpu_seconds,
            "reading": self.reading,
        })
    }

    pub(crate) fn from_json(line: &str) -> io::Result<Self> {
        let fields: Value = serde_json::from_str(line)?;
        let required = |name: &str| {
            let missing = || io::Error::other(format!("no `{name}` in {fields}"));
            fields[name].as_f64().ok_or_else(missing)
        };
        Ok(Self {
            operations: required("operations")?,
            seconds: required("seconds")?,
            cpu_seconds: required("cpuSeconds")?,
            generator_cpu_seconds: fields["generatorCpuSeconds"].as_f64(),
            reading: required("reading")?,
        })
    }
}

/// The median, unless there are no values.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    Some(values[last / 2].midpoint(values[last.div_ceil(2)]))
}
