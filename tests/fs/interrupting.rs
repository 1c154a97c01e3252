//! File calls that block while signals arrive.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, thread};

use uvtask::fs::{self, File};

use crate::kit::{Dir, ok, pattern, rest};
use crate::support::os::set_disposition;
use crate::support::{child_command, eventually, is_child, ms};

const LENGTH: usize = 400_000;

static WAS_SIGNALLED: AtomicBool = AtomicBool::new(false);

/// Has `SIGUSR1` interrupt whatever call it finds.
fn catch_without_restart() {
    extern "C" fn note(_: libc::c_int) {
        WAS_SIGNALLED.store(true, Relaxed);
    }
    set_disposition(libc::SIGUSR1, note as *const () as libc::sighandler_t);
}

/// Gives the child a moment to block, and signals each of its threads.
fn interrupt(child: u32) {
    thread::sleep(ms(1));
    for entry in std::fs::read_dir(format!("/proc/{child}/task")).unwrap().flatten() {
        let thread: u32 = entry.file_name().to_str().unwrap().parse().unwrap();
        // SAFETY: the child has not been reaped, so the number is still its own.
        unsafe { libc::syscall(libc::SYS_tgkill, child, thread, libc::SIGUSR1) };
    }
}

#[test]
fn signals_cut_short_no_open_read_or_write_of_a_fifo() {
    if is_child() {
        let at = |name| PathBuf::from(env::var_os("UVTASK_TEST_FOLDER").unwrap()).join(name);
        catch_without_restart();
        std::fs::write(at("ready"), "").unwrap();
        ok(fs::write(at("1"), ok(fs::read(at("0")))));
        let bytes = rest(&ok(File::open(at("2"))));
        ok(ok(File::create(at("3"))).write_all(bytes));
        return assert!(WAS_SIGNALLED.load(Relaxed));
    }
    let dir = Dir::new();
    let fifos = ["0", "1", "2", "3"].map(|name| dir.fifo(name));
    let mut command = child_command();
    command.env("UVTASK_TEST_FOLDER", dir.path()).stdout(std::process::Stdio::null());
    let mut child = command.spawn().unwrap();
    eventually("the child is ready", || dir.at("ready").exists());
    let id = child.id();
    crate::support::watched(move || {
        for pair in fifos.chunks(2) {
            interrupt(id);
            let mut input = std::fs::File::create(&pair[0]).unwrap();
            for piece in pattern(LENGTH).chunks(20_000) {
                interrupt(id);
                input.write_all(piece).unwrap();
            }
            drop(input);
            interrupt(id);
            let (output, mut echo) = (std::fs::File::open(&pair[1]).unwrap(), Vec::new());
            while (&output).take(20_000).read_to_end(&mut echo).unwrap() > 0 {
                interrupt(id);
            }
            assert!(echo == pattern(LENGTH), "the bytes differ");
        }
    });
    assert!(child.wait().unwrap().success());
}
