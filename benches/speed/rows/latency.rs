//! The slowest replies, and the first.

use std::time::Duration;

use super::UVTASK_AND_TOKIOS;
use crate::case::{Case, Setup, Target, Unit, Work};
use crate::contenders::Contender::Tokio;
use crate::load::Load;
use crate::window::Timing;

pub(super) fn cases() -> Vec<Case> {
    let case = |name, title, load| Case {
        row: "latency",
        name,
        title,
        work: Work::Served(load),
        setup: Setup::Default,
        unit: Unit::Reading("us"),
        contenders: UVTASK_AND_TOKIOS,
        reference: &[Tokio],
        target: Target::Ratio(1.0),
        // Even a second has only 20 replies beyond p99.9.
        least: Timing { measured: Duration::from_secs(1), ..Timing::ANY },
    };
    let calm = |quantile| Load::OpenLoop { quantile, has_busy_neighbour: false };
    let busy = |quantile| Load::OpenLoop { quantile, has_busy_neighbour: true };
    vec![
        case("p99", "p99 of echoes at 20,000 requests/s", calm(0.99)),
        case("p999", "p99.9 of echoes at 20,000 requests/s", calm(0.999)),
        case("p99-busy", "p99 of echoes, beside tasks that compute", busy(0.99)),
        case("p999-busy", "p99.9 of echoes, beside tasks that compute", busy(0.999)),
        case("start-up", "From starting the process to the first echoed byte", Load::FirstByte),
    ]
}
