//! `Tty`, on real ptys.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::process::Stdio;

use uvtask::io::{Tty, TtyMode, WindowSize};
use uvtask::process::Command;
use uvtask::time::TimeoutExt;
use uvtask::{block_on, error_name};

use crate::kit::{Subject, assert_blocking, in_child, link};
use crate::support::os::pty;
use crate::support::{isolated, ms};

fn modes(fd: impl AsFd) -> ([libc::tcflag_t; 4], [libc::cc_t; libc::NCCS]) {
    // SAFETY: all zeroes is a valid `termios`, and it is valid for writing.
    let modes = unsafe {
        let mut modes = std::mem::zeroed();
        assert_eq!(libc::tcgetattr(fd.as_fd().as_raw_fd(), &raw mut modes), 0);
        modes
    };
    ([modes.c_iflag, modes.c_oflag, modes.c_cflag, modes.c_lflag], modes.c_cc)
}

fn is_raw(fd: impl AsFd) -> bool {
    modes(fd).0[3] & (libc::ICANON | libc::ECHO | libc::ISIG) == 0
}

fn resize(master: &File, columns: u16, rows: u16) {
    let size = libc::winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the request reads one `winsize`.
    assert_eq!(unsafe { libc::ioctl(master.as_raw_fd(), libc::TIOCSWINSZ, &raw const size) }, 0);
}

/// Makes standard input the controlling terminal of the child's new session.
fn take_control() {
    // SAFETY: the request takes an integer.
    assert_eq!(unsafe { libc::ioctl(0, libc::TIOCSCTTY, 0) }, 0);
}

fn extent(size: WindowSize) -> (u16, u16) {
    (size.columns, size.rows)
}

#[test]
fn each_mode_treats_keys_and_output_as_it_says() {
    isolated(|| {
        let (mut master, terminal) = pty();
        let tty = Tty::new(&terminal).unwrap();
        // What is typed, what the program reads, and the screen once it has sent "out\n".
        for (mode, typed, read, screen) in [
            (TtyMode::Raw, "a\x03\x04\r", "a\x03\x04\r", "out\r\n"),
            (TtyMode::Binary, "\x13\x7f\r", "\x13\x7f\r", "out\n"),
            (TtyMode::Raw, "b", "b", "out\r\n"),
            (TtyMode::Normal, "c\r", "c\n", "c\r\nout\r\n"),
        ] {
            tty.set_mode(mode).unwrap();
            master.write_all(typed.as_bytes()).unwrap();
            let (mut keys, mut shown) = (vec![0; read.len()], vec![0; screen.len()]);
            block_on(tty.read_exact(&mut keys)).unwrap();
            tty.send("out\n").wait().unwrap();
            master.read_exact(&mut shown).unwrap();
            assert_eq!((&*keys, &*shown), (read.as_bytes(), screen.as_bytes()), "{mode:?}");
        }
    });
}

#[test]
fn the_size_is_the_current_one_from_either_end() {
    let (master, terminal) = pty();
    for tty in [&terminal, &master].map(|end| Tty::new(end).unwrap()) {
        for (columns, rows) in [(0, 0), (132, 43)] {
            resize(&master, columns, rows);
            assert_eq!(extent(tty.size().unwrap()), (columns, rows));
        }
        assert_eq!(tty.as_raw_fd(), tty.as_fd().as_raw_fd());
        assert!(format!("{tty:?}").contains("columns: 132"));
    }
}

#[test]
fn what_is_no_terminal_is_refused() {
    let null = File::open("/dev/null").unwrap();
    for file in [null, tempfile::tempfile().unwrap(), link("pipe", true).0, link("socket", true).0]
    {
        let error = Tty::new(file).unwrap_err();
        assert_eq!((error.kind(), error_name(&error)), (ErrorKind::InvalidInput, "ENOTTY"));
    }
}

#[test]
fn a_closed_or_hung_up_terminal_gives_errors() {
    isolated(|| {
        let (master, terminal) = pty();
        let [closed, hung_up] = [(); 2].map(|()| Tty::new(&terminal).unwrap());
        closed.set_raw_mode(true).unwrap();
        closed.close().wait().unwrap();
        assert!(closed.size().is_err() && closed.set_mode(TtyMode::Binary).is_err());
        drop(closed);
        assert!(!is_raw(&terminal));
        drop(master);
        assert!(hung_up.size().is_err() && hung_up.set_raw_mode(true).is_err());
        assert!(!matches!(block_on(hung_up.recv()), Ok(Some(_))));
    });
}

