//! uvtask's files, child processes and Unix sockets.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Output};

use bytes::Bytes;
use uvtask::fs::{self, File};
use uvtask::net::{UnixListener, UnixStream};
use uvtask::process::Command;

use super::Uvtask;
use crate::runtime::Connection;
use crate::system::{Entry, OpenFile, System, UnixAcceptor};

const MAX_LINE_LEN: usize = 1024;

impl System for Uvtask {
    type File = File;
    type UnixAcceptor = UnixListener;

    async fn read_file(path: &Path) -> io::Result<Vec<u8>> {
        fs::read(path).await
    }

    async fn write_file(path: &Path, contents: Bytes) -> io::Result<()> {
        fs::write(path, contents).await
    }

    async fn read_lines(path: &Path, mut visit: impl FnMut(&str) + Send) -> io::Result<()> {
        let file = File::open(path).await?;
        while let Some(line) = file.read_line(MAX_LINE_LEN).await? {
            visit(&line);
        }
        Ok(())
    }

    async fn file_len(path: &Path) -> io::Result<u64> {
        Ok(fs::metadata(path).await?.len())
    }

    async fn list(path: &Path) -> io::Result<Vec<Entry>> {
        let mut directory = fs::read_dir(path).await?;
        let mut entries = Vec::new();
        while let Some(entry) = directory.next_entry().await? {
            entries.push((entry.file_name(), entry.file_type().is_dir()));
        }
        Ok(entries)
    }

    async fn status(program: &str) -> io::Result<ExitStatus> {
        Command::new(program).status().await
    }

    async fn output(program: &str, arguments: &[&str]) -> io::Result<Output> {
        Command::new(program).args(arguments).output().await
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
        self.write_all(bytes).await
    }

    async fn settle(&mut self) -> io::Result<()> {
        // A write ends only once it is in the kernel.
        Ok(())
    }
}

impl UnixAcceptor for UnixListener {
    type Connection = UnixStream;

    async fn open(path: &Path) -> io::Result<Self> {
        Self::bind(path).await
    }

    async fn next(&self) -> io::Result<UnixStream> {
        Ok(self.accept().await?.0)
    }
}

impl Connection for UnixStream {
    async fn read_some(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read(buffer).await
    }

    async fn write_whole(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes).await
    }

    async fn echo(self, _: usize) -> io::Result<()> {
        while let Some(bytes) = self.recv().await? {
            self.send(bytes).await?;
        }
        Ok(())
    }
}
