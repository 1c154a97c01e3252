//! `EINTR` never surfaces.

use std::collections::HashSet;
use std::ffi::{c_int, c_long};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{io, ptr, thread};

use libc::*;
use uvtask::fs;

use crate::kernel::{Answer, Fault, intercepting};
use crate::kit::{Baseline, is_portable, listen_to_hook, pattern};
use crate::support::os::{set_disposition, signal_every_thread};
use crate::support::{eventually, isolated};
use crate::workloads::{self, Rooms, Workload};

static CAUGHT: AtomicUsize = AtomicUsize::new(0);

/// Runs `body` while each of the process's threads gets signal after signal, without `SA_RESTART`.
fn in_a_storm(body: impl FnOnce()) {
    static IS_OVER: AtomicBool = AtomicBool::new(false);
    extern "C" fn count(_: c_int) {
        CAUGHT.fetch_add(1, SeqCst);
    }

    set_disposition(SIGUSR2, count as extern "C" fn(c_int) as usize);
    let storm = thread::spawn(|| {
        while !IS_OVER.load(SeqCst) {
            signal_every_thread(SIGUSR2);
            thread::sleep(Duration::from_micros(100));
        }
    });
    // SAFETY: it is given no entries.
    assert_eq!(unsafe { poll(ptr::null_mut(), 0, -1) }, -1);
    assert_eq!(io::Error::last_os_error().kind(), io::ErrorKind::Interrupted);
    body();
    IS_OVER.store(true, SeqCst);
    storm.join().unwrap();
}

fn await_signals() {
    let before = CAUGHT.load(SeqCst);
    eventually("more signals", || CAUGHT.load(SeqCst) > before + 200);
}

#[test]
fn every_kind_of_work_completes_in_a_storm_of_signals() {
    isolated(|| {
        let (rooms, heard) = (Rooms::new(64), listen_to_hook());
        in_a_storm(|| (0..3).for_each(|_| rooms.complete(&workloads::all())));
        assert_eq!(heard.try_recv().ok(), None);
    });
}

#[test]
fn calls_that_block_on_the_pool_outlast_a_storm_of_signals() {
    isolated(|| {
        let room = tempfile::tempdir().unwrap();
        let (path, data) = (room.path().join("fifo"), pattern(300_000));
        fs::create_fifo(&path).wait().unwrap();
        in_a_storm(|| {
            // Each waits in `open` for the other side, and then in `write` or `read`.
            let writing = fs::write(&path, data.clone());
            await_signals();
            let reader = fs::File::open(&path).wait().unwrap();
            await_signals();
            let mut received = Vec::new();
            uvtask::block_on(reader.read_to_end(&mut received)).unwrap();
            writing.wait().unwrap();
            assert!(received == data);
            reader.close().wait().unwrap();

            let reading = fs::read(&path);
            await_signals();
            let writer = fs::File::create(&path).wait().unwrap();
            await_signals();
            writer.write_all(data.clone()).wait().unwrap();
            writer.close().wait().unwrap();
            assert!(reading.wait().unwrap() == data);
        });
    });
}

/// Interrupts the first call of each kind, and one in `odds` after that.
fn interrupted(calls: &[c_long], odds: u8, workloads: Vec<Workload>, expected: Vec<c_long>) {
    intercepting(calls, move || {
        let (rooms, heard, baseline) = (Rooms::new(64), listen_to_hook(), Baseline::take());
        let (mut seen, mut random) = (HashSet::new(), fastrand::Rng::with_seed(1));
        let fault = Fault::new(move |call| {
            // Waking the loop through its eventfd never sleeps, so no signal can interrupt it.
            if call.number == SYS_write && call.file_type() == Some(0) {
                return None;
            }
            (seen.insert(call.number) || random.u8(..odds) == 0).then_some(Answer::Fail(EINTR))
        });
        (0..3).for_each(|_| rooms.complete(&workloads));
        fault.assert_hit(&expected);
        fault.lift();
        baseline.assert_regained();
        assert_eq!(heard.try_recv().ok(), None);
    });
}

