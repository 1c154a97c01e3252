//! What each reading method gives, alone and beside other readers.

use std::io::{self, ErrorKind, Write};
use std::net::Shutdown;
use std::panic::AssertUnwindSafe;
use std::sync::mpsc;

use futures_lite::FutureExt;
use socket2::SockRef;
use uvtask::net::TcpStream;
use uvtask::{spawn, yield_now};

use crate::fixtures::*;
use crate::support::run;

/// A stream whose peer has sent `bytes` and ended.
fn holding(bytes: &[u8]) -> TcpStream {
    let (stream, mut peer) = with_peer();
    peer.write_all(bytes).unwrap();
    stream
}

#[test]
fn every_reader_reports_the_end_again_and_again() {
    run(async {
        let stream = holding(b"");
        for _ in 0..3 {
            assert_eq!(stream.recv().await.unwrap(), None);
            assert_eq!(stream.read(&mut [0; 4]).await.unwrap(), 0);
            assert_eq!(stream.peek(&mut [0; 4]).await.unwrap(), 0);
            assert_eq!(stream.read_line(9).await.unwrap(), None);
            assert_eq!(stream.read_until(0, 9).await.unwrap(), None);
            assert_eq!(stream.read_frame(9, parse_frame).await.unwrap(), None);
            stream.readable().await.unwrap();
        }
    });
}

#[test]
fn an_empty_buffer_is_filled_without_waiting() {
    run(async {
        let (stream, _peer) = with_peer();
        assert_eq!(stream.read(&mut []).await.unwrap(), 0);
        assert_eq!(stream.peek(&mut []).await.unwrap(), 0);
        stream.read_exact(&mut []).await.unwrap();
    });
}

#[test]
fn each_reader_goes_on_where_the_last_one_stopped() {
    run(async {
        let stream = holding(b"abline\nkey=\x02xycdefrest");
        let mut two = [0; 2];
        assert_eq!((stream.read(&mut two).await.unwrap(), &two), (2, b"ab"));
        assert_eq!(stream.read_line(9).await.unwrap().unwrap(), "line");
        assert_eq!(stream.read_until(b'=', 9).await.unwrap().unwrap(), "key=");
        assert_eq!(stream.read_frame(9, parse_frame).await.unwrap().unwrap(), b"xy");
        assert_eq!((stream.read(&mut two).await.unwrap(), &two), (2, b"cd"));
        stream.read_exact(&mut two).await.unwrap();
        assert_eq!(&two, b"ef");
        Transcript::of(&stream).await.assert_whole(b"rest");
    });
}

#[test]
fn read_exact_past_the_end_fails_and_leaves_what_came() {
    run(async {
        let stream = holding(b"abc");
        assert_error(stream.read_exact(&mut [0; 5]).await, ErrorKind::UnexpectedEof, "3 of 5");
        assert_named(stream.read_exact(&mut [0; 5]).await, "EOF");
        Transcript::of(&stream).await.assert_whole(b"abc");
    });
}

#[test]
fn read_line_strips_one_ending_and_needs_none_at_the_end() {
    run(async {
        let stream = holding("unix\ndos\r\n\n\r\na\rb\ntwo\r\r\nüber\nlast".as_bytes());
        for line in ["unix", "dos", "", "", "a\rb", "two\r", "über", "last"] {
            assert_eq!(stream.read_line(usize::MAX).await.unwrap().unwrap(), line);
        }
        assert_eq!(stream.read_line(9).await.unwrap(), None);
    });
}

#[test]
fn a_line_at_its_limit_may_be_split_inside_a_character_or_its_ending() {
    run(async {
        let (stream, mut peer) = with_peer();
        for (index, byte) in "aü\r".bytes().enumerate() {
            peer.write_all(&[byte]).unwrap();
            while stream.peek(&mut [0; 9]).await.unwrap() <= index {
                yield_now().await;
            }
            assert_waits(stream.read_line(3)).await;
        }
        peer.write_all(b"\n").unwrap();
        assert_eq!(stream.read_line(3).await.unwrap().unwrap(), "aü");
    });
}

