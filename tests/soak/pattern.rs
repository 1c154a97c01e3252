//! Bytes that depend on their stream and their position, so that a loss, a repeat or a mix-up shows.

use std::sync::LazyLock;

/// A prime, so that no buffer's size is a multiple of it.
const PERIOD: usize = 262_139;

/// Two periods, so that a piece never wraps.
static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut noise = vec![0; PERIOD];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    noise.repeat(2)
});

pub(crate) struct Pattern {
    seed: u32,
    pub(crate) position: usize,
}

impl Pattern {
    pub(crate) fn new(seed: u32) -> Self {
        Self { seed, position: 0 }
    }

    /// The next `length` bytes, up to a period of them.
    pub(crate) fn take(&mut self, length: usize) -> &'static [u8] {
        let start = (self.seed as usize % PERIOD + self.position) % PERIOD;
        self.position += length;
        &NOISE[start..start + length]
    }

    #[track_caller]
    pub(crate) fn check(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(PERIOD) {
            let (start, due) = (self.position, self.take(piece.len()));
            if piece != due {
                let good = piece.iter().zip(due).take_while(|(got, due)| got == due).count();
                panic!("byte {} of stream {} is lost or wrong", start + good, self.seed);
            }
        }
    }
}
