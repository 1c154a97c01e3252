//! Signal watchers. Each test has a process of its own, and signals only that.

#[path = "signal/crowds.rs"]
mod crowds;
mod support;

use std::io::ErrorKind;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{mem, ptr, thread};

use futures_lite::StreamExt;
use futures_lite::future::poll_once;
use libc::c_int;
use support::{eventually, isolated};
use uvtask::signal::{Signal, SignalKind, ctrl_c};
use uvtask::{Stopped, block_on, spawn};

/// The handler has run by the time that this returns.
fn raise(number: c_int) {
    // SAFETY: it signals only this thread.
    assert_eq!(unsafe { libc::raise(number) }, 0);
}

fn handler_of(number: c_int) -> libc::sighandler_t {
    // SAFETY: this only reads the disposition, into a zeroed local.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        assert_eq!(libc::sigaction(number, ptr::null(), &raw mut action), 0);
        action.sa_sigaction
    }
}

fn set_handler(number: c_int, handler: libc::sighandler_t) {
    // SAFETY: every handler here is async-signal-safe.
    assert_ne!(unsafe { libc::signal(number, handler) }, libc::SIG_ERR);
}

fn user1() -> Signal {
    Signal::new(SignalKind::User1).unwrap()
}

/// Returns once the loop has seen every signal raised so far, since they arrive in order.
fn settle() {
    let marker = Signal::new(SignalKind::from_raw(libc::SIGRTMAX())).unwrap();
    raise(libc::SIGRTMAX());
    block_on(marker.recv()).unwrap();
}

fn take_now(signal: &Signal) -> Option<Result<(), Stopped>> {
    block_on(poll_once(signal.recv()))
}

#[test]
fn each_catchable_signal_fires_only_its_own_watcher() {
    use SignalKind::*;
    isolated(|| {
        let mut signals = vec![
            (Hangup, libc::SIGHUP),
            (Interrupt, libc::SIGINT),
            (Quit, libc::SIGQUIT),
            (Trap, libc::SIGTRAP),
            (Abort, libc::SIGABRT),
            (User1, libc::SIGUSR1),
            (User2, libc::SIGUSR2),
            (Pipe, libc::SIGPIPE),
            (Alarm, libc::SIGALRM),
            (Terminate, libc::SIGTERM),
            (Child, libc::SIGCHLD),
            (Continue, libc::SIGCONT),
            (TerminalStop, libc::SIGTSTP),
            (TerminalInput, libc::SIGTTIN),
            (TerminalOutput, libc::SIGTTOU),
            (Urgent, libc::SIGURG),
            (CpuLimit, libc::SIGXCPU),
            (FileSizeLimit, libc::SIGXFSZ),
            (VirtualAlarm, libc::SIGVTALRM),
            (Profile, libc::SIGPROF),
            (WindowChange, libc::SIGWINCH),
            (Io, libc::SIGIO),
            (BadSystemCall, libc::SIGSYS),
        ];
        let unnamed = (libc::SIGRTMIN()..=libc::SIGRTMAX()).chain([libc::SIGPWR, libc::SIGSTKFLT]);
        signals.extend(unnamed.map(|number| (Other(number), number)));
        let watchers: Vec<_> =
            signals.iter().map(|&(kind, _)| Signal::new(kind).unwrap()).collect();
        for (&(kind, number), watcher) in signals.iter().zip(&watchers) {
            assert_eq!((SignalKind::from_raw(number), watcher.kind()), (kind, kind));
            assert_eq!(Other(number), kind);
            raise(number);
            block_on(watcher.recv()).unwrap();
            assert!(watchers.iter().all(|watcher| take_now(watcher).is_none()), "{kind}");
        }
    });
}

#[test]
fn signals_between_two_receives_are_kept_for_every_watcher() {
    isolated(|| {
        let watchers = [user1(), user1(), user1()];
        (0..2).for_each(|_| raise(libc::SIGUSR1));
        settle();
        let late = user1();
        for watcher in &watchers {
            assert_eq!([(); 3].map(|()| take_now(watcher)), [Some(Ok(())), Some(Ok(())), None]);
        }
        assert_eq!(take_now(&late), None);
    });
}

#[test]
fn the_earlier_disposition_comes_back_when_the_last_watcher_goes() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count(_: c_int) {
        CALLS.fetch_add(1, SeqCst);
    }
    isolated(|| {
        let counting = count as extern "C" fn(c_int) as libc::sighandler_t;
        for earlier in [libc::SIG_IGN, counting, libc::SIG_DFL] {
            set_handler(libc::SIGUSR1, earlier);
            let (first, second) = (user1(), user1());
            drop(first);
            raise(libc::SIGUSR1);
            block_on(second.recv()).unwrap();
            drop(second);
            assert_eq!(handler_of(libc::SIGUSR1), earlier);
            if earlier != libc::SIG_DFL {
                raise(libc::SIGUSR1);
            }
        }
        assert_eq!(CALLS.load(SeqCst), 1);
    });
}

#[test]
fn an_ignored_signal_never_kills_while_watchers_come_and_go() {
    isolated(|| {
        set_handler(libc::SIGUSR1, libc::SIG_IGN);
        let churn = thread::spawn(|| (0..5000).for_each(|_| drop(user1())));
        while !churn.is_finished() {
            raise(libc::SIGUSR1);
        }
        churn.join().unwrap();
        assert_eq!(handler_of(libc::SIGUSR1), libc::SIG_IGN);
    });
}

