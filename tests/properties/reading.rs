//! A future that reads to the end, each time in another way, and drops many of its reads.

use std::io::{self, ErrorKind};

use fastrand::Rng;
use futures::AsyncReadExt;
use uvtask::io::ByteStream;
use uvtask::time::sleep;

use crate::ledger::{LONGEST, MOST_MESSAGES, MOST_WRITERS, Pen};
use crate::support::ms;
use crate::timing::{Patience, dawdle};

pub(crate) struct Reader {
    stream: ByteStream,
    pen: Pen,
    number: usize,
    random: Rng,
    /// One with rivals takes only whole messages, so that they can be told apart.
    is_alone: bool,
}

#[derive(Clone, Copy)]
enum Form {
    Until,
    Line,
    Frame,
    Recv,
    Read,
    Exact,
    PeekAndSkip,
    Compat,
}

impl Reader {
    pub(crate) fn new(stream: ByteStream, pen: Pen, random: Rng, is_alone: bool) -> Self {
        Self { stream, number: pen.add_reader(), pen, random, is_alone }
    }

    pub(crate) async fn run(mut self) {
        use Form::*;
        let forms = [Until, Line, Frame, Recv, Read, Exact, PeekAndSkip, Compat];
        let forms = if self.is_alone { &forms[..] } else { &forms[..3] };
        // A late start leaves the peer with bytes queued when it ends.
        if self.random.bool() {
            sleep(ms(self.random.u64(..12))).await;
        }
        // Each send that fails unawaited may fail one read, with bytes still to come.
        let mut failures = 0;
        while failures <= MOST_WRITERS * MOST_MESSAGES {
            let (mut form, mut patience) =
                (forms[self.random.usize(..forms.len())], Patience::pick(&mut self.random));
            let most = [8, 300, 70_000, LONGEST][self.random.usize(..4)];
            let mut size = self.random.usize(1..=most);
            // A random limit would hardly ever let the longest lines through.
            if matches!(form, Until | Line | Frame) && self.random.bool() {
                size = LONGEST;
            }
            if failures > 0 {
                (form, patience, size) = (Until, Patience::Endless, LONGEST);
            } else {
                dawdle(&mut self.random).await;
            }
            match patience.attempt(self.read(form, size)).await {
                None | Some(Ok(true)) => {}
                Some(Ok(false)) => return self.pen.saw_clean_end(),
                Some(Err(error)) => match error.kind() {
                    ErrorKind::InvalidData if size < LONGEST => {}
                    ErrorKind::UnexpectedEof if matches!(form, Frame | Exact) => {}
                    _ => {
                        self.pen.read_failed(&error);
                        failures += 1;
                    }
                },
            }
        }
    }

    /// Says whether the stream goes on.
    async fn read(&self, form: Form, size: usize) -> io::Result<bool> {
        let stream = &self.stream;
        let took = |bytes: &[u8]| {
            self.pen.took(self.number, bytes);
            !bytes.is_empty()
        };
        let line_length = |bytes: &[u8]| memchr::memchr(b'\n', bytes).map(|index| index + 1);
        let mut buffer = Vec::new();
        if matches!(form, Form::Read | Form::Exact | Form::PeekAndSkip | Form::Compat) {
            buffer = vec![0; size];
        }
        Ok(match form {
            Form::Until => stream.read_until(b'\n', size).await?.is_some_and(|line| took(&line)),
            Form::Line => {
                let line = stream.read_line(size).await?;
                line.inspect(|line| self.pen.took_line(self.number, line)).is_some()
            }
            Form::Frame => {
                let parse =
                    |bytes: &[u8]| Ok(line_length(bytes).map(|end| (bytes[..end].to_vec(), end)));
                stream.read_frame(size, parse).await?.is_some_and(|frame| took(&frame))
            }
            Form::Recv => stream.recv().await?.is_some_and(|bytes| took(&bytes)),
            Form::Read => stream.read(&mut buffer).await.map(|count| took(&buffer[..count]))?,
            Form::Exact => stream.read_exact(&mut buffer).await.map(|()| took(&buffer))?,
            Form::Compat => {
                stream.compat().read(&mut buffer).await.map(|count| took(&buffer[..count]))?
            }
            Form::PeekAndSkip => {
                let count = stream.peek(&mut buffer).await?;
                if let Some(end) = line_length(&buffer[..count]) {
                    let is_found = stream.skip_until(b'\n').await?;
                    self.pen.complain_unless(is_found, "a delimiter that was peeked at is gone");
                    took(&buffer[..end]);
                }
                count > 0
            }
        })
    }
}

/// Waits beside the readers and takes nothing, so it must cost them no byte and no wake-up.
pub(crate) async fn look_on(stream: ByteStream, mut random: Rng) {
    for _ in 0..random.usize(..40) {
        dawdle(&mut random).await;
        let patience = Patience::pick(&mut random);
        match random.bool() {
            true => _ = patience.attempt(stream.readable()).await,
            false => _ = patience.attempt(stream.peek(&mut [0; 64])).await,
        }
    }
}
