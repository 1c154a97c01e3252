//! What each writing method sends, alone and beside other writers.

use std::io::ErrorKind;

use bytes::BytesMut;
use uvtask::io::ByteStream;
use uvtask::{Bytes, spawn};

use crate::fixtures::*;
use crate::support::run;

#[test]
fn send_takes_every_kind_of_data_small_and_large() {
    run(async {
        for text in [String::new(), "small".to_owned(), "large".repeat(40_000)] {
            let (stream, peer) = with_peer();
            let (stream, bytes) = (ByteStream::from(stream), text.as_bytes());
            let sends = [
                stream.send(Bytes::copy_from_slice(bytes)),
                stream.send(BytesMut::from(bytes)),
                stream.send(bytes.to_vec()),
                stream.send(Box::<[u8]>::from(bytes)),
                stream.send(text.clone()),
                stream.send(text.as_str()),
                stream.send(bytes),
                stream.send(b"ab"),
                stream.send(*b"cd"),
            ];
            drop(stream);
            Transcript::of_peer(&peer).assert_whole((text.repeat(7) + "abcd").as_bytes());
            for send in sends {
                send.await.unwrap();
            }
        }
    });
}

#[test]
fn empty_writes_succeed_and_send_nothing() {
    run(async {
        let (stream, peer) = with_peer();
        stream.send_all(Vec::<Bytes>::new()).await.unwrap();
        stream.send_all(["", ""]).await.unwrap();
        stream.write_all("").await.unwrap();
        stream.feed("").await.unwrap();
        stream.try_send("").unwrap();
        stream.flush().await.unwrap();
        drop(stream);
        Transcript::of_peer(&peer).assert_whole(b"");
    });
}

#[test]
fn send_all_takes_more_pieces_than_one_system_call_does() {
    run(async {
        let (stream, peer) = with_peer();
        let (sent, transcript) = (pattern(PLENTY), Transcript::in_background(peer));
        let pieces = std::iter::repeat_n(&[][..], 2000).chain(sent.chunks(300));
        stream.send_all(pieces).await.unwrap();
        drop(stream);
        transcript.join().unwrap().assert_whole(&sent);
    });
}

#[test]
fn sends_and_flushes_end_in_order_once_their_bytes_are_in_the_kernel() {
    run(async {
        let (stream, peer, first) = congested();
        let (second, flush) = (stream.send("x"), stream.flush());
        use_the_network(1).await;
        assert!(!first.is_finished() && !second.is_finished() && !flush.is_finished());
        assert!((MIB..PLENTY).contains(&stream.queued_bytes()));
        let _transcript = Transcript::in_background(peer);
        flush.await.unwrap();
        assert_eq!(stream.queued_bytes(), 0);
        assert!(first.is_finished() && second.is_finished());
    });
}

#[test]
fn try_send_refuses_a_full_queue_without_harm() {
    run(async {
        let (stream, peer) = with_peer();
        let (sent, mut accepted) = (pattern(PLENTY), 0);
        let refusal = sent
            .chunks(1000)
            .find_map(|piece| stream.try_send(piece).inspect(|()| accepted += piece.len()).err());
        assert_eq!(refusal.unwrap().kind(), ErrorKind::WouldBlock);
        assert!(stream.queued_bytes() < (64 << 10) + 1000);
        let transcript = Transcript::in_background(peer);
        stream.writable().await.unwrap();
        stream.try_send(&sent[accepted..]).unwrap();
        drop(stream);
        transcript.join().unwrap().assert_whole(&sent);
    });
}

#[test]
fn writes_of_every_kind_go_out_in_call_order() {
    run(async {
        let (stream, peer, _send) = congested();
        let mut write_all = Box::pin(stream.write_all("1"));
        assert_waits(&mut write_all).await;
        stream.send("2").detach();
        stream.send_all(["3", "4"]).detach();
        let transcript = Transcript::in_background(peer);
        write_all.await.unwrap();
        stream.feed("5").await.unwrap();
        stream.try_send("6").unwrap();
        stream.feed("7").await.unwrap();
        stream.write_all("8").await.unwrap();
        stream.feed("9").await.unwrap();
        stream.shutdown().await.unwrap();
        transcript.join().unwrap().assert_whole(&[&pattern(PLENTY)[..], b"123456789"].concat());
    });
}

#[test]
fn several_writers_never_interleave() {
    const MESSAGES: usize = 150;

    fn message(writer: u8, index: usize) -> Vec<u8> {
        let length = [0, 9, 700, 16_381, 16_382, 70_000, 300_000][index % 7];
        [vec![writer, index as u8], vec![writer ^ index as u8; length]].concat()
    }

    run(async {
        let (stream, peer) = with_peer();
        let transcript = Transcript::in_background(peer);
        let writers = [0, 1, 2, 3, 4, 5].map(|writer| {
            let stream = stream.clone();
            spawn(async move {
                for index in 0..MESSAGES {
                    let message = message(writer, index);
                    let outcome = match (usize::from(writer) + index) % 4 {
                        0 => stream.send(message).await,
                        1 => stream.send_all(message.chunks(5000)).await,
                        2 => stream.feed(&message).await,
                        _ => stream.write_all(&message).await,
                    };
                    outcome.unwrap();
                }
            })
        });
        drop(stream);
        for writer in writers {
            writer.await;
        }
        let Transcript { bytes, end } = transcript.join().unwrap();
        let (mut rest, mut counts) = (&bytes[..], [0; 6]);
        while let [writer, ..] = *rest {
            let count = &mut counts[usize::from(writer)];
            rest = rest.strip_prefix(&message(writer, *count)[..]).expect("a whole message");
            *count += 1;
        }
        assert_eq!((counts, end), ([MESSAGES; 6], Ok(())));
    });
}

#[test]
fn a_buffers_destructor_may_use_the_stream() {
    struct Farewell(Vec<u8>, uvtask::net::TcpStream);
    impl AsRef<[u8]> for Farewell {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    impl Drop for Farewell {
        fn drop(&mut self) {
            self.1.send("bye").detach();
        }
    }

    run(async {
        let (stream, peer) = with_peer();
        stream.send(Bytes::from_owner(Farewell(pattern(PLENTY), stream.clone()))).detach();
        drop(stream);
        Transcript::of_peer(&peer).assert_whole(&[&pattern(PLENTY)[..], b"bye"].concat());
    });
}

#[test]
fn a_buffers_owner_is_not_dropped_on_a_thread_that_merely_waits() {
    static POOL: std::sync::Mutex<()> = std::sync::Mutex::new(());
    struct Pooled(Vec<u8>);
    impl AsRef<[u8]> for Pooled {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    impl Drop for Pooled {
        fn drop(&mut self) {
            drop(POOL.lock());
        }
    }

    crate::support::isolated(|| {
        let (stream, peer) = with_peer();
        let send = stream.send(uvtask::Bytes::from_owner(Pooled(pattern(PLENTY))));
        let _held = POOL.lock();
        // After this, the waiting thread is the one that drives the loop.
        uvtask::block_on(async {
            uvtask::time::sleep(crate::support::ms(20)).await;
            std::thread::spawn(move || assert_peer_reads(&peer, &pattern(PLENTY)));
            send.await.unwrap();
        });
    });
}
