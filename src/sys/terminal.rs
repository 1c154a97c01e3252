//! Terminals. `uv_tty_init` is not used, since it puts another file under the caller's descriptor.

use std::io::IsTerminal;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::{io, mem};

use super::{descriptor, syscall};

#[derive(Clone, Copy)]
pub(crate) struct Modes(libc::termios);

impl Modes {
    pub(crate) fn of(fd: BorrowedFd<'_>) -> io::Result<Self> {
        // SAFETY: all zeroes is a valid `termios`.
        let mut modes = unsafe { mem::zeroed() };
        // SAFETY: `modes` is valid for writing.
        syscall(|| unsafe { libc::tcgetattr(fd.as_raw_fd(), &raw mut modes) })?;
        Ok(Self(modes))
    }

    /// Keys come one by one, unechoed and uninterpreted. Output is untouched too unless it
    /// `is_text`.
    pub(crate) fn raw(mut self, is_text: bool) -> Self {
        let output = self.0.c_oflag;
        // SAFETY: it only changes the struct.
        unsafe { libc::cfmakeraw(&raw mut self.0) };
        if is_text {
            self.0.c_oflag = output;
        }
        self
    }

    /// It does not wait for queued output, which has been through the old modes already.
    pub(crate) fn apply(&self, fd: BorrowedFd<'_>) -> io::Result<()> {
        // SAFETY: the struct is valid for reading.
        syscall(|| unsafe { libc::tcsetattr(fd.as_raw_fd(), libc::TCSANOW, &raw const self.0) })
            .map(drop)
    }
}

/// Its columns and rows.
pub(crate) fn size(fd: BorrowedFd<'_>) -> io::Result<(u16, u16)> {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the request writes one `winsize`.
    syscall(|| unsafe { libc::ioctl(fd.as_raw_fd(), libc::TIOCGWINSZ, &raw mut size) })?;
    Ok((size.ws_col, size.ws_row))
}

/// Which terminal it is, also if it was opened as `/dev/tty`.
pub(crate) fn device(fd: BorrowedFd<'_>) -> io::Result<libc::dev_t> {
    #[cfg(target_os = "linux")]
    if let Some(device) = ask(fd, libc::TIOCGDEV) {
        return Ok(device.into());
    }
    Ok(descriptor::stat(fd.as_raw_fd())?.st_rdev)
}

/// Opening a pty's controlling end again would make a new pty.
pub(super) fn can_be_reopened(fd: BorrowedFd<'_>) -> bool {
    #[cfg(target_os = "linux")]
    return fd.is_terminal() && ask(fd, libc::TIOCGPTN).is_none();
    #[cfg(not(target_os = "linux"))]
    return fd.is_terminal();
}

#[cfg(target_os = "linux")]
fn ask(fd: BorrowedFd<'_>, request: libc::Ioctl) -> Option<u32> {
    let mut answer = 0;
    // SAFETY: both requests that are made write one `unsigned int`.
    syscall(|| unsafe { libc::ioctl(fd.as_raw_fd(), request, &raw mut answer) })
        .ok()
        .map(|_| answer)
}