#[cfg(target_arch = "x86_64")]
const OLD_WAITS: &[c_long] = &[SYS_poll, SYS_epoll_wait, SYS_accept];
#[cfg(not(target_arch = "x86_64"))]
const OLD_WAITS: &[c_long] = &[SYS_accept];

#[cfg(target_arch = "x86_64")]
const OLD_PATH_CALLS: &[c_long] =
    &[SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename, SYS_symlink, SYS_readlink];
#[cfg(not(target_arch = "x86_64"))]
const OLD_PATH_CALLS: &[c_long] = &[];

#[test]
fn an_interrupted_read_write_or_wait_is_made_again() {
    let mut expected = vec![SYS_read, SYS_write, SYS_writev, SYS_sendto, SYS_recvfrom];
    expected.extend([SYS_sendmsg, SYS_recvmsg, SYS_connect, SYS_accept4, SYS_epoll_pwait]);
    if !is_portable() {
        expected.extend([SYS_sendmmsg, SYS_recvmmsg, SYS_sendfile]);
    }
    let calls = [&expected, OLD_WAITS, &[SYS_ppoll, SYS_waitid, SYS_dup3]].concat();
    interrupted(&calls, 3, workloads::all(), expected);
}

/// Network and user-space file systems let a signal interrupt any of these.
const FILE_CALLS: &[c_long] = &[
    SYS_openat,
    SYS_openat2,
    SYS_pread64,
    SYS_preadv2,
    SYS_pwrite64,
    SYS_copy_file_range,
    SYS_fsync,
    SYS_fdatasync,
    SYS_ftruncate,
    SYS_fchmod,
    SYS_statx,
    SYS_getdents64,
    SYS_mkdirat,
    SYS_mknodat,
    SYS_unlinkat,
    SYS_readlinkat,
    SYS_inotify_add_watch,
];

#[test]
fn an_interrupted_call_on_a_file_is_made_again() {
    let expected = vec![SYS_openat, SYS_pwrite64, SYS_copy_file_range, SYS_fsync, SYS_unlinkat];
    let workloads = [&workloads::FILES[..], &[workloads::fifo]].concat();
    interrupted(&[FILE_CALLS, OLD_PATH_CALLS].concat(), 6, workloads, expected);
}

#[test]
fn a_watch_whose_looks_are_interrupted_reports_only_what_happened() {
    let workloads: Vec<Workload> = vec![workloads::watch, workloads::polled_watch];
    let calls = [FILE_CALLS, OLD_PATH_CALLS].concat();
    interrupted(&calls, 4, workloads, vec![SYS_openat, SYS_statx, SYS_getdents64]);
}

#[test]
fn an_interrupted_listing_loses_no_entry() {
    intercepting(&[SYS_getdents64], || {
        let room = tempfile::tempdir().unwrap();
        (0..5).for_each(|name| std::fs::write(room.path().join(name.to_string()), "").unwrap());
        let mut calls = 0;
        let fault = Fault::new(move |_| {
            calls += 1;
            (calls == 2).then_some(Answer::Fail(EINTR))
        });
        let entries = fs::read_dir(room.path()).wait().unwrap();
        assert_eq!(futures::executor::block_on_stream(entries).map(Result::unwrap).count(), 5);
        fault.lift();
    });
}

#[test]
fn a_signal_that_comes_while_its_handler_is_being_installed_is_heard() {
    use uvtask::signal::{Signal, SignalKind};

    intercepting(&[libc::SYS_rt_sigaction], || {
        let mut is_sent = false;
        let _sender = Fault::new(move |_| {
            // SAFETY: all zeroes is a valid action, and the signal is raised only once it is handled.
            unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                libc::sigaction(libc::SIGUSR1, std::ptr::null(), &mut action);
                if action.sa_sigaction != libc::SIG_DFL && !std::mem::replace(&mut is_sent, true) {
                    libc::raise(libc::SIGUSR1);
                }
            }
            None
        });
        uvtask::block_on(Signal::new(SignalKind::User1).unwrap().recv()).unwrap();
    });
}
