//! Files and directories, under std's names.
//!
//! ```
//! use uvtask::fs;
//!
//! # uvtask::block_on(async {
//! let directory = fs::create_temp_dir(std::env::temp_dir().join("notes-")).await?;
//! fs::write(directory.join("a.txt"), "hello").await?;
//! assert_eq!(fs::read_to_string(directory.join("a.txt")).await?, "hello");
//! fs::remove_dir_all(directory).await
//! # }).unwrap();
//! ```
//!
//! Each call starts at once on the blocking pool, and returns a [`Task`](crate::Task). Calls are
//! not ordered with each other, so await one before the next that depends on it.
//!
//! If its task is dropped, a call that only looks is abandoned. One that changes something runs on:
//! [`drain`](crate::drain) waits for it, and its error goes to the [error
//! hook](crate::set_error_hook).
//!
//! The error of a call that takes a path names that path. It keeps its `kind()` and its
//! [`error_name`](crate::error_name), and the system's own error, with `raw_os_error()`, is its
//! `source()`.

mod change;
mod contents;
mod directory;
mod file;
mod metadata;
mod options;
mod pool;
mod query;
mod watch;

#[doc(no_inline)]
pub use std::fs::Permissions;

pub use change::{
    chown, create_dir, create_dir_all, create_dir_with, create_fifo, create_temp_dir,
    create_temp_file, hard_link, lchown, remove_dir, remove_dir_all, remove_file, rename,
    set_permissions, set_symlink_times, set_times, symlink,
};
pub use contents::{copy, copy_new, read, read_to_string, write};
pub use directory::{DirEntry, ReadDir, read_dir};
pub use file::File;
pub(crate) use file::PolledFile;
pub use metadata::{FileSystemInfo, FileTimes, FileType, Metadata};
pub use options::OpenOptions;
pub use query::{
    Access, access, canonicalize, exists, metadata, read_link, statfs, symlink_metadata,
};
pub use watch::{Event, EventKind, WatchOptions, Watcher, watch};
