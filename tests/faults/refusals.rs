//! Calls that an old kernel lacks, or that a container's filter forbids.

use std::ffi::{c_int, c_long};

use libc::*;

use crate::kernel::{Fault, intercepting, never_having};
use crate::kit::{assert_named, is_portable, listen_to_hook};
use crate::support::eventually;
use crate::workloads::{self, Rooms, Workload};

/// The calls that are made whether or not the Linux-only routes are on.
const ALWAYS_TRIED: [c_long; 2] = [SYS_io_uring_setup, SYS_copy_file_range];

const LINUX_ROUTES: [c_long; 7] = [
    SYS_openat2,
    SYS_preadv2,
    SYS_pidfd_open,
    SYS_timerfd_create,
    SYS_sendmmsg,
    SYS_recvmmsg,
    SYS_sendfile,
];

/// Refuses `calls` from before the first use.
fn does_without(calls: &[c_long], errno: c_int, workloads: Vec<Workload>) {
    let calls: Vec<_> = calls
        .iter()
        .copied()
        .filter(|call| !is_portable() || !LINUX_ROUTES.contains(call))
        .collect();
    if calls.is_empty() {
        return;
    }
    intercepting(&calls.clone(), move || {
        let (fault, heard) = (Fault::failing(&calls, errno), listen_to_hook());
        Rooms::new(32).complete(&workloads);
        fault.assert_hit(&calls);
        eventually("closing every handle", || uvtask::metrics().handles == 0);
        assert_eq!(heard.try_recv().ok(), None);
    });
}

#[test]
fn everything_works_where_io_uring_is_missing() {
    does_without(&[SYS_io_uring_setup], ENOSYS, workloads::all());
}

#[test]
fn everything_works_where_io_uring_is_forbidden() {
    does_without(&[SYS_io_uring_setup], EPERM, workloads::all());
}

#[test]
fn everything_works_on_a_kernel_that_lacks_every_optional_call() {
    does_without(&[&ALWAYS_TRIED[..], &LINUX_ROUTES].concat(), ENOSYS, workloads::all());
}

#[test]
fn everything_works_in_a_container_that_forbids_every_optional_call() {
    does_without(&[&ALWAYS_TRIED[..], &LINUX_ROUTES].concat(), EPERM, workloads::all());
}

/// std asks only once whether there is a `statx`, which may be before the test begins.
fn does_without_statx(errno: c_int) {
    never_having(SYS_statx, errno, || {
        Rooms::new(32).complete(&workloads::all());
        // SAFETY: null pointers only make it fail.
        unsafe { syscall(SYS_statx, 0, 0, 0, 0, 0) };
        assert_eq!(std::io::Error::last_os_error().raw_os_error(), Some(errno));
    });
}

#[test]
fn everything_works_where_statx_is_missing() {
    does_without_statx(ENOSYS);
}

#[test]
fn everything_works_where_statx_is_forbidden() {
    does_without_statx(EPERM);
}

#[test]
fn files_are_read_where_they_can_be_opened_from_the_cache_but_not_read_from_it() {
    does_without(&[SYS_preadv2], EOPNOTSUPP, workloads::FILES.to_vec());
}

#[test]
fn files_are_copied_between_file_systems_that_cannot_do_it_themselves() {
    does_without(&[SYS_copy_file_range], EXDEV, vec![workloads::whole_files]);
}

#[test]
fn threads_and_children_start_without_clone3() {
    intercepting(&[SYS_clone3, SYS_clone], || {
        let fault = Fault::failing(&[SYS_clone3], ENOSYS);
        Rooms::new(32).complete(&workloads::all());
        // SAFETY: a null struct makes no thread.
        unsafe { syscall(SYS_clone3, 0, 0) };
        assert_eq!(std::io::Error::last_os_error().raw_os_error(), Some(ENOSYS));
        fault.lift();
    });
}

#[test]
fn a_container_that_forbids_clone3_is_named_as_the_cause() {
    intercepting(&[SYS_clone3, SYS_clone], || {
        // glibc falls back to `clone` only after `ENOSYS`, and older ones use nothing else.
        let (rooms, fault) = (Rooms::new(2), Fault::failing(&[SYS_clone3, SYS_clone], EPERM));
        assert_named(rooms.run(workloads::tcp), "EPERM");
        fault.lift();
        rooms.complete(&[workloads::tcp]);
    });
}

#[test]
fn a_watch_names_the_cause_where_inotify_is_refused_and_polling_still_works() {
    let calls = [SYS_inotify_init1, SYS_inotify_add_watch];
    if !is_portable() {
        intercepting(&calls, move || {
            let rooms = Rooms::new(8);
            for (call, errno, name) in [(calls[0], ENOSYS, "ENOSYS"), (calls[1], ENOSPC, "ENOSPC")]
            {
                let fault = Fault::failing(&[call], errno);
                assert_named(rooms.run(workloads::watch), name);
                rooms.complete(&[workloads::polled_watch]);
                fault.lift();
            }
            rooms.complete(&[workloads::watch]);
        });
    }
}

#[test]
fn a_loop_that_cannot_be_made_names_the_cause_and_is_made_later() {
    let calls = [SYS_epoll_create1, SYS_eventfd2];
    intercepting(&calls, move || {
        let rooms = Rooms::new(32);
        for call in calls {
            let fault = Fault::failing(&[call], ENOMEM);
            assert_named(rooms.run(workloads::tcp), "ENOMEM");
            let held = crate::support::open_descriptors();
            assert_named(rooms.run(workloads::udp), "ENOMEM");
            assert_eq!(crate::support::open_descriptors(), held);
            fault.lift();
        }
        rooms.complete(&workloads::all());
    });
}
