//! What a task can end with, and taking that out.

use std::ffi::{c_char, c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Output};

use super::boundary::{Export, Opaque, create, given, output, status};
use super::names::uvt_addr_t;
use super::stream::{Received, uvt_stream_t};
use super::task::uvt_task_t;
use crate::error::{coded, invalid_input};
use crate::net::{AnyStream, NameInfo};
use crate::sync::channel::{self, Receiver, Sender};
use crate::uv::Code;

pub(super) enum Value {
    Nothing,
    Taken,
    Number(i64),
    Pointer(Opaque),
    Bytes(Vec<u8>),
    Received(Received),
    Datagram(Returnable<(Vec<u8>, SocketAddr)>),
    Stream(Returnable<AnyStream>),
    Addresses(Vec<SocketAddr>),
    Names(NameInfo),
    Exit(ExitStatus),
    Output(Box<Output>),
}

impl Value {
    pub(super) fn nothing<T>(_: T) -> Self {
        Self::Nothing
    }

    pub(super) fn stream(stream: AnyStream) -> Self {
        Self::Stream(Returnable { item: Some(stream), source: None })
    }
}

/// Unless it is taken, it goes back to its source, for the next wait.
pub(super) struct Returnable<T> {
    item: Option<T>,
    source: Option<Sender<T>>,
}

/// What has come back to one listener or socket.
pub(super) struct Returns<T>(Sender<T>, Receiver<T>);

impl<T> Returns<T> {
    pub(super) fn new() -> Self {
        let (sender, receiver) = channel::unbounded();
        Self(sender, receiver)
    }

    pub(super) fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }

    /// One that has come back, or else a `new` one.
    pub(super) async fn or(
        self,
        new: impl Future<Output = io::Result<T>>,
    ) -> io::Result<Returnable<T>> {
        let item = crate::select! {
            biased;
            Some(item) = self.1.recv() => item,
            item = new => item?,
        };
        Ok(Returnable { item: Some(item), source: Some(self.0) })
    }

    pub(super) fn close(&self) {
        self.0.close();
        while self.1.try_recv().is_ok() {}
    }
}

impl<T> Drop for Returnable<T> {
    fn drop(&mut self) {
        if let (Some(item), Some(source)) = (self.item.take(), &self.source) {
            // It fails only if the source has been closed.
            let _ = source.try_send(item);
        }
    }
}

/// Has `convert` make C's form of the value, if that is of its kind. It must change nothing unless
/// it succeeds.
#[inline]
fn take<T>(
    task: Option<&uvt_task_t>,
    convert: impl FnOnce(&mut Value) -> Option<io::Result<T>>,
) -> io::Result<T> {
    given(task)?.with_outcome(|outcome| {
        let value =
            outcome.as_mut().map_err(|failure| coded(io::ErrorKind::Other, failure.code, ""))?;
        if let Value::Taken = value {
            return Err(Code(-libc::EALREADY).into());
        }
        let taken = convert(value)
            .ok_or_else(|| invalid_input("the task has another kind of result"))??;
        *value = Value::Taken;
        Ok(taken)
    })?
}

/// Takes the bytes of a read, a line or a file. They are followed by a zero byte, which `length`
/// does not count. Free them with `uvt_free`.
///
/// Every `uvt_task_take_` function gives the task's own code if it has failed, UVT_EAGAIN if it has
/// not ended, UVT_EINVAL if its result is of another kind, and UVT_EALREADY if that has been taken.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_task_take_bytes(
    task: Option<&uvt_task_t>,
    data: Option<&mut MaybeUninit<*mut c_char>>,
    length: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    status(|| {
        let (data, length) = (given(data)?, given(length)?);
        let export = |bytes: &[u8]| Export::of(bytes).map(|copy| (copy, bytes.len()));
        let (copy, count) = take(task, |value| match value {
            Value::Bytes(bytes) => Some(export(bytes)),
            Value::Received(received) => {
                Some(export(received.as_slice()).inspect(|_| received.keep()))
            }
            _ => None,
        })?;
        data.write(copy.hand_out());
        length.write(count);
        Ok(())
    })
}

/// Takes a datagram, as `uvt_task_take_bytes` takes bytes, and its sender.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_task_take_datagram(
    task: Option<&uvt_task_t>,
    data: Option<&mut MaybeUninit<*mut c_char>>,
    length: Option<&mut MaybeUninit<usize>>,
    sender: Option<&mut MaybeUninit<uvt_addr_t>>,
) -> c_int {
    status(|| {
        let (data, length, sender) = (given(data)?, given(length)?, given(sender)?);
        let (copy, (bytes, from)) = take(task, |value| {
            let Value::Datagram(Returnable { item, .. }) = value else { return None };
            Export::of(&item.as_ref()?.0).map(|copy| Some((copy, item.take()?))).transpose()
        })?;
        data.write(copy.hand_out());
        length.write(bytes.len());
        sender.write(from.into());
        Ok(())
    })
}

