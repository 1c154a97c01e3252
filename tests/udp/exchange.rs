//! Single datagrams.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::process::Command;

use futures_lite::future::{self, poll_once};
use uvtask::net::Batch;
use uvtask::prelude::*;
use uvtask::{block_on, spawn};

use crate::support::{eventually, have, isolated, ms, run, succeed, watched};
use crate::{assert_empty, bind, errno, kind, local, next, next_from};

#[test]
fn datagrams_arrive_with_their_sender_in_both_families_even_if_empty() {
    watched(|| {
        for any in ["127.0.0.1:0", "[::1]:0"] {
            let ((a, from), (b, to)) = (bind(any), bind(any));
            for data in [&b"hello"[..], b"", &[7; 9000]] {
                assert_eq!(a.send_to(data, to).wait().unwrap(), data.len());
                assert_eq!(next_from(&b), (data.to_vec(), from));
            }
            assert_empty(&b);
        }
    });
}

#[test]
fn a_datagram_too_long_for_the_buffer_is_an_error_and_the_next_is_whole() {
    watched(|| {
        let ((a, _), (b, to)) = (local(), local());
        a.send_to([1; 100], to).wait().unwrap();
        a.send_to([2; 10], to).wait().unwrap();
        let mut buffer = [0; 10];
        assert_eq!(errno(block_on(b.recv(&mut buffer))), libc::EMSGSIZE);
        assert_eq!(block_on(b.recv(&mut buffer)).unwrap(), 10);
        assert_eq!(buffer, [2; 10]);
        a.send_to("x", to).wait().unwrap();
        a.send_to("", to).wait().unwrap();
        assert_eq!(errno(block_on(b.recv(&mut []))), libc::EMSGSIZE);
        assert_eq!(block_on(b.recv(&mut [])).unwrap(), 0);
    });
}

#[test]
fn a_send_too_long_for_udp_is_refused_and_the_longest_is_not() {
    watched(|| {
        let ((a, _), (b, to)) = (local(), local());
        for size in [65_508, 65_536, 200_000] {
            let data = vec![0; size];
            assert_eq!(errno(a.send_to(&data, to).wait()), libc::EMSGSIZE);
            assert_eq!(errno(a.send_to(&data, ("localhost", to.port())).wait()), libc::EMSGSIZE);
            assert_eq!(errno(a.send_vectored_to(&[&data, &data], to).wait()), libc::EMSGSIZE);
        }
        assert_eq!(a.send_to(vec![3; 65_507], to).wait().unwrap(), 65_507);
        assert!(next(&b) == vec![3; 65_507]);
    });
}

#[test]
fn peeking_leaves_the_datagram_and_trying_never_waits() {
    watched(|| {
        let ((a, from), (b, to)) = (local(), local());
        assert_empty(&b);
        a.send_to("hello", to).wait().unwrap();
        let mut buffer = [0; 5];
        assert_eq!(errno(block_on(b.peek(&mut [0; 4]))), libc::EMSGSIZE);
        assert_eq!(block_on(b.peek_from(&mut buffer)).unwrap(), (5, from));
        assert_eq!(&buffer, b"hello");
        assert_eq!(block_on(b.peek(&mut buffer)).unwrap(), 5);
        assert_eq!(b.try_recv_from(&mut buffer).unwrap(), Some((5, from)));
        assert_empty(&b);
        a.send_to("too long", to).wait().unwrap();
        block_on(b.peek(&mut [0; 8])).unwrap();
        assert_eq!(errno(b.try_recv_from(&mut buffer)), libc::EMSGSIZE);
        assert_empty(&b);
    });
}

#[test]
fn pieces_make_one_datagram() {
    watched(|| {
        let ((a, _), (b, to)) = (local(), local());
        assert_eq!(a.send_vectored_to(&["ab", "", "c"], to).wait().unwrap(), 3);
        assert_eq!(next(&b), b"abc");
        a.connect(to).wait().unwrap();
        assert_eq!(a.send_vectored(&["x"; 2000]).wait().unwrap(), 2000);
        assert_eq!(next(&b), [b'x'; 2000]);
        assert_eq!(a.send_vectored(&[""; 0]).wait().unwrap(), 0);
        assert_eq!(next(&b), b"");
    });
}

#[test]
fn a_name_can_be_bound_sent_to_and_connected_to() {
    watched(|| {
        assert!(bind("localhost:0").1.ip().is_loopback());
        let ((a, _), (b, to)) = (local(), local());
        drop(a.send_to("dropped task", ("localhost", to.port())));
        assert_eq!(next(&b), b"dropped task");
        a.connect(format!("localhost:{}", to.port())).wait().unwrap();
        assert_eq!(a.peer_addr().unwrap(), to);
    });
}

