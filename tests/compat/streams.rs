//! Handles as `Stream`s, and the auto traits of the adapters.

use std::time::Instant;

use futures::{Stream, StreamExt};
use uvtask::compat::{Compat, Executor, Timer};
use uvtask::fs::File;
use uvtask::io::{ByteStream, Tty};
use uvtask::net::{Incoming, TcpListener, TcpStream, UnixListener, UnixStream};
use uvtask::signal::Signal;
use uvtask::sync::{broadcast, channel};
use uvtask::time::{Interval, interval, sleep};

use crate::fixtures::*;
use crate::support::{WATCHDOG, isolated, ms, run};

macro_rules! listener_tests {
    ($name:ident, $listener:ty, $stream:ty, $bind:expr, $as_stream:expr) => {
        mod $name {
            use super::*;

            #[test]
            fn connections_come_in_order_and_a_dropped_next_loses_none() {
                run(async {
                    let (listener, address, _directory) = $bind;
                    let mut connections = $as_stream(&listener);
                    for round in ["one", "two"] {
                        assert_waits(connections.next()).await;
                        for index in 0..3 {
                            let client = <$stream>::connect(&address).await.unwrap();
                            client.send(format!("{round}{index}")).await.unwrap();
                        }
                        for index in 0..3 {
                            let server = connections.next().await.unwrap().unwrap();
                            let line = server.read_line(9).await.unwrap().unwrap();
                            assert_eq!(line, format!("{round}{index}"));
                        }
                    }
                });
            }

            #[test]
            fn closing_ends_every_clone() {
                run(async {
                    let (listener, _, _directory) = $bind;
                    let waits = [(); 2].map(|()| {
                        let mut connections = $as_stream(&listener);
                        parked(async move {
                            connections.next().await.is_none() && connections.next().await.is_none()
                        })
                    });
                    listener.close();
                    for wait in waits {
                        assert!(wait.await);
                    }
                });
            }

            #[test]
            fn an_idle_clones_wait_takes_no_connection() {
                run(async {
                    let (listener, address, _directory) = $bind;
                    let (mut idle, mut busy) = ($as_stream(&listener), $as_stream(&listener));
                    assert_waits(idle.next()).await;
                    let next = parked(async move { busy.next().await });
                    <$stream>::connect(&address).await.unwrap().send("hi").await.unwrap();
                    assert_eq!(next.await.unwrap().unwrap().recv().await.unwrap().unwrap(), "hi");
                    assert_waits(idle.next()).await;
                });
            }

            #[test]
            fn a_drop_with_a_pending_next_frees_the_address_at_once() {
                // Alone, since a child that another test is starting would hold the socket too.
                isolated(|| {
                    run(async {
                        let (listener, address, _directory) = $bind;
                        let mut connections = $as_stream(&listener);
                        drop(listener);
                        assert_waits(connections.next()).await;
                        assert!(<$listener>::bind(&address).await.is_err());
                        drop(connections);
                        <$listener>::bind(&address).await.unwrap();
                    })
                });
            }
        }
    };
}

fn on_a_port() -> (TcpListener, std::net::SocketAddr, ()) {
    let (listener, address) = listen();
    (listener, address, ())
}

fn on_a_path() -> (UnixListener, std::path::PathBuf, tempfile::TempDir) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("socket");
    (UnixListener::bind(&path).wait().unwrap(), path, directory)
}

listener_tests!(tcp, TcpListener, TcpStream, on_a_port(), TcpListener::clone);
listener_tests!(tcp_incoming, TcpListener, TcpStream, on_a_port(), TcpListener::incoming);
listener_tests!(unix, UnixListener, UnixStream, on_a_path(), UnixListener::clone);
listener_tests!(unix_incoming, UnixListener, UnixStream, on_a_path(), UnixListener::incoming);

#[test]
fn an_intervals_ticks_are_whole_periods_apart_and_never_early() {
    run(async {
        let mut beat = interval(ms(3));
        let mut last = beat.next().await.unwrap();
        for _ in 0..5 {
            let tick = beat.next().await.unwrap();
            assert!(last < tick && tick <= Instant::now());
            assert_eq!((tick - last).as_nanos() % ms(3).as_nanos(), 0);
            last = tick;
        }
    });
}

#[test]
fn stop_ends_an_interval() {
    run(async {
        let mut beat = interval(2 * WATCHDOG);
        beat.next().await.unwrap();
        let mut clone = beat.clone();
        let next = parked(async move { clone.next().await });
        beat.stop();
        assert_eq!((next.await, beat.next().await), (None, None));
    });
}

#[test]
fn a_dropped_next_loses_no_tick() {
    run(async {
        let mut beat = interval(ms(20));
        while futures_lite::future::poll_once(beat.next()).await.is_some() {}
        let given_up = Instant::now();
        sleep(ms(60)).await;
        assert!(beat.next().await.unwrap() <= given_up + ms(20), "it is a later tick");
    });
}

#[test]
fn the_types_have_the_traits_that_other_crates_ask_for() {
    have!(Signal, channel::Receiver<u8>, broadcast::Receiver<u8> => Stream + Send);
    have!(TcpListener, UnixListener, Interval => Stream + Clone + Send + Sync + Unpin);
    have!(Incoming, Incoming<UnixStream> => Stream + Send + Unpin);
    have!(Compat<TcpStream>, Compat<UnixStream>, Compat<ByteStream>, Compat<Tty>, Compat<File>
        => crate::kit::AllTraits + Sync + std::fmt::Debug);
    have!(Executor, Timer => Copy + Send + Sync + Unpin);
    lack!(Compat<TcpStream> => futures::AsyncSeek);
}

#[test]
fn a_reset_voids_what_a_dropped_next_was_waiting_for() {
    run(async {
        let mut beat = interval(ms(20));
        for stops in [false, true] {
            while futures_lite::future::poll_once(beat.next()).await.is_some() {}
            if stops {
                beat.stop();
            }
            sleep(ms(40)).await;
            let reset = Instant::now();
            beat.reset();
            assert!(beat.next().await.expect("it runs") >= reset + ms(20));
        }
    });
}
