//! The modes that each terminal had, and putting them back.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Mutex, Once};
use std::{io, panic};

use crate::lock::lock;
use crate::sys::terminal::{self, Modes};
use crate::{fork, sys};

static TERMINALS: Mutex<BTreeMap<libc::dev_t, Terminal>> = Mutex::new(BTreeMap::new());

struct Terminal {
    /// Its own, since a stream can be closed.
    fd: OwnedFd,
    modes: Modes,
    users: usize,
}

impl Terminal {
    fn restore(&self) {
        // It fails only if the terminal has gone.
        let _ = self.modes.apply(self.fd.as_fd());
    }
}

/// A terminal's first modes come back when the last of these is dropped.
pub(super) struct Saved {
    device: libc::dev_t,
    pub(super) modes: Modes,
}

impl Saved {
    pub(super) fn new(fd: BorrowedFd<'_>) -> io::Result<Self> {
        restore_at_the_end();
        let device = terminal::device(fd)?;
        let mut terminals = lock(&TERMINALS);
        let terminal = match terminals.entry(device) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Terminal {
                fd: fd.try_clone_to_owned()?,
                modes: Modes::of(fd)?,
                users: 0,
            }),
        };
        terminal.users += 1;
        Ok(Self { device, modes: terminal.modes })
    }
}

impl Drop for Saved {
    fn drop(&mut self) {
        if !fork::is_child()
            && let Entry::Occupied(mut entry) = lock(&TERMINALS).entry(self.device)
        {
            entry.get_mut().users -= 1;
            if entry.get().users == 0 {
                entry.remove().restore();
            }
        }
    }
}

fn restore_at_the_end() {
    extern "C" fn restore_all() {
        if !fork::is_child() {
            lock(&TERMINALS).values().for_each(Terminal::restore);
        }
    }

    static HOOKS: Once = Once::new();
    HOOKS.call_once(|| {
        sys::process::at_exit(restore_all);
        // A panic that aborts runs neither destructors nor that.
        if cfg!(panic = "abort") && !std::thread::panicking() {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                restore_all();
                earlier(info);
            }));
        }
    });
}
