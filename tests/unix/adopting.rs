//! `ByteStream::from_fd`, and `from_std` of Unix sockets.

use std::fs::File;
use std::io::ErrorKind::InvalidInput;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixDatagram, UnixListener as StdListener};

use uvtask::io::ByteStream;
use uvtask::net::{UnixListener, UnixStream};

use crate::fixtures::*;
use crate::kit::{Medium, StdStream, assert_reads_slowly, file_with, flags, place};
use crate::support::run;

#[test]
fn from_fd_leaves_the_flags_alone_and_the_original_usable() {
    for medium in [Medium::BlockingPipe, Medium::BlockingSocket, Medium::Pty] {
        let (from, to) = medium.descriptors();
        let (mut from, mut to) = (File::from(from), File::from(to));
        run(async move {
            let both = |from: &File, to: &File| [from, to].map(|fd| flags(fd, libc::F_GETFL));
            let before = both(&from, &to);
            let [reader, writer] = [&from, &to].map(|fd| ByteStream::from_fd(fd).unwrap());
            assert_waits(reader.recv()).await;
            writer.send(pattern(MIB)).detach();
            assert_reads_slowly(&reader, &pattern(MIB)).await;
            assert_eq!(both(&from, &to), before, "{medium:?}");
            writer.close().await.unwrap();
            reader.close().await.unwrap();
            assert_eq!(both(&from, &to), before, "{medium:?}");

            let mut byte = [0];
            to.write_all(b"!").unwrap();
            from.read_exact(&mut byte).unwrap();
            assert_eq!(&byte, b"!", "{medium:?}");
        });
    }
}

#[test]
fn from_fd_takes_what_cannot_be_polled() {
    let (folder, path) = place();
    run(async move {
        let writer = ByteStream::from_fd(File::create(&path).unwrap()).unwrap();
        writer.send(pattern(MIB)).await.unwrap();
        assert_named(writer.recv().await, "EBADF");
        writer.close().await.unwrap();
        let reader = ByteStream::from_fd(File::open(&path).unwrap()).unwrap();
        reader.readable().await.unwrap();
        assert_reads_slowly(&reader, &pattern(MIB)).await;
        assert_eq!(reader.recv().await.unwrap(), None);
        assert_named(reader.send("no").await, "EBADF");

        let directory = ByteStream::from_fd(File::open(folder.path()).unwrap()).unwrap();
        assert_named(directory.recv().await, "EISDIR");
        assert_named(directory.write_all("no").await, "EBADF");
        directory.close_reset();

        let null = File::options().read(true).write(true).open("/dev/null").unwrap();
        let null = ByteStream::from_fd(null).unwrap();
        null.write_all(&pattern(MIB)).await.unwrap();
        assert_eq!(null.read_line(9).await.unwrap(), None);
        null.shutdown().await.unwrap();
        null.close().await.unwrap();
    });
}

#[test]
fn the_wrong_end_of_a_pipe_gives_an_error() {
    for medium in [Medium::Pipe, Medium::BlockingPipe] {
        let (reader, _writer) = medium.open();
        assert_named(run(reader.send("no")), "EBADF");
    }
}

#[test]
fn from_std_refuses_the_wrong_things() {
    let (_folder, path) = place();
    let others: [OwnedFd; 5] = [
        file_with("").into(),
        io::pipe().unwrap().0.into(),
        UnixDatagram::unbound().unwrap().into(),
        std_pair().0.into(),
        std_listen().0.into(),
    ];
    for (fd, name) in others.into_iter().zip(["ENOTSOCK", "ENOTSOCK", "EINVAL", "EINVAL", "EINVAL"])
    {
        assert_named(UnixStream::from_std(fd.try_clone().unwrap().into()), name);
        assert_named(UnixListener::from_std(fd.into()), name);
    }
    let listener = OwnedFd::from(StdListener::bind(path).unwrap());
    assert_error(UnixStream::from_std(listener.into()), InvalidInput, "is a listener");
    let stream = OwnedFd::from(StdStream::pair().unwrap().0);
    assert_error(UnixListener::from_std(stream.into()), InvalidInput, "not listening");
}

#[test]
fn what_came_from_std_leaves_its_file_and_its_duplicates_alone() {
    let (_folder, path) = place();
    let listener = UnixListener::from_std(StdListener::bind(&path).unwrap()).unwrap();
    let mut duplicate = StdStream::connect(&path).unwrap();
    let client = UnixStream::from_std(duplicate.try_clone().unwrap()).unwrap();
    assert_ne!(flags(&duplicate, libc::F_GETFL) & libc::O_NONBLOCK, 0);
    run(async move {
        let (server, _) = listener.accept().await.unwrap();
        listener.close();
        client.send("one ").detach();
        client.close().await.unwrap();
        duplicate.write_all(b"two").unwrap();
        drop(duplicate);
        assert_eq!(Medium::Unix.read_to_end(&server).await, b"one two");
    });
    assert!(path.exists());
}
