//! A libuv handle together with the reusable promise in its `data` field.

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_int;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixDatagram;
use std::ptr::NonNull;
use std::sync::mpsc;

use libuv_sys2 as libuv;

use super::shim::{self, shim_handle_promise};
use super::{Code, Held, Loop};
use crate::error::invalid_input;
use crate::{fork, sys};

/// The promise of a handle that reports when its descriptor is ready, usually to be read.
pub(crate) trait Readable: Send + Sync + 'static {
    /// Called under the loop's lock in each turn that finds `fd` readable, or once with the error
    /// that kept the watch from starting.
    fn resolve(&self, fd: BorrowedFd<'_>, event: Result<(), Code>, held: &Held) -> Interest;
}

/// Whether to go on watching a descriptor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Interest {
    Keep,
    Stop,
}

/// One family of libuv handles.
pub(super) trait Kind: Send + Sync + Sized + 'static {
    /// libuv's struct.
    type Raw;

    /// Whether `uv_close` closes the descriptor.
    const OWNS_FD: bool = false;

    /// Initialises `handle.raw()`, with `handle.promise()` in its `data`.
    fn init(handle: Locked<'_, Self>) -> c_int;

    /// Handles one event.
    fn resolve(handle: Locked<'_, Self>, status: c_int);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// libuv has not seen the handle: it is initialised at first need.
    New,
    Open,
    /// The descriptor is now a placeholder, which epoll would refuse, and libuv abort.
    Released {
        initialised: bool,
    },
}

#[repr(C)]
struct Allocation<K: Kind> {
    /// First, so that the shim's pointer to it is a pointer to the whole.
    promise: shim_handle_promise,
    /// Only under the lock.
    raw: UnsafeCell<MaybeUninit<K::Raw>>,
    /// Only under the lock.
    stage: Cell<Stage>,
    /// Only under the lock. Whether the release waits for a request's callback.
    is_releasing: Cell<bool>,
    /// libuv would abort on a descriptor that is not.
    is_pollable: bool,
    /// -1 for a kind that has none.
    fd: RawFd,
    kind: K,
}

/// A pointer to an allocation that is alive: its close callback has not run.
pub(super) struct Pointer<K: Kind>(NonNull<Allocation<K>>);

// SAFETY: `K` is `Send` and `Sync`, and the rest is constant or used only under the lock.
unsafe impl<K: Kind> Send for Pointer<K> {}
// SAFETY: as above.
unsafe impl<K: Kind> Sync for Pointer<K> {}

impl<K: Kind> Pointer<K> {
    /// # Safety
    ///
    /// The handle's close callback must not have run.
    pub(super) unsafe fn locked(self, held: &Held) -> Locked<'_, K> {
        Locked { allocation: self.0, held }
    }

    /// # Safety
    ///
    /// libuv must be done with the handle, and nothing else may use it again.
    unsafe fn free_later(self, held: &Held) {
        held.run_later(move || {
            let whole = self;
            // SAFETY: the pointer came from a `Box`, and the caller gave it up.
            drop(unsafe { Box::from_raw(whole.0.as_ptr()) });
        });
    }
}

/// The one owner of a handle and its descriptor. Dropping it closes both.
pub(super) struct Handle<K: Kind> {
    pointer: Pointer<K>,
}

impl<K: Kind> Handle<K> {
    /// The loop is asked for as proof that it exists.
    pub(super) fn new(_: &'static Loop, fd: Option<OwnedFd>, kind: K) -> Self {
        Self::allocate(fd, kind, true)
    }

    /// A handle that only owns `fd`, and that cannot be started.
    pub(super) fn unpollable(_: &'static Loop, fd: OwnedFd, kind: K) -> Self {
        Self::allocate(Some(fd), kind, false)
    }

    fn allocate(fd: Option<OwnedFd>, kind: K, is_pollable: bool) -> Self {
        let allocation = Box::new(Allocation {
            promise: shim_handle_promise { resolve: Some(resolve::<K>), closed: Some(closed::<K>) },
            raw: UnsafeCell::new(MaybeUninit::uninit()),
            stage: Cell::new(Stage::New),
            is_releasing: Cell::new(false),
            is_pollable,
            fd: fd.map_or(-1, IntoRawFd::into_raw_fd),
            kind,
        });
        Self { pointer: Pointer(NonNull::from(Box::leak(allocation))) }
    }

    /// A handle for a duplicate of `fd`, with its flags as they are.
    ///
    /// libuv makes the file that it is given non-blocking, for everyone who shares it. So it is
    /// given a stand-in, whose number then goes to the duplicate.
    pub(super) fn keeping_flags(
        event_loop: &'static Loop,
        fd: BorrowedFd<'_>,
        kind: K,
    ) -> io::Result<Self> {
        // Closing the owner of `fd` could put the placeholder there after the check.
        let fd = fd.try_clone_to_owned()?;
        if !sys::descriptor::is_pollable(fd.as_fd())? {
            return Err(invalid_input("the descriptor cannot be polled, as a regular file cannot"));
        }
        let handle = Self::new(event_loop, Some(UnixDatagram::unbound()?.into()), kind);
        handle.submit_and_wait(|handle| handle.open().map(drop))?;
        sys::descriptor::replace(handle.fd(), fd.as_fd())?;
        Ok(handle)
    }

    #[inline]
    fn allocation(&self) -> &Allocation<K> {
        // SAFETY: it is freed only after this owner is dropped.
        unsafe { self.pointer.0.as_ref() }
    }

    #[inline]
    pub(super) fn kind(&self) -> &K {
        &self.allocation().kind
    }

