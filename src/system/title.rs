//! The kernel's name for this process.
//!
//! libuv's title is not used: it overwrites the arguments, which `std::env::args` reads unlocked.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::error::{coded, invalid_input};

/// The most bytes that a [`title`] can have.
pub const MAX_TITLE_LEN: usize = 15;

/// The kernel's name for this process, as in `/proc/self/comm`.
///
/// Until [`set_title`] is called, it is the first [`MAX_TITLE_LEN`] bytes of the program's file
/// name.
///
/// # Errors
///
/// [`Unsupported`](io::ErrorKind::Unsupported) on any system but Linux, and
/// [`NotFound`](io::ErrorKind::NotFound) if `/proc` is not mounted.
pub fn title() -> io::Result<OsString> {
    let mut title = fs::read(path()?)?;
    title.pop_if(|last| *last == b'\n');
    Ok(OsString::from_vec(title))
}

/// Sets the name that `top`, `pgrep` and `ps -o comm` show for this process, from any thread.
///
/// It renames the main thread in the kernel. The command line, which `ps -f` shows and
/// [`std::env::args`] gives, stays as it is.
///
/// # Errors
///
/// As [`title`]; [`InvalidInput`](io::ErrorKind::InvalidInput) if `title` has a NUL or is longer
/// than [`MAX_TITLE_LEN`] bytes. It is never cut.
pub fn set_title(title: impl AsRef<OsStr>) -> io::Result<()> {
    let title = title.as_ref();
    if title.as_bytes().contains(&0) {
        return Err(invalid_input(format!("the title {title:?} contains a NUL")));
    }
    if title.len() > MAX_TITLE_LEN {
        let message = format!("the title {title:?} is longer than {MAX_TITLE_LEN} bytes");
        return Err(invalid_input(message));
    }
    // With the NUL, an empty title is still a write.
    let terminated = [title.as_bytes(), b"\0"].concat();
    fs::File::options().write(true).open(path()?)?.write_all(&terminated)
}

fn path() -> io::Result<String> {
    if !cfg!(target_os = "linux") {
        let message = "the process title is supported only on Linux";
        return Err(coded(io::ErrorKind::Unsupported, -libc::ENOTSUP, message));
    }
    // Unlike `/proc/self/comm`, this stays writable after the process changes its user. The link
    // gives the id in `/proc`'s own namespace.
    let id = fs::read_link("/proc/self")?;
    Ok(format!("/proc/self/task/{}/comm", id.display()))
}
