//! Threads that cannot be started, at the first use and later.

use std::ffi::c_long;
use std::sync::mpsc;

use futures_lite::future;
use libc::{EAGAIN, SYS_clone, SYS_clone3};
use uvtask::net::{TcpListener, UdpSocket, lookup_host};
use uvtask::process::Command;
use uvtask::time::sleep;
use uvtask::{Config, Priority, block_on, fs, spawn, spawn_blocking, spawn_local, spawn_with};

use crate::kernel::{Answer, Fault, intercepting};
use crate::kit::{ANY_PORT, Baseline, assert_named, listen_to_hook, panic_of, warm_up};
use crate::support::ms;
use crate::workloads::{self, Rooms};

const CLONES: [c_long; 2] = [SYS_clone, SYS_clone3];

fn no_threads() -> Fault {
    no_threads_after(0)
}

/// Child processes can still be started.
fn no_threads_after(mut allowed: usize) -> Fault {
    Fault::new(move |call| {
        let flags = match call.number {
            libc::SYS_clone => call.arguments[0],
            // SAFETY: the caller waits, and its struct begins with the flags.
            libc::SYS_clone3 => unsafe { *(call.arguments[0] as *const u64) },
            _ => 0,
        };
        if flags & libc::CLONE_THREAD as u64 == 0 {
            return None;
        }
        let left = allowed.checked_sub(1).inspect(|&left| allowed = left);
        left.is_none().then_some(Answer::Fail(EAGAIN))
    })
}

#[test]
fn a_first_use_without_threads_names_the_cause_and_a_later_one_works() {
    intercepting(&CLONES, || {
        let (rooms, fault) = (Rooms::new(32), no_threads());
        assert_eq!(block_on(spawn_local(async { 1 })), 1);
        assert_named(TcpListener::bind(ANY_PORT).wait(), "EAGAIN");
        assert_named(UdpSocket::bind(ANY_PORT).wait(), "EAGAIN");
        assert_named(Command::new("true").status().wait(), "EAGAIN");
        assert_named(fs::metadata("/").wait(), "EAGAIN");
        assert_named(lookup_host("localhost", 80).wait(), "EAGAIN");
        assert_named(rooms.run(workloads::signal), "EAGAIN");
        assert!(panic_of(|| block_on(sleep(ms(1)))).contains("cannot start a loop thread"));
        fault.lift();
        future::block_on(sleep(ms(1)));
        rooms.complete(&workloads::all());
    });
}

#[test]
fn a_task_that_no_thread_could_ever_run_panics_at_its_spawn() {
    intercepting(&CLONES, || {
        let fault = no_threads();
        let spawns: [fn() -> uvtask::Task<()>; 3] = [
            || spawn(async {}),
            || spawn_blocking(|| ()),
            || spawn_with(Priority::DEDICATED, async {}),
        ];
        for spawn in spawns {
            assert!(panic_of(spawn).contains("cannot start a loop thread"));
        }
        fault.lift();
        spawns.into_iter().for_each(|spawn| future::block_on(spawn()));
    });
}

#[test]
fn a_task_waits_for_its_first_worker_while_io_goes_on() {
    intercepting(&CLONES, || {
        let (rooms, heard) = (Rooms::new(4), listen_to_hook());
        warm_up();
        let fault = no_threads();
        let task = spawn(async { 1 });
        assert!(heard.recv().unwrap().starts_with("cannot start a worker thread"));
        fault.assert_retried_at_leisure();
        rooms.complete(&[workloads::timers, workloads::udp, workloads::signal]);
        fault.lift();
        assert_eq!(future::block_on(task), 1);
        assert_eq!(heard.try_recv().ok(), None);
    });
}

#[test]
fn one_worker_does_all_the_work_if_no_more_can_be_started() {
    intercepting(&CLONES, || {
        Config::new().workers(4).apply().unwrap();
        let _heard = listen_to_hook();
        warm_up();
        let fault = no_threads_after(1);
        let slow = |n| async move { (std::thread::sleep(ms(5)), n).1 };
        let tasks: Vec<_> = (0..20).map(|n| spawn(slow(n))).collect();
        assert!(tasks.into_iter().map(|task| task.wait()).eq(0..20));
        fault.lift();
    });
}

