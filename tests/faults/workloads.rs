//! Whole jobs, one for each kind of I/O. Each passes any error on, and asserts that its data is right.

use std::io::{self, Result};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use futures::future::try_join;
use socket2::SockRef;
use tempfile::TempDir;
use uvtask::fs::{self, EventKind, File, WatchOptions};
use uvtask::io::ByteStream;
use uvtask::net::{self, Batch, TcpListener, TcpStream, UdpSocket, UnixListener, UnixStream};
use uvtask::process::{self, Command, Stdio};
use uvtask::signal::{Signal, SignalKind};
use uvtask::time::sleep;
use uvtask::{block_on, spawn, spawn_blocking};

use crate::kit::{ANY_PORT, pattern};
use crate::support::ms;

/// It may use the directory, which is empty.
pub(crate) type Workload = fn(&Path) -> Result<()>;

/// More than a pipe holds, or a socket with a small buffer.
const LENGTH: usize = 150_000;

pub(crate) const STREAMS: [Workload; 5] = [tcp, unix, pipe, fifo, foreign_pipe];
pub(crate) const FILES: [Workload; 4] = [whole_files, open_file, file_to_socket, directories];
const OTHERS: [Workload; 9] =
    [handles, udp, child, child_with_extras, signal, watch, polled_watch, timers, tasks];

pub(crate) fn all() -> Vec<Workload> {
    [&STREAMS[..], &FILES, &OTHERS].concat()
}

/// Directories that are made in advance, so that making one meets no fault.
pub(crate) struct Rooms(TempDir, AtomicUsize);

impl Rooms {
    pub(crate) fn new(count: usize) -> Self {
        let rooms = Self(tempfile::tempdir().unwrap(), AtomicUsize::new(0));
        (0..count).for_each(|index| std::fs::create_dir(rooms.at(index)).unwrap());
        rooms
    }

    fn at(&self, index: usize) -> PathBuf {
        self.0.path().join(index.to_string())
    }

    pub(crate) fn run(&self, workload: Workload) -> Result<()> {
        workload(&self.at(self.1.fetch_add(1, Relaxed)))
    }

    #[track_caller]
    pub(crate) fn complete(&self, workloads: &[Workload]) {
        for (index, &workload) in workloads.iter().enumerate() {
            self.run(workload).unwrap_or_else(|error| panic!("workload {index}: {error}"));
        }
    }
}

/// Uses each way to write, and each way to read.
async fn transfer(from: &ByteStream, to: &ByteStream) -> Result<()> {
    let data = pattern(LENGTH);
    let writing = async {
        let parts: Vec<_> = data.chunks(LENGTH / 5).collect();
        from.send("a line\n").await?;
        let first = from.send(parts[0].to_vec());
        let second = from.send_all(parts[1].chunks(999).map(<[u8]>::to_vec));
        from.write_all(parts[2]).await?;
        for piece in parts[3].chunks(100) {
            from.feed(piece).await?;
        }
        from.write_all(parts[4]).await?;
        try_join(first, second).await?;
        from.shutdown().await
    };
    let reading = async {
        assert_eq!(to.read_line(80).await?.as_deref(), Some("a line"));
        let mut received = vec![0; 70_000];
        to.read_exact(&mut received[..69_000]).await?;
        let count = to.read(&mut received[69_000..]).await?;
        received.truncate(69_000 + count);
        while received.len() < LENGTH {
            received.extend(to.recv().await?.expect("more bytes"));
        }
        assert!(received == data, "the bytes differ");
        Ok(())
    };
    try_join(writing, reading).await.map(drop)
}

async fn transfer_to_end(from: &ByteStream, to: &ByteStream) -> Result<()> {
    transfer(from, to).await?;
    assert_eq!(to.recv().await?, None);
    Ok(())
}

/// `try_accept` reports a shortage that `accept` would wait out.
async fn next_client<T>(try_accept: impl Fn() -> Result<Option<T>>) -> Result<T> {
    loop {
        match try_accept()? {
            Some(client) => return Ok(client),
            None => sleep(ms(1)).await,
        }
    }
}

pub(crate) async fn tcp_pair() -> Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind(ANY_PORT).await?;
    let client = TcpStream::connect(listener.local_addr()?).await?;
    Ok((client, next_client(|| listener.try_accept()).await?.0))
}

pub(crate) fn tcp(_: &Path) -> Result<()> {
    block_on(async {
        let (client, server) = tcp_pair().await?;
        transfer_to_end(&client, &server).await?;
        try_join(client.close(), server.close()).await.map(drop)
    })
}

