//! Temporary directories that go however their process ends.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};
use std::{env, io};

/// An unused path in a new directory.
///
/// A contender is killed, or replaced by Node, so no destructor can be relied on. A shell removes
/// the directory instead, and shares this process's stdout so that the driver can wait for that.
pub(crate) struct Scratch {
    pub(crate) path: PathBuf,
    /// The directory lasts until this is closed.
    pub(crate) lease: ChildStdin,
}

impl Scratch {
    /// Under `target`, since `/tmp` is often a tmpfs, which may refuse `RWF_NOWAIT`.
    pub(crate) fn for_files() -> io::Result<Self> {
        Self::under(Path::new(env!("CARGO_TARGET_TMPDIR")))
    }

    /// A socket's path has to be short.
    pub(crate) fn for_socket() -> io::Result<Self> {
        Self::under(&env::temp_dir())
    }

    fn under(parent: &Path) -> io::Result<Self> {
        let directory = tempfile::Builder::new().prefix("speed-").tempdir_in(parent)?;
        let remover = Command::new("sh")
            .args(["-c", r#"read -r _; rm -rf -- "$1""#, "sh"])
            .arg(directory.path())
            .stdin(Stdio::piped())
            // Ctrl-C must not reach it.
            .process_group(0)
            .spawn()?;
        let lease = remover.stdin.expect("stdin is piped");
        Ok(Self { path: directory.keep().join("subject"), lease })
    }
}