#[test]
fn open_finds_the_controlling_terminal_if_there_is_one() {
    in_child(async |_| {
        assert!(Tty::open().unwrap_err().to_string().contains("/dev/tty"));
        take_control();
        let (opened, standard) = (Tty::open().unwrap(), Tty::new(io::stdin()).unwrap());
        assert_eq!(opened.read_line(80).await.unwrap().as_deref(), Some("typed"));
        // The two have different paths, but are one terminal.
        let before = modes(io::stdin());
        opened.set_raw_mode(true).unwrap();
        standard.set_raw_mode(true).unwrap();
        assert_blocking();
        drop(opened);
        assert!(is_raw(io::stdin()));
        drop(standard);
        assert_eq!(modes(io::stdin()), before);
    });
    let (mut master, terminal) = pty();
    master.write_all(b"typed\n").unwrap();
    Subject::start("open", terminal, Stdio::null()).succeed();
}

#[test]
fn resized_gives_each_change_once() {
    in_child(async |_| {
        take_control();
        let tty = Tty::open().unwrap();
        eprintln!("[opened]");
        // The first change comes before anybody listens.
        tty.read_line(80).await.unwrap();
        assert_eq!(extent(tty.resized().await.unwrap()), (100, 30));
        // SAFETY: it has no preconditions.
        assert_eq!(unsafe { libc::raise(libc::SIGWINCH) }, 0);
        assert!(tty.resized().timeout(ms(20)).await.is_err());
        let mut waiting = std::pin::pin!(tty.resized());
        assert!(waiting.as_mut().timeout(ms(1)).await.is_err());
        eprintln!("[waiting]");
        assert_eq!(extent(waiting.await.unwrap()), (100, 31));
    });
    let (mut master, terminal) = pty();
    let mut subject = Subject::start("resize", terminal, Stdio::null());
    subject.await_note("opened");
    resize(&master, 100, 30);
    master.write_all(b"\n").unwrap();
    subject.await_note("waiting");
    resize(&master, 100, 31);
    subject.succeed();
}

#[test]
fn the_modes_come_back_however_the_program_ends() {
    in_child(async |case| {
        let tty = Tty::new(io::stdin()).unwrap();
        tty.set_raw_mode(true).unwrap();
        tty.set_mode(TtyMode::Binary).unwrap();
        eprintln!("[raw]");
        tty.recv().await.unwrap();
        match case {
            "exit" => std::process::exit(3),
            "panic" => panic!("on purpose"),
            "leak" => std::mem::forget(tty),
            _ => {
                drop(tty);
                // SAFETY: it has no preconditions. It runs no exit handler, so the drop must do it.
                unsafe { libc::_exit(4) }
            }
        }
    });
    for (case, code) in [("drop", 4), ("exit", 3), ("panic", 101), ("leak", 0)] {
        let (mut master, terminal) = pty();
        let before = modes(&terminal);
        let mut subject = Subject::start(case, terminal.try_clone().unwrap(), Stdio::null());
        subject.await_note("raw");
        assert!(is_raw(&terminal), "{case}");
        master.write_all(b"q").unwrap();
        assert_eq!(subject.status().code(), Some(code), "{}", subject.log());
        assert_eq!(modes(&terminal), before, "{case}");
    }
}

#[test]
fn the_modes_come_back_with_the_last_user_in_either_order() {
    isolated(|| {
        let ((_master, terminal), (_other_master, other)) = (pty(), pty());
        let (before, unrelated) = (modes(&terminal), Tty::new(&other).unwrap());
        unrelated.set_raw_mode(true).unwrap();
        for (is_clone, first_to_go) in [(false, 0), (false, 1), (true, 0), (true, 1)] {
            let first = Tty::new(&terminal).unwrap();
            first.set_raw_mode(true).unwrap();
            let second = if is_clone { first.clone() } else { Tty::new(&terminal).unwrap() };
            second.set_mode(TtyMode::Binary).unwrap();
            let mut both = vec![first, second];
            both.remove(first_to_go);
            assert!(is_raw(&terminal));
            both.clear();
            assert_eq!(modes(&terminal), before);
        }
        assert!(is_raw(&other));
        unrelated.set_raw_mode(false).unwrap();
        assert_eq!(modes(&other), before);
    });
}

#[test]
fn a_child_can_be_given_a_terminal() {
    isolated(|| {
        let (master, terminal) = pty();
        let (screen, tty) = (Tty::new(master).unwrap(), Tty::new(terminal).unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", "test -t 0 && read line && echo got $line"]);
        let status = command.stdin(tty.clone()).stdout(tty).status();
        screen.send("key\n").detach();
        for line in ["key", "got key"] {
            assert_eq!(block_on(screen.read_line(80)).unwrap().as_deref(), Some(line));
        }
        assert!(status.wait().unwrap().success());
    });
}
