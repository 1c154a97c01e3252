//! Waiting loses nothing: a wait that is woken and then dropped leaves what woke it to the next.

use std::io::Write;

use uvtask::net::{Batch, UnixListener, UnixStream};
use uvtask::process::{Command, Stdio};
use uvtask::signal::{Signal, SignalKind};
use uvtask::sync::broadcast;
use uvtask::{Promise, TaskSet, block_on, fs};

use crate::kit::*;
use crate::support::{isolated, watched};

/// Starts two waits, has `give` satisfy one, and drops the first once it has been woken. The second
/// must be woken too, and this gives its output.
fn second_of<T>(first: impl Future, second: impl Future<Output = T>, give: impl FnOnce()) -> T {
    let ((first, first_woken), (second, second_woken)) = (begun(first), begun(second));
    give();
    first_woken.recv().unwrap();
    drop(first);
    second_woken.recv().unwrap();
    block_on(second)
}

#[test]
fn every_kind_of_read_leaves_its_bytes_on_every_kind_of_stream() {
    watched(|| {
        for link in LINKS {
            let (stream, peer) = link.incoming();
            macro_rules! check {
                ($($first:expr),+) => {$(
                    let give = || (&peer).write_all(b"line\n").unwrap();
                    let line = second_of($first, stream.read_line(9), give).unwrap();
                    assert_eq!(line.as_deref(), Some("line"), "{} on {link:?}", stringify!($first));
                )+};
            }
            check!(stream.recv(), stream.read(&mut [0]), stream.read_exact(&mut [0; 5]));
            check!(stream.read_line(9), stream.read_until(b'\n', 9), stream.peek(&mut [0]));
            check!(stream.read_frame(9, |_| Ok(Some(((), 1)))), stream.readable());
        }
    });
}

#[test]
fn a_batch_leaves_its_datagram() {
    watched(|| {
        let (socket, mut batch, mut buffer) = (looped_udp(), Batch::new(4, 9), [0; 9]);
        let give = || _ = socket.send("one").wait().unwrap();
        let length = second_of(socket.recv_batch(&mut batch), socket.recv(&mut buffer), give);
        assert_eq!(&buffer[..length.unwrap()], b"one");
    });
}

#[test]
fn unix_sockets_leave_their_client_and_their_handle() {
    watched(|| {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut client) = (folder.path().join("socket"), None);
        let listener = UnixListener::bind(&path).wait().unwrap();
        let connect = || client = UnixStream::connect(&path).wait().ok();
        let (server, _) = second_of(listener.accept(), listener.accept(), connect).unwrap();
        let (client, file) = (client.unwrap(), tempfile::tempfile().unwrap());
        let pass = || block_on(client.send_handle("!", file)).unwrap();
        assert!(second_of(server.recv_handle(), server.recv_handle(), pass).unwrap().is_some());
        assert_eq!(block_on(server.recv()).unwrap().unwrap(), "!");
    });
}

#[test]
fn a_signal_an_exit_and_a_file_event_go_to_the_wait_that_is_left() {
    isolated(|| {
        let signal = Signal::new(SignalKind::User1).unwrap();
        assert_eq!(second_of(signal.recv(), signal.recv(), || raise(libc::SIGUSR1)), Ok(()));

        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let input = child.stdin.take();
        assert!(second_of(child.wait(), child.wait(), || drop(input)).unwrap().success());

        let file = tempfile::NamedTempFile::new().unwrap();
        let watcher = fs::watch(&file).wait().unwrap();
        let change = || file.as_file().write_all(b"x").unwrap();
        assert_eq!(second_of(watcher.recv(), watcher.recv(), change).unwrap().path, file.path());
    });
}

#[test]
fn a_result_and_a_broadcast_value_go_to_the_wait_that_is_left() {
    watched(|| {
        let (set, (promise, task)) = (TaskSet::new(), Promise::new());
        set.spawn(task);
        let finish = || promise.resolve(7).unwrap();
        assert_eq!(second_of(set.join_next(), set.join_next(), finish), Some(Ok(7)));

        let (sender, receiver) = broadcast::bounded(1);
        assert_eq!(second_of(receiver.recv(), receiver.recv(), || _ = sender.try_send(7)), Ok(7));
    });
}
