//! What holds for `compat()` on every kind of stream, through every family of traits.

use futures::future::join;
use futures::{AsyncReadExt, AsyncWriteExt};
use futures_lite::future::poll_once;
use uvtask::io::pipe;
use uvtask::net::UnixStream;
use uvtask::prelude::*;
use uvtask::process::{Child, Command, Stdio};

use crate::fixtures::*;
use crate::kit::*;
use crate::support::ms;

/// A writer, the reader of its bytes, and the process between them if there is one.
type Ends = (Via, Via, Option<Child>);

fn tcp(family: Family) -> Ends {
    let (near, far) = pair();
    near.set_send_buffer_size(64 << 10).unwrap();
    far.set_recv_buffer_size(128 << 10).unwrap();
    (family.of(near.compat()), family.of(far.compat()), None)
}

fn unix(family: Family) -> Ends {
    let (near, far) = UnixStream::pair().unwrap();
    (family.of(near.compat()), family.of(far.compat()), None)
}

fn pipes(family: Family) -> Ends {
    let (reader, writer) = pipe().unwrap();
    (family.of(writer.compat()), family.of(reader.compat()), None)
}

fn child(family: Family) -> Ends {
    let mut cat = Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (input, output) = (cat.stdin.take().unwrap(), cat.stdout.take().unwrap());
    (family.of(input.compat()), family.of(output.compat()), Some(cat))
}

macro_rules! on_each_medium {
    ($($body:ident),+ $(,)?) => {$(
        mod $body {
            on_each_medium!(@ $body, tcp, unix, pipes, child);
        }
    )+};
    (@ $body:ident, $($medium:ident),+) => {$(
        async fn $medium(family: crate::kit::Family) {
            let (writer, reader, _child) = super::$medium(family);
            super::$body(writer, reader).await;
        }
        for_each_family!(crate::support::run: $medium);
    )+};
}

on_each_medium!(
    a_slow_reader_gets_every_byte,
    vectored_writes_of_any_shape_arrive_in_order,
    a_pending_write_has_taken_nothing,
    accepted_bytes_go_out_without_a_flush,
    accepted_bytes_go_out_after_a_drop,
    shutdown_may_be_repeated_and_ends_writing,
);

/// Writes until that waits for the reader, and gives what was accepted, which must be bounded.
async fn fill(writer: &mut Via) -> Vec<u8> {
    let (mut bytes, mut taken) = (pattern(PLENTY), 0);
    while let Ok(count) = writer.write(&bytes[taken..]).timeout(ms(10)).await {
        taken += count.unwrap();
        assert!(taken < PLENTY, "it accepts without limit");
    }
    bytes.truncate(taken);
    bytes
}

async fn a_slow_reader_gets_every_byte(mut writer: Via, reader: Via) {
    let sent = pattern(4 * MIB);
    let write = async {
        writer.write_all(&sent).await.unwrap();
        writer.close().await.unwrap();
    };
    join(write, assert_reads_slowly(reader, &sent)).await;
}

async fn vectored_writes_of_any_shape_arrive_in_order(writer: Via, reader: Via) {
    let sent = pattern(shapes().concat().iter().sum());
    join(write_shapes(writer, &sent), assert_reads_slowly(reader, &sent)).await;
}

async fn a_pending_write_has_taken_nothing(mut writer: Via, reader: Via) {
    let mut sent = fill(&mut writer).await;
    let mut refused = 0;
    for byte in 0..=255 {
        match poll_once(writer.write(&[byte; 8192])).await {
            Some(count) => sent.extend(&[byte; 8192][..count.unwrap()]),
            None => refused += 1,
        }
    }
    assert!(refused > 0);
    sent.extend(b"end");
    let write = async {
        writer.write_all(b"end").await.unwrap();
        writer.close().await.unwrap();
    };
    join(write, assert_reads_slowly(reader, &sent)).await;
}

async fn accepted_bytes_go_out_without_a_flush(mut writer: Via, mut reader: Via) {
    let sent = fill(&mut writer).await;
    let mut got = vec![0; sent.len()];
    reader.read_exact(&mut got).await.unwrap();
    assert!(got == sent, "the bytes differ");
}

async fn accepted_bytes_go_out_after_a_drop(mut writer: Via, reader: Via) {
    let sent = fill(&mut writer).await;
    drop(writer);
    assert_reads_slowly(reader, &sent).await;
}

async fn shutdown_may_be_repeated_and_ends_writing(mut writer: Via, mut reader: Via) {
    assert_eq!(reader.read(&mut []).await.unwrap(), 0);
    writer.write_all(b"last").await.unwrap();
    writer.close().await.unwrap();
    writer.close().await.unwrap();
    assert_eq!(writer.write(b"late").await.unwrap_err().kind(), std::io::ErrorKind::BrokenPipe);
    assert_eq!(read_all(&mut reader).await, b"last");
    assert_eq!(reader.read(&mut [0]).await.unwrap(), 0);
}
