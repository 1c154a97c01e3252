//! The kernel has no memory for a call on a socket.

use std::ffi::{c_int, c_long};
use std::io::ErrorKind;

use libc::*;
use uvtask::net::{Batch, TcpListener, TcpStream, UdpSocket, UnixStream};
use uvtask::{block_on, spawn};

use crate::kernel::{Answer, Fault, intercepting};
use crate::kit::{ANY_PORT, Baseline, assert_named, listen_to_hook, pattern};
use crate::support::eventually;
use crate::workloads::{self, Rooms, tcp_pair};

const SHORTAGES: [(c_int, &str); 2] = [(ENOBUFS, "ENOBUFS"), (ENOMEM, "ENOMEM")];
const SENDS: [c_long; 5] = [SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_write, SYS_writev];
const RECEIVES: [c_long; 3] = [SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg];

fn on_sockets(errno: c_int) -> Fault {
    Fault::new(move |call| call.is_on(S_IFSOCK).then_some(Answer::Fail(errno)))
}

#[test]
fn a_stream_rides_out_passing_shortages_of_buffers() {
    intercepting(&SENDS, || {
        let (rooms, baseline) = (Rooms::new(8), Baseline::take());
        let mut random = fastrand::Rng::with_seed(1);
        let fault = Fault::new(move |call| {
            (call.is_on(S_IFSOCK) && random.bool()).then_some(Answer::Fail(ENOBUFS))
        });
        (0..3).for_each(|_| rooms.complete(&[workloads::tcp, workloads::unix]));
        fault.assert_hit(&[SYS_sendto, SYS_sendmsg, SYS_write]);
        fault.lift();
        baseline.assert_regained();
    });
}

#[test]
fn a_send_waits_out_a_lasting_shortage_of_buffers_without_spinning() {
    intercepting(&SENDS, || {
        let (from, to) = block_on(tcp_pair()).unwrap();
        let fault = on_sockets(ENOBUFS);
        let sending = from.send("late\n");
        fault.assert_retried_at_leisure();
        Rooms::new(2).complete(&[workloads::timers, workloads::pipe]);
        fault.lift();
        sending.wait().unwrap();
        assert_eq!(block_on(to.read_line(80)).unwrap().as_deref(), Some("late"));
    });
}

#[test]
fn a_send_without_memory_fails_and_the_peer_sees_a_reset_instead_of_a_gap() {
    intercepting(&SENDS, || {
        let (baseline, data) = (Baseline::take(), pattern(3000));
        // Each send is cut short, so the later failures are those of libuv's writes.
        for successes in 0..4 {
            let (from, to) = block_on(tcp_pair()).unwrap();
            let mut calls = 0;
            let fault = Fault::new(move |call| {
                call.is_on(S_IFSOCK).then(|| {
                    calls += 1;
                    if calls > successes { Answer::Fail(ENOMEM) } else { Answer::Shorten(100) }
                })
            });
            assert_named(from.send(data.clone()).wait(), "ENOMEM");
            fault.lift();
            assert_named(from.send("after the gap").wait(), "ENOMEM");
            drop(from);
            let mut received = Vec::new();
            let error = loop {
                match block_on(to.recv()) {
                    Ok(bytes) => received.extend(bytes.expect("no clean end")),
                    Err(error) => break error,
                }
            };
            assert_eq!(error.kind(), ErrorKind::ConnectionReset);
            assert!(data.starts_with(&received));
        }
        baseline.assert_regained();
    });
}

#[test]
fn a_read_without_memory_names_the_cause_and_loses_nothing() {
    intercepting(&RECEIVES, || {
        let (tcp, unix) = (block_on(tcp_pair()).unwrap(), UnixStream::pair().unwrap());
        for (from, to) in [(&*tcp.0, &*tcp.1), (&*unix.0, &*unix.1)] {
            for (errno, name) in SHORTAGES {
                from.send("kept\n").wait().unwrap();
                let fault = on_sockets(errno);
                assert_named(block_on(to.recv()), name);
                assert_named(block_on(to.read(&mut [0; 8])), name);
                fault.lift();
                assert_eq!(block_on(to.read_line(80)).unwrap().as_deref(), Some("kept"));
            }
        }
    });
}

#[test]
fn a_stream_that_cannot_discard_its_input_still_closes() {
    intercepting(&RECEIVES, || {
        let baseline = Baseline::take();
        let (ours, theirs) = block_on(tcp_pair()).unwrap();
        theirs.send("unread").wait().unwrap();
        block_on(ours.readable()).unwrap();
        let fault = on_sockets(ENOMEM);
        let closing = ours.close();
        eventually("a read", || fault.hits() > 0);
        let _delivered_or_not = closing.wait();
        assert!(fault.lift_quietly() < 1000, "it spins");
        drop((ours, theirs));
        baseline.assert_regained();
    });
}

