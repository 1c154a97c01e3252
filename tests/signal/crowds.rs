//! Many signals, many watchers, and many threads.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::task::{Context, Wake, Waker};
use std::thread;

use uvtask::net::{TcpListener, TcpStream};
use uvtask::signal::{Signal, SignalKind};
use uvtask::{Stopped, block_on};

use crate::support::{eventually, isolated};
use crate::{handler_of, raise, settle, take_now, user1};

fn user2() -> Signal {
    Signal::new(SignalKind::User2).unwrap()
}

/// How many deliveries `signal` has kept, up to `most`.
fn kept(signal: &Signal, most: usize) -> usize {
    (0..most).take_while(|_| take_now(signal) == Some(Ok(()))).count()
}

/// Runs `body` while the only thread that drives the loop is held up in a waker.
fn with_the_loop_stalled(body: impl FnOnce()) {
    struct Stall(Barrier);

    impl Wake for Stall {
        fn wake(self: Arc<Self>) {
            (0..2).for_each(|_| _ = self.0.wait());
        }
    }

    let (stall, trigger) =
        (Arc::new(Stall(Barrier::new(2))), Signal::new(SignalKind::Alarm).unwrap());
    let mut wait = Box::pin(trigger.recv());
    let waker = Waker::from(stall.clone());
    assert!(wait.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    raise(libc::SIGALRM);
    stall.0.wait();
    body();
    stall.0.wait();
}

#[test]
fn a_flood_of_one_signal_loses_neither_its_own_deliveries_nor_another_signal() {
    // Several times what a pipe holds of libuv's messages.
    const FLOOD: usize = 20_000;
    isolated(|| {
        let (flooded, once) = (user1(), Signal::once(SignalKind::User1).unwrap());
        let terminate = Signal::new(SignalKind::Terminate).unwrap();
        with_the_loop_stalled(|| {
            (0..FLOOD).for_each(|_| raise(libc::SIGUSR1));
            raise(libc::SIGTERM);
        });
        block_on(once.recv()).unwrap();
        settle();
        assert_eq!([kept(&terminate, 2), kept(&flooded, FLOOD + 1)], [1, FLOOD]);
        drop(flooded);
        assert_eq!(handler_of(libc::SIGUSR1), libc::SIG_DFL);
    });
}

#[test]
fn signals_raised_on_several_threads_at_once_are_all_counted() {
    isolated(|| {
        let watchers = [user1(), user2()];
        thread::scope(|scope| {
            for number in [libc::SIGUSR1, libc::SIGUSR2].repeat(2) {
                scope.spawn(move || (0..5000).for_each(|_| raise(number)));
            }
            for watcher in &watchers {
                scope.spawn(|| (0..10_000).for_each(|_| block_on(watcher.recv()).unwrap()));
            }
        });
        settle();
        assert_eq!(watchers.each_ref().map(take_now), [None; 2]);
    });
}

#[test]
fn every_thread_hears_a_signal_to_the_process_while_other_watchers_come_and_go() {
    const THREADS: usize = 12;
    isolated(|| {
        let (watching, is_over) = (Barrier::new(THREADS + 1), AtomicBool::new(false));
        thread::scope(|scope| {
            for kind in [SignalKind::User1, SignalKind::Terminate] {
                let is_over = &is_over;
                scope.spawn(move || {
                    while !is_over.load(SeqCst) {
                        drop(Signal::new(kind).unwrap());
                        thread::yield_now();
                    }
                });
            }
            let hear_twice = || {
                for _ in 0..2 {
                    let watchers = [user1(), user1(), user2()];
                    watching.wait();
                    watchers.iter().for_each(|watcher| block_on(watcher.recv()).unwrap());
                }
            };
            let hearers = [(); THREADS].map(|()| scope.spawn(hear_twice));
            for _ in 0..2 {
                watching.wait();
                for number in [libc::SIGUSR1, libc::SIGUSR2] {
                    // SAFETY: it signals only this process, which is the test's own.
                    assert_eq!(unsafe { libc::kill(libc::getpid(), number) }, 0);
                }
            }
            hearers.into_iter().for_each(|hearer| hearer.join().unwrap());
            is_over.store(true, SeqCst);
        });
        for number in [libc::SIGUSR1, libc::SIGUSR2, libc::SIGTERM] {
            assert_eq!(handler_of(number), libc::SIG_DFL);
        }
    });
}

#[test]
fn any_mix_of_one_shot_and_repeating_watchers_survives_any_of_them_stopping() {
    isolated(|| {
        crate::set_handler(libc::SIGUSR1, libc::SIG_IGN);
        let has = |set: u8, index: usize| set >> index & 1 == 1;
        for (one_shots, stopped) in (0..8).flat_map(|a| (0..8).map(move |b| (a, b))) {
            let watchers = [0, 1, 2].map(|index| match has(one_shots, index) {
                true => Signal::once(SignalKind::User1).unwrap(),
                false => user1(),
            });
            (0..3).filter(|&index| has(stopped, index)).for_each(|index| watchers[index].stop());
            (0..3).for_each(|_| raise(libc::SIGUSR1));
            settle();
            for (index, watcher) in watchers.iter().enumerate() {
                match (has(stopped, index), has(one_shots, index)) {
                    (true, _) => assert_eq!(take_now(watcher), Some(Err(Stopped))),
                    (false, true) => assert_eq!(take_now(watcher), Some(Ok(()))),
                    (false, false) => assert_eq!(kept(watcher, 4), 3),
                }
            }
            let is_ignored = handler_of(libc::SIGUSR1) == libc::SIG_IGN;
            assert_eq!(is_ignored, one_shots | stopped == 0b111, "{one_shots:b} {stopped:b}");
        }
    });
}

#[test]
fn a_signal_that_is_on_its_way_when_its_last_watcher_goes_reaches_no_later_one() {
    isolated(|| {
        let (first, mut later) = (user1(), None);
        with_the_loop_stalled(|| {
            raise(libc::SIGUSR1);
            drop(first);
            later = Some(Signal::once(SignalKind::User1).unwrap());
        });
        let later = later.unwrap();
        settle();
        assert_eq!(take_now(&later), None);
        raise(libc::SIGUSR1);
        block_on(later.recv()).unwrap();
    });
}

#[test]
fn a_watcher_of_sigpipe_hears_the_programs_own_writes_and_none_of_ours() {
    isolated(|| {
        let watcher = Signal::new(SignalKind::Pipe).unwrap();
        let (reader, writer) = uvtask::io::pipe().unwrap();
        let queued = writer.send(vec![0; 4 << 20]);
        reader.close_reset();
        assert_eq!(queued.wait().unwrap_err().raw_os_error(), Some(libc::EPIPE));
        let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).wait().unwrap();
        drop(block_on(listener.accept()));
        eventually("a send fails", || stream.send("x").wait().is_err());
        settle();
        assert_eq!(take_now(&watcher), None);
        std::io::pipe().map(|(_, writer)| writer).unwrap().write_all(b"x").unwrap_err();
        block_on(watcher.recv()).unwrap();
    });
}
