//! From a stream to a socket, and back.

use std::cell::RefCell;
use std::io::{Read, Write};
use std::rc::Rc;
use std::thread;

use uvtask::callback::*;
use uvtask::io::{self, ByteStream};
use uvtask::{block_on, spawn_local};

use crate::kit::*;
use crate::support::watched;

/// Reads to the end, by turns with a callback and with a future that leaves bytes in the buffer.
fn alternate(socket: Socket, got: Rc<RefCell<Vec<u8>>>) {
    socket.on_data(move |socket, data| {
        got.borrow_mut().extend_from_slice(&data);
        let (stream, got) = (socket.clone().into_stream().unwrap(), Rc::clone(&got));
        let resume = async move {
            let mut few = [0; 3];
            let count = stream.read(&mut few).await.unwrap();
            got.borrow_mut().extend_from_slice(&few[..count]);
            alternate(Socket::from(stream), got);
        };
        spawn_local(resume).detach();
    });
}

fn assert_all_arrives(socket: Socket) {
    let got = Rc::default();
    alternate(socket, Rc::clone(&got));
    run().unwrap();
    assert!(got.take() == pattern(2 << 20));
}

#[test]
fn no_input_is_lost_between_sockets_and_streams() {
    watched(|| {
        let (socket, mut peer) = connection();
        thread::spawn(move || peer.write_all(&pattern(2 << 20)).unwrap());
        assert_all_arrives(socket);

        let (reader, writer) = io::pipe().unwrap();
        Socket::from(writer).end_with(pattern(2 << 20));
        assert_all_arrives(Socket::from(reader));

        let child = shell("cat");
        child.stdin().unwrap().end_with(pattern(2 << 20));
        assert_all_arrives(child.stdout().unwrap().clone());
    });
}

#[test]
fn what_a_paused_socket_read_ahead_comes_with_its_stream() {
    watched(|| {
        let (socket, mut peer) = connection();
        peer.write_all(b"kept").unwrap();
        drop(peer);
        run().unwrap();
        let stream = socket.clone().into_stream().unwrap();
        assert!(socket.into_stream().is_err());
        assert_eq!(block_on(stream.recv()).unwrap().unwrap(), "kept");
        assert_eq!(block_on(stream.recv()).unwrap(), None);
    });
}

/// Takes the stream from under an unfinished write, and asserts that all of that arrives.
fn hand_over_while(write: impl FnOnce(&Socket, Vec<u8>), then: impl FnOnce(&ByteStream)) {
    let (socket, mut peer) = connection();
    write(&socket, pattern(PLENTY));
    let stream = socket.into_stream().unwrap();
    then(&stream);
    let mut got = Vec::new();
    peer.read_to_end(&mut got).expect("the end is due");
    assert!(got == pattern(PLENTY));
    run().unwrap();
}

#[test]
fn writes_from_before_into_stream_go_out() {
    watched(|| {
        hand_over_while(|socket, data| _ = socket.write(data), |stream| stream.shutdown().detach())
    });
}

#[test]
fn a_write_that_goes_out_after_into_stream_is_not_called_a_failure() {
    watched(|| {
        let log = Log::default();
        let done = with!(log => move |sent: std::io::Result<()>| log.add(format!("{sent:?}")));
        hand_over_while(
            |socket, data| _ = socket.write_then(data, done),
            |stream| stream.shutdown().detach(),
        );
        assert_eq!(log.take(), "Ok(())");
    });
}

#[test]
fn an_end_from_before_into_stream_goes_out() {
    watched(|| hand_over_while(Socket::end_with, |_| ()));
}