pub(crate) fn unix(room: &Path) -> Result<()> {
    block_on(async {
        let listener = UnixListener::bind(room.join("socket")).await?;
        let client = UnixStream::connect(room.join("socket")).await?;
        let (server, _) = next_client(|| listener.try_accept()).await?;
        SockRef::from(&client).set_send_buffer_size(8 << 10)?;
        transfer_to_end(&client, &server).await
    })
}

pub(crate) fn handles(_: &Path) -> Result<()> {
    block_on(async {
        let ((ours, theirs), (reader, writer)) = (UnixStream::pair()?, uvtask::io::pipe()?);
        let (data, mut received) = (pattern(20_000), vec![0; 20_000]);
        let (_, handle) = try_join(ours.send_handle(&data, &writer), async {
            let handle = theirs.recv_handle().await?.expect("a handle");
            theirs.read_exact(&mut received).await.map(|()| handle)
        })
        .await?;
        assert!(received == data, "the bytes differ");
        ByteStream::from_fd(handle)?.send("hello\n").await?;
        assert_eq!(reader.read_line(80).await?.as_deref(), Some("hello"));
        Ok(())
    })
}

pub(crate) fn pipe(_: &Path) -> Result<()> {
    let (reader, writer) = uvtask::io::pipe()?;
    block_on(transfer_to_end(&writer, &reader))
}

pub(crate) fn fifo(room: &Path) -> Result<()> {
    block_on(async {
        let path = room.join("fifo");
        fs::create_fifo(&path).await?;
        let reader = uvtask::io::fifo_reader(&path).await?;
        transfer_to_end(&uvtask::io::fifo_writer(&path).await?, &reader).await
    })
}

/// A blocking pipe from elsewhere, as the standard streams are.
pub(crate) fn foreign_pipe(_: &Path) -> Result<()> {
    let (reader, writer) = io::pipe()?;
    let (to, from) = (ByteStream::from_fd(reader.as_fd())?, ByteStream::from_fd(writer.as_fd())?);
    block_on(transfer(&from, &to))
}

pub(crate) fn udp(_: &Path) -> Result<()> {
    block_on(async {
        let (from, to) = (UdpSocket::bind(ANY_PORT).await?, UdpSocket::bind(ANY_PORT).await?);
        from.connect(to.local_addr()?).await?;
        assert_eq!(from.send("single").await?, 6);
        let mut buffer = [0; 16];
        assert_eq!(to.recv_from(&mut buffer).await?, (6, from.local_addr()?));
        assert_eq!(&buffer[..6], b"single");

        // Those of equal length are offloaded, and the others are not.
        let sent = ["a", "bb", "ccc", "dddd", "e", "f1", "f2", "f3", "ggg", "h"];
        assert_eq!(from.send_batch(&sent).await?, sent.concat().len());
        let (mut batch, mut received) = (Batch::new(4, 16), Vec::new());
        while received.len() < sent.len() {
            to.recv_batch(&mut batch).await?;
            for datagram in batch.iter() {
                received.push(String::from_utf8(datagram?.0.to_vec()).unwrap());
            }
        }
        assert_eq!(received, sent);
        assert_eq!(to.try_recv_from(&mut buffer)?, None);
        Ok(())
    })
}

pub(crate) fn lookup(_: &Path) -> Result<()> {
    let found = net::lookup_host("localhost", 80).wait()?;
    assert!(found.iter().all(|address| address.ip().is_loopback()), "{found:?}");
    Ok(())
}

pub(crate) fn reverse_lookup(_: &Path) -> Result<()> {
    assert_ne!(net::lookup_addr(([127, 0, 0, 1], 1)).wait()?.host, "127.0.0.1");
    Ok(())
}

pub(crate) fn child(_: &Path) -> Result<()> {
    let mut cat = Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = (cat.stdin.take().unwrap(), cat.stdout.take().unwrap());
    block_on(transfer_to_end(&input, &output))?;
    assert!(block_on(cat.wait())?.success());
    Ok(())
}

/// These settings make std fork.
pub(crate) fn child_with_extras(_: &Path) -> Result<()> {
    let (reader, writer) = uvtask::io::pipe()?;
    let script = ["-c", "echo out; echo extra >&9; exit 3"];
    let output = Command::new("sh").args(script).fd(9, &writer).detached(true).output().wait()?;
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(3), &b"out\n"[..]));
    assert_eq!(block_on(reader.read_line(80))?.as_deref(), Some("extra"));
    Ok(())
}

