//! How to open a file.

use std::ffi::c_int;
use std::io;
use std::path::Path;

use super::File;
use super::pool::{Effect, on_path};
use crate::error::invalid_input;
use crate::task::Task;
use crate::uv::fs;

/// How to open a [`File`], as in [`std::fs::OpenOptions`] and its Unix extensions.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    read: bool,
    write: bool,
    append: bool,
    truncate: bool,
    create: bool,
    create_new: bool,
    mode: Option<u32>,
    custom_flags: c_int,
}

macro_rules! switches {
    ($($name:ident, $doc:literal;)*) => {$(
        #[doc = $doc]
        pub fn $name(&mut self, is_on: bool) -> &mut Self {
            self.$name = is_on;
            self
        }
    )*};
}

impl OpenOptions {
    /// With everything off.
    pub fn new() -> Self {
        Self::default()
    }

    switches! {
        read, "Allows reading.";
        write, "Allows writing.";
        append, "Allows writing, and has every write go to the end.";
        truncate, "Empties the file.";
        create, "Creates the file if it is missing.";
        create_new, "Creates the file, and fails if anything is there.";
    }

    /// The permissions of a new file, less the umask. The default is `0o666`.
    pub fn mode(&mut self, mode: u32) -> &mut Self {
        self.mode = Some(mode);
        self
    }

    /// Further `O_*` flags.
    pub fn custom_flags(&mut self, flags: i32) -> &mut Self {
        self.custom_flags = flags & !libc::O_ACCMODE;
        self
    }

    /// Opens the file at `path`.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if the options contradict each other. If the
    /// system refuses.
    pub fn open(&self, path: impl AsRef<Path>) -> Task<io::Result<File>> {
        let (flags, mode) = (self.flags(), (self.mode.unwrap_or(0o666) & 0o7777) as c_int);
        let effect = if self.makes_or_empties() { Effect::Changes } else { Effect::Looks };
        on_path(effect, "open", path, move |path| {
            Ok(File::from_std(fs::open(path, flags?, mode)?.into()))
        })
    }

    fn makes_or_empties(&self) -> bool {
        self.truncate || self.create || self.create_new
    }

    fn flags(&self) -> io::Result<c_int> {
        let access = match (self.read, self.write || self.append) {
            (false, false) => return Err(invalid_input("neither reading nor writing is allowed")),
            (true, false) if self.makes_or_empties() => {
                return Err(invalid_input("creating or truncating needs `write` or `append`"));
            }
            _ if self.append && self.truncate && !self.create_new => {
                return Err(invalid_input("`append` and `truncate` exclude each other"));
            }
            (true, false) => libc::O_RDONLY,
            (false, true) => libc::O_WRONLY,
            (true, true) => libc::O_RDWR,
        };
        let switches = [
            (self.append, libc::O_APPEND),
            (self.truncate, libc::O_TRUNC),
            (self.create, libc::O_CREAT),
            (self.create_new, libc::O_CREAT | libc::O_EXCL),
        ];
        let chosen = switches.into_iter().filter(|&(is_on, _)| is_on);
        Ok(chosen.fold(access | libc::O_NOCTTY | self.custom_flags, |all, (_, flag)| all | flag))
    }
}
