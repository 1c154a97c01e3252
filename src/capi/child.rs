//! Child processes.

use std::ffi::{OsStr, c_char, c_int};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;

use super::boundary::{create, free, given, number, os_text, os_texts, start, status};
use super::stream::uvt_stream_t;
use super::take::Value;
use super::task::uvt_task_t;
use crate::error::invalid_input;
use crate::io::ByteStream;
use crate::lock::lock;
use crate::net::AnyStream;
use crate::process::{Child, Command, Stdio};
use crate::signal::SignalKind;

/// The child's input is a pipe from this process. Otherwise it is inherited, and likewise for the
/// next two.
pub const UVT_SPAWN_PIPE_STDIN: u32 = 1;
pub const UVT_SPAWN_PIPE_STDOUT: u32 = 2;
pub const UVT_SPAWN_PIPE_STDERR: u32 = 4;
/// The child gets a session and a process group of its own.
pub const UVT_SPAWN_DETACHED: u32 = 8;
/// The child is killed once its handle and its tasks have all been freed.
pub const UVT_SPAWN_KILL_ON_FREE: u32 = 16;

/// A child process. It is reaped whether or not anybody waits for it. Any threads may use it at
/// once, until it is freed.
pub struct uvt_child_t {
    child: Child,
    pipes: Mutex<[Option<ByteStream>; 3]>,
}

unsafe fn command(
    arguments: *const *const c_char,
    environment: *const *const c_char,
    directory: *const c_char,
    flags: u32,
) -> io::Result<Command> {
    // SAFETY: the caller has those lists and that string.
    let (arguments, environment, directory) =
        unsafe { (os_texts(arguments)?, os_texts(environment).ok(), os_text(directory).ok()) };
    let (program, arguments) =
        arguments.split_first().ok_or_else(|| invalid_input("there is no program"))?;
    if flags >= 2 * UVT_SPAWN_KILL_ON_FREE {
        return Err(invalid_input("a flag is unknown"));
    }
    let mut command = Command::new(program);
    command
        .args(arguments)
        .detached(flags & UVT_SPAWN_DETACHED != 0)
        .kill_on_drop(flags & UVT_SPAWN_KILL_ON_FREE != 0);
    if let Some(environment) = environment {
        command
            .env_clear()
            .envs(environment.into_iter().map(split_variable).collect::<io::Result<Vec<_>>>()?);
    }
    directory.map(|directory| command.current_dir(directory));
    (flags & UVT_SPAWN_PIPE_STDIN != 0).then(|| command.stdin(Stdio::piped()));
    (flags & UVT_SPAWN_PIPE_STDOUT != 0).then(|| command.stdout(Stdio::piped()));
    (flags & UVT_SPAWN_PIPE_STDERR != 0).then(|| command.stderr(Stdio::piped()));
    Ok(command)
}

fn split_variable(variable: &OsStr) -> io::Result<(&OsStr, &OsStr)> {
    let bytes = variable.as_bytes();
    let at = memchr::memchr(b'=', bytes)
        .ok_or_else(|| invalid_input(format!("{variable:?} is not NAME=value")))?;
    Ok((OsStr::from_bytes(&bytes[..at]), OsStr::from_bytes(&bytes[at + 1..])))
}

/// Starts a program, with no shell and an empty signal mask. `arguments` begins with the program,
/// which is looked for in PATH. `environment` has "NAME=value" strings. Both end with NULL. A NULL
/// `environment` or `directory` is this process's. `flags` are UVT_SPAWN_ ones. Free the child with
/// `uvt_child_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_spawn(
    arguments: *const *const c_char,
    environment: *const *const c_char,
    directory: *const c_char,
    flags: u32,
    child: Option<&mut MaybeUninit<*mut uvt_child_t>>,
) -> c_int {
    create(child, || {
        // SAFETY: the caller has those lists and that string.
        let mut child = unsafe { command(arguments, environment, directory, flags) }?.spawn()?;
        let pipes = Mutex::new([child.stdin.take(), child.stdout.take(), child.stderr.take()]);
        Ok(uvt_child_t { child, pipes })
    })
}

/// Like `uvt_spawn`, with no input, but gives a task for how the program ended and all that it
/// wrote, for `uvt_task_take_output`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uvt_spawn_output(
    arguments: *const *const c_char,
    environment: *const *const c_char,
    directory: *const c_char,
    flags: u32,
) -> *mut uvt_task_t {
    start(|| {
        // SAFETY: the caller has those lists and that string.
        let output = unsafe { command(arguments, environment, directory, flags) }?.output();
        Ok(uvt_task_t::of(output, |output| Value::Output(Box::new(output))))
    })
}

/// Takes the pipe to or from the child's descriptor `fd`: 0, 1 or 2. It fails with UVT_EINVAL if
/// there is none, or it has been taken. Free it with `uvt_stream_free`, which for 0 ends the
/// child's input.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_child_take_stream(
    child: Option<&uvt_child_t>,
    fd: c_int,
    stream: Option<&mut MaybeUninit<*mut uvt_stream_t>>,
) -> c_int {
    create(stream, || {
        let mut pipes = lock(&given(child)?.pipes);
        let pipe = usize::try_from(fd).ok().and_then(|index| pipes.get_mut(index)?.take());
        Ok(uvt_stream_t::new(AnyStream::Other(
            pipe.ok_or_else(|| invalid_input("there is no such pipe"))?,
        )))
    })
}

/// A task for the child's end, for `uvt_task_take_exit`. A pipe to its input that has not been
/// taken is closed first.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_child_wait(child: Option<&uvt_child_t>) -> *mut uvt_task_t {
    start(|| {
        let uvt_child_t { child, pipes } = given(child)?;
        let (child, _input) = (child.clone(), lock(pipes)[0].take());
        Ok(uvt_task_t::running(async move { Ok(Value::Exit(child.wait().await?)) }))
    })
}

/// Sends the child the signal `number`. If it has ended, that does nothing.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_child_kill(child: Option<&uvt_child_t>, number: c_int) -> c_int {
    status(|| given(child)?.child.signal(SignalKind::from_raw(number)))
}

/// The child's process id, or a negative code.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_child_pid(child: Option<&uvt_child_t>) -> c_int {
    number(|| Ok(given(child)?.child.id().cast_signed()))
}

/// Frees the handle, and closes the pipes that were not taken. The child runs on, and its tasks
/// stay valid. NULL is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_child_free(child: Option<Box<uvt_child_t>>) {
    free(child, |_| ());
}
