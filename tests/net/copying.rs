//! `copy` and `copy_bidirectional`, as a proxy uses them.

use std::io::{self, Write};
use std::net::Shutdown;
use std::thread;
use std::time::Duration;

use uvtask::io::{copy, copy_bidirectional};
use uvtask::prelude::*;
use uvtask::{Task, spawn};

use crate::fixtures::*;
use crate::support::{run, watched};

/// A client, a server, and the proxy between them.
fn proxied() -> (Peer, Peer, Task<io::Result<(u64, u64)>>) {
    let ((a, client), (b, server)) = (with_peer(), with_peer());
    (client, server, spawn(async move { copy_bidirectional(&a, &b).await }))
}

fn write_and_end(mut peer: &Peer, bytes: &[u8]) {
    peer.write_all(bytes).unwrap();
    peer.shutdown(Shutdown::Write).unwrap();
}

#[test]
fn copy_counts_its_bytes_and_then_only_half_closes() {
    run(async {
        let ((source, from), (to, mut sink)) = (pair(), with_peer());
        source.send([b"header\n", &pattern(PLENTY)[..]].concat()).detach();
        drop(source);
        from.read_line(9).await.unwrap();
        let transcript = Transcript::in_background(sink.try_clone().unwrap());
        assert_eq!(copy(&from, &to).await.unwrap(), PLENTY as u64);
        transcript.join().unwrap().assert_whole(&pattern(PLENTY));
        sink.write_all(b"reply").unwrap();
        assert_eq!(to.recv().await.unwrap().unwrap(), "reply");
    });
}

#[test]
fn copy_from_a_stream_to_itself_is_an_echo() {
    run(async {
        let (client, server) = pair();
        let copying = spawn(async move { copy(&server, &server).await });
        round_trip(&client, PLENTY).await;
        drop(client);
        assert_eq!(copying.await.unwrap(), PLENTY as u64);
    });
}

#[test]
fn copy_passes_on_a_reset_of_its_source_after_the_last_byte() {
    run(async {
        let ((from, mut source), (to, sink)) = (with_peer(), with_peer());
        source.write_all(b"cut off").unwrap();
        reset(source);
        assert_broken(copy(&from, &to).await);
        Transcript::of_peer(&sink).assert_whole_then_reset(b"cut off");
    });
}

#[test]
fn copy_resets_its_source_when_its_target_fails() {
    run(async {
        let ((from, mut source), (to, sink)) = (with_peer(), with_peer());
        reset(sink);
        until_disconnected(&to);
        source.write_all(b"undeliverable").unwrap();
        assert_broken(copy(&from, &to).await);
        Transcript::of_peer(&source).assert_cut_off(b"");
    });
}

#[test]
fn copies_that_keep_timing_out_lose_nothing() {
    run(async {
        for is_both_ways in [false, true] {
            let ((source, from), (to, sink)) = (pair(), with_peer());
            let transcript = Transcript::in_background(sink);
            let copying = async || match is_both_ways {
                true => copy_bidirectional(&from, &to).await.map(drop),
                false => copy(&from, &to).await.map(drop),
            };
            for piece in pattern(PLENTY).chunks(30_000) {
                source.send(piece).detach();
                copying().timeout(Duration::from_micros(50)).await.unwrap_err();
            }
            drop(source);
            copying().await.unwrap();
            transcript.join().unwrap().assert_whole(&pattern(PLENTY));
        }
    });
}

#[test]
fn a_proxy_carries_each_half_close_across() {
    watched(|| {
        let (client, server, proxy) = proxied();
        let (request, reply) = (pattern(PLENTY), pattern(MIB));
        thread::scope(|scope| {
            scope.spawn(|| {
                Transcript::of_peer(&server).assert_whole(&request);
                write_and_end(&server, &reply);
            });
            write_and_end(&client, &request);
            Transcript::of_peer(&client).assert_whole(&reply);
        });
        assert_eq!(proxy.wait().unwrap(), (PLENTY as u64, MIB as u64));
    });
}

#[test]
fn a_proxy_keeps_one_direction_going_while_the_other_is_stuck() {
    watched(|| {
        let (client, mut server, _proxy) = proxied();
        let request = pattern(16 * MIB);
        thread::scope(|scope| {
            scope.spawn(|| write_and_end(&client, &request));
            for _ in 0..100 {
                server.write_all(b"ping").unwrap();
                assert_peer_reads(&client, b"ping");
            }
            Transcript::of_peer(&server).assert_whole(&request);
        });
    });
}

#[test]
fn a_proxy_carries_a_reset_across_from_either_side() {
    watched(|| {
        for is_from_server in [false, true] {
            let (client, server, proxy) = proxied();
            let (resetting, other) =
                if is_from_server { (server, client) } else { (client, server) };
            reset(resetting);
            Transcript::of_peer(&other).assert_cut_off(b"");
            assert_broken(proxy.wait());
        }
    });
}

#[test]
fn a_proxy_delivers_a_reply_that_is_followed_by_a_reset() {
    watched(|| {
        for round in 0..60 {
            let ((a, client), (b, mut server)) = (with_peer(), with_peer());
            let reply = pattern(10_000);
            let mut uploader = client.try_clone().unwrap();
            // The proxy meets the reset when it reads, when it writes, or in the middle of a write.
            let upload = vec![0; [0, 1, 40_000][round % 3]];
            uploader.write_all(&upload).unwrap();
            if round % 3 == 2 {
                b.send(pattern(PLENTY)).detach();
            }
            let proxy = spawn(async move { copy_bidirectional(&a, &b).await });
            server.write_all(&reply).unwrap();
            reset(server);
            Transcript::of_peer(&client).assert_whole_then_reset(&reply);
            assert_broken(proxy.wait());
        }
    });
}

#[test]
fn a_proxy_does_not_pass_off_a_reset_after_a_half_close_as_a_clean_end() {
    watched(|| {
        let (client, mut server, proxy) = proxied();
        write_and_end(&client, b"request");
        Transcript::of_peer(&server).assert_whole(b"request");
        server.write_all(b"half a reply").unwrap();
        reset(server);
        Transcript::of_peer(&client).assert_whole_then_reset(b"half a reply");
        assert_broken(proxy.wait());
    });
}
