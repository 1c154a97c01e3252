//! `read_frame`: showing the buffered bytes to a user's parser.
//!
//! The parser must not run under the inbox's lock, which the loop takes. So the buffer goes onto a
//! shelf whose lock nobody waits for, and stays there from frame to frame, until another kind of
//! read takes it back.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::{io, mem};

use try_lock::Locked;

use super::buffer::Buffer;
use super::inbox::Stall;
use super::read::{ended_early, over_limit};
use super::receiving::Reader;
use super::stream::Core;
use crate::error::invalid_input;
use crate::fork;
use crate::lock::try_lock;
use crate::runtime::budget;

/// The position and length of bytes that held no whole frame.
type Extent = (u64, usize);

#[inline]
pub(super) fn read<T>(
    core: &Arc<Core>,
    max: usize,
    mut parse: impl FnMut(&[u8]) -> io::Result<Option<(T, usize)>>,
) -> impl Future<Output = io::Result<Option<T>>> {
    let mut reader = Reader::new(core);
    let mut shown: Option<Extent> = None;
    poll_fn(move |cx| {
        loop {
            let is_routine =
                shown.is_none() && !core.has_failed_send.load(Relaxed) && !fork::is_child();
            let shelved = is_routine.then(|| try_lock(&core.uv.promise().shelf)).flatten();
            let mut buffer =
                match shelved.filter(|buffer| !buffer.is_empty() && budget::spend_little()) {
                    Some(buffer) => buffer,
                    None => match ready!(poll_shelve(core, &mut reader, cx, shown))? {
                        Some(buffer) => buffer,
                        None => return Poll::Ready(Ok(None)),
                    },
                };
            let length = buffer.len().min(max);
            let parsed = if length == 0 { None } else { parse(&buffer.as_slice()[..length])? };
            match parsed {
                Some((frame, used)) if used <= length => {
                    buffer.consume(used);
                    return Poll::Ready(Ok(Some(frame)));
                }
                Some(_) => {
                    return Poll::Ready(Err(invalid_input(
                        "the parser claimed more bytes than it was shown",
                    )));
                }
                None if length == max => return Poll::Ready(Err(over_limit("frame", max))),
                None => shown = Some((buffer.position(), length)),
            }
        }
    })
}

/// Waits for bytes other than those `shown`, and puts the buffer on the shelf.
#[inline(never)]
fn poll_shelve<'a>(
    core: &'a Core,
    reader: &mut Reader<'_>,
    cx: &Context<'_>,
    shown: Option<Extent>,
) -> Poll<io::Result<Option<Locked<'a, Buffer>>>> {
    reader.poll(cx, &mut |received, fd| {
        let extent = (received.buffer.position(), received.buffer.len());
        if (extent.1 == 0 || shown == Some(extent)) && received.fill(fd)? == 0 {
            return match extent.1 {
                0 => Ok(None),
                got => Err(ended_early(format!("{got} bytes into a frame")).into()),
            };
        }
        let mut shelf = try_lock(&core.uv.promise().shelf).ok_or(Stall::Yield)?;
        *shelf = mem::take(&mut received.buffer);
        received.is_shelved = true;
        Ok(Some(shelf))
    })
}