/// The only worker runs `block`, which waits for another task.
fn gets_its_spare_late(block: fn()) {
    intercepting(&CLONES, move || {
        Config::new().workers(1).apply().unwrap();
        let heard = listen_to_hook();
        warm_up();
        let fault = no_threads_after(1);
        let task = spawn(async move { block() });
        assert!(heard.recv().unwrap().starts_with("cannot start a spare thread"));
        fault.assert_retried_at_leisure();
        fault.lift();
        future::block_on(task);
    });
}

#[test]
fn a_worker_that_waits_gets_its_spare_once_one_can_be_started() {
    gets_its_spare_late(|| spawn(async {}).wait());
}

#[test]
fn a_worker_that_is_stuck_gets_its_spare_once_one_can_be_started() {
    gets_its_spare_late(|| {
        let (sender, receiver) = mpsc::channel();
        spawn(async move { sender.send(()) }).detach();
        receiver.recv().unwrap();
    });
}

#[test]
fn file_calls_and_lookups_name_the_cause_while_their_pools_are_empty() {
    intercepting(&CLONES, || {
        let (rooms, baseline) = (Rooms::new(16), Baseline::take());
        let file = fs::File::from_std(tempfile::tempfile().unwrap());
        let fault = no_threads();
        let workloads = [&workloads::FILES[..], &[workloads::lookup, workloads::watch]].concat();
        workloads.iter().for_each(|&workload| assert_named(rooms.run(workload), "EAGAIN"));
        let queued: Vec<_> = (0..3).map(|_| file.write_all("lost")).collect();
        queued.into_iter().for_each(|write| assert_named(write.wait(), "EAGAIN"));
        assert_named(block_on(file.read_to_end(&mut Vec::new())), "EAGAIN");
        fault.lift();
        rooms.complete(&workloads);
        file.write_all("kept").wait().unwrap();
        assert_eq!(file.read_at(80, 0).wait().unwrap(), b"kept");
        drop(file);
        baseline.assert_regained();
    });
}

#[test]
fn a_pool_that_cannot_grow_queues_its_jobs_and_grows_once_it_can() {
    intercepting(&CLONES, || {
        let (heard, (sender, receiver)) = (listen_to_hook(), mpsc::channel());
        let waiting = spawn_blocking(move || receiver.recv());
        let fault = no_threads();
        let awaited = spawn_blocking(move || sender.send(7));
        assert!(heard.try_recv().unwrap().starts_with("cannot start a blocking thread"));
        fault.assert_retried_at_leisure();
        fault.lift();
        assert_eq!((waiting.wait(), awaited.wait()), (Ok(7), Ok(())));
        assert_eq!(heard.try_recv().ok(), None);
    });
}

#[test]
fn a_job_that_fills_the_pool_gets_its_file_call_once_threads_are_back() {
    intercepting(&CLONES, || {
        Config::new().max_blocking_threads(1).apply().unwrap();
        let (sender, calls) = mpsc::channel::<uvtask::Task<_>>();
        let job = spawn_blocking(move || calls.recv().unwrap().wait());
        let fault = no_threads();
        sender.send(fs::exists("/")).unwrap();
        fault.assert_retried_at_leisure();
        fault.lift();
        assert!(job.wait().unwrap());
    });
}

#[test]
fn a_child_that_nothing_could_watch_is_not_left_running() {
    intercepting(&[SYS_clone, SYS_clone3, libc::SYS_pidfd_open], || {
        let (rooms, baseline) = (Rooms::new(2), Baseline::take());
        let (_old_kernel, fault) =
            (Fault::failing(&[libc::SYS_pidfd_open], libc::ENOSYS), no_threads());
        assert_named(rooms.run(workloads::child), "EAGAIN");
        // SAFETY: the status may be null.
        assert_eq!(unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) }, -1);
        fault.lift();
        rooms.complete(&[workloads::child]);
        baseline.assert_regained();
    });
}

#[test]
fn a_child_that_cannot_be_started_names_the_cause() {
    intercepting(&CLONES, || {
        let (rooms, baseline) = (Rooms::new(8), Baseline::take());
        for workload in [workloads::child, workloads::child_with_extras] {
            for (errno, name) in [(EAGAIN, "EAGAIN"), (libc::ENOMEM, "ENOMEM")] {
                let fault = Fault::failing(&CLONES, errno);
                assert_named(rooms.run(workload), name);
                fault.lift();
            }
            rooms.complete(&[workload]);
        }
        baseline.assert_regained();
    });
}
