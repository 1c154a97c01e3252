//! Sockets before anybody has accepted them, and descriptors that carry no stream.

use std::fs::{File, Permissions};
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;

use socket2::{Domain, Socket, Type};
use uvtask::block_on;
use uvtask::io::Poll;
use uvtask::net::{TcpListener, TcpSocket, TcpStream, UnixListener, UnixStream};

use crate::fixtures::*;
use crate::kit::{Medium, place};
use crate::support::{isolated, run};

#[test]
fn the_permissions_of_a_sockets_file_decide_who_may_connect() {
    isolated(|| {
        // SAFETY: they have no preconditions.
        assert!(unsafe { libc::geteuid() != 0 || libc::setuid(65534) == 0 });
        let (_folder, path) = place();
        let listener = UnixListener::bind(&path).wait().unwrap();
        let connect_under = |mode| {
            uvtask::fs::set_permissions(&path, Permissions::from_mode(mode)).wait().unwrap();
            UnixStream::connect(&path).wait()
        };
        assert_named(connect_under(0o444), "EACCES");
        assert!(listener.try_accept().unwrap().is_none());
        connect_under(0o222).unwrap();
        assert!(listener.try_accept().unwrap().is_some());
        drop(listener);
        assert!(!path.exists());
    });
}

#[test]
fn clients_that_were_never_accepted_fail_when_the_listener_closes() {
    let (_folder, path) = place();
    let listener = UnixListener::bind(&path).wait().unwrap();
    let reads = [(); 10].map(|()| UnixStream::connect(&path)).map(|connect| {
        let client = connect.wait().unwrap();
        parked(async move { client.recv().await })
    });
    listener.close();
    reads.into_iter().for_each(|read| assert_named(run(read), "ECONNRESET"));
}

#[test]
fn abandoned_connects_leave_only_connections_that_have_ended() {
    isolated(|| {
        assert_no_leak(|| {
            let (_folder, path) = place();
            let listener = UnixListener::bind(&path).wait().unwrap();
            drop([(); 20].map(|()| UnixStream::connect(&path)));
            UnixStream::connect(&path).wait().unwrap().send("kept").detach();
            run(async move {
                loop {
                    let heard = Medium::Unix.read_to_end(&listener.accept().await.unwrap().0).await;
                    if !heard.is_empty() {
                        break assert_eq!(heard, b"kept");
                    }
                }
            });
        })
    });
}

#[test]
fn a_socket_may_be_passed_before_it_listens_and_then_both_copies_accept() {
    let ((ours, theirs), socket) = (UnixStream::pair().unwrap(), TcpSocket::new_v4().unwrap());
    socket.bind(ANY_PORT).unwrap();
    run(async move {
        ours.send_handle("s", &socket).await.unwrap();
        let passed = TcpSocket::from_std(theirs.recv_handle().await.unwrap().unwrap().into());
        let listeners = [passed.unwrap(), socket].map(|socket| socket.listen(9).unwrap());
        let address = listeners[0].local_addr().unwrap();
        let accept = |listener: TcpListener| async move { listener.accept().await.unwrap().1 };
        // The first client wakes both, and the loser must go back to waiting.
        for _ in 0..20 {
            let [one, other] = listeners.clone().map(|listener| uvtask::spawn(accept(listener)));
            let first = TcpStream::connect(address).await.unwrap();
            let second = TcpStream::connect(address).await.unwrap();
            let mut peers = [one.await, other.await];
            let mut clients = [&first, &second].map(|client| client.local_addr().unwrap());
            peers.sort();
            clients.sort();
            assert_eq!(peers, clients);
        }
        let [closed, left] = listeners;
        closed.close();
        let client = TcpStream::connect(address).await.unwrap();
        assert_eq!(accept(left).await, client.local_addr().unwrap());
    });
}

#[test]
fn a_poll_follows_a_socket_from_before_it_connects_to_its_peers_end() {
    let (listener, address) = std_listen();
    let mut client = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    let (accepting, poll) = (Poll::new(&listener).unwrap(), Poll::new(&client).unwrap());
    let accept = parked(async move { accepting.read_with(|| listener.accept()).await });
    // The kernel calls a socket with no peer hung up.
    block_on(poll.readable()).unwrap();
    client.connect(&address.into()).unwrap();
    let (mut server, _) = run(accept).unwrap();
    let [reading, ending] = [poll.clone(), poll];
    let read = parked(async move { reading.readable().await });
    let end = parked(async move { ending.hung_up().await });
    server.write_all(b"!").unwrap();
    run(read).unwrap();
    assert_eq!(client.read(&mut [0; 2]).unwrap(), 1);
    assert!(!end.is_finished());
    server.shutdown(std::net::Shutdown::Write).unwrap();
    run(end).unwrap();
}

#[test]
fn another_librarys_poll_set_is_readable_while_it_has_an_event() {
    let (reader, writer) = Medium::BlockingPipe.descriptors();
    let mut event = libc::epoll_event { events: libc::EPOLLIN as u32, u64: 0 };
    // SAFETY: the first call makes a new descriptor, and the event is valid for reading.
    let set = unsafe {
        let set = libc::epoll_create1(libc::EPOLL_CLOEXEC);
        let added = libc::epoll_ctl(set, libc::EPOLL_CTL_ADD, reader.as_raw_fd(), &raw mut event);
        assert_eq!(added, 0);
        OwnedFd::from_raw_fd(set)
    };
    let (mut reader, mut writer) = (File::from(reader), File::from(writer));
    let poll = Poll::new(set).unwrap();
    for _ in 0..3 {
        let clone = poll.clone();
        let wait = parked(async move { clone.readable().await });
        writer.write_all(b"!").unwrap();
        run(wait).unwrap();
        reader.read_exact(&mut [0]).unwrap();
    }
}
