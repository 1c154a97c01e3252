//! smol's files, child processes and Unix sockets.

use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{ExitStatus, Output, Stdio};

use bytes::Bytes;
use smol::Async;
use smol::fs::{self, File};
use smol::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use smol::process::Command;
use smol::stream::StreamExt;

use super::Smol;
use crate::runtime::Connection;
use crate::system::{Entry, OpenFile, System, UnixAcceptor};
use crate::workload::files::PIECE_LEN;

impl System for Smol {
    type File = File;
    type UnixAcceptor = Async<UnixListener>;

    async fn read_file(path: &Path) -> io::Result<Vec<u8>> {
        fs::read(path).await
    }

    async fn write_file(path: &Path, contents: Bytes) -> io::Result<()> {
        // `smol::fs::write` would copy the contents first.
        let path = path.to_owned();
        smol::unblock(move || std::fs::write(path, contents)).await
    }

    async fn read_lines(path: &Path, mut visit: impl FnMut(&str) + Send) -> io::Result<()> {
        let mut reader = BufReader::with_capacity(PIECE_LEN, File::open(path).await?);
        let mut line = String::new();
        while reader.read_line(&mut line).await? > 0 {
            visit(line.strip_suffix('\n').unwrap_or(&line));
            line.clear();
        }
        Ok(())
    }

    async fn file_len(path: &Path) -> io::Result<u64> {
        Ok(fs::metadata(path).await?.len())
    }

    async fn list(path: &Path) -> io::Result<Vec<Entry>> {
        let mut directory = fs::read_dir(path).await?;
        let mut entries = Vec::new();
        while let Some(entry) = directory.try_next().await? {
            entries.push((entry.file_name(), entry.file_type().await?.is_dir()));
        }
        Ok(entries)
    }

    async fn status(program: &str) -> io::Result<ExitStatus> {
        Command::new(program).status().await
    }

    async fn output(program: &str, arguments: &[&str]) -> io::Result<Output> {
        Command::new(program).args(arguments).stdin(Stdio::null()).output().await
    }
}

impl OpenFile for File {
    fn adopt(file: std::fs::File) -> Self {
        Self::from(file)
    }

    async fn read_some(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read(buffer).await
    }

    async fn write_whole(&mut self, bytes: Bytes) -> io::Result<()> {
        self.write_all(&bytes).await
    }

    async fn settle(&mut self) -> io::Result<()> {
        self.flush().await
    }
}

impl UnixAcceptor for Async<UnixListener> {
    type Connection = Async<UnixStream>;

    async fn open(path: &Path) -> io::Result<Self> {
        Self::bind(path)
    }

    async fn next(&self) -> io::Result<Async<UnixStream>> {
        Ok(self.accept().await?.0)
    }
}

impl Connection for Async<UnixStream> {
    async fn read_some(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read(buffer).await
    }

    async fn write_whole(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes).await
    }
}
