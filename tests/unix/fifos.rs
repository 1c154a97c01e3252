//! Opening FIFOs.

use std::io::ErrorKind::{InvalidInput, NotFound};
use std::{fs, thread};

use uvtask::io::{fifo_reader, fifo_writer};
use uvtask::prelude::*;

use crate::fixtures::assert_error;
use crate::kit::{Medium, fifo, place};
use crate::support::{eventually, isolated, ms, run};

#[test]
fn a_reader_waits_for_the_first_writer_and_ends_after_the_last() {
    let (_folder, path) = fifo();
    run(async move {
        let reader = fifo_reader(&path).await.unwrap();
        assert!(reader.recv().timeout(ms(30)).await.is_err());
        assert!(reader.readable().timeout(ms(5)).await.is_err());
        let last = fifo_writer(&path).await.unwrap();
        fs::write(&path, "one\n").unwrap();
        assert_eq!(reader.read_line(9).await.unwrap().unwrap(), "one");
        assert!(reader.recv().timeout(ms(30)).await.is_err());
        last.send("two").detach();
        drop(last);
        assert_eq!(Medium::Fifo.read_to_end(&reader).await, b"two");
    });
}

#[test]
fn a_writer_that_writes_nothing_ends_a_waiting_read() {
    let (_folder, path) = fifo();
    let reader = fifo_reader(&path).wait().unwrap();
    let read = crate::fixtures::parked(async move { reader.recv().await });
    fs::write(&path, "").unwrap();
    assert_eq!(run(read).unwrap(), None);
}

#[test]
fn a_writer_waits_for_a_reader() {
    let (_folder, path) = fifo();
    let opening = fifo_writer(&path);
    thread::sleep(ms(30));
    assert!(!opening.is_finished());
    let reader = thread::spawn(move || fs::read(path).unwrap());
    run(async { opening.await?.send("hello").await }).unwrap();
    assert_eq!(reader.join().unwrap(), b"hello");
}

#[test]
fn an_abandoned_writer_never_opens() {
    isolated(|| {
        let (_folder, path) = fifo();
        assert!(run(fifo_writer(&path).timeout(ms(10))).is_err());
        eventually("it stops trying", || uvtask::metrics().tasks + uvtask::metrics().timers == 0);
        // A writer that came and went would end this read.
        let reader = fifo_reader(&path).wait().unwrap();
        assert!(run(async move { reader.recv().timeout(ms(60)).await }).is_err());
    });
}

#[test]
fn anything_else_is_refused_by_name() {
    let (folder, file) = place();
    fs::write(&file, "keep").unwrap();
    let socket = folder.path().join("socket");
    let _listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    for (path, kind) in [
        (file.clone(), InvalidInput),
        (socket, InvalidInput),
        (folder.path().to_owned(), InvalidInput),
        ("/dev/null".into(), InvalidInput),
        (folder.path().join("missing"), NotFound),
    ] {
        assert_error(run(fifo_reader(&path)), kind, path.to_str().unwrap());
        assert_error(run(fifo_writer(&path)), kind, path.to_str().unwrap());
    }
    assert_eq!(fs::read(file).unwrap(), b"keep");
}