#[test]
fn a_one_shot_stops_watching_by_itself_and_keeps_its_result() {
    isolated(|| {
        let mut once = Signal::once(SignalKind::User1).unwrap();
        raise(libc::SIGUSR1);
        eventually("the default comes back", || handler_of(libc::SIGUSR1) == libc::SIG_DFL);
        once.stop();
        assert_eq!([take_now(&once), take_now(&once.clone())], [Some(Ok(())); 2]);
        assert_eq!([(); 2].map(|()| block_on(once.next())), [Some(()), None]);

        drop(Signal::once(SignalKind::User1).unwrap());
        assert_eq!(handler_of(libc::SIGUSR1), libc::SIG_DFL);
    });
}

#[test]
fn a_one_shot_leaves_a_repeating_watcher_watching() {
    isolated(|| {
        let (once, repeating) = (Signal::once(SignalKind::User1).unwrap(), user1());
        for _ in 0..2 {
            raise(libc::SIGUSR1);
            assert_eq!([block_on(once.recv()), block_on(repeating.recv())], [Ok(()); 2]);
        }
    });
}

#[test]
fn stop_ends_waiters_and_the_stream() {
    isolated(|| {
        let signal = user1();
        let counting = spawn(signal.clone().count());
        raise(libc::SIGUSR1);
        settle();
        eventually("it waits again", || uvtask::dump().handles[0].waiting_readers == 1);
        signal.stop();
        assert_eq!((counting.wait(), block_on(signal.recv())), (1, Err(Stopped)));
        assert_eq!(handler_of(libc::SIGUSR1), libc::SIG_DFL);
    });
}

#[test]
fn ctrl_c_is_installed_by_the_call_and_latches() {
    isolated(|| {
        drop(ctrl_c());
        assert!(block_on(poll_once(ctrl_c())).is_none());
        let waiters = [spawn(ctrl_c()), spawn(ctrl_c())];
        raise(libc::SIGINT);
        waiters.into_iter().for_each(|waiter| waiter.wait().unwrap());
        raise(libc::SIGINT);
        (0..3).for_each(|_| smol::block_on(ctrl_c()).unwrap());
    });
}

#[test]
fn a_signal_that_cannot_be_watched_is_refused_by_name() {
    let refused = [
        (libc::SIGKILL, "SIGKILL"),
        (libc::SIGSTOP, "SIGSTOP"),
        (libc::SIGSEGV, "SIGSEGV"),
        (libc::SIGBUS, "SIGBUS"),
        (libc::SIGFPE, "SIGFPE"),
        (libc::SIGILL, "SIGILL"),
        (0, "signal 0"),
        (32, "signal 32"),
        (33, "signal 33"),
        (-1, "signal -1"),
        (65, "signal 65"),
    ];
    for (number, name) in refused {
        let error = Signal::new(SignalKind::from_raw(number)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().starts_with(&format!("{name} cannot be watched")), "{error}");
    }
}

#[test]
fn a_forked_child_gets_the_earlier_disposition_and_does_not_reach_the_parent() {
    isolated(|| {
        let (signal, mut status) = (user1(), 0);
        // SAFETY: the child makes only async-signal-safe calls, and the parent waits for it.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::raise(libc::SIGUSR1);
                libc::_exit(0);
            }
            libc::waitpid(child, &raw mut status, 0);
        }
        assert_eq!(libc::WTERMSIG(status), libc::SIGUSR1);
        settle();
        assert_eq!(take_now(&signal), None);
    });
}

#[test]
fn a_signal_for_a_child_that_was_just_forked_never_reaches_the_parent() {
    isolated(|| {
        let (signal, mut status) = (user1(), 0);
        for _ in 0..50 {
            // SAFETY: the child only sleeps, and the parent signals and waits for exactly that child.
            unsafe {
                let child = libc::fork();
                if child == 0 {
                    libc::sleep(5);
                    libc::_exit(0);
                }
                libc::kill(child, libc::SIGUSR1);
                libc::waitpid(child, &raw mut status, 0);
            }
            assert_eq!(libc::WTERMSIG(status), libc::SIGUSR1);
        }
        settle();
        assert_eq!(take_now(&signal), None);
    });
}

#[test]
fn a_new_watcher_does_not_get_a_signal_from_before_it() {
    isolated(|| {
        for _ in 0..100 {
            let old = user1();
            // Inside `block_on` this thread has left the loop undriven, so the signal is not read yet.
            let new = block_on(async {
                uvtask::time::sleep(support::ms(1)).await;
                raise(libc::SIGUSR1);
                Signal::once(SignalKind::User1).unwrap()
            });
            block_on(old.recv()).unwrap();
            assert_eq!(take_now(&new), None);
        }
    });
}

#[test]
fn a_handler_that_the_host_installs_meanwhile_is_left_alone() {
    isolated(|| {
        let signal = user1();
        set_handler(libc::SIGUSR1, libc::SIG_IGN);
        drop(signal);
        assert_eq!(handler_of(libc::SIGUSR1), libc::SIG_IGN);
    });
}
