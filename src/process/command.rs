//! Describing a child process, and starting it.
//!
//! std spawns it. `uv_spawn` would hold the loop's lock until `exec`, take `SIGCHLD` from the host,
//! and change the flags of descriptors that it is given; and after a failure its handle signals our
//! own group.

use std::ffi::OsStr;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, ExitStatus, Output, Stdio};
use std::{fmt, io};

use super::{Child, IntoStdio};
use crate::error::{copy_of, explained, invalid_input};
use crate::io::sharing::for_child;
use crate::runtime;
use crate::sys::spawn::Spawner;
use crate::task::{Task, spawn};

/// A child process to start, as in [`std::process::Command`]. Arguments go to the program as they
/// are, never through a shell.
///
/// It keeps the descriptors that it is given until it is dropped, so drop it before waiting for the
/// end of a pipe that it holds the other side of.
pub struct Command {
    std: process::Command,
    spawner: Spawner,
    /// Which of the standard streams the caller has chosen.
    is_chosen: [bool; 3],
    group: Option<i32>,
    kills_on_drop: bool,
    /// The first setting that failed, for `spawn` to report.
    error: Option<io::Error>,
}

/// Methods that std has under the same name.
macro_rules! as_in_std {
    ($($(#[$doc:meta])* $name:ident$(<$($generic:ident),*>)?($($argument:ident: $type:ty),*);)*) => {$(
        $(#[$doc])*
        pub fn $name$(<$($generic: AsRef<OsStr>),*>)?(&mut self, $($argument: $type),*) -> &mut Self {
            self.std.$name($($argument),*);
            self
        }
    )*};
}

impl Command {
    /// A command for `program`, which is looked for in `PATH` unless it has a `/`.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let (std, spawner) = (process::Command::new(program), Spawner::default());
        Self { std, spawner, is_chosen: [false; 3], group: None, kills_on_drop: false, error: None }
    }

    as_in_std! {
        /// Adds an argument.
        arg(argument: impl AsRef<OsStr>);
        /// Adds arguments.
        args<A>(arguments: impl IntoIterator<Item = A>);
        /// Sets the name that the program sees as its own.
        arg0(name: impl AsRef<OsStr>);
        /// Sets an environment variable.
        env(name: impl AsRef<OsStr>, value: impl AsRef<OsStr>);
        /// Sets environment variables.
        envs<N, V>(variables: impl IntoIterator<Item = (N, V)>);
        /// Removes an environment variable.
        env_remove(name: impl AsRef<OsStr>);
        /// Starts from an empty environment.
        env_clear();
        /// Sets the working directory.
        current_dir(directory: impl AsRef<Path>);
        /// Runs it as this user. Root's supplementary groups are dropped.
        uid(id: u32);
        /// Runs it in this group.
        gid(id: u32);
    }

    /// Sets its standard input. [`Stdio::piped`] makes a real pipe.
    pub fn stdin(&mut self, stream: impl IntoStdio) -> &mut Self {
        self.choose(0, stream)
    }

    /// Sets its standard output.
    pub fn stdout(&mut self, stream: impl IntoStdio) -> &mut Self {
        self.choose(1, stream)
    }

    /// Sets its standard error.
    pub fn stderr(&mut self, stream: impl IntoStdio) -> &mut Self {
        self.choose(2, stream)
    }

    /// Gives it a duplicate of `handle` as its descriptor `number`. One of this crate's streams is
    /// treated as [`IntoStdio`] says.
    pub fn fd(&mut self, number: RawFd, handle: impl AsFd) -> &mut Self {
        match (for_child(handle), usize::try_from(number)) {
            (Ok(fd), Ok(index @ 0..3)) => return self.choose(index, fd),
            (Ok(fd), Ok(_)) => _ = self.spawner.extras.insert(number, fd),
            (Ok(_), Err(_)) => {
                self.fail(invalid_input(format!("{number} is no descriptor's number")))
            }
            (Err(error), _) => self.fail(error),
        }
        self
    }

    /// Puts it in a process group: with 0 a new one, which [`Child::signal_group`] can then reach.
    pub fn process_group(&mut self, group: i32) -> &mut Self {
        self.group = Some(group);
        self
    }

    /// Starts it in a new session and process group, so that the terminal's Ctrl-C and hang-up do
    /// not reach it. It still inherits the standard streams unless they are set.
    pub fn detached(&mut self, is_detached: bool) -> &mut Self {
        self.spawner.makes_session = is_detached;
        self
    }

    /// Has it killed when its [`Child`], or the task of [`status`](Self::status) or
    /// [`output`](Self::output), is dropped, and its process group too if it has its own.
    /// Otherwise it runs on. Exit drops nothing.
    pub fn kill_on_drop(&mut self, kills: bool) -> &mut Self {
        self.kills_on_drop = kills;
        self
    }

    /// std's command, for what only it has, such as `pre_exec`. Set the standard streams here, not
    /// there.
    pub fn as_std_mut(&mut self) -> &mut process::Command {
        &mut self.std
    }

    /// Starts the child. Standard streams that have not been set are inherited. It returns once the
    /// program is running, which takes the calling thread a fraction of a millisecond.
    ///
    /// # Errors
    ///
    /// If it cannot be started. A message about the program or the directory names them.
    pub fn spawn(&mut self) -> io::Result<Child> {
        runtime::event_loop()?;
        if let Some(error) = &self.error {
            return Err(copy_of(error, -libc::EINVAL));
        }
        if let (Some(group), false) = (self.group, self.spawner.makes_session) {
            self.std.process_group(group);
        }
        let child = self.spawner.spawn(&mut self.std).map_err(|error| self.explain(error))?;
        let leads_group = self.spawner.makes_session || self.group == Some(0);
        Child::new(child, leads_group, self.kills_on_drop)
    }

    /// Starts the child, and gives its status once it has ended. Dropping the task drops the
    /// [`Child`].
    ///
    /// # Errors
    ///
    /// As [`spawn`](Self::spawn) and [`Child::wait`]. A child that fails is not an error.
    #[track_caller]
    pub fn status(&mut self) -> Task<io::Result<ExitStatus>> {
        match self.spawn() {
            Ok(mut child) => {
                // Nobody could read them, and the child would wait for ever once they were full.
                (child.stdout, child.stderr) = (None, None);
                spawn(async move { child.wait().await }).cancel_on_drop()
            }
            Err(error) => Task::ready(Err(error)),
        }
    }

    /// Starts the child, and gives its status and all its output. Unless they have been set, its
    /// input is empty and both outputs are collected. Dropping the task drops the [`Child`].
    ///
    /// # Errors
    ///
    /// As [`spawn`](Self::spawn) and [`Child::wait_with_output`].
    #[track_caller]
    pub fn output(&mut self) -> Task<io::Result<Output>> {
        match self.spawn_piped(Stdio::null()) {
            Ok(child) => child.wait_with_output(),
            Err(error) => Task::ready(Err(error)),
        }
    }

    /// Spawns with pipes for the outputs, and `input`, where the caller has not chosen.
    pub(crate) fn spawn_piped(&mut self, input: Stdio) -> io::Result<Child> {
        self.set_unchosen([input, Stdio::piped(), Stdio::piped()]);
        let spawned = self.spawn();
        self.set_unchosen([Stdio::inherit(), Stdio::inherit(), Stdio::inherit()]);
        spawned
    }

    fn choose(&mut self, index: usize, stream: impl IntoStdio) -> &mut Self {
        self.is_chosen[index] = true;
        match stream.into_stdio() {
            Ok(stream) => self.set(index, stream),
            Err(error) => self.fail(error),
        }
        self
    }

    fn set_unchosen(&mut self, streams: [Stdio; 3]) {
        for (index, stream) in streams.into_iter().enumerate() {
            if !self.is_chosen[index] {
                self.set(index, stream);
            }
        }
    }

    fn set(&mut self, index: usize, stream: Stdio) {
        match index {
            0 => self.std.stdin(stream),
            1 => self.std.stdout(stream),
            _ => self.std.stderr(stream),
        };
    }

    fn fail(&mut self, error: io::Error) {
        self.error.get_or_insert(error);
    }

    /// A lack of resources has nothing to do with the program, and keeps its `raw_os_error`.
    fn explain(&self, error: io::Error) -> io::Error {
        let program = self.std.get_program();
        match (error.raw_os_error(), self.std.get_current_dir()) {
            (Some(libc::EMFILE | libc::ENFILE | libc::EAGAIN | libc::ENOMEM), _) => error,
            (_, Some(directory)) => {
                explained(error, format_args!("run {program:?} in {directory:?}"))
            }
            (_, None) => explained(error, format_args!("run {program:?}")),
        }
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.std.fmt(f)
    }
}
