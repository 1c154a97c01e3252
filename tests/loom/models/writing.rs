//! Writers against each other, and against the end of a write that libuv has.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use super::{beside, while_driven};
use crate::executor::{block_on, model_within, waiting};
use crate::io::ByteStream;
use crate::sys::Kernel;

/// A stream that has sent half of "ab", and left the rest to libuv.
fn congested() -> Arc<ByteStream> {
    let stream = ByteStream::with_room(1);
    drop(waiting(stream.send("ab")));
    stream
}

/// The peer reads, so that a write out of turn would get through.
fn make_room(room: usize) -> impl FnOnce(&ByteStream) {
    move |_| Kernel::lock().room = room
}

fn output() -> String {
    String::from_utf8(Kernel::lock().output.clone()).unwrap()
}

/// Waits for a write, which must not end before `text` is in the kernel, in one piece.
fn deliver(write: impl Future<Output = io::Result<()>>, text: &str) {
    block_on(write).unwrap();
    let output = output();
    assert!(output.contains(text), "{text} is not in {output}");
}

#[test]
fn two_senders_keep_their_order_behind_a_write_that_is_ending() {
    model_within(2, || {
        let stream = congested();
        while_driven(&stream, make_room(3), || {
            let other = beside(&stream, |stream| deliver(stream.send("XY"), "XY"));
            stream.send("cd").detach();
            deliver(stream.send("ef"), "ef");
            other.join();
        });
        let output = output();
        assert!(["abXYcdef", "abcdXYef", "abcdefXY"].contains(&&*output), "{output}");
    });
}

#[test]
fn a_send_never_lands_inside_a_write_all() {
    model_within(2, || {
        let stream = congested();
        while_driven(&stream, make_room(1), || {
            let other = beside(&stream, |stream| deliver(stream.send("XY"), "XY"));
            deliver(stream.write_all("cd"), "cd");
            other.join();
        });
        let output = output();
        assert!(["abXYcd", "abcdXY"].contains(&&*output), "{output}");
    });
}

#[test]
fn a_write_all_that_is_dropped_in_the_queue_passes_its_turn_on() {
    model_within(3, || {
        let stream = congested();
        let (dropped, behind) = (waiting(stream.write_all("XY")), stream.send("cd"));
        while_driven(&stream, make_room(1), || {
            drop(dropped);
            deliver(behind, "cd");
        });
        assert_eq!(output(), "abcd");
    });
}

#[test]
fn a_send_that_races_a_close_is_delivered_by_it_or_refused() {
    model_within(2, || {
        let stream = congested();
        while_driven(&stream, make_room(1), || {
            let sending = beside(&stream, |stream| block_on(stream.send("cd")));
            block_on(stream.close()).unwrap();
            let at_close = output();
            match sending.join().map_err(|error| error.kind()) {
                Ok(()) => assert_eq!(at_close, "abcd"),
                Err(kind) => assert_eq!((kind, &*output()), (ErrorKind::NotConnected, "ab")),
            }
        });
    });
}