#[test]
fn an_ipv6_socket_reaches_ipv4_but_not_the_other_way_round() {
    watched(|| {
        let ((four, to), (six, from)) = (local(), bind("[::]:0"));
        six.send_to("single", to).wait().unwrap();
        assert_eq!(next(&four), b"single");
        six.send_batch_to(&[("a", to), ("b", to)]).wait().unwrap();
        assert_eq!([next(&four), next(&four)], [b"a", b"b"]);
        six.connect(to).wait().unwrap();
        six.send("connected").wait().unwrap();
        assert_eq!(next(&four), b"connected");
        let v6: SocketAddr = format!("[::1]:{}", from.port()).parse().unwrap();
        assert_eq!(kind(four.send_to("x", v6).wait()), ErrorKind::InvalidInput);
        assert_eq!(kind(four.connect(v6).wait()), ErrorKind::InvalidInput);
        four.send_to("own family", [v6, to]).wait().unwrap();
        assert_eq!(next(&four), b"own family");
    });
}

#[test]
fn a_connected_socket_hears_only_its_peer_and_keeps_its_port_when_disconnected() {
    watched(|| {
        for any in ["127.0.0.1:0", "[::1]:0"] {
            let ((a, at), (b, first), (c, second)) = (bind(any), bind(any), bind(any));
            assert_eq!(errno(a.send("x").wait()), libc::EDESTADDRREQ);
            a.disconnect().unwrap();
            for (peer, address, stranger) in [(&b, first, &c), (&c, second, &b)] {
                a.connect(address).wait().unwrap();
                assert_eq!(a.peer_addr().unwrap(), address);
                assert!(format!("{a:?}").contains(&address.to_string()));
                stranger.send_to("stranger", at).wait().unwrap();
                peer.send_to("peer", at).wait().unwrap();
                assert_eq!(next(&a), b"peer");
                assert_eq!(a.send("reply").wait().unwrap(), 5);
                assert_eq!(next_from(peer), (b"reply".to_vec(), at));
            }
            a.disconnect().unwrap();
            assert_eq!(a.local_addr().unwrap(), at);
            assert_eq!(kind(a.peer_addr()), ErrorKind::NotConnected);
            assert_eq!(errno(a.send("x").wait()), libc::EDESTADDRREQ);
            b.send_to("anyone", at).wait().unwrap();
            assert_eq!(next(&a), b"anyone");
        }
    });
}

#[test]
fn a_closed_port_refuses_sends_and_receives_and_the_socket_stays_usable() {
    watched(|| {
        // Connected to itself, `b` keeps the port from other tests, and is closed to all else.
        let ((a, _), (b, to)) = (local(), local());
        b.connect(to).wait().unwrap();
        a.connect(to).wait().unwrap();
        let errors: Vec<_> = (0..100).filter_map(|_| a.send("x").wait().err()).collect();
        assert!((1..=50).contains(&errors.len()), "{errors:?}");
        assert!(errors.iter().all(|error| error.kind() == ErrorKind::ConnectionRefused));
        std::thread::sleep(ms(20));
        _ = a.try_recv_from(&mut []);
        for _ in 0..3 {
            let receiver = a.clone();
            let waiting = spawn(async move { receiver.recv(&mut [0; 8]).await });
            std::thread::sleep(ms(10));
            a.send("x").wait().unwrap();
            assert_eq!(kind(waiting.wait()), ErrorKind::ConnectionRefused);
        }
        b.disconnect().unwrap();
        a.send("open").wait().unwrap();
        let (data, from) = next_from(&b);
        assert_eq!(data, b"open");
        let waiting = spawn(async move { a.recv(&mut [0; 8]).await });
        std::thread::sleep(ms(10));
        b.send_to("back", from).wait().unwrap();
        assert_eq!(waiting.wait().unwrap(), 4);
    });
}

#[test]
fn a_dropped_receive_loses_no_datagram_and_no_wake_up() {
    watched(|| {
        let ((a, _), (b, to)) = (local(), local());
        for round in 0..20_u8 {
            let (mut one, mut two, mut batch) = ([0; 8], [0; 8], Batch::new(2, 8));
            let mut dropped = (
                Box::pin(b.recv(&mut one)),
                Box::pin(b.peek(&mut two)),
                Box::pin(b.recv_batch(&mut batch)),
            );
            assert!(block_on(poll_once(&mut dropped.0)).is_none());
            assert!(block_on(poll_once(&mut dropped.1)).is_none());
            assert!(block_on(poll_once(&mut dropped.2)).is_none());
            let receiver = b.clone();
            let patient = spawn(async move {
                let mut buffer = [0];
                receiver.recv(&mut buffer).await.map(|_| buffer)
            });
            std::thread::sleep(ms(2));
            a.send_to([round], to).wait().unwrap();
            std::thread::sleep(ms(u64::from(round % 2)));
            drop(dropped);
            assert_eq!(patient.wait().unwrap(), [round]);
        }
    });
}

