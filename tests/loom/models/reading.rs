//! Readers against the loop's reports.

use std::io::ErrorKind;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use loom::thread;

use super::{beside, while_driven};
use crate::executor::{block_on, model, model_within, poll_once, waiting};
use crate::io::ByteStream;
use crate::runtime::choice::set_last_try;
use crate::sys::Kernel;

/// The peer sends a byte, two turns pass, and it sends another. The second turn stops the watch or
/// reads for the reader, unless the first report has been acted on.
fn trickle(stream: &ByteStream) {
    Kernel::lock().input.push(b'a');
    stream.turn(false);
    stream.turn(false);
    Kernel::lock().input.push(b'b');
}

/// Reads the two bytes, at most `most` at a time.
async fn read_both(stream: &ByteStream, most: usize) -> Vec<u8> {
    let mut bytes = stream.read(most).await.unwrap();
    if bytes.len() == 1 {
        bytes.extend(stream.read(most).await.unwrap());
    }
    bytes
}

/// A read that has begun to wait, and that another thread can be given.
fn waiting_read(stream: &Arc<ByteStream>) -> impl Future<Output = Vec<u8>> + use<> {
    let stream = Arc::clone(stream);
    waiting(async move { stream.read(1).await.unwrap() })
}

#[test]
fn a_report_reaches_a_reader_that_is_enlisting() {
    // A read that fills its buffer leaves the socket believed readable, and a short one does not.
    for most in [1, 8] {
        model(move || {
            let stream = ByteStream::with_room(0);
            while_driven(&stream, trickle, || {
                assert_eq!(block_on(read_both(&stream, most)), b"ab")
            });
        });
    }
}

#[test]
fn the_end_comes_after_the_last_byte() {
    model(|| {
        let stream = ByteStream::with_room(0);
        let send_and_end = |stream: &ByteStream| {
            Kernel::lock().input.push(b'a');
            stream.turn(false);
            stream.turn(false);
            Kernel::lock().has_peer_ended = true;
        };
        while_driven(&stream, send_and_end, || {
            assert_eq!([(); 2].map(|()| block_on(stream.read(8)).unwrap()), [&b"a"[..], b""]);
        });
    });
}

#[test]
fn a_dropped_reader_takes_neither_bytes_nor_anothers_wake_up() {
    model_within(2, || {
        let stream = ByteStream::with_room(0);
        let dropped = waiting_read(&stream);
        let dropping = thread::spawn(|| drop(dropped));
        while_driven(&stream, trickle, || assert_eq!(block_on(read_both(&stream, 8)), b"ab"));
        dropping.join().unwrap();
    });
}

#[test]
fn two_readers_get_a_byte_each() {
    model_within(2, || {
        let stream = ByteStream::with_room(0);
        let other = waiting_read(&stream);
        let other = thread::spawn(|| block_on(other));
        while_driven(&stream, trickle, || {
            let mut bytes = [block_on(stream.read(1)).unwrap(), other.join().unwrap()].concat();
            bytes.sort();
            assert_eq!(bytes, b"ab");
        });
    });
}

/// No report comes, since the socket is empty by the next turn.
#[test]
fn what_one_reader_leaves_in_the_buffer_wakes_another() {
    model(|| {
        let stream = ByteStream::with_room(0);
        let patient = waiting_read(&stream);
        Kernel::lock().input.extend(b"ab");
        let hasty = beside(&stream, |stream| {
            set_last_try(true);
            poll_once(pin!(stream.read_buffered())).map(Result::unwrap)
        });
        assert_eq!(block_on(patient), b"b");
        assert_eq!(hasty.join(), Poll::Ready(b'a'));
    });
}

#[test]
fn closing_fails_a_reader_that_waits_or_is_about_to() {
    model(|| {
        let stream = ByteStream::with_room(0);
        let closing = beside(&stream, |stream| block_on(stream.close()));
        assert_eq!(block_on(stream.read(1)).unwrap_err().kind(), ErrorKind::NotConnected);
        closing.join().unwrap();
    });
}
