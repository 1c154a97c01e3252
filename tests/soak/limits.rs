//! The limits that the kernel holds the processes to.

use std::hint::black_box;
use std::{io, thread};

use crate::MIB;

/// For the short connections, the listeners, the children's pipes and the runtime.
const OTHER_DESCRIPTORS: usize = 500;

pub(crate) fn raise_descriptor_limit(connections: usize) {
    let needed = (connections + OTHER_DESCRIPTORS) as libc::rlim_t;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is valid to write.
    assert_eq!(unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) }, 0);
    let hard = limit.rlim_max;
    assert!(hard >= needed, "the soak needs {needed} descriptors, but `ulimit -Hn` is {hard}");
    limit.rlim_cur = limit.rlim_cur.max(needed);
    // SAFETY: `limit` is valid to read.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
}

/// Each thread's whole stack counts against the cap, touched or not, and there is a worker for each core.
pub(crate) fn memory_cap() -> usize {
    (248 + 4 * thread::available_parallelism().map_or(1, usize::from)) * MIB
}

pub(crate) fn cap_memory() {
    let cap = memory_cap();
    let limit = libc::rlimit { rlim_cur: cap as libc::rlim_t, rlim_max: cap as libc::rlim_t };
    // SAFETY: `limit` is valid to read.
    let outcome = unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) };
    assert_eq!(outcome, 0, "cannot cap memory: {}", io::Error::last_os_error());

    let mut too_much = Vec::<u8>::new();
    let is_refused = too_much.try_reserve_exact(cap).is_err();
    black_box(too_much);
    assert!(is_refused, "this kernel does not enforce RLIMIT_DATA");
}