#[test]
fn each_datagram_goes_to_one_of_several_receivers() {
    watched(|| {
        let ((a, _), (b, to)) = (local(), local());
        for _ in 0..50 {
            let receive = |b: uvtask::net::UdpSocket| async move {
                let mut buffer = [0];
                b.recv(&mut buffer).await.unwrap();
                buffer[0]
            };
            let tasks = Vec::from_iter((0..16).map(|_| spawn(receive(b.clone()))));
            (0..16).for_each(|index| drop(a.send_to([index], to)));
            let mut got = Vec::from_iter(tasks.into_iter().map(|task| task.wait()));
            got.sort_unstable();
            assert_eq!(got, Vec::from_iter(0..16));
        }
    });
}

#[test]
fn it_works_under_other_executors() {
    async fn ping_pong() {
        let a = uvtask::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
        for round in 0..200_u8 {
            let mut buffer = [0];
            let send = async { a.send_to([round], a.local_addr().unwrap()).await };
            let (received, sent) = future::zip(a.recv(&mut buffer), send).await;
            assert_eq!((received.unwrap(), sent.unwrap(), buffer), (1, 1, [round]));
        }
    }
    watched(|| {
        smol::block_on(ping_pong());
        let tokio = tokio::runtime::Runtime::new().unwrap();
        tokio.block_on(tokio.spawn(ping_pong())).unwrap();
    });
}

#[test]
fn node_exchanges_datagrams_with_it() {
    const ECHO: &str = "
        const socket = require('dgram').createSocket('udp4');
        socket.on('message', (data, from) => data.toString() == 'bye'
            ? socket.close() : socket.send(data.reverse(), from.port, from.address));
        socket.bind(0, '127.0.0.1', () => socket.send('hello', +process.argv[1], '127.0.0.1'));
        setTimeout(() => process.exit(1), 60000).unref();";
    if !have("node") {
        return;
    }
    watched(|| {
        let (socket, at) = local();
        let port = at.port().to_string();
        let node =
            std::thread::spawn(move || succeed(Command::new("node").args(["-e", ECHO, &port])));
        let (greeting, peer) = next_from(&socket);
        assert_eq!(greeting, b"hello");
        socket.connect(peer).wait().unwrap();
        let datagrams = ["abc", "def", "ghi", "", "jklmn"];
        socket.send_batch(&datagrams).wait().unwrap();
        for sent in datagrams {
            assert_eq!(next(&socket), Vec::from_iter(sent.bytes().rev()));
        }
        socket.send("bye").wait().unwrap();
        eventually("node ends", || node.is_finished());
        assert_eq!(node.join().unwrap(), "");
    });
}

#[test]
fn a_wildcard_socket_is_one_again_after_disconnecting() {
    watched(|| {
        for (any, loopback) in
            [("0.0.0.0:0", "127.0.0.1:0"), ("[::]:0", "[::1]:0"), ("[::]:0", "127.0.0.1:0")]
        {
            let ((socket, at), (peer, to)) = (bind(any), bind(loopback));
            socket.connect(to).wait().unwrap();
            socket.disconnect().unwrap();
            assert_eq!(socket.local_addr().unwrap(), at);
            peer.send_to("x", SocketAddr::new(to.ip(), at.port())).wait().unwrap();
            assert_eq!(next(&socket), b"x");
        }
    });
}

#[test]
fn a_burst_after_a_trickle_arrives_whole_and_beats_an_expired_timeout() {
    let cases = (0..12).flat_map(|trickle| [(trickle, false), (trickle, true)]);
    // Alone, so that nobody else turns the loop between the burst and its first receive.
    isolated(|| {
        run(async {
            for (trickle, has_no_time) in cases {
                let ((a, _), (b, to)) = (local(), local());
                let mut buffer = [0; 1];
                for _ in 0..trickle {
                    let mut lone = std::pin::pin!(b.recv(&mut buffer));
                    assert!(poll_once(&mut lone).await.is_none());
                    a.send_to([0], to).await.unwrap();
                    lone.await.unwrap();
                }
                a.send_batch_to(&[1, 2, 3, 4, 5, 6].map(|number| ([number], to))).await.unwrap();
                for number in 1..=6 {
                    let next = b.recv(&mut buffer);
                    match has_no_time {
                        true => next.timeout(ms(0)).await.expect("one is there").unwrap(),
                        false => next.await.unwrap(),
                    };
                    assert_eq!(buffer, [number]);
                }
                assert_empty(&b);
            }
        });
    });
}
