//! Files and directories, all of them cached.
//!
//! Where there is a reading, it is the time of one pass in milliseconds, without the checks that
//! follow it.

use std::ffi::{CStr, CString};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io, mem};

use bytes::Bytes;

use super::timed;
use crate::ecosystem::Ecosystem;
use crate::os::check;
use crate::sample::Sample;
use crate::scratch::Scratch;
use crate::service::pattern;
use crate::system::{Entry, OpenFile, System};
use crate::window::{Timing, Window};

pub(crate) const SMALL_LEN: usize = 4 << 10;
pub(crate) const LARGE_LEN: usize = 16 << 20;
pub(crate) const PIECE_LEN: usize = 64 << 10;
pub(crate) const LINES: usize = 100_000;
pub(crate) const ENTRIES: usize = 10_000;
/// One entry in this many is a directory.
pub(crate) const ENTRIES_PER_DIRECTORY: usize = 100;
/// Short calls between looks at the clock.
pub(crate) const BATCH: usize = 32;

/// What is done with a path.
#[derive(Clone, Copy)]
pub(crate) enum FileWork {
    ReadSmall,
    /// The system calls alone, which bypass the runtime.
    ReadSmallBare,
    ReadWhole,
    WriteWhole,
    ReadPieces,
    WritePieces,
    ReadLines,
    Metadata,
    List,
}

impl FileWork {
    /// Makes what the work expects to find at its path.
    pub(crate) fn prepare(self) -> io::Result<Scratch> {
        let scratch = Scratch::for_files()?;
        let path = &scratch.path;
        match self {
            Self::ReadSmall | Self::ReadSmallBare | Self::Metadata => {
                fs::write(path, pattern(SMALL_LEN))?;
            }
            Self::ReadWhole | Self::ReadPieces => fs::write(path, pattern(LARGE_LEN))?,
            Self::WriteWhole | Self::WritePieces => {}
            Self::ReadLines => fs::write(path, lines().join("\n") + "\n")?,
            Self::List => create_entries(path)?,
        }
        Ok(scratch)
    }

    pub(super) async fn run<S: System>(self, path: PathBuf, timing: Timing) -> io::Result<Sample> {
        match self {
            Self::ReadSmall => read_small::<S>(&path, timing).await,
            Self::ReadSmallBare => read_small_bare(&path, timing),
            Self::ReadWhole => read_whole::<S>(&path, timing).await,
            Self::WriteWhole => write_whole::<S>(&path, timing).await,
            Self::ReadPieces => read_pieces::<S>(&path, timing).await,
            Self::WritePieces => write_pieces::<S>(&path, timing).await,
            Self::ReadLines => read_lines::<S>(&path, timing).await,
            Self::Metadata => metadata::<S>(&path, timing).await,
            Self::List => list::<S>(&path, timing).await,
        }
    }
}

async fn read_small<S: System>(path: &Path, timing: Timing) -> io::Result<Sample> {
    let expected = pattern(SMALL_LEN);
    let mut window = Window::in_process(timing);
    while window.is_open() {
        for _ in 0..BATCH {
            verify(S::read_file(path).await? == expected)?;
        }
        window.count(BATCH);
    }
    Ok(window.finish())
}

fn read_small_bare(path: &Path, timing: Timing) -> io::Result<Sample> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let expected = pattern(SMALL_LEN);
    // The extra byte shows up a file that is too long.
    let mut buffer = vec![0; SMALL_LEN + 1];
    let mut window = Window::in_process(timing);
    while window.is_open() {
        for _ in 0..BATCH {
            verify(read_cached(&path, &mut buffer)? == expected)?;
        }
        window.count(BATCH);
    }
    Ok(window.finish())
}

fn read_cached<'a>(path: &CStr, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
    // SAFETY: these hold only integers, for which all zeroes is valid.
    let (mut how, mut stat): (libc::open_how, libc::stat) = unsafe { mem::zeroed() };
    how.flags = (libc::O_RDONLY | libc::O_CLOEXEC) as u64;
    how.resolve = libc::RESOLVE_CACHED;
    let (path, size) = (path.as_ptr(), size_of_val(&how));
    let open = || {
        // SAFETY: the path and `how` are valid for reading.
        check(unsafe {
            libc::syscall(libc::SYS_openat2, libc::AT_FDCWD, path, &raw const how, size)
        } as _)
    };
    let opened = match open() {
        // A change elsewhere, such as a mount, can spoil a cached look-up.
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => open(),
        opened => opened,
    }?;
    // SAFETY: nothing else owns the new descriptor.
    let file = unsafe { OwnedFd::from_raw_fd(opened) };
    // SAFETY: `stat` is valid for writing.
    check(unsafe { libc::fstat(file.as_raw_fd(), &mut stat) })?;
    let part = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    // SAFETY: `part` describes `buffer`, which is valid for writing.
    let len =
        check(unsafe { libc::preadv2(file.as_raw_fd(), &part, 1, 0, libc::RWF_NOWAIT) } as _)?;
    verify(len as libc::off_t == stat.st_size)?;
    Ok(&buffer[..len as usize])
}

