//! Safe Rust cannot crash it: handles close at any moment, and users' code panics anywhere.

use std::os::fd::AsRawFd;
use std::sync::Barrier;
use std::{fmt, thread};

use futures_lite::future::poll_once;
use uvtask::io::Poll;
use uvtask::sync::Context;
use uvtask::time::sleep;
use uvtask::{Config, Promise, TaskSet, background, block_on, fs, spawn, spawn_blocking};

use crate::kit::*;
use crate::support::{eventually, isolated, ms, open_descriptors};
use crate::tour::everything;

/// Has three threads use, close and drop clones of a new handle at the same moment, many times.
fn race_to_close<H: Clone + Send>(
    make: impl Fn() -> H,
    work: impl AsyncFn(&H) + Sync,
    close: impl Fn(&H) + Sync,
) {
    for _ in 0..40 {
        let (handle, barrier) = (make(), Barrier::new(3));
        let (barrier, work, close) = (&barrier, &work, &close);
        thread::scope(|threads| {
            for (role, handle) in std::iter::repeat_n(handle, 3).enumerate() {
                threads.spawn(move || {
                    barrier.wait();
                    match role {
                        0 => close(&handle),
                        1 => block_on(work(&handle)),
                        _ => _ = block_on(poll_once(work(&handle))),
                    }
                });
            }
        });
    }
}

#[test]
fn every_handle_can_be_used_closed_and_dropped_at_once_and_leaks_nothing() {
    isolated(|| {
        block_on(sleep(ms(5)));
        let _first = connection();
        let before = open_descriptors();
        race_to_close(listener, async |it| assert!(it.accept().await.is_err()), |it| it.close());
        let echo = async |socket: &uvtask::net::UdpSocket| {
            while socket.send("x").await.and(socket.recv(&mut [0]).await).is_ok() {}
        };
        race_to_close(looped_udp, echo, |socket| socket.close());
        race_to_close(
            || fs::File::from_std(tempfile::tempfile().unwrap()),
            async |file| while file.write_all("x").await.and(file.read_at(1, 0).await).is_ok() {},
            |file| file.close().wait().unwrap(),
        );
        for link in LINKS {
            let make = || {
                let (stream, peer) = link.outgoing();
                (stream, std::sync::Arc::new(peer))
            };
            race_to_close(
                make,
                async |(stream, _)| {
                    let _others = (Poll::new(stream), stream.share());
                    assert!(stream.send(vec![0; PLENTY]).await.is_err());
                },
                |(stream, _)| stream.close_reset(),
            );
        }
        eventually("the descriptors are closed", || open_descriptors() == before);
        block_on(everything());
    });
}

#[test]
fn no_closed_handle_gives_up_its_number_while_a_clone_lives() {
    isolated(|| {
        let (listener, socket) = (listener(), looped_udp());
        let file = fs::File::from_std(tempfile::tempfile().unwrap());
        let streams = LINKS.map(|link| link.outgoing());
        let mut numbers = vec![listener.as_raw_fd(), socket.as_raw_fd(), file.as_raw_fd()];
        numbers.extend(streams.iter().map(|(stream, _)| stream.as_raw_fd()));
        listener.close();
        socket.close();
        file.close().wait().unwrap();
        streams.iter().for_each(|(stream, _)| stream.close_reset());
        for number in numbers {
            eventually("the number stands for /dev/null", || {
                std::fs::read_link(format!("/proc/self/fd/{number}")).unwrap() == *"/dev/null"
            });
        }
    });
}

#[derive(Clone, Debug)]
struct Bomb;

impl Drop for Bomb {
    fn drop(&mut self) {
        panic!("bomb");
    }
}

impl fmt::Display for Bomb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an error")
    }
}

impl std::error::Error for Bomb {}

#[test]
fn a_destructor_that_panics_on_the_runtimes_threads_reaches_the_hook_from_every_kind_of_task() {
    async fn hold(_bomb: Bomb) {
        std::future::pending().await
    }

    let cases: [fn(); 6] = [
        || {
            let (release, held) = std::sync::mpsc::channel::<()>();
            spawn_blocking(move || held.recv().map_err(|_| Bomb)).detach();
            drop(release);
        },
        || {
            let ((_promise, task), bomb) = (Promise::<()>::new(), Bomb);
            task.map(move |_| drop(bomb)).cancel().wait();
        },
        || TaskSet::new().spawn(hold(Bomb)),
        || {
            let set = TaskSet::background();
            set.spawn(hold(Bomb));
            set.shutdown(ms(1)).wait();
        },
        || _ = Context::new().spawn(|_| hold(Bomb)).cancel().wait(),
        || {
            let (promise, task) = Promise::<()>::new();
            drop(task.map(|_| Bomb).shared());
            drop(promise);
        },
    ];
    isolated(|| {
        Config::new().workers(1).apply().unwrap();
        let heard = listen_to_hook();
        for (index, case) in cases.into_iter().enumerate() {
            case();
            assert!(heard.recv().unwrap().ends_with("bomb"), "case {index}");
            spawn(sleep(ms(1))).wait();
        }
    });
}

#[test]
fn a_background_error_whose_destructor_panics_is_reported_without_an_abort() {
    isolated(|| {
        Config::new().workers(1).apply().unwrap();
        let heard = listen_to_hook();
        background(async { Err::<(), _>(Bomb) });
        assert!(heard.recv().unwrap().contains("an error"));
        spawn(everything()).wait();
    });
}
