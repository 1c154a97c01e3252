//! A running child process.

use std::os::fd::OwnedFd;
use std::process::{self, ExitStatus, Output};
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use super::reaper::{self, Life};
use crate::combine::try_concurrently;
use crate::error::invalid_input;
use crate::io::{ByteStream, own_pipe};
use crate::lock::lock;
use crate::signal::SignalKind;
use crate::sys::spawn;
use crate::task::{self, Task};
use crate::{fork, waiters};

/// A child process. Dropping it lets the child run on, unless it is
/// [`kill_on_drop`](super::Command::kill_on_drop).
///
/// A clone can wait for the child and signal it. The pipes stay with the original.
///
/// ```
/// use uvtask::process::{Command, Stdio};
///
/// # uvtask::block_on(async {
/// let mut sort = Command::new("sort").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
/// sort.stdin.take().unwrap().send("b\na\n").await?;
/// assert_eq!(sort.wait_with_output().await?.stdout, b"a\nb\n");
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
pub struct Child {
    /// The pipe to its input, if that is piped. Dropping it, or its `shutdown`, ends the input.
    pub stdin: Option<ByteStream>,
    /// The pipe from its output, if that is piped. There may be more to read after it has ended.
    pub stdout: Option<ByteStream>,
    /// The pipe from its error output, if that is piped.
    pub stderr: Option<ByteStream>,
    process: Arc<Process>,
}

struct Process {
    pid: u32,
    life: Arc<Mutex<Life>>,
    leads_group: bool,
    kills_on_drop: bool,
}

impl Child {
    pub(super) fn new(
        mut child: process::Child,
        leads_group: bool,
        kills_on_drop: bool,
    ) -> io::Result<Self> {
        let pipes: [Option<OwnedFd>; 3] = [
            child.stdin.take().map(Into::into),
            child.stdout.take().map(Into::into),
            child.stderr.take().map(Into::into),
        ];
        let process = Arc::new(Process {
            pid: child.id(),
            life: reaper::watch(child)?,
            leads_group,
            kills_on_drop,
        });
        let [stdin, stdout, stderr] = pipes.map(|pipe| pipe.map(own_pipe).transpose());
        Ok(Self { stdin: stdin?, stdout: stdout?, stderr: stderr?, process })
    }

    /// Its process id. Once it has ended, that may go to another process.
    pub fn id(&self) -> u32 {
        self.process.pid
    }

    /// Waits until it has ended, and gives its status, as often as it is asked.
    ///
    /// Like std's, it first ends the child's input, so that the child is not waiting for more. To
    /// go on writing meanwhile, `take` [`stdin`](Self::stdin) first, or wait on a clone. A child
    /// whose piped output nobody reads may never end.
    ///
    /// # Errors
    ///
    /// `ECHILD` if something else has reaped it, as the kernel does where `SIGCHLD` is ignored.
    ///
    /// # Cancel safety
    ///
    /// Dropping it loses nothing, though the input stays ended.
    pub async fn wait(&self) -> io::Result<ExitStatus> {
        fork::check()?;
        self.stdin.iter().for_each(|stdin| stdin.shutdown().detach());
        std::future::poll_fn(|cx| crate::runtime::budget::poll_spend(cx)).await;
        Ok(waiters::until(&self.process.life, |life| life.status).await?)
    }

    /// Its status, if it is known to have ended.
    ///
    /// # Errors
    ///
    /// As [`wait`](Self::wait).
    pub fn try_wait(&self) -> io::Result<Option<ExitStatus>> {
        fork::check()?;
        Ok(lock(&self.process.life).status.transpose()?)
    }

    /// Ends its input, reads its piped outputs to their ends, and waits for it. It keeps all the
    /// output in memory. Dropping the task drops the child.
    ///
    /// # Errors
    ///
    /// As [`wait`](Self::wait).
    #[track_caller]
    pub fn wait_with_output(mut self) -> Task<io::Result<Output>> {
        if let Err(error) = fork::check() {
            return Task::ready(Err(error));
        }
        self.stdin = None;
        let collecting = async move {
            let (stdout, stderr) =
                (read_to_end(self.stdout.take()), read_to_end(self.stderr.take()));
            let (stdout, stderr) = try_concurrently(stdout, stderr).await?;
            Ok(Output { status: self.wait().await?, stdout, stderr })
        };
        task::spawn(collecting).cancel_on_drop()
    }

    /// Sends it `SIGKILL`, and does not wait.
    ///
    /// # Errors
    ///
    /// As [`signal`](Self::signal).
    pub fn kill(&self) -> io::Result<()> {
        self.process.signal(libc::SIGKILL)
    }

    /// Sends it `signal`. If it has ended, that does nothing.
    ///
    /// # Errors
    ///
    /// If the number is no signal, or the child has become another user's.
    pub fn signal(&self, signal: SignalKind) -> io::Result<()> {
        self.process.signal(signal.as_raw())
    }

    /// Sends `signal` to its process group, also after it has ended itself. If the group is empty,
    /// that does nothing.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) unless it was started with a group of its own,
    /// by [`process_group(0)`](super::Command::process_group) or
    /// [`detached`](super::Command::detached). Otherwise as [`signal`](Self::signal).
    pub fn signal_group(&self, signal: SignalKind) -> io::Result<()> {
        if !self.process.leads_group {
            return Err(invalid_input("the child has no process group of its own"));
        }
        self.process.signal_group(signal.as_raw())
    }
}

fn is_nobody(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::ESRCH)
}

async fn read_to_end(pipe: Option<ByteStream>) -> io::Result<Vec<u8>> {
    let mut all = Vec::new();
    if let Some(pipe) = pipe {
        while let Some(bytes) = pipe.recv().await? {
            all.try_reserve(bytes.len())?;
            all.extend_from_slice(&bytes);
        }
    }
    Ok(all)
}

impl Process {
    fn signal(&self, number: libc::c_int) -> io::Result<()> {
        fork::check()?;
        let life = lock(&self.life);
        if life.status.is_none() { spawn::signal(self.pid, number) } else { Ok(()) }
    }

    fn signal_group(&self, number: libc::c_int) -> io::Result<()> {
        fork::check()?;
        let life = lock(&self.life);
        // A number is not reused while its group has members, so a process that has it now is a
        // stranger.
        if life.status.is_some()
            && !spawn::signal(self.pid, 0).is_err_and(|error| is_nobody(&error))
        {
            return Ok(());
        }
        spawn::signal_group(self.pid, number)
            .or_else(|error| if is_nobody(&error) { Ok(()) } else { Err(error) })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.kills_on_drop {
            // It may have left its group.
            let _ = self.signal(libc::SIGKILL);
            let _ = self.leads_group.then(|| self.signal_group(libc::SIGKILL));
        }
    }
}

impl Clone for Child {
    fn clone(&self) -> Self {
        Self { stdin: None, stdout: None, stderr: None, process: Arc::clone(&self.process) }
    }
}

impl fmt::Debug for Child {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Child")
            .field("id", &self.id())
            .field("status", &self.try_wait().ok().flatten())
            .finish()
    }
}
