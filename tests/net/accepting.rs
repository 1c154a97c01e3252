//! `TcpListener`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::net::Shutdown;
use std::sync::mpsc;
use std::time::Duration;
use std::{iter, thread};

use futures_lite::StreamExt;
use socket2::SockRef;
use uvtask::net::{TcpListener, TcpStream};
use uvtask::prelude::*;
use uvtask::{Unhandled, block_on, spawn};

use crate::fixtures::*;
use crate::support::{child_command, eventually, is_child, isolated, ms, run, succeed};

fn parked_accept(listener: &TcpListener) -> uvtask::Task<std::io::Result<std::net::SocketAddr>> {
    let listener = listener.clone();
    parked(async move { Ok(listener.accept().await?.1) })
}

#[test]
fn both_ends_agree_on_their_addresses_over_ipv4_and_ipv6() {
    run(async {
        for text in ["127.0.0.1:0", "[::1]:0"] {
            let listener = TcpListener::bind(text).await.unwrap();
            let address = listener.local_addr().unwrap();
            assert!(address.port() != 0 && address.is_ipv6() == text.starts_with('['));
            let client = TcpStream::connect(address.to_string()).await.unwrap();
            let (server, peer) = listener.accept().await.unwrap();
            assert_eq!([client.local_addr().unwrap(), server.peer_addr().unwrap()], [peer; 2]);
            assert_eq!([client.peer_addr().unwrap(), server.local_addr().unwrap()], [address; 2]);
            for shown in [format!("{listener:?}"), format!("{client:?}")] {
                assert!(shown.contains(&address.to_string()), "{shown}");
            }
            spawn(echo(server)).detach();
            round_trip(&client, MIB).await;
        }
    });
}

#[test]
fn bind_reports_a_port_in_use_and_does_not_go_on_to_another() {
    run(async {
        let (_listener, address) = listen();
        assert_error(TcpListener::bind(address).await, ErrorKind::AddrInUse, "in use");
        assert_named(TcpListener::bind([address, ANY_PORT.into()]).await, "EADDRINUSE");
    });
}

#[test]
fn bind_goes_on_past_an_address_that_is_not_this_machines() {
    run(async {
        let unassigned = uvtask::net::lookup_host("fe80::1%lo", 0).await.unwrap()[0];
        assert_named(TcpListener::bind(unassigned).await, "EADDRNOTAVAIL");
        let listener = TcpListener::bind([unassigned, ANY_PORT.into()]).await.unwrap();
        assert_eq!(listener.local_addr().unwrap().ip(), ANY_PORT.0);
    });
}

#[test]
fn a_port_can_be_bound_again_at_once_after_a_drop_or_a_close() {
    isolated(|| {
        let (mut listener, address) = listen();
        for round in 0..300 {
            let accept = parked_accept(&listener);
            let _client = Peer::connect(address).unwrap();
            accept.wait().unwrap();
            let _closed = (round % 2 == 0).then(|| {
                listener.close();
                listener.clone()
            });
            drop(listener);
            listener = TcpListener::bind(address).wait().unwrap();
        }
    });
}

#[test]
fn close_ends_the_waiters_and_spares_the_accepted() {
    run(async {
        let (listener, address) = listen();
        let client = Peer::connect(address).unwrap();
        let (accepted, _) = listener.accept().await.unwrap();
        let waiters = [parked_accept(&listener), parked_accept(&listener)];
        thread::scope(|scope| drop([(); 2].map(|()| scope.spawn(|| listener.close()))));
        for waiter in waiters {
            assert_closed(waiter.await);
        }
        assert_closed(listener.accept().await);
        assert_closed(listener.try_accept());
        assert_closed(listener.local_addr());
        accepted.send("alive").await.unwrap();
        assert_peer_reads(&client, b"alive");
    });
}

#[test]
fn try_accept_gives_a_client_only_when_one_waits() {
    run(async {
        let (listener, address) = listen();
        assert!(listener.try_accept().unwrap().is_none());
        let client = Peer::connect(address).unwrap();
        let mut accepted = None;
        eventually("the client is accepted", || {
            accepted = listener.try_accept().unwrap();
            accepted.is_some()
        });
        assert_eq!(accepted.unwrap().1, client.local_addr().unwrap());
        assert!(listener.try_accept().unwrap().is_none());
    });
}

#[test]
fn incoming_loses_no_client_to_a_drop_and_ends_at_close() {
    run(async {
        let (listener, address) = listen();
        let (mut dropped, mut incoming) = (listener.incoming(), listener.incoming());
        assert_waits(dropped.next()).await;
        assert_waits(incoming.next()).await;
        let clients = [(); 3].map(|()| Peer::connect(address).unwrap());
        drop(dropped);
        for client in &clients {
            let stream = incoming.next().await.unwrap().unwrap();
            assert_eq!(stream.peer_addr().unwrap(), client.local_addr().unwrap());
        }
        let rest = parked(incoming.count());
        listener.close();
        assert_eq!(rest.await, 0);
    });
}

#[test]
fn incoming_keeps_its_listener_open() {
    run(async {
        let (listener, address) = listen();
        let mut incoming = listener.incoming();
        drop(listener);
        let _client = Peer::connect(address).unwrap();
        assert_eq!(incoming.next().await.unwrap().unwrap().local_addr().unwrap(), address);
    });
}

