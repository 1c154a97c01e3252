//! Reads and writes that move less than was asked.

use std::ffi::c_long;

use libc::*;

use crate::kernel::{Answer, Fault, intercepting};
use crate::kit::{Baseline, is_portable};
use crate::workloads::{self, Rooms, Workload};

const SENDS: [c_long; 4] = [SYS_sendto, SYS_sendmsg, SYS_write, SYS_writev];
const RECEIVES: [c_long; 3] = [SYS_recvfrom, SYS_recvmsg, SYS_read];

/// Cuts each of `calls` on a file of that type to a random length, which is often one byte.
fn shortened(calls: &[c_long], file_type: mode_t, workloads: &'static [Workload], hit: &[c_long]) {
    let hit = hit.to_vec();
    intercepting(calls, move || {
        let (rooms, baseline) = (Rooms::new(8), Baseline::take());
        let mut random = fastrand::Rng::with_seed(1);
        let fault = Fault::new(move |call| {
            let most = random.choice([1, 10, 5_000, 20_000]).unwrap();
            (call.is_on(file_type) && !call.may_block())
                .then(|| Answer::Shorten(random.u64(1..=most)))
        });
        rooms.complete(workloads);
        fault.assert_hit(&hit);
        fault.lift();
        baseline.assert_regained();
    });
}

const SOCKETS: &[Workload] =
    &[workloads::tcp, workloads::unix, workloads::handles, workloads::file_to_socket];
const PIPES: &[Workload] =
    &[workloads::pipe, workloads::fifo, workloads::foreign_pipe, workloads::child];

#[test]
fn short_writes_to_sockets_keep_the_bytes_whole_and_in_order() {
    let calls = [&SENDS[..], &[SYS_sendfile]].concat();
    shortened(&calls, S_IFSOCK, SOCKETS, &[SYS_sendto, SYS_sendmsg, SYS_write]);
}

#[test]
fn short_reads_from_sockets_leave_nothing_behind() {
    shortened(&RECEIVES, S_IFSOCK, SOCKETS, &[SYS_recvfrom, SYS_recvmsg]);
}

#[test]
fn short_writes_to_pipes_keep_the_bytes_whole_and_in_order() {
    shortened(&SENDS, S_IFIFO, PIPES, &[SYS_writev, SYS_write]);
}

#[test]
fn short_reads_from_pipes_leave_nothing_behind() {
    shortened(&RECEIVES, S_IFIFO, PIPES, &[SYS_read]);
}

#[test]
fn short_writes_to_files_are_completed() {
    let calls = [SYS_write, SYS_pwrite64, SYS_copy_file_range];
    shortened(&calls, S_IFREG, &workloads::FILES, &calls);
}

#[test]
fn a_short_read_from_a_file_is_not_taken_for_its_end() {
    let hit = if is_portable() { [SYS_read, SYS_pread64] } else { [SYS_read, SYS_preadv2] };
    shortened(&[SYS_read, SYS_pread64, SYS_preadv2], S_IFREG, &workloads::FILES, &hit);
}

#[test]
fn batch_calls_that_take_one_datagram_at_a_time_lose_none() {
    if !is_portable() {
        intercepting(&[SYS_sendmmsg, SYS_recvmmsg], || {
            let fault = Fault::new(|_| Some(Answer::Shorten(1)));
            Rooms::new(1).complete(&[workloads::udp]);
            fault.assert_hit(&[SYS_sendmmsg, SYS_recvmmsg]);
        });
    }
}

#[test]
fn a_socket_that_is_often_not_ready_after_all_loses_nothing() {
    let calls = [&SENDS[..], &RECEIVES, &[SYS_sendmmsg, SYS_recvmmsg, SYS_sendfile, SYS_accept4]];
    intercepting(&calls.concat(), || {
        let (rooms, baseline) = (Rooms::new(8), Baseline::take());
        let mut random = fastrand::Rng::with_seed(1);
        let fault = Fault::new(move |call| {
            (call.is_on(S_IFSOCK) && random.bool()).then_some(Answer::Fail(EAGAIN))
        });
        rooms.complete(&[SOCKETS, &[workloads::udp]].concat());
        fault.lift();
        baseline.assert_regained();
    });
}
