//! Nothing hangs by accident: closing ends every kind of wait, and signals interrupt none.

use std::io::{self, ErrorKind, Write};

use uvtask::io::{ByteStream, Tty};
use uvtask::net::{Batch, UnixListener, UnixStream};
use uvtask::{Task, block_on, fs, select};

use crate::kit::*;
use crate::support::os::{pty, repeat_in_a_storm};
use crate::support::{isolated, watched};
use crate::tour::everything;

/// Parks a task in each expression, with its own clone of `$handle`.
macro_rules! park {
    ($handle:ident: $($wait:expr),+ $(,)?) => {
        [$({
            let $handle = $handle.clone();
            (stringify!($wait), parked(async move { $wait.await.map(drop) }))
        }),+]
    };
}

fn assert_all_closed(waits: impl IntoIterator<Item = (&'static str, Task<io::Result<()>>)>) {
    for (name, wait) in waits {
        assert_eq!(
            wait.wait().map_err(|error| error.kind()),
            Err(ErrorKind::NotConnected),
            "{name}"
        );
    }
}

const WAYS_TO_CLOSE: [fn(&ByteStream); 2] =
    [|stream| stream.close().detach(), ByteStream::close_reset];

#[test]
fn closing_ends_every_kind_of_read_on_every_kind_of_stream() {
    watched(|| {
        for (link, close) in LINKS.into_iter().flat_map(|link| WAYS_TO_CLOSE.map(|way| (link, way)))
        {
            let (stream, _peer) = link.incoming();
            let waits = park!(stream:
                stream.recv(),
                stream.read(&mut [0]),
                stream.peek(&mut [0]),
                stream.read_exact(&mut [0]),
                stream.read_line(9),
                stream.read_until(0, 9),
                stream.skip_until(0),
                stream.read_frame(9, |_| Ok(Some(((), 1)))),
                stream.readable(),
            );
            close(&stream);
            assert_all_closed(waits);
        }
    });
}

#[test]
fn a_reset_ends_every_kind_of_write_on_every_kind_of_stream() {
    watched(|| {
        let file = fs::File::from_std(tempfile::tempfile().unwrap());
        file.set_len(PLENTY as u64).wait().unwrap();
        for link in LINKS {
            let ((stream, _peer), file) = (link.outgoing(), file.clone());
            let waits = park!(stream:
                stream.send(vec![0; PLENTY]),
                stream.feed("x"),
                stream.writable(),
                stream.write_all("x"),
                file.send_to(&stream, 0, 1),
                stream.flush(),
                stream.shutdown(),
                stream.shutdown(),
                stream.close(),
            );
            stream.close_reset();
            for (name, wait) in waits {
                assert!(wait.wait().is_err(), "{name} on {link:?}");
            }
        }
    });
}

#[test]
fn closing_ends_the_waits_of_the_other_handles() {
    watched(|| {
        let socket = looped_udp();
        let waits = park!(socket:
            socket.recv(&mut [0]),
            socket.peek_from(&mut [0]),
            socket.recv_batch(&mut Batch::new(2, 9)),
        );
        socket.close();
        assert_all_closed(waits);

        let folder = tempfile::tempdir().unwrap();
        let listener = UnixListener::bind(folder.path().join("socket")).wait().unwrap();
        let waits = park!(listener: listener.accept(), listener.accept());
        listener.close();
        assert_all_closed(waits);

        let (stream, _peer) = UnixStream::pair().unwrap();
        let waits = park!(stream: stream.recv_handle());
        stream.close().detach();
        assert_all_closed(waits);
    });
}

#[test]
fn closing_a_terminal_ends_a_wait_for_its_size() {
    isolated(|| {
        for close in WAYS_TO_CLOSE {
            let (_master, terminal) = pty();
            let tty = Tty::new(terminal).unwrap();
            let waits = park!(tty: tty.resized(), tty.resized(), tty.recv());
            close(&tty);
            assert_all_closed(waits);
        }
    });
}

#[test]
fn a_reader_hears_of_bytes_that_a_select_with_a_default_left_in_the_buffer() {
    watched(|| {
        for link in LINKS {
            let (stream, mut peer) = link.incoming();
            // The select has to reach the bytes before the loop reports them.
            for round in 0..200 {
                let (reader, woken) = begun(stream.recv());
                peer.write_all(b"abc").unwrap();
                block_on(async {
                    select! {
                        line = stream.read_line([1, 80][round % 2]) => _ = line.unwrap_err(),
                        default => {}
                    }
                });
                woken.recv().unwrap();
                assert_eq!(block_on(reader).unwrap().unwrap(), "abc");
            }
        }
    });
}

#[test]
fn a_storm_of_signals_interrupts_no_family() {
    isolated(|| repeat_in_a_storm(5, || block_on(everything())));
}