#[test]
fn a_line_over_its_limit_fails_and_stays_unread() {
    run(async {
        for text in ["12345\nnext", "12345\r\n", "12345"] {
            let stream = holding(text.as_bytes());
            assert_error(stream.read_line(4).await, ErrorKind::InvalidData, "limit of 4 bytes");
            Transcript::of(&stream).await.assert_whole(text.as_bytes());
        }
    });
}

#[test]
fn a_line_that_is_not_utf8_fails_and_stays_unread() {
    run(async {
        let stream = holding(b"a\xff\nnext\n");
        assert_error(stream.read_line(9).await, ErrorKind::InvalidData, "UTF-8");
        assert_eq!(stream.read_until(b'\n', 9).await.unwrap().unwrap(), &b"a\xff\n"[..]);
        assert_eq!(stream.read_line(9).await.unwrap().unwrap(), "next");
    });
}

#[test]
fn read_until_counts_the_delimiter_in_its_limit() {
    run(async {
        let stream = holding(b"abc;;end");
        assert_error(stream.read_until(b';', 3).await, ErrorKind::InvalidData, "limit of 3 bytes");
        for piece in ["abc;", ";", "end"] {
            assert_eq!(stream.read_until(b';', piece.len()).await.unwrap().unwrap(), piece);
        }
        assert_eq!(stream.read_until(b';', 0).await.unwrap(), None);
    });
}

#[test]
fn a_frame_that_fails_in_any_way_stays_unread() {
    run(async {
        let stream = holding(b"\x09abc");
        let refuse = |_: &[u8]| Err::<Option<((), _)>, _>(io::Error::other("my own words"));
        assert_error(stream.read_frame(9, refuse).await, ErrorKind::Other, "my own words");
        for max in [0, 3, 4] {
            assert_error(
                stream.read_frame(max, parse_frame).await,
                ErrorKind::InvalidData,
                "limit",
            );
        }
        assert_error(stream.read_frame(99, parse_frame).await, ErrorKind::UnexpectedEof, "frame");
        let greedy = stream.read_frame(2, |shown| Ok(Some(((), shown.len() + 1))));
        assert_error(greedy.await, ErrorKind::InvalidInput, "more bytes than it was shown");
        let panicking = stream.read_frame::<()>(9, |_| panic!("on purpose"));
        assert!(AssertUnwindSafe(panicking).catch_unwind().await.is_err());
        Transcript::of(&stream).await.assert_whole(b"\x09abc");
    });
}

#[test]
fn a_parser_sees_only_news_and_may_use_the_stream() {
    run(async {
        let (stream, mut peer) = with_peer();
        peer.write_all(b"\x03").unwrap();
        let (mut pieces, mut shown) = (["a", "bcbeyond"].into_iter(), Vec::new());
        let frame = stream.read_frame(4, |bytes| {
            shown.push(bytes.to_vec());
            stream.local_addr()?;
            stream.try_send("more")?;
            peer.write_all(pieces.next().unwrap_or_default().as_bytes())?;
            parse_frame(bytes)
        });
        assert_eq!(frame.await.unwrap().unwrap(), b"abc");
        assert_eq!(shown, [&b"\x03"[..], b"\x03a", b"\x03abc"]);
    });
}

#[test]
fn other_readers_wait_for_a_parser() {
    run(async {
        let stream = holding(b"\x01arest");
        let ((entered, has_entered), (leave, may_leave)) = (mpsc::channel(), mpsc::channel());
        let clone = stream.clone();
        let parser = spawn(async move {
            let parse = move |bytes: &[u8]| {
                entered.send(()).unwrap();
                may_leave.recv().map_err(io::Error::other).and_then(|()| parse_frame(bytes))
            };
            clone.read_frame(9, parse).await
        });
        has_entered.recv().unwrap();
        let other = parked_reader(&stream);
        leave.send(()).unwrap();
        assert_eq!(parser.await.unwrap().unwrap(), b"a");
        other.await.assert_whole(b"rest");
    });
}

#[test]
fn peek_waits_for_bytes_and_leaves_them() {
    run(async {
        let (stream, mut peer) = with_peer();
        let mut seen = [0; 3];
        assert_waits(stream.peek(&mut seen)).await;
        peer.write_all(b"hello").unwrap();
        drop(peer);
        for _ in 0..2 {
            assert_eq!((stream.peek(&mut seen).await.unwrap(), &seen), (3, b"hel"));
        }
        Transcript::of(&stream).await.assert_whole(b"hello");
    });
}

