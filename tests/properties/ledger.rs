//! The record of one connection: what each end wrote, read and did. An end notes what it is about to
//! do before it does it, so that every error finds its cause here.

use std::io;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use fastrand::Rng;
use uvtask::Bytes;

/// A message is a line: its number in this many digits, some letters, and a semicolon.
pub(crate) const DIGITS: usize = 4;
pub(crate) const LONGEST: usize = 400_000;

/// How many messages one writer makes at most, and how many writers an end has.
pub(crate) const MOST_MESSAGES: usize = 16;
pub(crate) const MOST_WRITERS: usize = 3;

/// Low enough that a hasty writer now and then meets it.
pub(crate) const QUEUE_LIMIT: usize = 768 << 10;

static LETTERS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut random = Rng::with_seed(0);
    (0..LONGEST).map(|_| random.u8(b'a'..=b'z')).collect()
});

/// What its writer knows of a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fate {
    /// It failed or was given up, and may have gone out all the same.
    Unknown,
    /// It is going out in several writes, so the stream may end between them.
    Piecemeal,
    Unsent,
    Queued,
    InKernel,
}

pub(crate) struct Message {
    pub(crate) bytes: Bytes,
    pub(crate) fate: Fate,
    pub(crate) began_at: usize,
    /// From when on its place in the stream was fixed.
    pub(crate) placed_at: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Record {
    pub(crate) written: Vec<Message>,
    /// What each of its readers took.
    pub(crate) transcripts: Vec<Vec<u8>>,
    pub(crate) saw_clean_end: bool,
    /// It has begun to end its writing side, in any way.
    pub(crate) is_ending: bool,
    /// It may have stopped reading before the end.
    pub(crate) has_left: bool,
    /// It may have thrown queued bytes away, or refused some.
    pub(crate) has_cut: bool,
    clock: usize,
}

#[derive(Default)]
pub(crate) struct Ledger {
    pub(crate) ends: [Record; 2],
    pub(crate) complaints: Vec<String>,
}

/// One end's access to the ledger.
#[derive(Clone)]
pub(crate) struct Pen {
    ledger: Arc<Mutex<Ledger>>,
    side: usize,
}

impl Pen {
    pub(crate) fn pair() -> [Self; 2] {
        let ledger = Arc::default();
        [0, 1].map(|side| Self { ledger: Arc::clone(&ledger), side })
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    fn own<T>(&self, change: impl FnOnce(&mut Record) -> T) -> T {
        change(&mut self.ledger().ends[self.side])
    }

    fn require(&self, what: impl Fn() -> String, holds: impl FnOnce(&Record, &Record) -> bool) {
        let mut ledger = self.ledger();
        if !holds(&ledger.ends[self.side], &ledger.ends[1 - self.side]) {
            ledger.complaints.push(format!("end {}: {}", self.side, what()));
        }
    }

    /// The next message and its number. The sizes lie on both sides of the stream's thresholds.
    pub(crate) fn compose(&self, random: &mut Rng) -> (usize, Bytes) {
        let most = [8, 8, 200, 200, 5_000, 20_000, 100_000, LONGEST - 8][random.usize(..8)];
        let length = random.usize(..most);
        let letters = &LETTERS[random.usize(..LONGEST - length)..][..length];
        self.own(|own| {
            let number = own.written.len();
            let bytes = [format!("{number:0DIGITS$}").as_bytes(), letters, b";\n"].concat();
            let bytes = Bytes::from(bytes);
            own.clock += 1;
            let (fate, began_at) = (Fate::Unknown, own.clock);
            own.written.push(Message { bytes: bytes.clone(), fate, began_at, placed_at: None });
            let unfinished = own.written.iter().filter(|sent| sent.fate != Fate::InKernel);
            let most_queued: usize = unfinished.map(|sent| sent.bytes.len() + 1024).sum();
            own.has_cut |= most_queued >= QUEUE_LIMIT;
            (number, bytes)
        })
    }

    pub(crate) fn settle(&self, number: usize, fate: Fate) {
        self.own(|own| {
            own.clock += 1;
            own.written[number].fate = fate;
            if matches!(fate, Fate::Queued | Fate::InKernel) {
                own.written[number].placed_at.get_or_insert(own.clock);
            }
        });
    }

    /// For a send that has returned, and whose outcome may never be asked for.
    pub(crate) fn hand_over(&self, number: usize) {
        if !self.own(|own| own.is_ending) {
            self.settle(number, Fate::Queued);
        }
    }

    pub(crate) fn conclude(&self, number: usize, outcome: io::Result<()>, success: Fate) {
        match outcome {
            Ok(()) => self.settle(number, success),
            Err(error) => self.write_failed(&error),
        }
    }

    pub(crate) fn write_failed(&self, error: &io::Error) {
        self.require(
            || format!("a write failed for no reason: {error}"),
            |own, peer| {
                is_plausible(error, own)
                    && (own.is_ending || own.has_cut || peer.has_cut || peer.has_left)
            },
        );
    }

    pub(crate) fn read_failed(&self, error: &io::Error) {
        self.require(
            || format!("a read failed for no reason: {error}"),
            |own, peer| {
                let is_refused = |message: &Message| message.fate == Fate::Unknown;
                let a_send_may_have_failed = peer.has_left && !own.written.is_empty()
                    || own.is_ending && own.written.iter().any(is_refused);
                is_plausible(error, own)
                    && (own.has_left || own.has_cut || peer.has_cut || a_send_may_have_failed)
            },
        );
    }

    pub(crate) fn complain_unless(&self, holds: bool, what: &str) {
        self.require(|| what.to_owned(), |_, _| holds);
    }

    /// A new reader's number.
    pub(crate) fn add_reader(&self) -> usize {
        self.own(|own| {
            own.transcripts.push(Vec::new());
            own.transcripts.len() - 1
        })
    }

    pub(crate) fn took(&self, reader: usize, bytes: &[u8]) {
        self.own(|own| own.transcripts[reader].extend_from_slice(bytes));
    }

    /// Puts the line's ending back, unless the stream ended inside it.
    pub(crate) fn took_line(&self, reader: usize, line: &str) {
        self.took(reader, line.as_bytes());
        if self.own(|own| own.transcripts[reader].ends_with(b";")) {
            self.took(reader, b"\n");
        }
    }

    pub(crate) fn saw_clean_end(&self) {
        self.own(|own| own.saw_clean_end = true);
        // A callback socket that meets an error closes before its handler can say so.
        self.require(
            || "the stream ended though the peer had not ended it".into(),
            |own, peer| peer.is_ending || peer.has_cut || own.has_left || own.has_cut,
        );
    }

    pub(crate) fn will_end(&self) {
        self.own(|own| own.is_ending = true);
    }

    pub(crate) fn will_leave(&self) {
        self.own(|own| (own.is_ending, own.has_left) = (true, true));
    }

    pub(crate) fn will_cut(&self) {
        self.own(|own| own.has_cut = true);
    }
}

fn is_plausible(error: &io::Error, own: &Record) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, NotConnected};
    matches!(error.kind(), BrokenPipe | ConnectionReset | NotConnected)
        || own.has_cut && error.raw_os_error() == Some(libc::ENOBUFS)
}