/// Takes the stream of a connect or an accept. Free it with `uvt_stream_free`.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_task_take_stream(
    task: Option<&uvt_task_t>,
    stream: Option<&mut MaybeUninit<*mut uvt_stream_t>>,
) -> c_int {
    create(stream, || {
        take(task, |value| {
            if let Value::Stream(stream) = value { stream.item.take().map(Ok) } else { None }
        })
        .map(uvt_stream_t::new)
    })
}

/// Takes what work returned, or the index of a race's winner.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_task_take_int(
    task: Option<&uvt_task_t>,
    number: Option<&mut MaybeUninit<i64>>,
) -> c_int {
    output(number, || {
        take(task, |value| if let Value::Number(number) = value { Some(Ok(*number)) } else { None })
    })
}

/// Takes what a promise was resolved with. What it points to stays the caller's.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_task_take_pointer(
    task: Option<&uvt_task_t>,
    pointer: Option<&mut MaybeUninit<*mut c_void>>,
) -> c_int {
    output(pointer, || {
        take(task, |value| if let Value::Pointer(own) = value { Some(Ok(own.get())) } else { None })
    })
}

/// Takes the addresses of `uvt_lookup_host`. There is at least one. Free the array with `uvt_free`.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_task_take_addrs(
    task: Option<&uvt_task_t>,
    addresses: Option<&mut MaybeUninit<*mut uvt_addr_t>>,
    count: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    output(addresses, || {
        let count = given(count)?;
        take(task, |value| {
            let Value::Addresses(found) = value else { return None };
            let found: Vec<uvt_addr_t> = found.iter().map(|&address| address.into()).collect();
            Some(Export::of(&found).inspect(|_| _ = count.write(found.len())).map(Export::hand_out))
        })
    })
}

/// Takes the names of `uvt_lookup_addr`. Free both with `uvt_free`.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_task_take_names(
    task: Option<&uvt_task_t>,
    host: Option<&mut MaybeUninit<*mut c_char>>,
    service: Option<&mut MaybeUninit<*mut c_char>>,
) -> c_int {
    output(host, || {
        let service = given(service)?;
        let (host, port) = take(task, |value| {
            let Value::Names(NameInfo { host, service }) = value else { return None };
            Some(
                Export::of(host.as_bytes())
                    .and_then(|host| Ok((host, Export::of(service.as_bytes())?))),
            )
        })?;
        service.write(port.hand_out());
        Ok(host.hand_out())
    })
}

/// How a child process ended.
#[repr(C)]
pub struct uvt_exit_t {
    /// Its exit code, or -1 if a signal ended it.
    pub code: c_int,
    /// That signal, or 0.
    pub signal: c_int,
}

impl From<ExitStatus> for uvt_exit_t {
    fn from(status: ExitStatus) -> Self {
        Self { code: status.code().unwrap_or(-1), signal: status.signal().unwrap_or(0) }
    }
}

/// Takes the result of `uvt_child_wait`.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_task_take_exit(
    task: Option<&uvt_task_t>,
    ending: Option<&mut MaybeUninit<uvt_exit_t>>,
) -> c_int {
    output(ending, || {
        take(
            task,
            |value| if let Value::Exit(status) = value { Some(Ok((*status).into())) } else { None },
        )
    })
}

/// How a child process ended, and all that it wrote. Each output is followed by a zero byte.
#[repr(C)]
pub struct uvt_output_t {
    pub exit: uvt_exit_t,
    /// Its standard output. Free it with `uvt_free`.
    pub out: *mut c_char,
    pub out_length: usize,
    /// Its standard error. Free it with `uvt_free`.
    pub err: *mut c_char,
    pub err_length: usize,
}

/// Takes the result of `uvt_spawn_output`.
#[unsafe(no_mangle)]
pub extern "C" fn uvt_task_take_output(
    task: Option<&uvt_task_t>,
    collected: Option<&mut MaybeUninit<uvt_output_t>>,
) -> c_int {
    let export = |Output { status, stdout, stderr }: &Output| {
        let (out, err) = (Export::of(stdout)?, Export::of(stderr)?);
        let (exit, out_length, err_length) = ((*status).into(), stdout.len(), stderr.len());
        Ok(uvt_output_t { exit, out: out.hand_out(), out_length, err: err.hand_out(), err_length })
    };
    output(collected, || {
        take(task, |value| if let Value::Output(all) = value { Some(export(all)) } else { None })
    })
}
