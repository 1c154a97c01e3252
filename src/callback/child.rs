//! Child processes.

use std::borrow::BorrowMut;
use std::cell::Cell;
use std::rc::Rc;
use std::{fmt, io};

use super::abandon::{Abandon, keep};
use super::handler::Handler;
use super::{Handle, Socket, next_tick, when};
use crate::process::{self, Command, ExitStatus, Stdio};
use crate::signal::SignalKind;

/// Starts `command`. As in Node, standard streams that have not been set are pipes.
///
/// ```
/// use uvtask::callback::{run, spawn};
/// use uvtask::process::Command;
///
/// let child = spawn(Command::new("echo").arg("hello"))?;
/// child.stdout().unwrap().on_data(|_, data| assert_eq!(data, "hello\n"));
/// child.on_close(|_, status| assert!(status.success()));
/// run()?;
/// # std::io::Result::Ok(())
/// ```
///
/// # Errors
///
/// As [`Command::spawn`].
#[track_caller]
pub fn spawn(mut command: impl BorrowMut<Command>) -> io::Result<Child> {
    Ok(Child::from(command.borrow_mut().spawn_piped(Stdio::piped())?))
}

/// A child process with Node's events. Clones are the same child; dropping them does not stop it.
#[derive(Clone)]
pub struct Child(Rc<Shared>);

struct Shared {
    process: process::Child,
    /// Its input, output and error output, where they are pipes.
    pipes: [Option<Socket>; 3],
    waiter: Cell<Handle>,
    status: Cell<Option<ExitStatus>>,
    /// Its exit, and its outputs' closing, that have yet to come.
    awaited: Cell<usize>,
    on_exit: Handler<Child, ExitStatus>,
    on_close: Handler<Child, ExitStatus>,
    on_error: Handler<Child, io::Error>,
}

impl From<process::Child> for Child {
    #[track_caller]
    fn from(mut process: process::Child) -> Self {
        let pipes = [process.stdin.take(), process.stdout.take(), process.stderr.take()];
        let (status, on_exit, on_close, on_error) = Default::default();
        let child = Self(Rc::new(Shared {
            process: process.clone(),
            awaited: Cell::new(1 + pipes[1..].iter().flatten().count()),
            pipes: pipes.map(|pipe| pipe.map(Socket::from)),
            waiter: Cell::new(Handle::NONE),
            status,
            on_exit,
            on_close,
            on_error,
        }));
        for output in child.outputs() {
            let child = keep(&child);
            output.on_gone(move || child.count_down());
        }
        let theirs = keep(&child);
        child
            .0
            .waiter
            .set(when(async move { process.wait().await }, move |status| theirs.exit(status)));
        child
    }
}

impl Child {
    fn outputs(&self) -> impl Iterator<Item = &Socket> {
        self.0.pipes[1..].iter().flatten()
    }

    fn exit(&self, status: io::Result<ExitStatus>) {
        self.0.status.set(status.as_ref().ok().copied());
        self.stdin().inspect(|stdin| stdin.destroy());
        let child = self.clone();
        next_tick(move || {
            // Output that nobody reads would hold `close` up for ever.
            child.outputs().for_each(Socket::resume_unless_full);
            child.count_down();
        });
        match status {
            Ok(status) => self.0.on_exit.emit_last(self, status),
            Err(error) => self.0.on_error.emit_error(self, error),
        }
    }

    fn count_down(&self) {
        self.0.awaited.update(|count| count - 1);
        if self.0.awaited.get() == 0 {
            self.0.on_exit.retire();
            self.0.on_error.retire();
            match self.0.status.get() {
                Some(status) => self.0.on_close.emit_last(self, status),
                None => self.0.on_close.retire(),
            }
        }
    }

    /// The pipe to its input, if that is one. It is destroyed when the child ends.
    pub fn stdin(&self) -> Option<&Socket> {
        self.0.pipes[0].as_ref()
    }

    /// The pipe from its output, if that is one. As in Node, it is resumed when the child ends, and
    /// with no handler its bytes are then dropped.
    pub fn stdout(&self) -> Option<&Socket> {
        self.0.pipes[1].as_ref()
    }

    /// Like [`stdout`](Self::stdout), for its error output.
    pub fn stderr(&self) -> Option<&Socket> {
        self.0.pipes[2].as_ref()
    }

    /// Calls `handler` when it has ended. Output may still be on its way.
    pub fn on_exit(&self, handler: impl FnOnce(&Self, ExitStatus) + 'static) -> &Self {
        self.0.on_exit.set_once(handler);
        self
    }

    /// Calls `handler` when it has ended and both its outputs have closed.
    pub fn on_close(&self, handler: impl FnOnce(&Self, ExitStatus) + 'static) -> &Self {
        self.0.on_close.set_once(handler);
        self
    }

    /// Calls `handler`, in place of the other two, if its status [cannot be
    /// had](process::Child::wait). Without one, that ends [`run`](super::run).
    pub fn on_error(&self, handler: impl FnOnce(&Self, io::Error) + 'static) -> &Self {
        self.0.on_error.set_once(handler);
        self
    }

    /// Sends it `signal`. If it has ended, that does nothing.
    ///
    /// # Errors
    ///
    /// As [`process::Child::signal`].
    pub fn kill(&self, signal: SignalKind) -> io::Result<()> {
        self.0.process.signal(signal)
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.0.process.id()
    }

    /// The process itself, to await it or to signal its group.
    pub fn process(&self) -> &process::Child {
        &self.0.process
    }

    /// Lets [`run`](super::run) return while it is running. Its pipes have to be unref'd by
    /// themselves.
    pub fn unref(&self) -> &Self {
        self.0.waiter.get().unref();
        self
    }

    /// Undoes [`unref`](Self::unref).
    pub fn reref(&self) -> &Self {
        self.0.waiter.get().reref();
        self
    }
}

impl Abandon for Child {
    fn abandon(&self) {
        self.0.on_exit.retire();
        self.0.on_close.retire();
        self.0.on_error.retire();
    }
}

impl fmt::Debug for Child {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.process.fmt(f)
    }
}