pub(crate) fn signal(_: &Path) -> Result<()> {
    let watcher = Signal::new(SignalKind::from_raw(libc::SIGUSR1))?;
    process::kill(std::process::id(), watcher.kind())?;
    Ok(block_on(watcher.recv())?)
}

pub(crate) fn whole_files(room: &Path) -> Result<()> {
    let (data, [first, second, third]) = (pattern(LENGTH), ["1", "2", "3"].map(|n| room.join(n)));
    fs::write(&first, data.clone()).wait()?;
    assert_eq!(fs::copy(&first, &second).wait()?, LENGTH as u64);
    assert_eq!(fs::copy_new(&second, &third).wait()?, LENGTH as u64);
    assert_eq!(fs::metadata(&third).wait()?.len(), LENGTH as u64);
    assert!(fs::read(&third).wait()? == data, "the bytes differ");
    Ok(())
}

pub(crate) fn open_file(room: &Path) -> Result<()> {
    block_on(async {
        let data = pattern(LENGTH);
        let file = File::options().read(true).write(true).create(true).open(room.join("1")).await?;
        file.write_all([b"a line\n", &data[..50_000]].concat()).await?;
        file.write_at(data[50_000..].to_vec(), 50_007).await?;
        file.set_len(7 + LENGTH as u64).await?;
        try_join(file.sync_all(), file.sync_data()).await?;
        assert!(file.read_at(LENGTH, 7).await? == data, "the bytes differ");
        file.seek(io::SeekFrom::Start(0)).await?;
        assert_eq!(file.read_line(80).await?.as_deref(), Some("a line"));
        let mut received = vec![0; 80_000];
        file.read_exact(&mut received).await?;
        file.read_to_end(&mut received).await?;
        assert!(received == data, "the bytes differ");
        file.close().await
    })
}

pub(crate) fn file_to_socket(room: &Path) -> Result<()> {
    block_on(async {
        let (data, mut received) = (pattern(LENGTH), vec![0; LENGTH]);
        fs::write(room.join("1"), data.clone()).await?;
        let (file, (from, to)) = (File::open(room.join("1")).await?, UnixStream::pair()?);
        SockRef::from(&from).set_send_buffer_size(8 << 10)?;
        let sent = try_join(file.send_to(&from, 0, u64::MAX), to.read_exact(&mut received)).await?;
        assert!(sent.0 == LENGTH as u64 && received == data, "the bytes differ");
        Ok(())
    })
}

pub(crate) fn directories(room: &Path) -> Result<()> {
    block_on(async {
        let inner = room.join("outer/inner");
        fs::create_dir_all(&inner).await?;
        fs::write(inner.join("draft"), "x").await?;
        fs::rename(inner.join("draft"), inner.join("file")).await?;
        fs::symlink("file", inner.join("link")).await?;
        assert_eq!(fs::read_link(inner.join("link")).await?, Path::new("file"));
        assert!(fs::canonicalize(inner.join("link")).await?.ends_with("file"));
        let (mut entries, mut names) = (fs::read_dir(&inner).await?, Vec::new());
        while let Some(entry) = entries.next_entry().await? {
            names.push(entry.file_name());
        }
        names.sort();
        assert_eq!(names, ["file", "link"]);
        fs::remove_dir_all(room.join("outer")).await?;
        assert!(!fs::exists(room.join("outer")).await?);
        Ok(())
    })
}

fn watch_with(options: &mut WatchOptions, room: &Path) -> Result<()> {
    block_on(async {
        let watcher = options.recursive(true).watch(room).await?;
        for path in [room.join("outer"), room.join("outer/inner")] {
            fs::create_dir(&path).await?;
            let event = watcher.recv().await?;
            assert_eq!((event.kind, event.path), (EventKind::Created, path));
        }
        Ok(())
    })
}

pub(crate) fn watch(room: &Path) -> Result<()> {
    watch_with(&mut WatchOptions::new(), room)
}

pub(crate) fn polled_watch(room: &Path) -> Result<()> {
    watch_with(WatchOptions::new().poll_every(ms(2)), room)
}

pub(crate) fn timers(_: &Path) -> Result<()> {
    for length in [1, 3, 10].map(ms) {
        let start = Instant::now();
        block_on(sleep(length));
        assert!(start.elapsed() >= length, "a sleep is early");
    }
    Ok(())
}

pub(crate) fn tasks(_: &Path) -> Result<()> {
    assert_eq!(spawn(async { spawn(async { spawn_blocking(|| 7).await }).wait() }).wait(), 7);
    Ok(())
}
