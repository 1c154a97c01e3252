//! Timers and immediates in Node's style, which only uvtask and Node have.

/// Delays run from 1 ms to this, in turn.
pub(crate) const LONGEST_DELAY_MS: usize = 10;

/// One step queues [`count`](Self::count) callbacks, and ends when none is left.
#[derive(Clone, Copy)]
pub(crate) enum CallbackWork {
    FireTimers,
    /// All are set before the first is cleared.
    ClearTimers,
    Immediates,
    /// Each immediate queues the next.
    ImmediateChain,
}

impl CallbackWork {
    pub(crate) fn count(self) -> usize {
        match self {
            Self::FireTimers | Self::ClearTimers | Self::Immediates => 1_000_000,
            // Each link takes a whole turn of the loop, so a million would take Node seconds.
            Self::ImmediateChain => 100_000,
        }
    }
}