#[test]
fn a_listener_that_is_shut_down_behind_its_back_fails_its_waiters() {
    run(async {
        let (listener, _) = listen();
        let waiter = parked_accept(&listener);
        SockRef::from(&listener).shutdown(Shutdown::Both).unwrap();
        waiter.await.unwrap_err();
        let mut incoming = listener.incoming();
        incoming.next().await.unwrap().unwrap_err();
        assert!(incoming.next().await.is_none());
        use_the_network(1).await;
    });
}

#[test]
fn a_client_that_reset_before_it_was_accepted_is_skipped_unless_it_sent_something() {
    // Alone, since a copy of a client's descriptor in another test's child would delay its reset.
    isolated(|| {
        let (listener, address) = listen();
        let [mute, mut talker, next] = [(); 3].map(|()| Peer::connect(address).unwrap());
        let expected = [&talker, &next].map(|client| client.local_addr().unwrap());
        talker.write_all(b"last words").unwrap();
        reset(mute);
        reset(talker);
        block_on(use_the_network(1));
        let accepted = [(); 2].map(|()| block_on(listener.accept()).unwrap());
        assert_eq!([accepted[0].1, accepted[1].1], expected);
        block_on(Transcript::of(&accepted[0].0)).assert_whole_then_reset(b"last words");
    });
}

#[test]
fn an_accept_that_is_woken_and_dropped_leaves_its_client_to_another() {
    run(async {
        let (listener, address) = listen();
        let mut first = Box::pin(listener.accept());
        assert_waits(&mut first).await;
        let second = parked_accept(&listener);
        let client = Peer::connect(address).unwrap();
        use_the_network(1).await;
        drop(first);
        assert_eq!(second.await.unwrap(), client.local_addr().unwrap());
    });
}

#[test]
fn acceptors_that_keep_timing_out_get_every_client_once() {
    run(async {
        let (listener, address) = listen();
        let (report, accepted) = mpsc::channel();
        let acceptors = [30, 100, 1_000_000].map(|patience| {
            let (listener, report) = (listener.clone(), report.clone());
            spawn(async move {
                loop {
                    match listener.accept().timeout(Duration::from_micros(patience)).await {
                        Ok(Ok((_, peer))) => report.send(peer).unwrap(),
                        Ok(closed) => return assert_closed(closed),
                        Err(_) => {}
                    }
                }
            })
        });
        let clients: Vec<_> = (0..200).map(|_| Peer::connect(address).unwrap()).collect();
        let expected: HashSet<_> = clients.iter().map(|peer| peer.local_addr().unwrap()).collect();
        assert_eq!(accepted.iter().take(200).collect::<HashSet<_>>(), expected);
        listener.close();
        for acceptor in acceptors {
            acceptor.await;
        }
        assert!(accepted.try_recv().is_err());
    });
}

fn limit_descriptors(count: u64) {
    let limit = libc::rlimit { rlim_cur: count, rlim_max: count };
    // SAFETY: `limit` is valid for reading.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
}

fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Echoes with 64 descriptors. It tells `parent` its address, and when it has run out and idled.
fn serve_with_few_descriptors(mut parent: Peer) {
    limit_descriptors(64);
    let (report, failures) = mpsc::channel();
    uvtask::set_error_hook(move |failure| {
        let _ = report.send(match failure {
            Unhandled::Accept(error) => uvtask::error_name(error),
            _ => "another failure",
        });
    });
    let (listener, address) = listen();
    let server = spawn(serve_echo(listener));
    writeln!(parent, "{address}").unwrap();
    assert_eq!(failures.recv().unwrap(), "EMFILE");
    let before = processor_time();
    thread::sleep(ms(500));
    assert!(processor_time() - before < ms(250), "it spins");
    writeln!(parent, "full").unwrap();
    Transcript::of_peer(&parent).assert_whole(b"");
    assert!(!server.is_finished());
}

#[test]
fn a_server_with_64_descriptors_serves_200_clients_without_spinning() {
    if is_child() {
        return serve_with_few_descriptors(
            Peer::connect(std::env::var("PARENT").unwrap()).unwrap(),
        );
    }
    let (listener, address) = listen();
    let mut command = child_command();
    let child = thread::spawn(move || succeed(command.env("PARENT", address.to_string())));
    run(async move {
        let (child, _) = listener.accept().await.unwrap();
        let address = child.read_line(99).await.unwrap().unwrap();
        let mut clients = Vec::new();
        for _ in 0..200 {
            clients.push(TcpStream::connect(&address).await.unwrap());
        }
        assert_eq!(child.read_line(99).await.unwrap().unwrap(), "full");
        for client in clients {
            round_trip(&client, 100).await;
        }
    });
    child.join().unwrap();
}

#[test]
fn with_no_descriptor_left_calls_fail_and_later_work_again() {
    isolated(|| {
        let (listener, address) = listen();
        let client = Peer::connect(address).unwrap();
        limit_descriptors(64);
        let files: Vec<_> = iter::from_fn(|| File::open("/dev/null").ok()).collect();
        assert_named(listener.try_accept(), "EMFILE");
        assert_named(TcpListener::bind(ANY_PORT).wait(), "EMFILE");
        assert_named(TcpStream::connect(address).wait(), "EMFILE");
        assert_named(uvtask::net::TcpSocket::new_v4(), "EMFILE");
        let accept = parked_accept(&listener);
        drop(files);
        assert_eq!(accept.wait().unwrap(), client.local_addr().unwrap());
    });
}
