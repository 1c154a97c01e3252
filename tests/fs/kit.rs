//! Set-ups that several subjects share.

use std::fmt::Debug;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};

use tempfile::TempDir;
use uvtask::fs::{self, File};
use uvtask::prelude::*;
use uvtask::{Config, block_on, set_error_hook, spawn_blocking};

use crate::support::{WATCHDOG, isolated};

/// A temporary directory.
pub(crate) struct Dir(TempDir);

impl Dir {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn at(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path().join(name)
    }

    pub(crate) fn file(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.at(name);
        std::fs::write(&path, contents).unwrap();
        path
    }

    /// A new file, open to read and write.
    pub(crate) fn open(&self, contents: impl AsRef<[u8]>) -> (File, PathBuf) {
        let path = self.file("opened", contents);
        (ok(File::options().read(true).write(true).open(&path)), path)
    }

    pub(crate) fn fifo(&self, name: &str) -> PathBuf {
        ok(fs::create_fifo(self.at(name)));
        self.at(name)
    }

    /// Both ends of a new FIFO.
    pub(crate) fn pipe(&self) -> (File, std::fs::File) {
        let path = self.fifo("pipe");
        let reader = File::open(&path);
        let writer = std::fs::File::options().write(true).open(path).unwrap();
        (ok(reader), writer)
    }
}

#[track_caller]
pub(crate) fn outcome<T>(call: impl Future<Output = T>) -> T {
    block_on(call.timeout(WATCHDOG / 4)).expect("it hangs")
}

#[track_caller]
pub(crate) fn ok<T>(call: impl Future<Output = io::Result<T>>) -> T {
    outcome(call).unwrap()
}

#[track_caller]
pub(crate) fn err<T: Debug>(call: impl Future<Output = io::Result<T>>) -> io::Error {
    outcome(call).unwrap_err()
}

#[track_caller]
pub(crate) fn line(file: &File) -> Option<String> {
    ok(file.read_line(1 << 20))
}

#[track_caller]
pub(crate) fn rest(file: &File) -> Vec<u8> {
    let mut bytes = Vec::new();
    assert_eq!(ok(file.read_to_end(&mut bytes)), bytes.len());
    bytes
}

/// Bytes whose period divides no buffer's size.
pub(crate) fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

pub(crate) fn is_portable() -> bool {
    std::env::var_os("UVTASK_PORTABLE").is_some()
}

pub(crate) fn is_root() -> bool {
    // SAFETY: it has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

/// Runs `body` in a process of its own, which permissions apply to.
pub(crate) fn unprivileged(body: impl FnOnce()) {
    isolated(|| {
        // SAFETY: it has no preconditions.
        assert!(!is_root() || unsafe { libc::setuid(65534) } == 0);
        body();
    });
}

/// Runs `body` in a process of its own, whose pool runs one call at a time.
pub(crate) fn with_one_thread(body: impl FnOnce()) {
    isolated(|| {
        Config::new().max_blocking_threads(1).apply().unwrap();
        body();
    });
}

/// Occupies a thread of the pool until the result is dropped.
pub(crate) fn hold_thread() -> impl Sized {
    let (holder, held) = mpsc::channel::<()>();
    spawn_blocking(move || _ = held.recv()).detach();
    holder
}

/// Sets the error hook, and gives the text of each failed change that it hears of.
pub(crate) fn listen_to_hook() -> Receiver<String> {
    let (sender, heard) = mpsc::channel();
    set_error_hook(move |failure| {
        if let uvtask::Unhandled::Background(error) = failure {
            _ = sender.send(error.to_string());
        }
    });
    heard
}

/// Calls on the path `$path`, each with its name and its value left out. Those that take two paths have
/// `$other` as the second.
macro_rules! path_calls {
    ($path:expr, $other:expr) => {{
        use std::os::unix::fs::PermissionsExt;
        use uvtask::fs::{self, File};
        let (path, other) = ($path, $other);
        $crate::kit::outcomes![
            fs::read(path),
            fs::read_to_string(path),
            fs::write(path, "x"),
            fs::copy(path, other),
            fs::copy_new(path, other),
            fs::create_dir_with(path, fs::Permissions::from_mode(0o700)),
            fs::rename(path, other),
            fs::hard_link(path, other),
            fs::symlink(other, path),
            fs::create_dir(path),
            fs::create_fifo(path),
            fs::create_temp_dir(path),
            fs::create_temp_file(path),
            fs::remove_file(path),
            fs::remove_dir(path),
            fs::remove_dir_all(path),
            fs::set_permissions(path, fs::Permissions::from_mode(0o600)),
            fs::chown(path, None, None),
            fs::lchown(path, None, None),
            fs::set_times(path, fs::FileTimes::new().set_modified(std::time::UNIX_EPOCH)),
            fs::set_symlink_times(path, fs::FileTimes::new().set_modified(std::time::UNIX_EPOCH)),
            fs::metadata(path),
            fs::symlink_metadata(path),
            fs::access(path, fs::Access::READ),
            fs::read_link(path),
            fs::canonicalize(path),
            fs::statfs(path),
            fs::read_dir(path),
            fs::watch(path),
            fs::WatchOptions::new().poll_every($crate::support::ms(5)).watch(path),
            File::open(path),
            File::create(path),
            File::create_new(path),
        ]
    }};
}

/// Makes each call in turn, without the runtime's executor, which a forked child may not use.
macro_rules! outcomes {
    ($($call:expr,)*) => {
        vec![$((stringify!($call), futures_lite::future::block_on($call).map(drop)),)*]
    };
}

pub(crate) use {outcomes, path_calls};

pub(crate) fn file_calls(file: &File) -> Vec<(&'static str, io::Result<()>)> {
    outcomes![
        file.read(&mut [0]),
        file.read_exact(&mut [0]),
        file.read_line(9),
        file.read_until(0, 9),
        file.read_to_end(&mut Vec::new()),
        file.read_to_string(&mut String::new()),
        file.read_at(1, 0),
        file.write_at("x", 0),
        file.write_all("x"),
        file.seek(io::SeekFrom::Start(0)),
        file.set_len(0),
        file.sync_all(),
        file.sync_data(),
        file.metadata(),
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600)),
        file.chown(None, None),
        file.set_times(fs::FileTimes::new()),
        file.close(),
    ]
}
