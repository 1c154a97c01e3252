//! This binary, started again in another role.

use std::io::{self, BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::process::{self, Command, Stdio};
use std::time::Duration;

use crate::os::check;
use crate::window::Timing;

/// How long a child may take, beyond its measurement, before it counts as hung.
const GRACE: Duration = Duration::from_secs(30);

/// A process that ends when it is dropped, when it overruns, or when the thread that started it ends.
pub(crate) struct Child(process::Child);

impl Child {
    pub(crate) fn start(role: &[&str], timing: Timing) -> io::Result<Self> {
        // Unlike the binary's path, this still works once a rebuild has replaced the file.
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0("speed")
            .args(role)
            .args(["--warm-up", &timing.warm_up.as_secs_f64().to_string()])
            .args(["--seconds", &timing.measured.as_secs_f64().to_string()])
            .stdin(Stdio::null())
            .stdout(Stdio::piped());

        let parent = process::id();
        let limit = (timing.warm_up + timing.measured + GRACE).as_secs();
        let limit = u32::try_from(limit).unwrap_or(u32::MAX);
        // SAFETY: the closure makes only system calls that are safe after a fork, and passes them
        // no pointers.
        unsafe {
            command.pre_exec(move || {
                // Both outlast `exec`, so they hold for Node too.
                libc::alarm(limit);
                check(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))?;
                match parent_id() == parent {
                    true => Ok(()),
                    false => Err(io::Error::from_raw_os_error(libc::ESRCH)),
                }
            });
        }
        command.spawn().map(Self)
    }

    /// The one line that a child prints.
    pub(crate) fn read_line(&mut self) -> io::Result<String> {
        let stdout = self.0.stdout.as_mut().expect("stdout is piped");
        let mut line = String::new();
        if BufReader::new(stdout).read_line(&mut line)? > 0 {
            return Ok(line);
        }
        let status = self.0.wait()?;
        Err(io::Error::other(match status.signal() {
            Some(libc::SIGALRM) => "it hung, and was stopped".to_owned(),
            _ => format!("it failed ({status})"),
        }))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // Waiting keeps this child's teardown out of the next measurement.
        let _ = self.0.kill().and_then(|()| self.0.wait());
        // Its output ends only once its scratch directory has been removed.
        if let Some(stdout) = &mut self.0.stdout {
            let _ = io::copy(stdout, &mut io::sink());
        }
    }
}
