//! A loop on something that is always ready gives way, even to a neighbour in its own task.

use std::io::Write;

use futures_lite::future::poll_once;
use uvtask::io::Poll;
use uvtask::process::Command;
use uvtask::signal::{Signal, SignalKind};
use uvtask::time::{Timer, interval};
use uvtask::{block_on, fs};

use crate::kit::*;
use crate::support::{isolated, ms, watched};

/// Names each of the waits that can be repeated far beyond one poll's budget without a yield.
macro_rules! hogs {
    ($($wait:expr),+ $(,)?) => {
        [$({
            _ = block_on($wait);
            let repeat = async {
                for _ in 0..20_000 {
                    _ = $wait.await;
                }
            };
            block_on(poll_once(repeat)).map(|()| stringify!($wait))
        }),+].into_iter().flatten().collect::<Vec<_>>()
    };
}

const NONE: [&str; 0] = [];

#[test]
fn reads_of_a_stream_that_has_ended_or_is_closed_give_way() {
    watched(|| {
        for (link, is_closed) in LINKS.into_iter().flat_map(|link| [(link, false), (link, true)]) {
            let (stream, _) = link.incoming();
            if is_closed {
                stream.close_reset();
            }
            let hogs = hogs!(
                stream.recv(),
                stream.read(&mut [0]),
                stream.peek(&mut [0]),
                stream.read_exact(&mut [0]),
                stream.read_line(9),
                stream.skip_until(0),
                stream.read_frame(9, |_| Ok(Some(((), 1)))),
                stream.readable(),
            );
            assert_eq!(hogs, NONE, "{link:?}");
        }
    });
}

#[test]
fn looks_at_unread_bytes_give_way() {
    watched(|| {
        for link in LINKS {
            let (stream, mut peer) = link.incoming();
            peer.write_all(b"too long").unwrap();
            let hogs = hogs!(stream.readable(), stream.peek(&mut [0]), stream.read_line(1));
            assert_eq!(hogs, NONE, "{link:?}");
        }
    });
}

#[test]
fn a_writer_that_always_has_room_gives_way() {
    watched(|| {
        let sink = std::fs::File::options().write(true).open("/dev/null").unwrap();
        let stream = uvtask::io::ByteStream::from_fd(sink).unwrap();
        let offer = async || stream.writable().await.and_then(|()| stream.try_send("x"));
        let hogs = hogs!(offer(), stream.send("x"), stream.write_all("x"), stream.flush());
        assert_eq!(hogs, NONE);
    });
}

#[test]
fn the_other_handles_give_way() {
    isolated(|| {
        let (socket, closed, listener) = (looped_udp(), looped_udp(), listener());
        socket.send("x").wait().unwrap();
        closed.close();
        listener.close();
        let poll = Poll::new(std::io::pipe().unwrap().0).unwrap();
        let child = Command::new("true").spawn().unwrap();
        let (signal, timer) = (Signal::once(SignalKind::User1).unwrap(), Timer::new(ms(60_000)));
        let beat = interval(ms(60_000));
        raise(libc::SIGUSR1);
        timer.stop();
        beat.stop();
        let file = fs::File::from_std(tempfile::tempfile().unwrap());
        file.write_at("x", 0).wait().unwrap();
        let hogs = hogs!(
            socket.peek(&mut [0]),
            socket.send("x"),
            closed.recv(&mut [0]),
            listener.accept(),
            poll.readable(),
            child.wait(),
            signal.recv(),
            timer.wait(),
            beat.tick(),
            file.read_at(1, 0),
            file.read(&mut [0]),
        );
        assert_eq!(hogs, NONE);
    });
}
