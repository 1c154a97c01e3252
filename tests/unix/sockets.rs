//! Binding, connecting, accepting, and the socket's file.

use std::ffi::OsStr;
use std::io::ErrorKind::{AddrInUse, ConnectionRefused, InvalidInput, NotFound};
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{env, fs, process, thread};

use futures_lite::StreamExt;
use socket2::{Domain, SockAddr, Socket, Type};
use uvtask::net::{UnixListener, UnixStream};

use crate::fixtures::{assert_closed, assert_error, assert_named, assert_no_leak, parked};
use crate::kit::{StdStream, place};
use crate::support::{eventually, isolated, ms, run};

fn bind(path: impl AsRef<Path>) -> UnixListener {
    UnixListener::bind(path).wait().unwrap()
}

/// A client and its server, which have exchanged a line.
fn connect(listener: &UnixListener, path: impl AsRef<Path>) -> (UnixStream, UnixStream) {
    let (listener, client) = (listener.clone(), UnixStream::connect(path).wait().unwrap());
    run(async move {
        let (server, peer) = listener.accept().await.unwrap();
        assert!(peer.is_unnamed());
        for (from, to) in [(&client, &server), (&server, &client)] {
            from.send("hello\n").await.unwrap();
            assert_eq!(to.read_line(9).await.unwrap().unwrap(), "hello");
        }
        (client, server)
    })
}

fn bound(path: &Path) -> Socket {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None).unwrap();
    socket.bind(&SockAddr::unix(path).unwrap()).unwrap();
    socket
}

fn of_length(folder: &Path, length: usize) -> PathBuf {
    folder.join("x".repeat(length - folder.as_os_str().len() - 1))
}

