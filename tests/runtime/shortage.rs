//! What happens when the system refuses the runtime a thread or a descriptor.

use std::fs;

use uvtask::time::sleep;
use uvtask::{Priority, Task, block_on, spawn, spawn_blocking, spawn_with};

use crate::kit::*;
use crate::support::{isolated, ms};

/// Runs `body` with this process's own limit on `resource` lowered to `most`.
fn limited<T>(resource: u32, most: u64, body: impl FnOnce() -> T) -> T {
    let mut old = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a live `rlimit`.
    assert_eq!(unsafe { libc::getrlimit(resource as _, &mut old) }, 0);
    // SAFETY: as above.
    let set = |limit| assert_eq!(unsafe { libc::setrlimit(resource as _, &limit) }, 0);
    set(libc::rlimit { rlim_cur: most, ..old });
    let _restore = OnDrop(|| set(old));
    body()
}

/// Asserts that the task from `start` falls back to a worker when there is no room for a stack.
fn falls_back_to_a_worker(role: &str, start: fn() -> Task<String>) {
    configured(single_file(), || {
        spawn(async { sleep(ms(1)).await }).wait();
        await_quiet(ms(20));
        let heard = listen_to_hook();
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let size = status.lines().find_map(|line| line.strip_prefix("VmSize:")).unwrap();
        let kibibytes: u64 = size.trim().trim_end_matches(" kB").parse().unwrap();
        let task = limited(libc::RLIMIT_AS as _, (kibibytes + 512) << 10, start);
        assert_eq!(task.wait(), "uvtask-worker");
        assert!(next(&heard).starts_with(&format!("cannot start a {role} thread")));
    });
}

#[test]
fn a_dedicated_task_that_gets_no_thread_runs_on_a_worker() {
    falls_back_to_a_worker("dedicated", || {
        spawn_with(Priority::DEDICATED, async { thread_name() })
    });
}

#[test]
fn a_blocking_job_that_gets_no_thread_runs_on_a_worker() {
    falls_back_to_a_worker("blocking", || spawn_blocking(thread_name));
}

#[test]
fn without_descriptors_tasks_work_and_a_sleep_panics_with_the_cause_until_there_are_some() {
    isolated(|| {
        limited(libc::RLIMIT_NOFILE as _, 3, || {
            assert_eq!(spawn(async { 1 }).wait(), 1);
            assert!(panic_of(|| block_on(sleep(ms(1)))).contains("the event loop"));
        });
        futures_lite::future::block_on(sleep(ms(1)));
    });
}