    /// The descriptor of a kind that has one.
    #[inline]
    pub(super) fn fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the number stays taken until this owner is dropped.
        unsafe { BorrowedFd::borrow_raw(self.allocation().fd) }
    }

    /// Runs `job` under the loop's lock, now or soon. Hold no lock around this call.
    pub(super) fn submit(&self, job: impl FnOnce(Locked<'_, K>) + Send + 'static) {
        let pointer = Pointer(self.pointer.0);
        // SAFETY: jobs run in order, and the one that closes the handle is submitted last.
        let job = move |held: &Held| job(unsafe { pointer.locked(held) });
        Loop::get().expect("a handle is made after the loop").submit(job);
    }

    /// Like [`submit`](Self::submit), for an effect that must come before the return.
    pub(super) fn submit_and_wait<T: Send + 'static>(
        &self,
        job: impl FnOnce(Locked<'_, K>) -> T + Send + 'static,
    ) -> T {
        let (done, wait) = mpsc::sync_channel(1);
        self.submit(move |handle| drop(done.send(job(handle))));
        // The lock's holder runs the job before it does anything that could wait for us.
        wait.recv().expect("every job is run")
    }
}

impl<K: Kind> Drop for Handle<K> {
    fn drop(&mut self) {
        if fork::is_child() {
            // SAFETY: this is the child's own copy of the descriptor, and its last use.
            unsafe { libc::close(self.allocation().fd) };
        } else {
            // SAFETY: the owner is gone, so this is the handle's last job.
            self.submit(|handle| unsafe { handle.close() });
        }
    }
}

/// A live handle, while this thread holds the loop's lock.
pub(super) struct Locked<'a, K: Kind> {
    allocation: NonNull<Allocation<K>>,
    pub(super) held: &'a Held,
}

impl<K: Kind> Clone for Locked<'_, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K: Kind> Copy for Locked<'_, K> {}

impl<'a, K: Kind> Locked<'a, K> {
    fn allocation(self) -> &'a Allocation<K> {
        // SAFETY: an allocation is freed only after the lock is released.
        unsafe { self.allocation.as_ref() }
    }

    pub(super) fn kind(self) -> &'a K {
        &self.allocation().kind
    }

    pub(super) fn fd(self) -> BorrowedFd<'a> {
        // SAFETY: only `close` closes it, and no event or job comes after that.
        unsafe { BorrowedFd::borrow_raw(self.allocation().fd) }
    }

    pub(super) fn raw(self) -> *mut K::Raw {
        self.allocation().raw.get().cast()
    }

    pub(super) fn promise(self) -> *mut shim_handle_promise {
        self.allocation.as_ptr().cast()
    }

    pub(super) fn pointer(self) -> Pointer<K> {
        Pointer(self.allocation)
    }

    pub(super) fn is_releasing(self) -> &'a Cell<bool> {
        &self.allocation().is_releasing
    }

    pub(super) fn is_open(self) -> bool {
        self.allocation().stage.get() == Stage::Open
    }

    /// libuv's struct, initialised and fit to be started.
    pub(super) fn open(self) -> Result<*mut K::Raw, Code> {
        let stage = &self.allocation().stage;
        match stage.get() {
            Stage::New if !self.allocation().is_pollable => {
                return Err(Code(libuv::uv_errno_t_UV_EPERM));
            }
            Stage::New => Code::check(K::init(self))?,
            Stage::Open => {}
            Stage::Released { .. } => return Err(Code::CANCELLED),
        }
        stage.set(Stage::Open);
        Ok(self.raw())
    }

    /// Closes the file but keeps its number, which other threads may be using.
    ///
    /// # Safety
    ///
    /// libuv must not be watching the descriptor for anything.
    pub(super) unsafe fn release(self) {
        let stage = &self.allocation().stage;
        if let Stage::Released { .. } = stage.get() {
            return;
        }
        stage.set(Stage::Released { initialised: self.is_open() });
        // SAFETY: the loop and its poll set live for ever.
        let poll_set = unsafe { BorrowedFd::borrow_raw(libuv::uv_backend_fd(self.held.raw)) };
        sys::descriptor::unregister(poll_set, self.fd());
        // It fails only past a lowered descriptor limit; the file then closes with its owner.
        let _ = sys::descriptor::replace(self.fd(), self.held.placeholder.as_fd());
    }

    /// # Safety
    ///
    /// No job may use the handle afterwards.
    unsafe fn close(self) {
        let Allocation { stage, fd, .. } = self.allocation();
        let initialised =
            matches!(stage.get(), Stage::Open | Stage::Released { initialised: true });
        stage.set(Stage::Released { initialised });
        // SAFETY: this is the only close, and the descriptor is closed by libuv or here, not both.
        // libuv leaves 0, 1 and 2 open.
        unsafe {
            let raw = self.raw().cast();
            let libuv_closes_fd = K::OWNS_FD
                && initialised
                && *fd > libc::STDERR_FILENO
                && libuv::uv_fileno(raw, &mut 0) == 0;
            if initialised {
                shim::shim_close(raw);
            } else {
                self.pointer().free_later(self.held);
            }
            if *fd >= 0 && !libuv_closes_fd {
                libc::close(*fd);
            }
        }
    }
}

unsafe extern "C" fn resolve<K: Kind>(promise: *mut shim_handle_promise, status: c_int) {
    #[cfg(test)]
    super::trace::record::<K::Raw>();
    // SAFETY: libuv calls back under the lock, on a live handle, whose `data` is its allocation.
    let handle = unsafe { Pointer(NonNull::new_unchecked(promise.cast())).locked(Loop::held()) };
    K::resolve(handle, status);
}

unsafe extern "C" fn closed<K: Kind>(promise: *mut shim_handle_promise) {
    // SAFETY: this is libuv's last callback for the handle, under the lock, and its owner is gone.
    unsafe { Pointer::<K>(NonNull::new_unchecked(promise.cast())).free_later(Loop::held()) };
}
