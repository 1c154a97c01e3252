//! Situations that have gone wrong in other runtimes, where no other suite has their exact form.

use std::fs::File;
use std::io::Write;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;

use uvtask::io::{self, Tty};
use uvtask::net::UdpSocket;
use uvtask::prelude::*;
use uvtask::process::{Command, Stdio};
use uvtask::signal::{Signal, SignalKind};
use uvtask::sync::{Mutex, channel};
use uvtask::time::sleep;
use uvtask::{Config, block_on, error_name, select, spawn};

use crate::kit::*;
use crate::support::os::pty;
use crate::support::{
    child_command, is_child, isolated, ms, open_descriptors, require, run, succeed, watched,
};

#[test]
fn the_only_worker_may_hold_an_async_mutex_across_nested_waits() {
    isolated(|| {
        Config::new().workers(1).apply().unwrap();
        let log = Arc::new(Mutex::new(Vec::new()));
        let (holders, rivals) = (log.clone(), log.clone());
        let holder = spawn(async move {
            let mut log = holders.lock().await;
            let rival = parked(async move { rivals.lock().await.push("rival") });
            spawn(async { spawn(async { spawn(sleep(ms(1))).wait() }).wait() }).wait();
            log.push("holder");
            Some(rival)
        });
        holder.wait().unwrap().wait();
        assert_eq!(*block_on(log.lock()), ["holder", "rival"]);
    });
}

fn set_option(socket: impl AsFd, level: i32, name: i32, value: libc::c_int) -> bool {
    let (fd, length) = (socket.as_fd().as_raw_fd(), size_of_val(&value) as libc::socklen_t);
    // SAFETY: the pointer is to a local of that length.
    unsafe { libc::setsockopt(fd, level, name, (&raw const value).cast(), length) == 0 }
}

/// A receiver, which has been sent a batch by a socket that `prepare` has seen. Each datagram is
/// filled with its index.
fn after_batch(
    any: &str,
    sizes: &[usize],
    prepare: impl Fn(&UdpSocket, &UdpSocket),
) -> (UdpSocket, Vec<Vec<u8>>) {
    let [sender, receiver] = [(); 2].map(|()| UdpSocket::bind(any).wait().unwrap());
    receiver.set_recv_buffer_size(1 << 20).unwrap();
    sender.connect(receiver.local_addr().unwrap()).wait().unwrap();
    prepare(&sender, &receiver);
    let datagrams: Vec<_> = (0..).zip(sizes).map(|(index, &size)| vec![index; size]).collect();
    assert_eq!(sender.send_batch(&datagrams).wait().unwrap(), sizes.iter().sum());
    (receiver, datagrams)
}

fn next_datagram(socket: &UdpSocket) -> Vec<u8> {
    let mut buffer = vec![0; 1 << 17];
    let length = block_on(socket.recv(&mut buffer)).unwrap();
    buffer[..length].to_vec()
}

#[test]
fn only_equal_runs_of_at_most_64_datagrams_and_65507_bytes_are_offloaded() {
    // With this option, a receiver on the loopback interface gets each offloaded run in one piece.
    let keep_runs = |socket: &UdpSocket| set_option(socket, libc::SOL_UDP, libc::UDP_GRO, 1);
    watched(move || {
        if !require("UDP offload", keep_runs(&looped_udp())) {
            return;
        }
        let cases: [(&[usize], &[usize]); 5] = [
            (&[100; 45], &[4500]),
            (&[1200, 500, 1200], &[1200, 500, 1200]),
            (&[0; 5], &[0; 5]),
            (&[10; 129], &[640, 640, 10]),
            (&[1200; 55], &[54 * 1200, 1200]),
        ];
        let is_portable = std::env::var("UVTASK_PORTABLE").is_ok_and(|value| value == "1");
        for (sizes, runs) in cases {
            let (receiver, _) = after_batch(ANY_PORT, sizes, |_, to| assert!(keep_runs(to)));
            for &length in if is_portable { sizes } else { runs } {
                assert_eq!(next_datagram(&receiver).len(), length, "{sizes:?}");
            }
        }
    });
}

