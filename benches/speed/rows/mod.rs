//! Every case that is measured, with its target.

mod c_library;
mod callbacks;
mod ecosystem;
mod growth;
mod latency;
mod network;
mod scheduling;
mod sync;
mod system;
mod wide;

use crate::case::Case;
use crate::contenders::Contender::{self, Smol, Tokio, TokioCurrent, Uvtask};

const EVERYONE: &[Contender] = &Contender::ALL;
const RUNTIMES: &[Contender] = &[Uvtask, Tokio, TokioCurrent, Smol];
const BEST: &[Contender] = &[Tokio, TokioCurrent, Smol];
const TOKIOS: &[Contender] = &[Tokio, TokioCurrent];
const UVTASK_AND_TOKIOS: &[Contender] = &[Uvtask, Tokio, TokioCurrent];

/// The cases, in the table's order.
pub(crate) fn all() -> Vec<Case> {
    [
        network::round_trips(),
        network::bulk_and_churn(),
        scheduling::tasks(),
        scheduling::timers(),
        network::at_rest(),
        network::datagrams(),
        sync::channels(),
        system::small_files(),
        callbacks::sockets(),
        callbacks::timers_and_immediates(),
        c_library::sockets(),
        ecosystem::hyper_server(),
        ecosystem::guests(),
        sync::primitives(),
        sync::coordination(),
        system::files(),
        system::processes(),
        system::unix_sockets(),
        system::signals(),
        scheduling::stalls(),
        ecosystem::compat(),
        ecosystem::http_client(),
        wide::sockets(),
        wide::in_process(),
        growth::cases(),
        latency::cases(),
    ]
    .concat()
}