async fn read_whole<S: System>(path: &Path, timing: Timing) -> io::Result<Sample> {
    let expected = pattern(LARGE_LEN);
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let (bytes, millis) = timed(S::read_file(path)).await?;
        verify(bytes == expected)?;
        window.record(millis);
    }
    Ok(window.finish())
}

async fn write_whole<S: System>(path: &Path, timing: Timing) -> io::Result<Sample> {
    let contents = Bytes::from(pattern(LARGE_LEN));
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let ((), millis) = timed(S::write_file(path, contents.clone())).await?;
        verify_and_remove(path, &contents)?;
        window.record(millis);
    }
    Ok(window.finish())
}

async fn read_pieces<S: System>(path: &Path, timing: Timing) -> io::Result<Sample> {
    let expected = pattern(LARGE_LEN);
    let mut buffer = vec![0; PIECE_LEN];
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let mut file = S::File::adopt(fs::File::open(path)?);
        let pass = async {
            let mut total = 0;
            while let len @ 1.. = file.read_some(&mut buffer).await? {
                // Checking more than the ends would cost as much as the read.
                verify([0, len - 1].iter().all(|&at| expected.get(total + at) == buffer.get(at)))?;
                total += len;
            }
            Ok(total)
        };
        let (total, millis) = timed(pass).await?;
        verify(total == LARGE_LEN)?;
        window.record(millis);
    }
    Ok(window.finish())
}

async fn write_pieces<S: System>(path: &Path, timing: Timing) -> io::Result<Sample> {
    let contents = Bytes::from(pattern(LARGE_LEN));
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let mut file = S::File::adopt(fs::File::create(path)?);
        let pass = async {
            for start in (0..LARGE_LEN).step_by(PIECE_LEN) {
                file.write_whole(contents.slice(start..start + PIECE_LEN)).await?;
            }
            file.settle().await
        };
        let ((), millis) = timed(pass).await?;
        drop(file);
        verify_and_remove(path, &contents)?;
        window.record(millis);
    }
    Ok(window.finish())
}

/// Through tokio's traits. Its `copy` ends with a flush.
pub(crate) fn copy<R: Ecosystem>(runtime: R, timing: Timing) -> io::Result<Sample> {
    let scratch = FileWork::ReadPieces.prepare()?;
    let (from, to) = (scratch.path.clone(), scratch.path.with_extension("copy"));
    runtime.in_task(async move {
        let expected = pattern(LARGE_LEN);
        let mut window = Window::in_process(timing);
        while window.is_open() {
            let mut reader = R::tokio_io(fs::File::open(&from)?);
            let mut writer = R::tokio_io(fs::File::create(&to)?);
            let (_, millis) = timed(tokio::io::copy(&mut reader, &mut writer)).await?;
            drop(writer);
            verify_and_remove(&to, &expected)?;
            window.record(millis);
        }
        Ok(window.finish())
    })
}

/// Each pass needs a new file, because ext4 starts writing one that was truncated to the disk.
fn verify_and_remove(path: &Path, expected: &[u8]) -> io::Result<()> {
    verify(fs::read(path)? == expected)?;
    fs::remove_file(path)
}

fn lines() -> Vec<String> {
    (0..LINES).map(|number| format!("line {number}")).collect()
}

async fn read_lines<S: System>(path: &Path, timing: Timing) -> io::Result<Sample> {
    let expected = lines();
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let (mut due, mut all_match) = (expected.iter(), true);
        let visit = |line: &str| all_match &= due.next().is_some_and(|due| due == line);
        let ((), millis) = timed(S::read_lines(path, visit)).await?;
        verify(all_match && due.next().is_none())?;
        window.record(millis);
    }
    Ok(window.finish())
}

async fn metadata<S: System>(path: &Path, timing: Timing) -> io::Result<Sample> {
    let mut window = Window::in_process(timing);
    while window.is_open() {
        for _ in 0..BATCH {
            verify(S::file_len(path).await? == SMALL_LEN as u64)?;
        }
        window.count(BATCH);
    }
    Ok(window.finish())
}

/// In sorted order.
fn entries() -> Vec<Entry> {
    let entry = |number| (format!("{number:08}").into(), number % ENTRIES_PER_DIRECTORY == 0);
    (0..ENTRIES).map(entry).collect()
}

fn create_entries(directory: &Path) -> io::Result<()> {
    fs::create_dir(directory)?;
    // Links are far quicker to make than files, and a listing cannot tell them apart.
    let file = directory.with_extension("linked");
    fs::write(&file, "")?;
    entries().into_iter().try_for_each(|(name, is_directory)| match is_directory {
        true => fs::create_dir(directory.join(name)),
        false => fs::hard_link(&file, directory.join(name)),
    })
}

async fn list<S: System>(path: &Path, timing: Timing) -> io::Result<Sample> {
    let expected = entries();
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let (mut listed, millis) = timed(S::list(path)).await?;
        listed.sort_unstable();
        verify(listed == expected)?;
        window.record(millis);
    }
    Ok(window.finish())
}

fn verify(is_right: bool) -> io::Result<()> {
    match is_right {
        true => Ok(()),
        false => Err(io::Error::other("what was read differs from what was written")),
    }
}
