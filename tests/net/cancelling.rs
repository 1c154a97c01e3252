//! Dropping an unfinished read or write.

use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use futures_lite::future::poll_once;
use uvtask::net::TcpStream;
use uvtask::prelude::*;

use crate::fixtures::*;
use crate::support::{ms, run};

/// Trickles `sent` in, dropping `read` whenever it has to wait, and checks what it gave in all.
async fn assert_cancel_safe(sent: &[u8], read: impl AsyncFn(&TcpStream) -> io::Result<Vec<u8>>) {
    let (stream, mut peer) = with_peer();
    let (mut got, mut drops) = (Vec::new(), 0);
    for piece in sent.chunks(3) {
        peer.write_all(piece).unwrap();
        while let Ok(more) = read(&stream).timeout(Duration::from_micros(100)).await {
            got.extend(more.unwrap());
        }
        drops += usize::from(
            poll_once(read(&stream)).await.map(|more| got.extend(more.unwrap())).is_none(),
        );
    }
    while got.len() < sent.len() {
        got.extend(read(&stream).await.unwrap());
    }
    assert_eq!(got, sent);
    assert!(drops > 0);
}

/// Records of eight bytes, each both a line and a frame.
fn records() -> Vec<u8> {
    (0..40).flat_map(|number| format!("\x07{number:06}\n").into_bytes()).collect()
}

#[test]
fn a_dropped_recv_loses_nothing() {
    run(async {
        assert_cancel_safe(&records(), async |stream| Ok(stream.recv().await?.unwrap().into()))
            .await;
    });
}

#[test]
fn a_dropped_read_loses_nothing() {
    run(async {
        let read = async |stream: &TcpStream| {
            let mut buffer = [0; 2];
            stream.read(&mut buffer).await.map(|count| buffer[..count].to_vec())
        };
        assert_cancel_safe(&records(), read).await;
    });
}

#[test]
fn a_dropped_read_line_loses_nothing() {
    run(async {
        let read =
            async |stream: &TcpStream| Ok((stream.read_line(7).await?.unwrap() + "\n").into());
        assert_cancel_safe(&records(), read).await;
    });
}

#[test]
fn a_dropped_read_until_loses_nothing() {
    run(async {
        let read =
            async |stream: &TcpStream| Ok(stream.read_until(b'\n', 8).await?.unwrap().into());
        assert_cancel_safe(&records(), read).await;
    });
}

#[test]
fn a_dropped_read_frame_loses_nothing() {
    run(async {
        let read = async |stream: &TcpStream| {
            Ok([vec![7], stream.read_frame(8, parse_frame).await?.unwrap()].concat())
        };
        assert_cancel_safe(&records(), read).await;
    });
}

#[test]
fn a_read_exact_of_ten_mebibytes_survives_a_thousand_timeouts() {
    run(async {
        let (source, stream) = pair();
        let (sent, mut got) = (pattern(10 * MIB), vec![0; 10 * MIB]);
        let pieces = sent.chunks(sent.len() / 1000);
        assert_eq!(pieces.len(), 1001);
        for (index, piece) in pieces.enumerate() {
            if index > 0 {
                stream.read_exact(&mut got).timeout(Duration::from_micros(100)).await.unwrap_err();
            }
            source.send(piece).detach();
        }
        drop(source);
        stream.read_exact(&mut got).await.unwrap();
        assert!(got == sent);
        assert_eq!(stream.recv().await.unwrap(), None);
    });
}

#[test]
fn a_reader_that_is_woken_and_dropped_leaves_the_bytes_to_another() {
    run(async {
        let (stream, mut peer) = with_peer();
        let mut first = Box::pin(stream.recv());
        assert_waits(&mut first).await;
        let second = parked_reader(&stream);
        peer.write_all(b"hello").unwrap();
        drop(peer);
        use_the_network(1).await;
        drop(first);
        second.await.assert_whole(b"hello");
    });
}

#[test]
fn a_send_that_times_out_still_goes_out_whole() {
    run(async {
        let (stream, peer, send) = congested();
        assert_named(send.try_timeout(ms(5)).await, "ETIMEDOUT");
        drop(stream.send("next"));
        drop(stream.flush());
        drop(stream.shutdown());
        Transcript::of_peer(&peer).assert_whole(&[&pattern(PLENTY)[..], b"next"].concat());
    });
}

#[test]
fn a_write_all_that_times_out_midway_fails_every_later_write() {
    run(async {
        let (stream, peer) = with_peer();
        let sent = pattern(PLENTY);
        stream.write_all(&sent).timeout(ms(5)).await.unwrap_err();
        let later = [
            stream.write_all("next").await,
            stream.send("next").await,
            stream.feed("next").await,
            stream.try_send("next"),
            stream.flush().await,
            stream.shutdown().await,
            stream.close().await,
        ];
        for outcome in later {
            assert_error(outcome, ErrorKind::BrokenPipe, "write_all was dropped");
        }
        Transcript::of_peer(&peer).assert_cut_off(&sent);
    });
}

#[test]
fn a_write_all_dropped_midway_fails_the_writes_queued_behind_it() {
    run(async {
        let (stream, peer) = with_peer();
        let sent = pattern(PLENTY);
        let mut first = Box::pin(stream.write_all(&sent));
        assert_waits(&mut first).await;
        let (send, clone) = (stream.send("next"), stream.clone());
        let write_all = parked(async move { clone.write_all("next").await });
        drop(first);
        assert_named(send.await, "EPIPE");
        assert_named(write_all.await, "EPIPE");
        drop(stream);
        Transcript::of_peer(&peer).assert_cut_off(&sent);
    });
}

#[test]
fn a_write_all_or_a_feed_dropped_before_its_turn_sends_nothing() {
    run(async {
        let (stream, peer, _send) = congested();
        assert_waits(stream.write_all("dropped")).await;
        assert_waits(stream.feed("dropped")).await;
        assert_waits(stream.writable()).await;
        stream.send("kept").detach();
        drop(stream);
        Transcript::of_peer(&peer).assert_whole(&[&pattern(PLENTY)[..], b"kept"].concat());
    });
}
