//! Shows that waits end by the shim resolving a promise. It must be the only unit test that uses
//! the loop, since it counts the whole process's promises.

use std::io::{Read, Write};
use std::pin::{Pin, pin};
use std::process::{self, Command};
use std::task::{Context, Waker};
use std::time::Duration;
use std::{fs, thread};

use libuv_sys2::{
    uv_connect_t, uv_getaddrinfo_t, uv_getnameinfo_t, uv_pipe_t, uv_poll_t, uv_signal_t, uv_tcp_t,
    uv_timer_t, uv_udp_t, uv_write_t,
};

use crate::net::{TcpListener, TcpStream, UdpSocket, UnixStream, lookup_addr, lookup_host};
use crate::signal::{Signal, SignalKind};
use crate::time::sleep;
use crate::uv::trace::resolved;
use crate::{block_on, sys};

/// Runs `operation`, and checks that the shim resolved a promise in a `Raw` meanwhile.
#[track_caller]
fn through<Raw, T>(operation: impl FnOnce() -> T) -> T {
    let before = resolved::<Raw>();
    let output = operation();
    assert!(resolved::<Raw>() > before, "no promise in a {}", std::any::type_name::<Raw>());
    output
}

/// Lets `cause` happen only once `future` is waiting, so that no fast path can answer it.
fn after_waiting<F: Future>(future: F, cause: impl FnOnce()) -> F::Output {
    let mut future: Pin<&mut F> = pin!(future);
    assert!(future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    cause();
    block_on(future)
}

#[test]
fn every_wait_ends_through_the_shim_and_libuvs_pool_never_starts() {
    let timer = || block_on(sleep(Duration::from_millis(200)));
    match sys::timerfd::create() {
        Some(_) => through::<uv_poll_t, _>(timer),
        None => through::<uv_timer_t, _>(timer),
    }

    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let stream = through::<uv_connect_t, _>(|| TcpStream::connect(address).wait().unwrap());
    let (mut peer, _) = server.accept().unwrap();

    let greet = || peer.write_all(b"hi").unwrap();
    let read = through::<uv_tcp_t, _>(|| after_waiting(stream.recv(), greet));
    assert_eq!(read.unwrap().unwrap(), "hi");

    const LONG: usize = 64 << 20;
    let take_all = move || drop(thread::spawn(move || peer.read_exact(&mut vec![0; LONG])));
    through::<uv_write_t, _>(|| after_waiting(stream.send(vec![0; LONG]), take_all)).unwrap();

    let unix = UnixStream::pair().map(|(one, other)| (one.into(), other.into()));
    for (reader, writer) in [unix.unwrap(), crate::io::pipe().unwrap()] {
        let greet = || writer.send("hi").detach();
        let read = through::<uv_pipe_t, _>(|| after_waiting(reader.recv(), greet));
        assert_eq!(read.unwrap().unwrap(), "hi");
    }

    let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
    let knock = || drop(std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap());
    through::<uv_poll_t, _>(|| after_waiting(listener.accept(), knock)).unwrap();

    let socket = UdpSocket::bind("127.0.0.1:0").wait().unwrap();
    let post = || socket.send_to("hi", socket.local_addr().unwrap()).detach();
    let length = through::<uv_udp_t, _>(|| after_waiting(socket.recv(&mut [0; 9]), post));
    assert_eq!(length.unwrap(), 2);

    let signal = Signal::new(SignalKind::User1).unwrap();
    let kill = format!("kill -USR1 {}", process::id());
    let raise = || assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    through::<uv_signal_t, _>(|| after_waiting(signal.recv(), raise)).unwrap();

    through::<uv_getaddrinfo_t, _>(|| lookup_host("localhost", 80).wait()).unwrap();
    through::<uv_getnameinfo_t, _>(|| lookup_addr(address).wait()).unwrap();

    let names = fs::read_dir("/proc/self/task").unwrap().flatten();
    let names: String =
        names.flat_map(|thread| fs::read_to_string(thread.path().join("comm"))).collect();
    assert!(names.contains("uvtask-lookup") && !names.contains("libuv-worker"), "{names}");
}
