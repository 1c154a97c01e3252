//! One way to call all three families of traits, and checks that suit any medium.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use hyper::rt;
use tokio::io as tk;
use uvtask::time::sleep;

use crate::support::ms;

/// Makes a test for each family of a function that takes one.
macro_rules! for_each_family {
    ($runner:path: $($body:ident),+ $(,)?) => {$(
        mod $body {
            for_each_family!(@ $runner, $body, futures Futures, tokio Tokio, hyper Hyper);
        }
    )+};
    (@ $runner:path, $body:ident, $($name:ident $family:ident),+) => {$(
        #[test]
        fn $name() {
            $runner(super::$body(crate::kit::Family::$family));
        }
    )+};
}

#[derive(Clone, Copy)]
pub(crate) enum Family {
    Futures,
    Tokio,
    Hyper,
}

pub(crate) trait AllTraits:
    AsyncRead + AsyncWrite + tk::AsyncRead + tk::AsyncWrite + rt::Read + rt::Write + Send + Unpin
{
}

impl<T> AllTraits for T where
    T: AsyncRead
        + AsyncWrite
        + tk::AsyncRead
        + tk::AsyncWrite
        + rt::Read
        + rt::Write
        + Send
        + Unpin
{
}

/// Passes the calls of futures-io on to one family's traits.
pub(crate) struct Via(Family, Box<dyn AllTraits>);

impl Family {
    pub(crate) fn of(self, compat: impl AllTraits + 'static) -> Via {
        Via(self, Box::new(compat))
    }
}

type Polled<T> = Poll<io::Result<T>>;

impl AsyncRead for Via {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, out: &mut [u8]) -> Polled<usize> {
        let (family, inner) = (self.0, Pin::new(&mut *self.1));
        // A byte that is there already shows a read that starts at the wrong place.
        let mut room = Box::<[u8]>::new_uninit_slice(1 + out.len());
        let room: &mut [MaybeUninit<u8>] = &mut room;
        let mut deliver = |filled: &[u8]| {
            assert_eq!(filled[0], b'!');
            out[..filled.len() - 1].copy_from_slice(&filled[1..]);
            Poll::Ready(Ok(filled.len() - 1))
        };
        match family {
            Family::Futures => AsyncRead::poll_read(inner, cx, out),
            Family::Tokio => {
                let mut buffer = tk::ReadBuf::uninit(room);
                buffer.put_slice(b"!");
                ready!(tk::AsyncRead::poll_read(inner, cx, &mut buffer))?;
                deliver(buffer.filled())
            }
            Family::Hyper => {
                let mut buffer = rt::ReadBuf::uninit(room);
                buffer.unfilled().put_slice(b"!");
                ready!(rt::Read::poll_read(inner, cx, buffer.unfilled()))?;
                deliver(buffer.filled())
            }
        }
    }
}

macro_rules! forward {
    ($name:ident / $theirs:ident($($argument:ident: $type:ty)?) -> $output:ty) => {
        fn $name(mut self: Pin<&mut Self>, cx: &mut Context, $($argument: $type)?) -> Polled<$output> {
            let (family, inner) = (self.0, Pin::new(&mut *self.1));
            match family {
                Family::Futures => AsyncWrite::$name(inner, cx, $($argument)?),
                Family::Tokio => tk::AsyncWrite::$theirs(inner, cx, $($argument)?),
                Family::Hyper => rt::Write::$theirs(inner, cx, $($argument)?),
            }
        }
    };
}

impl AsyncWrite for Via {
    forward!(poll_write / poll_write(bytes: &[u8]) -> usize);
    forward!(poll_write_vectored / poll_write_vectored(parts: &[IoSlice]) -> usize);
    forward!(poll_flush / poll_flush() -> ());
    forward!(poll_close / poll_shutdown() -> ());
}

/// Reads to the end in pieces of odd sizes, with pauses that let the writer get ahead.
pub(crate) async fn assert_reads_slowly(mut reader: impl AsyncRead + Unpin, expected: &[u8]) {
    let (mut rng, mut buffer, mut at) = (fastrand::Rng::with_seed(2), vec![0; 1 << 17], 0);
    for round in 0.. {
        if round % 32 == 0 {
            sleep(ms(1)).await;
        }
        let most = 1 << rng.usize(8..=17);
        let count = reader.read(&mut buffer[..rng.usize(1..=most)]).await.unwrap();
        assert!(expected[at..].starts_with(&buffer[..count]), "the bytes differ after {at}");
        at += count;
        if count == 0 {
            break;
        }
    }
    assert_eq!(at, expected.len());
}

/// The lengths of the parts of several vectored writes.
pub(crate) fn shapes() -> Vec<Vec<usize>> {
    let mut shapes = vec![
        vec![],
        vec![0, 0],
        vec![0, 5, 0, 0, 7, 0],
        vec![3; 3000],
        [vec![0; 1500], vec![9]].concat(),
        // More than any of the media takes at once, so a write ends inside the middle part.
        vec![11, (2 << 20) + 1, 13],
    ];
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..20 {
        let (count, most) = rng.choice([(4, 100_000), (40, 5000), (2000, 3), (2000, 200)]).unwrap();
        shapes.push((0..rng.usize(1..count)).map(|_| rng.usize(..most)).collect());
    }
    shapes
}

/// Writes `bytes` in the [`shapes`], and closes.
pub(crate) async fn write_shapes(mut writer: Via, mut bytes: &[u8]) {
    let mut has_ended_inside_a_part = false;
    for shape in shapes() {
        let cut = |&length: &usize| IoSlice::new(bytes.split_off(..length).unwrap());
        let mut parts: Vec<_> = shape.iter().map(cut).collect();
        let (mut parts, mut left) = (&mut parts[..], shape.iter().sum::<usize>());
        loop {
            let count = writer.write_vectored(parts).await.unwrap();
            assert_eq!(count == 0, left == 0);
            IoSlice::advance_slices(&mut parts, count);
            left -= count;
            if left == 0 {
                break;
            }
            has_ended_inside_a_part |= parts[0].len() < shape[shape.len() - parts.len()];
        }
    }
    assert!(has_ended_inside_a_part);
    writer.close().await.unwrap();
}

pub(crate) async fn read_all(mut reader: impl AsyncRead + Unpin) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).await.unwrap();
    bytes
}