#[test]
fn a_handle_that_cannot_be_sent_leaves_the_stream_usable() {
    intercepting(&SENDS, || {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let null = std::fs::File::open("/dev/null").unwrap();
        for (errno, name) in SHORTAGES {
            let fault = on_sockets(errno);
            assert_named(block_on(ours.send_handle("lost\n", &null)), name);
            fault.lift();
            block_on(ours.send_handle("sent\n", &null)).unwrap();
            assert!(block_on(theirs.recv_handle()).unwrap().is_some());
            assert_eq!(block_on(theirs.read_line(80)).unwrap().as_deref(), Some("sent"));
        }
    });
}

#[test]
fn the_bytes_after_a_handle_wait_out_a_shortage_of_buffers_without_spinning() {
    intercepting(&SENDS, || {
        let ((ours, theirs), null) = (UnixStream::pair().unwrap(), tempfile::tempfile().unwrap());
        let fault = Fault::new(|call| {
            let is_first = call.number == SYS_sendmsg;
            call.is_on(S_IFSOCK).then_some(if is_first {
                Answer::Shorten(1)
            } else {
                Answer::Fail(ENOBUFS)
            })
        });
        let sending = spawn(async move { ours.send_handle("whole\n", &null).await });
        fault.assert_retried_at_leisure();
        fault.lift();
        sending.wait().unwrap();
        assert_eq!(block_on(theirs.read_line(80)).unwrap().as_deref(), Some("whole"));
    });
}

#[test]
fn a_datagram_that_cannot_be_sent_names_the_cause_and_the_socket_goes_on() {
    intercepting(&SENDS, || {
        let [from, to] = [(); 2].map(|()| UdpSocket::bind(ANY_PORT).wait().unwrap());
        from.connect(to.local_addr().unwrap()).wait().unwrap();
        for (errno, name) in SHORTAGES {
            let fault = on_sockets(errno);
            assert_named(from.send("single").wait(), name);
            assert_named(from.send_batch(&["like", "lengths"]).wait(), name);
            assert_named(from.send_batch(&["same", "size"]).wait(), name);
            fault.lift();

            let mut is_first = true;
            let fault = Fault::new(move |call| {
                (call.is_on(S_IFSOCK) && std::mem::take(&mut is_first))
                    .then_some(Answer::Fail(errno))
            });
            assert_named(from.send_batch(&["lost", "a", "bb"]).wait(), name);
            fault.lift();
            for length in [1, 2] {
                assert_eq!(block_on(to.recv(&mut [0; 8])).unwrap(), length);
            }
        }
    });
}

#[test]
fn a_datagram_that_cannot_be_received_is_still_there_afterwards() {
    intercepting(&RECEIVES, || {
        let socket = UdpSocket::bind(ANY_PORT).wait().unwrap();
        for (errno, name) in SHORTAGES {
            socket.send_to("kept", socket.local_addr().unwrap()).wait().unwrap();
            let fault = on_sockets(errno);
            assert_named(block_on(socket.recv(&mut [0; 8])), name);
            assert_named(block_on(socket.recv_batch(&mut Batch::new(4, 8))), name);
            fault.lift();
            assert_eq!(block_on(socket.recv(&mut [0; 8])).unwrap(), 4);
        }
    });
}

#[test]
fn accepting_backs_off_tells_the_hook_and_loses_no_client() {
    intercepting(&[SYS_accept, SYS_accept4], || {
        let heard = listen_to_hook();
        for (errno, name) in [SHORTAGES[0], SHORTAGES[1], (ENFILE, "ENFILE")] {
            let listener = TcpListener::bind(ANY_PORT).wait().unwrap();
            let client = TcpStream::connect(listener.local_addr().unwrap()).wait().unwrap();
            let fault = on_sockets(errno);
            assert_named(listener.try_accept(), name);
            let accepting = spawn(async move { listener.accept().await });
            assert!(heard.recv().unwrap().ends_with(&format!("(os error {errno})")));
            fault.assert_retried_at_leisure();
            fault.lift();
            assert_eq!(accepting.wait().unwrap().1, client.local_addr().unwrap());
            heard.try_iter().for_each(drop);
        }
    });
}

#[test]
fn each_step_of_making_a_socket_can_fail_without_a_leak() {
    let steps = [SYS_socket, SYS_socketpair, SYS_bind, SYS_listen, SYS_connect, SYS_pipe2];
    intercepting(&steps, move || {
        let (rooms, baseline) = (Rooms::new(64), Baseline::take());
        for workload in [workloads::tcp, workloads::unix, workloads::udp, workloads::handles] {
            for step in 1.. {
                let mut calls = 0;
                let fault = Fault::new(move |_| {
                    calls += 1;
                    (calls == step).then_some(Answer::Fail(ENOBUFS))
                });
                let outcome = rooms.run(workload);
                baseline.assert_regained();
                if fault.lift_quietly() == 0 {
                    assert!(step > 1 && outcome.is_ok(), "{step}: {outcome:?}");
                    break;
                }
                assert_named(outcome, "ENOBUFS");
            }
        }
    });
}
