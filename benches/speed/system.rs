//! The runtimes' files, child processes and Unix sockets, so that they all run the same code.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Output};

use bytes::Bytes;

use crate::runtime::Connection;

/// A directory entry's name, and whether it is a directory.
pub(crate) type Entry = (OsString, bool);

/// What every async runtime asks of the operating system.
pub(crate) trait System {
    type File: OpenFile;
    type UnixAcceptor: UnixAcceptor;

    fn read_file(path: &Path) -> impl Future<Output = io::Result<Vec<u8>>> + Send;
    /// Ends once the kernel has it all.
    fn write_file(path: &Path, contents: Bytes) -> impl Future<Output = io::Result<()>> + Send;
    /// Shows `visit` each line, without its ending.
    fn read_lines(
        path: &Path,
        visit: impl FnMut(&str) + Send,
    ) -> impl Future<Output = io::Result<()>> + Send;
    /// The length that the path's metadata gives.
    fn file_len(path: &Path) -> impl Future<Output = io::Result<u64>> + Send;
    fn list(path: &Path) -> impl Future<Output = io::Result<Vec<Entry>>> + Send;

    /// The child inherits the standard streams.
    fn status(program: &str) -> impl Future<Output = io::Result<ExitStatus>> + Send;
    /// The child has no input, and both its outputs are collected.
    fn output(program: &str, arguments: &[&str])
    -> impl Future<Output = io::Result<Output>> + Send;
}

/// A file that is read or written in order.
pub(crate) trait OpenFile: Sized + Send {
    fn adopt(file: std::fs::File) -> Self;
    fn read_some(&mut self, buffer: &mut [u8]) -> impl Future<Output = io::Result<usize>> + Send;
    fn write_whole(&mut self, bytes: Bytes) -> impl Future<Output = io::Result<()>> + Send;
    /// Waits until the kernel has all that was written.
    fn settle(&mut self) -> impl Future<Output = io::Result<()>> + Send;
}

/// A listener on a Unix socket.
pub(crate) trait UnixAcceptor: Sized + Send + Sync + 'static {
    type Connection: Connection;

    fn open(path: &Path) -> impl Future<Output = io::Result<Self>> + Send;
    fn next(&self) -> impl Future<Output = io::Result<Self::Connection>> + Send;
}
