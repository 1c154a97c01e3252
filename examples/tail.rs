//! Prints a file's last lines, and then whatever is added, as `tail -F` does: `tail app.log`.
//!
//! It goes on when the file is truncated or replaced, and ends when its own reader has gone.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, future};

use uvtask::fs::{self, File};
use uvtask::io::{Poll, stdout};
use uvtask::prelude::*;

const LINES: usize = 10;
const BLOCK: usize = 64 << 10;
/// The watch follows the path, so it says nothing of writes to a file that has been renamed.
const RECHECK: Duration = Duration::from_secs(1);

fn main() -> ExitCode {
    let Some(path) = env::args_os().nth(1) else {
        eprintln!("usage: tail FILE");
        return ExitCode::from(2);
    };
    match uvtask::block_on(uvtask::race(follow(path.as_ref()), reader_gone())) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("tail: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

async fn follow(path: &Path) -> io::Result<()> {
    // Before the first read, so that no change falls between the two.
    let watcher = fs::watch(path).await?;
    let mut file = File::open(path).await?;
    let mut position = start_of_last_lines(&file).await?;
    loop {
        // Asked first, so that the old file is read to its end after its writer has left it.
        let successor = successor(path, &file).await?;
        if file.metadata().await?.len() < position {
            position = 0;
        }
        loop {
            let bytes = file.read_at(BLOCK, position).await?;
            if bytes.is_empty() {
                break;
            }
            position += bytes.len() as u64;
            stdout().send(bytes).await?;
        }
        if let Some(successor) = successor {
            (file, position) = (successor, 0);
        } else if let Ok(event) = watcher.recv().timeout(RECHECK).await {
            // Whatever its kind, the files themselves say what to do.
            event?;
        }
    }
}

/// Searches backwards, a block at a time.
async fn start_of_last_lines(file: &File) -> io::Result<u64> {
    // A newline in the last byte starts no line.
    let mut end = file.metadata().await?.len().saturating_sub(1);
    let mut lines = 0;
    while end > 0 {
        let start = end.saturating_sub(BLOCK as u64);
        let block = file.read_at((end - start) as usize, start).await?;
        for index in (0..block.len()).rev().filter(|&index| block[index] == b'\n') {
            lines += 1;
            if lines == LINES {
                return Ok(start + index as u64 + 1);
            }
        }
        end = start;
    }
    Ok(0)
}

/// The file that has replaced `current`. While that is empty, the writer may still be using the old one.
async fn successor(path: &Path, current: &File) -> io::Result<Option<File>> {
    let file = match File::open(path).await {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    let (old, new) = (current.metadata().await?, file.metadata().await?);
    Ok(((old.dev(), old.ino()) != (new.dev(), new.ino()) && new.len() > 0).then_some(file))
}

/// Without this, `tail app.log | head -1` would last until the next write.
async fn reader_gone() -> io::Result<()> {
    match Poll::new(io::stdout()) {
        Ok(output) => output.hung_up().await,
        // A file cannot be polled, and has no reader to lose.
        Err(_) => future::pending().await,
    }
}
