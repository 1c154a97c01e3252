//! A short use of each family of calls, with its results checked, to run in awkward places.

use std::pin::Pin;
use std::time::Instant;

use uvtask::io::{self, Poll, Tty};
use uvtask::net::{TcpListener, TcpStream, UdpSocket, UnixListener, UnixStream, lookup_host};
use uvtask::process::{Command, Stdio};
use uvtask::signal::{Signal, SignalKind};
use uvtask::sync::{Context, channel};
use uvtask::time::sleep;
use uvtask::{TaskSet, concurrently, fs, scope, spawn};

use crate::kit::{ANY_PORT, PLENTY, raise};
use crate::support::ms;
use crate::support::os::pty;

pub(crate) type Visit = Pin<Box<dyn Future<Output = ()> + Send>>;

macro_rules! families {
    ($($family:ident)*) => {
        pub(crate) const FAMILIES: &[(&str, fn() -> Visit)] = &[$(
            (stringify!($family), || Box::pin(async { $family().await.unwrap() }))
        ),*];
    };
}

families!(tcp udp unix pipes terminals polling files watching processes signals groups);

pub(crate) async fn everything() {
    for (_, visit) in FAMILIES {
        visit().await;
    }
}

type Outcome = std::io::Result<()>;

async fn carry(from: &io::ByteStream, to: &io::ByteStream) -> Outcome {
    let (sent, mut got) = (vec![7; PLENTY], vec![0; PLENTY]);
    let (written, read) = concurrently(from.write_all(&sent), to.read_exact(&mut got)).await;
    assert!(written.and(read).map(|()| got == sent)?);
    from.feed("bye\n").await?;
    assert_eq!(to.read_line(9).await?.as_deref(), Some("bye"));
    from.close().await
}

async fn tcp() -> Outcome {
    assert!(!lookup_host("localhost", 80).await?.is_empty());
    let listener = TcpListener::bind(ANY_PORT).await?;
    let client = TcpStream::connect(listener.local_addr()?).await?;
    carry(&client, &listener.accept().await?.0).await
}

async fn udp() -> Outcome {
    let (socket, mut buffer) = (UdpSocket::bind(ANY_PORT).await?, [0; 9]);
    let address = socket.local_addr()?;
    let send = async { socket.send_to("ping", address).await };
    let (got, sent) = concurrently(socket.recv_from(&mut buffer), send).await;
    assert_eq!((got?, sent?), ((4, address), 4));
    Ok(())
}

async fn unix() -> Outcome {
    let folder = tempfile::tempdir()?;
    let listener = UnixListener::bind(folder.path().join("socket")).await?;
    let client = UnixStream::connect(folder.path().join("socket")).await?;
    let (server, _) = listener.accept().await?;
    server.send_handle("!", tempfile::tempfile()?).await?;
    assert!(client.recv_handle().await?.is_some());
    carry(&client, &server).await
}

async fn pipes() -> Outcome {
    let (reader, writer) = io::pipe()?;
    carry(&writer, &reader).await?;
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    carry(&io::ByteStream::from_fd(ours)?, &io::ByteStream::from_fd(theirs)?).await
}

async fn terminals() -> Outcome {
    let (master, terminal) = pty();
    let (keyboard, tty) = (io::ByteStream::from_fd(master)?, Tty::new(terminal)?);
    tty.set_raw_mode(true)?;
    keyboard.send("k").await?;
    assert_eq!(tty.recv().await?.unwrap(), "k");
    Ok(())
}

async fn polling() -> Outcome {
    let (reader, writer) = std::io::pipe()?;
    let poll = Poll::new(reader)?;
    concurrently(poll.hung_up(), async { drop(writer) }).await.0
}

async fn files() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (path, fifo) = (folder.path().join("file"), folder.path().join("fifo"));
    fs::write(&path, "one\ntwo\n").await?;
    assert_eq!(fs::File::open(&path).await?.read_line(9).await?.as_deref(), Some("one"));
    // Both ends of a FIFO sleep in the kernel, where a signal can find them.
    fs::create_fifo(&fifo).await?;
    let reading = fs::read(&fifo);
    sleep(ms(2)).await;
    fs::write(&fifo, vec![7; PLENTY]).await?;
    assert_eq!(reading.await?.len(), PLENTY);
    Ok(())
}

async fn watching() -> Outcome {
    let folder = tempfile::tempdir()?;
    let watcher = fs::watch(folder.path()).await?;
    std::fs::write(folder.path().join("new"), "")?;
    while watcher.recv().await?.path != folder.path().join("new") {}
    Ok(())
}

async fn processes() -> Outcome {
    let mut child = Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    carry(&child.stdin.take().unwrap(), child.stdout.as_ref().unwrap()).await?;
    assert!(child.wait().await?.success());
    Ok(())
}

async fn signals() -> Outcome {
    let watcher = Signal::new(SignalKind::User2)?;
    raise(libc::SIGUSR2);
    Ok(watcher.recv().await?)
}

async fn groups() -> Outcome {
    let start = Instant::now();
    Context::new().with_timeout(ms(2)).cancelled().await;
    assert!(start.elapsed() >= ms(2));
    let (sender, receiver) = channel::bounded(0);
    spawn(async move { sender.send(1).await }).detach();
    assert_eq!(receiver.recv().await, Some(1));
    let set = TaskSet::new();
    set.spawn(std::future::pending::<()>());
    assert_eq!(set.shutdown(ms(1)).await, 1);
    scope(async |s| Ok(s.spawn(async { Ok(7) }).await)).await.map(|value| assert_eq!(value, 7))
}
