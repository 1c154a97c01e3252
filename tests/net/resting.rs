//! Sockets that are ready, or look it, must not keep the loop turning. Urgent data is one such case.

use std::io::Write;
use std::net::Shutdown;
use std::thread;

use socket2::SockRef;
use uvtask::{block_on, metrics};

use crate::fixtures::*;
use crate::support::{eventually, isolated, ms, run};

/// A thread turns the loop for a moment before it sleeps, so the quiet need not begin at once.
fn assert_rests(state: &str) {
    eventually(&format!("the loop rests {state}"), || {
        let before = metrics().loop_turns;
        thread::sleep(ms(60));
        metrics().loop_turns - before < 5
    });
}

#[test]
fn the_loop_rests_beside_input_an_end_and_a_reset_that_nobody_reads() {
    isolated(|| {
        let (stream, mut peer) = with_peer();
        block_on(assert_waits(stream.recv()));
        peer.write_all(b"unread").unwrap();
        assert_rests("beside input");
        peer.shutdown(Shutdown::Write).unwrap();
        assert_rests("beside an end");
        reset(peer);
        assert_rests("beside a reset");
        assert_eq!(run(async move { stream.recv().await }).unwrap().unwrap(), "unread");
    });
}

#[test]
fn the_loop_rests_beside_a_client_that_nobody_accepts() {
    isolated(|| {
        let (listener, address) = listen();
        block_on(assert_waits(listener.accept()));
        let client = Peer::connect(address).unwrap();
        assert_rests("beside a client");
        assert_eq!(listener.try_accept().unwrap().unwrap().1, client.local_addr().unwrap());
    });
}

#[test]
fn the_loop_rests_once_a_queued_send_has_gone_and_a_reader_waits() {
    isolated(|| {
        let (stream, peer, send) = congested();
        let reader = parked_reader(&stream);
        assert_rests("while the peer does not read");
        assert_peer_reads(&peer, &pattern(PLENTY));
        send.wait().unwrap();
        assert_rests("after the send");
        drop(peer);
        run(reader).assert_whole(b"");
    });
}

#[test]
fn an_urgent_byte_is_left_out_and_neither_ends_a_read_nor_spins_the_loop() {
    isolated(|| {
        let (stream, mut peer) = with_peer();
        let reader = parked_reader(&stream);
        SockRef::from(&peer).send_out_of_band(b"!").unwrap();
        assert_rests("beside an urgent byte");
        assert!(!reader.is_finished());
        peer.write_all(b"plain").unwrap();
        drop(peer);
        run(reader).assert_whole(b"plain");
    });
}

#[test]
fn a_read_that_stops_short_at_an_urgent_byte_does_not_strand_what_follows() {
    run(async {
        for is_inline in [false, true] {
            let (stream, mut peer) = with_peer();
            SockRef::from(&stream).set_out_of_band_inline(is_inline).unwrap();
            SockRef::from(&peer).send_out_of_band(b"before!").unwrap();
            peer.write_all(b"after\n").unwrap();
            let line = stream.read_line(100).await.unwrap().unwrap();
            assert_eq!(line, if is_inline { "before!after" } else { "beforeafter" });
        }
    });
}
