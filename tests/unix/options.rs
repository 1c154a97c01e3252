//! The smaller things that libuv has for sockets and processes.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use socket2::SockRef;
use uvtask::io::{self, Poll};
use uvtask::net::{TcpListener, TcpStream, UnixStream};
use uvtask::prelude::*;
use uvtask::process::{Command, kill_group};
use uvtask::signal::SignalKind;

use crate::support::{ms, run};

#[test]
fn a_hang_up_is_heard_past_unread_bytes() {
    run(async {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let poll = Poll::new(&ours).unwrap();
        theirs.send("unread").await.unwrap();
        poll.hung_up().timeout(ms(20)).await.unwrap_err();
        theirs.shutdown().detach();
        poll.hung_up().await.unwrap();
        assert_eq!(ours.recv().await.unwrap().unwrap(), "unread");
    });
}

#[test]
fn a_socket_has_buffer_sizes_and_a_pipe_has_none() {
    let (socket, _peer) = UnixStream::pair().unwrap();
    socket.set_send_buffer_size(8192).unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    assert_eq!(
        [socket.send_buffer_size(), socket.recv_buffer_size()].map(Result::unwrap),
        [16384, 8192]
    );
    let error = io::pipe().unwrap().0.recv_buffer_size().unwrap_err();
    assert_eq!(uvtask::error_name(&error), "ENOTSOCK");
}

#[test]
fn keep_alive_probes_are_set_without_switching_it_on() {
    run(async {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        stream.set_keepalive_probes(ms(2500), 4).unwrap();
        let socket = SockRef::from(&stream);
        assert_eq!(socket.tcp_keepalive_interval().unwrap(), Duration::from_secs(3));
        assert_eq!(
            (socket.tcp_keepalive_retries().unwrap(), stream.keepalive().unwrap()),
            (4, None)
        );
        stream.set_keepalive_probes(Duration::ZERO, 4).unwrap_err();
    });
}

#[test]
fn a_group_is_signalled_by_its_id_but_never_ours_or_everyone() {
    run(async {
        let child = Command::new("sleep").arg("60").process_group(0).spawn().unwrap();
        kill_group(child.id(), SignalKind::Terminate).unwrap();
        assert_eq!(child.wait().await.unwrap().signal(), Some(libc::SIGTERM));
        for id in [0, 1, u32::MAX] {
            let error = kill_group(id, SignalKind::Other(0)).unwrap_err();
            assert_eq!(error.raw_os_error(), Some(libc::ESRCH));
        }
    });
}