#[test]
fn a_run_that_the_kernel_refuses_to_offload_is_sent_plainly() {
    watched(|| {
        // Offload needs checksums, and segments within the MTU.
        let refusals = [
            (ANY_PORT, libc::SOL_SOCKET, libc::SO_NO_CHECK, 1),
            ("[::1]:0", libc::IPPROTO_IPV6, libc::IPV6_MTU, 1280),
        ];
        for (any, level, name, value) in refusals {
            let prepare = |from: &UdpSocket, _: &_| assert!(set_option(from, level, name, value));
            let (receiver, datagrams) = after_batch(any, &[2000; 10], prepare);
            assert!(datagrams.iter().all(|datagram| next_datagram(&receiver) == *datagram));
        }
    });
}

#[test]
fn a_signal_between_two_receives_ends_the_second_at_once() {
    isolated(|| {
        let [watcher, witness] = [(); 2].map(|()| Signal::new(SignalKind::User1).unwrap());
        let (first, _) = begun(watcher.recv());
        for wait in [Some(first), None] {
            raise(libc::SIGUSR1);
            block_on(witness.recv()).unwrap();
            wait.into_iter().for_each(|first| block_on(first).unwrap());
        }
        assert_eq!(block_on(futures_lite::future::poll_once(watcher.recv())), Some(Ok(())));
    });
}

#[test]
fn a_select_over_two_unbounded_channels_gets_every_value() {
    let [(left, lefts), (right, rights)] = [(); 2].map(|()| channel::unbounded());
    let ends = [left.clone(), right.clone()];
    spawn(async move {
        for value in 0..1000 {
            ends[fastrand::usize(..2)].send(value).await.unwrap();
        }
    })
    .detach();
    let sum = run(async move {
        let mut sum = 0;
        for _ in 0..1000 {
            sum +=
                select! { value = lefts.recv() => value, value = rights.recv() => value }.unwrap();
        }
        sum
    });
    assert_eq!(sum, 499_500);
}

#[test]
fn two_hundred_spawns_with_no_descriptor_left_signal_nobody_and_leak_nothing() {
    isolated(|| {
        let limit = libc::rlimit { rlim_cur: 64, rlim_max: 64 };
        // SAFETY: the pointer is to a local. A session of its own keeps a stray signal from others.
        unsafe {
            assert!(libc::setsid() != -1 && libc::setrlimit(libc::RLIMIT_NOFILE, &limit) == 0)
        };
        let bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let before = open_descriptors();
        let hoard: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
        for round in 0..200 {
            let mut command = Command::new("/no/such/program");
            if round % 2 == 0 {
                command.stdout(Stdio::piped());
            }
            let error = command.kill_on_drop(true).spawn().unwrap_err();
            assert!(["EMFILE", "ENOENT"].contains(&error_name(&error)), "{error}");
        }
        drop(hoard);
        assert_eq!(open_descriptors(), before);
        assert!(block_on(bystander.wait()).unwrap().success());
    });
}

#[test]
fn a_raw_terminal_whose_read_timed_out_serves_a_child_and_is_restored_at_exit() {
    if is_child() {
        let tty = Tty::new(io::stdin()).unwrap();
        tty.set_raw_mode(true).unwrap();
        assert!(block_on(io::stdin().recv().timeout(ms(20))).is_err());
        tty.send("?").wait().unwrap();
        let script = "sleep 0.1; read line; echo got $line";
        assert!(Command::new("sh").args(["-c", script]).status().wait().unwrap().success());
        parked(async move { tty.recv().await }).detach();
        return;
    }
    let (master, terminal) = pty();
    let mut keyboard = master.try_clone().unwrap();
    std::thread::spawn(move || {
        std::io::Read::read_exact(&mut keyboard, &mut [0]).unwrap();
        keyboard.write_all(b"every byte\n").unwrap();
    });
    let output = succeed(child_command().stdin(terminal.try_clone().unwrap()));
    assert!(output.contains("got every byte\n"), "{output}");
    assert!(!is_raw(&terminal));
    // SAFETY: the call takes no pointers.
    assert_eq!(unsafe { libc::fcntl(terminal.as_raw_fd(), libc::F_GETFL) } & libc::O_NONBLOCK, 0);
}
