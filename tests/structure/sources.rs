//! Sockets, timers and signals as arms: `default` sees what is there, and a loser takes nothing.

use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};
use std::{net, thread};

use uvtask::net::{TcpListener, TcpStream, UdpSocket};
use uvtask::signal::{Signal, SignalKind};
use uvtask::time::{interval, sleep};
use uvtask::{Select, block_on, metrics, select, yield_now};

use crate::kit::{HOUR, begun, boom, connection, panic_of};
use crate::support::{WATCHDOG, eventually, isolated, ms, run, watched};

/// Asks the kernel, so that the runtime need not have noticed yet.
fn await_readable(socket: &impl AsRawFd) {
    let mut entry = libc::pollfd { fd: socket.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one live entry.
    assert_eq!(unsafe { libc::poll(&raw mut entry, 1, WATCHDOG.as_millis() as i32 / 2) }, 1);
}

fn now<F: Future>(future: F) -> Option<F::Output> {
    block_on(async {
        select! {
            output = future => Some(output),
            default => None,
        }
    })
}

/// Begins `wait`, brings about its event, and has it lose before it is polled again.
async fn lose(wait: impl Future, event: impl FnOnce()) {
    let wait = begun(wait);
    event();
    // Time for the loop to hand the event to the wait.
    sleep(ms(5)).await;
    select! {
        biased;
        () = async {} => {}
        _ = wait => panic!("the later arm won"),
    }
}

#[test]
fn a_read_that_beats_a_sleep_leaves_no_timer_and_no_hold_on_the_socket() {
    isolated(|| {
        let (stream, mut peer) = connection();
        let mut read = begun(async {
            select! {
                bytes = stream.recv() => bytes.unwrap().unwrap(),
                () = sleep(Duration::from_secs(60)) => panic!("the sleep won"),
            }
        });
        assert_eq!(metrics().timers, 1);
        peer.write_all(b"hi").unwrap();
        assert_eq!(block_on(&mut read), "hi");
        assert_eq!(metrics().timers, 0);
        drop(read);
        drop(stream);
        // The peer's time limit is shorter than the sleep.
        assert_eq!(peer.read(&mut [0]).unwrap(), 0);
        drop(peer);
        eventually("the socket is gone", || (metrics().handles, metrics().timers) == (0, 0));
    });
}

#[test]
fn an_arm_that_fails_or_panics_leaves_nothing_armed() {
    isolated(|| {
        let failed = block_on(async {
            select! {
                biased;
                () = sleep(HOUR) => Ok(()),
                result = async { Err(std::io::ErrorKind::BrokenPipe) } => result,
            }
        });
        assert_eq!((failed, metrics().timers), (Err(std::io::ErrorKind::BrokenPipe), 0));
        let select = Select::new().biased().arm(sleep(HOUR), drop).arm(boom(), drop);
        assert_eq!((panic_of(|| block_on(select)).as_str(), metrics().timers), ("boom", 0));
    });
}

#[test]
fn default_sees_tcp_data_in_the_kernel() {
    watched(|| {
        let listener = net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut peer = net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        peer.set_nodelay(true).unwrap();
        let twin = listener.accept().unwrap().0;
        let stream = TcpStream::from_std(twin.try_clone().unwrap()).unwrap();
        for _ in 0..200 {
            assert!(now(stream.recv()).is_none());
            peer.write_all(b"x").unwrap();
            await_readable(&twin);
            assert_eq!(now(stream.recv()).expect("data was there").unwrap().unwrap(), "x");
        }
        drop(peer);
        await_readable(&twin);
        assert_eq!(now(stream.recv()).expect("the end was there").unwrap(), None);
    });
}

#[test]
fn default_sees_a_datagram_in_the_kernel() {
    watched(|| {
        let twin = net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let socket = UdpSocket::from_std(twin.try_clone().unwrap()).unwrap();
        let mut buffer = [0; 8];
        for _ in 0..200 {
            assert!(now(socket.recv_from(&mut buffer)).is_none());
            twin.send_to(b"abc", twin.local_addr().unwrap()).unwrap();
            await_readable(&twin);
            assert_eq!(now(socket.recv_from(&mut buffer)).expect("it was there").unwrap().0, 3);
        }
    });
}

#[test]
fn default_and_try_now_see_a_connection_in_the_kernel() {
    watched(|| {
        let twin = net::TcpListener::bind("127.0.0.1:0").unwrap();
        let listener = TcpListener::from_std(twin.try_clone().unwrap()).unwrap();
        for round in 0..100 {
            let accept = || match round % 2 {
                0 => now(listener.accept()),
                _ => Select::new().arm(listener.accept(), |accepted| accepted).try_now(),
            };
            assert!(accept().is_none());
            let peer = net::TcpStream::connect(twin.local_addr().unwrap()).unwrap();
            await_readable(&twin);
            assert_eq!(accept().expect("it was there").unwrap().1, peer.local_addr().unwrap());
        }
    });
}

#[test]
fn default_sees_a_deadline_that_has_passed() {
    watched(|| {
        assert_eq!(now(sleep(HOUR)), None);
        for round in 0..200 {
            let mut nap = sleep(Duration::from_micros(200));
            if round % 2 == 0 {
                now(&mut nap);
            }
            while Instant::now() < nap.deadline() {}
            assert_eq!(now(nap), Some(()), "round {round}");
        }
    });
}

#[test]
fn default_sees_a_tick_that_is_due() {
    watched(|| {
        let beat = interval(ms(1));
        assert!(now(beat.tick()).is_some());
        for _ in 0..50 {
            if now(beat.tick()).is_none() {
                thread::sleep(ms(1));
                assert!(now(beat.tick()).is_some());
            }
        }
    });
}

#[test]
fn a_losing_accept_leaves_the_connection() {
    run(async {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut peer = None;
        let connect = || peer = net::TcpStream::connect(listener.local_addr().unwrap()).ok();
        lose(listener.accept(), connect).await;
        assert_eq!(listener.accept().await.unwrap().1, peer.unwrap().local_addr().unwrap());
    });
}

#[test]
fn a_losing_recv_leaves_the_bytes() {
    let (stream, mut peer) = connection();
    run(async move {
        lose(stream.recv(), || peer.write_all(b"kept").unwrap()).await;
        assert_eq!(stream.recv().await.unwrap().unwrap(), "kept");
    });
}

#[test]
fn a_losing_recv_leaves_the_datagram() {
    run(async {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let (peer, mut buffer) = (net::UdpSocket::bind("127.0.0.1:0").unwrap(), [0; 4]);
        let send = || _ = peer.send_to(b"kept", socket.local_addr().unwrap()).unwrap();
        lose(socket.recv_from(&mut buffer), send).await;
        socket.recv_from(&mut buffer).await.unwrap();
        assert_eq!(&buffer, b"kept");
    });
}

#[test]
fn a_losing_read_line_leaves_the_part_that_it_has_seen() {
    let (stream, mut peer) = connection();
    peer.set_nodelay(true).unwrap();
    run(async move {
        for piece in ["one ", "piece ", "at a "] {
            peer.write_all(piece.as_bytes()).unwrap();
            select! {
                line = stream.read_line(64) => panic!("half a line: {line:?}"),
                () = sleep(ms(3)) => {}
            }
        }
        lose(stream.read_line(64), || peer.write_all(b"time\n").unwrap()).await;
        assert_eq!(stream.read_line(64).await.unwrap().unwrap().trim_end(), "one piece at a time");
    });
}

#[test]
fn a_losing_tick_is_still_owed() {
    run(async {
        let beat = interval(ms(20));
        // A tick may come before the other arm has its turn, and then it is tried again.
        loop {
            select! {
                biased;
                _ = beat.tick() => {}
                () = yield_now() => break,
            }
        }
        let lost = Instant::now();
        sleep(ms(60)).await;
        assert!(beat.tick().await.unwrap() <= lost + ms(20), "it is a later tick");
    });
}

#[test]
fn a_losing_signal_wait_leaves_the_signal() {
    isolated(|| {
        let signal = Signal::new(SignalKind::from_raw(libc::SIGUSR1)).unwrap();
        // SAFETY: it signals only this thread, and the watcher handles it.
        let raise = || assert_eq!(unsafe { libc::raise(libc::SIGUSR1) }, 0);
        block_on(lose(signal.recv(), raise));
        assert_eq!(block_on(signal.recv()), Ok(()));
        assert_eq!(now(signal.recv()), None);
    });
}

#[test]
fn two_streams_selected_in_a_loop_arrive_whole() {
    let sent: Vec<u8> = (0..300_000_u32).map(|n| (n % 251) as u8).collect();
    let [left, right] = [(); 2].map(|()| {
        let ((stream, mut peer), sent) = (connection(), sent.clone());
        thread::spawn(move || sent.chunks(997).for_each(|chunk| peer.write_all(chunk).unwrap()));
        stream
    });
    let received = run(async move {
        let mut received = [Vec::new(), Vec::new()];
        loop {
            select! {
                Ok(Some(bytes)) = left.recv() => received[0].extend(bytes),
                Ok(Some(bytes)) = right.recv() => received[1].extend(bytes),
                else => break received,
            }
        }
    });
    assert!(received.iter().all(|bytes| *bytes == sent));
}