#[test]
fn any_path_of_up_to_107_bytes_works_and_is_reported() {
    let (folder, plain) = place();
    let named = |name: &[u8]| folder.path().join(OsStr::from_bytes(name));
    let longest = of_length(folder.path(), 107);
    for path in [plain, named("søkke 套接字".as_bytes()), named(b"\xff\xfe"), longest] {
        let listener = bind(&path);
        assert!(path.metadata().unwrap().file_type().is_socket());
        let (client, server) = connect(&listener, &path);
        for address in [listener.local_addr(), server.local_addr(), client.peer_addr()] {
            assert_eq!(address.unwrap().as_pathname(), Some(&*path));
        }
        assert!(client.local_addr().unwrap().is_unnamed());
        assert!(server.peer_addr().unwrap().is_unnamed());
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn abstract_names_work_and_are_freed() {
    let short = format!("uvtask-{}", process::id());
    for name in [format!("{short}\0é\0"), format!("{short:x<107}"), short.clone()] {
        let path = format!("\0{name}");
        let listener = bind(&path);
        let (client, server) = connect(&listener, &path);
        for address in [listener.local_addr(), server.local_addr(), client.peer_addr()] {
            assert_eq!(address.unwrap().as_abstract_name(), Some(name.as_bytes()));
        }
        assert_error(UnixListener::bind(&path).wait(), AddrInUse, &short);
        listener.close();
        eventually("the name is free", || UnixListener::bind(&path).wait().is_ok());
    }
    assert_named(UnixListener::bind(format!("\0{short:x<108}")).wait(), "ENAMETOOLONG");
    let unknown = format!("\0{short}-unknown");
    assert_error(UnixStream::connect(unknown).wait(), ConnectionRefused, &short);
}

#[test]
fn bad_paths_are_refused_by_name_with_nothing_created() {
    let (folder, missing) = place();
    for (path, kind, name) in [
        (of_length(folder.path(), 108), InvalidInput, "ENAMETOOLONG"),
        (of_length(folder.path(), 5000), InvalidInput, "ENAMETOOLONG"),
        (PathBuf::new(), InvalidInput, "EINVAL"),
        (folder.path().join("a\0b"), InvalidInput, "EINVAL"),
        (folder.path().join("a\0"), InvalidInput, "EINVAL"),
        (missing.join("socket"), NotFound, "ENOENT"),
    ] {
        let bound = UnixListener::bind(&path).wait().unwrap_err();
        for error in [bound, UnixStream::connect(&path).wait().unwrap_err()] {
            assert_eq!(uvtask::error_name(&error), name, "{error}");
            assert_error::<()>(Err(error), kind, &format!("{path:?}"));
        }
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_stale_or_ordinary_file_is_in_the_way_and_stays() {
    let (folder, stale) = place();
    drop(bound(&stale));
    let ordinary = folder.path().join("ordinary");
    fs::write(&ordinary, "keep").unwrap();
    for path in [stale, ordinary] {
        assert_error(UnixListener::bind(&path).wait(), AddrInUse, path.to_str().unwrap());
        assert_error(UnixStream::connect(&path).wait(), ConnectionRefused, path.to_str().unwrap());
        fs::remove_file(&path).unwrap();
        connect(&bind(&path), &path);
    }
}

#[test]
fn connect_waits_while_the_backlog_is_full() {
    let (_folder, path) = place();
    let listener = bound(&path);
    listener.listen(0).unwrap();
    let _first = StdStream::connect(&path).unwrap();
    let [abandoned, waiting] = [(); 2].map(|()| UnixStream::connect(&path));
    thread::sleep(ms(30));
    assert!(!waiting.is_finished());
    assert!(abandoned.cancel().wait().is_none());
    listener.accept().unwrap();
    let client = run(waiting).unwrap();
    client.send("!").wait().unwrap();
    assert_eq!(std::io::Read::read(&mut listener.accept().unwrap().0, &mut [0; 2]).unwrap(), 1);

    let _again = StdStream::connect(&path).unwrap();
    let doomed = UnixStream::connect(&path);
    drop(listener);
    assert_eq!(run(doomed).unwrap_err().kind(), ConnectionRefused);
}

#[test]
fn a_client_with_a_name_is_reported() {
    let (folder, path) = place();
    let (listener, name) = (bind(&path), folder.path().join("client"));
    let client = bound(&name);
    client.connect(&SockAddr::unix(&path).unwrap()).unwrap();
    let (server, peer) = listener.try_accept().unwrap().unwrap();
    assert_eq!(peer.as_pathname(), Some(&*name));
    assert_eq!(server.peer_addr().unwrap().as_pathname(), Some(&*name));
}

#[test]
fn credentials_are_the_peers_until_the_stream_is_closed() {
    let (_folder, path) = place();
    // SAFETY: these have no preconditions.
    let ours = unsafe { (libc::geteuid(), libc::getegid(), Some(process::id())) };
    let streams = [connect(&bind(&path), &path), UnixStream::pair().unwrap()];
    for stream in streams.iter().flat_map(|(one, other)| [one, other]) {
        let peer = stream.peer_cred().unwrap();
        assert_eq!((peer.uid, peer.gid, peer.pid), ours);
        stream.close_reset();
        assert_closed(stream.peer_cred());
        assert_closed(stream.local_addr());
        assert_closed(stream.peer_addr());
    }
}

#[test]
fn connections_are_taken_in_order_until_the_listener_closes() {
    let (_folder, path) = place();
    let listener = bind(&path);
    assert!(listener.try_accept().unwrap().is_none());
    for line in ["0\n", "1\n", "2\n"] {
        UnixStream::connect(&path).wait().unwrap().send(line).detach();
    }
    let (mut incoming, first) = (listener.incoming(), listener.try_accept().unwrap().unwrap().0);
    let (mut incoming, streams) = run(async move {
        let streams = [
            first,
            incoming.next().await.unwrap().unwrap(),
            incoming.next().await.unwrap().unwrap(),
        ];
        (incoming, streams)
    });
    let clone = listener.clone();
    let accept = parked(async move { clone.accept().await });
    let next = parked(async move { incoming.next().await });
    listener.close();
    assert_closed(listener.try_accept());
    assert_closed(listener.local_addr());
    run(async move {
        assert_closed(accept.await);
        assert!(next.await.is_none());
        for (index, stream) in streams.iter().enumerate() {
            assert_eq!(stream.read_line(9).await.unwrap(), Some(index.to_string()));
        }
    });
}

#[test]
fn the_file_goes_with_close_or_the_last_clone() {
    let (_folder, path) = place();
    let listener = bind(&path);
    drop(listener.clone());
    assert!(format!("{listener:?}").contains(path.to_str().unwrap()));
    assert!(path.exists());
    drop(listener);
    assert!(!path.exists());

    let closed = bind(&path);
    closed.close();
    assert_error(UnixStream::connect(&path).wait(), NotFound, "place");
    let successor = bind(&path);
    closed.close();
    drop(closed);
    connect(&successor, &path);
}

#[test]
fn the_file_stays_if_it_is_a_successors_or_the_descriptor_was_given_out() {
    for end in [|listener: UnixListener| listener.close(), drop] {
        let (_folder, path) = place();
        let first = bind(&path);
        fs::remove_file(&path).unwrap();
        let successor = bind(&path);
        end(first);
        connect(&successor, &path);

        let duplicate = successor.as_fd().try_clone_to_owned().unwrap();
        end(successor);
        connect(&UnixListener::from_std(duplicate.into()).unwrap(), &path);
    }
}

#[test]
fn a_relative_path_is_removed_after_a_change_of_directory_and_nothing_leaks() {
    isolated(|| {
        assert_no_leak(|| {
            let (folder, path) = place();
            env::set_current_dir(&folder).unwrap();
            let listener = bind("place");
            connect(&listener, "place");
            assert!(UnixListener::bind("place").wait().is_err());
            env::set_current_dir("/").unwrap();
            drop(listener);
            assert!(!path.exists());
        })
    });
}