#[test]
fn readable_waits_for_bytes_and_leaves_them_in_the_kernel() {
    run(async {
        let (stream, mut peer) = with_peer();
        let clone = stream.clone();
        let readable = parked(async move { clone.readable().await });
        peer.write_all(b"hello").unwrap();
        readable.await.unwrap();
        use_the_network(1).await;
        assert_eq!(
            SockRef::from(&stream).peek(&mut [std::mem::MaybeUninit::uninit(); 9]).unwrap(),
            5
        );
    });
}

#[test]
fn bytes_that_came_before_a_reset_are_delivered_first() {
    run(async {
        let (stream, mut peer) = with_peer();
        peer.write_all(b"line\nhalf").unwrap();
        reset(peer);
        until_disconnected(&stream);
        assert_eq!(stream.read_line(9).await.unwrap().unwrap(), "line");
        assert_named(stream.read_line(9).await, "ECONNRESET");
        assert_named(stream.read_exact(&mut [0; 9]).await, "ECONNRESET");
        Transcript::of(&stream).await.assert_whole_then_reset(b"half");
        assert_named(stream.readable().await, "ECONNRESET");
    });
}

#[test]
fn a_reader_that_wants_much_does_not_hold_up_one_that_wants_little() {
    run(async {
        let (stream, mut peer) = with_peer();
        let (first, second) = (stream.clone(), stream.clone());
        let much = parked(async move { first.read_exact(&mut [0; 99]).await });
        let little = parked(async move { second.read_line(9).await });
        peer.write_all(b"line\nrest").unwrap();
        assert_eq!(little.await.unwrap().unwrap(), "line");
        peer.shutdown(Shutdown::Write).unwrap();
        assert_error(much.await, ErrorKind::UnexpectedEof, "4 of 99");
    });
}

#[test]
fn several_readers_get_each_record_once_and_in_order() {
    const RECORDS: u32 = 30_000;

    /// A record is a line, a frame and nine bytes, all at once.
    async fn next_record(stream: &TcpStream, method: u8) -> Option<u32> {
        let mut nine = [0; 9];
        let record = match method % 4 {
            0 => stream.read_line(8).await.unwrap()?.into_bytes(),
            1 => stream.read_until(b'\n', 9).await.unwrap()?.to_vec(),
            2 => stream.read_frame(9, parse_frame).await.unwrap()?,
            _ => stream.read_exact(&mut nine).await.ok().map(|()| nine.to_vec())?,
        };
        Some(str::from_utf8(&record).unwrap().trim_matches(['\x08', '\n']).parse().unwrap())
    }

    run(async {
        let (source, stream) = pair();
        let readers = [0, 1, 2, 3, 4, 5, 6, 7].map(|method| {
            let stream = stream.clone();
            parked(async move {
                let mut numbers = Vec::new();
                while let Some(number) = next_record(&stream, method).await {
                    numbers.push(number);
                }
                numbers
            })
        });
        let records: String = (0..RECORDS).map(|number| format!("\x08{number:07}\n")).collect();
        for piece in records.as_bytes().chunks(101) {
            source.send(piece).await.unwrap();
        }
        drop(source);
        let mut all = Vec::new();
        for reader in readers {
            let numbers = reader.await;
            assert!(numbers.is_sorted());
            all.extend(numbers);
        }
        all.sort_unstable();
        assert!(all.into_iter().eq(0..RECORDS));
    });
}

#[test]
fn skip_until_passes_over_a_line_of_any_length() {
    run(async {
        let stream = holding(&[&[b'x'; 100_000][..], b"\nnext\nunfinished"].concat());
        assert_named(stream.read_line(9).await, "EMSGSIZE");
        assert!(stream.skip_until(b'\n').await.unwrap());
        assert_eq!(stream.read_line(9).await.unwrap().as_deref(), Some("next"));
        assert!(!stream.skip_until(b'\n').await.unwrap());
        assert_eq!(stream.recv().await.unwrap(), None);
    });
}
