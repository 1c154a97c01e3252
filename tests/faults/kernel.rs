//! Fails a test's own system calls. A seccomp filter holds each one up until a thread of the same
//! process has said what becomes of it, so raw calls and libuv's are caught like any other.

use std::ffi::{c_int, c_long};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Instant;
use std::{io, mem, ptr, thread};

use crate::support::{
    child_command, eventually, is_child, isolated, ms, require, succeed, watched,
};

#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub(crate) number: c_long,
    pub(crate) arguments: [u64; 6],
}

#[derive(Clone, Copy)]
pub(crate) enum Answer {
    Fail(c_int),
    /// Makes the call, and then reports this.
    FailAfterwards(c_int),
    /// Makes a read or a write with at most this many bytes, or a batch call with this many datagrams.
    /// It must be one that does not block.
    Shorten(u64),
}

type Rule = Box<dyn FnMut(&Call) -> Option<Answer> + Send>;

struct Armed {
    rule: Option<Rule>,
    /// By the call's number. Counting must not allocate, since `fork` holds the allocator's locks.
    hits: [usize; 1024],
}

static FAULTS: Mutex<Vec<Arc<Mutex<Armed>>>> = Mutex::new(Vec::new());

/// Held from taking a call until it is answered.
static ANSWERING: Mutex<()> = Mutex::new(());

/// It lasts until it is lifted.
#[must_use = "a test must show that its fault fired"]
pub(crate) struct Fault(Arc<Mutex<Armed>>);

impl Fault {
    /// `rule` is asked about each call that [`intercepting`] was given.
    pub(crate) fn new(rule: impl FnMut(&Call) -> Option<Answer> + Send + 'static) -> Self {
        let armed = Armed { rule: Some(Box::new(rule)), hits: [0; _] };
        let armed = Arc::new(Mutex::new(armed));
        FAULTS.lock().unwrap().push(Arc::clone(&armed));
        Self(armed)
    }

    pub(crate) fn failing(calls: &[c_long], errno: c_int) -> Self {
        let calls = calls.to_vec();
        Self::new(move |call| calls.contains(&call.number).then_some(Answer::Fail(errno)))
    }

    pub(crate) fn hits(&self) -> usize {
        self.0.lock().unwrap().hits.iter().sum()
    }

    #[track_caller]
    pub(crate) fn assert_hit(&self, calls: &[c_long]) {
        let hits = self.0.lock().unwrap().hits;
        calls
            .iter()
            .for_each(|&call| assert!(hits[call as usize] > 0, "call {call} was never hit"));
    }

    /// Asserts that the call goes on being tried, at most twice a millisecond. Load only slows it down.
    #[track_caller]
    pub(crate) fn assert_retried_at_leisure(&self) {
        /// What may come before the pauses begin.
        const BURST: usize = 1000;

        let (start, before) = (Instant::now(), self.hits());
        thread::sleep(ms(200));
        eventually("more tries", || self.hits() > before + 2);
        let (tries, time) = (self.hits() - before, start.elapsed());
        assert!(tries <= BURST + 2 * time.as_millis() as usize, "{tries} tries in {time:?}");
    }

    /// Ends it, and asserts that it fired.
    #[track_caller]
    pub(crate) fn lift(self) {
        assert!(self.lift_quietly() > 0, "the fault never fired");
    }

    /// Ends it, and says how often it fired.
    pub(crate) fn lift_quietly(self) -> usize {
        self.0.lock().unwrap().rule = None;
        self.hits()
    }
}

impl Call {
    /// The `S_IF*` type of its first argument, unless that is a standard stream.
    pub(crate) fn file_type(&self) -> Option<libc::mode_t> {
        let fd = self.arguments[0] as c_int;
        // SAFETY: all zeroes is a valid `stat`, and it is valid for writing.
        unsafe {
            let mut stat: libc::stat = mem::zeroed();
            (fd > 2 && libc::fstat(fd, &mut stat) == 0).then_some(stat.st_mode & libc::S_IFMT)
        }
    }

    pub(crate) fn is_on(&self, file_type: libc::mode_t) -> bool {
        self.file_type() == Some(file_type)
    }

    pub(crate) fn may_block(&self) -> bool {
        // SAFETY: this only reads the flags.
        let flags = unsafe { libc::fcntl(self.arguments[0] as c_int, libc::F_GETFL) };
        flags & libc::O_NONBLOCK == 0 && !self.is_on(libc::S_IFREG)
    }

    /// Gives the result, or the negated `errno`.
    fn make(&self) -> i64 {
        let [a, b, c, d, e, f] = self.arguments;
        // SAFETY: its caller, in this address space, vouches for the arguments and waits meanwhile.
        match unsafe { libc::syscall(self.number, a, b, c, d, e, f) } {
            -1 => -i64::from(io::Error::last_os_error().raw_os_error().unwrap()),
            result => result,
        }
    }

    fn make_shortened(mut self, most: u64) -> i64 {
        /// # Safety
        ///
        /// `parts` must point to `count` parts.
        unsafe fn cut(parts: *const libc::iovec, count: usize, most: u64) -> Vec<libc::iovec> {
            let mut left = most as usize;
            // SAFETY: the caller vouches for them.
            let parts = unsafe { std::slice::from_raw_parts(parts, count) }.iter();
            let cut = parts.map(|&part| {
                let iov_len = part.iov_len.min(left);
                left -= iov_len;
                libc::iovec { iov_len, ..part }
            });
            cut.collect()
        }

        let [_, pointer, count, ..] = self.arguments;
        match self.number {
            libc::SYS_readv | libc::SYS_writev | libc::SYS_preadv2 | libc::SYS_pwritev => {
                // SAFETY: these calls take parts and their count.
                let parts = unsafe { cut(pointer as _, count as usize, most) };
                self.arguments[1] = parts.as_ptr() as u64;
                self.make()
            }
            // SAFETY: these take a header, which its caller does not touch while it waits.
            libc::SYS_sendmsg | libc::SYS_recvmsg => unsafe {
                let header = pointer as *mut libc::msghdr;
                let mut parts = cut((*header).msg_iov, (*header).msg_iovlen as _, most);
                let whole = ptr::replace(&raw mut (*header).msg_iov, parts.as_mut_ptr());
                let result = self.make();
                (*header).msg_iov = whole;
                result
            },
            number => {
                let length = match number {
                    libc::SYS_sendfile => &mut self.arguments[3],
                    libc::SYS_copy_file_range => &mut self.arguments[4],
                    _ => &mut self.arguments[2],
                };
                *length = most.min(*length);
                self.make()
            }
        }
    }
}

pub(crate) fn can_intercept() -> bool {
    require("a kernel with seccomp's user notification", watched(|| install(&[]).is_ok()))
}

/// Runs `body` in a process of its own, where a [`Fault`] can strike `calls`.
pub(crate) fn intercepting(calls: &[c_long], body: impl FnOnce() + Send + 'static) {
    let calls = calls.to_vec();
    if is_child() || can_intercept() {
        isolated(|| intercepting_here(calls, body));
    }
}

fn intercepting_here(calls: Vec<c_long>, body: impl FnOnce() + Send + 'static) {
    // The filter binds the thread that installs it and those that this starts, so not the supervisor.
    let (sender, listener) = mpsc::channel();
    thread::spawn(move || supervise(listener.recv().unwrap()));
    watched(move || {
        sender.send(install(&calls).unwrap()).unwrap();
        body();
    });
    // A leak checker stops all threads at exit, and cannot stop one whose call has been taken.
    mem::forget(ANSWERING.lock());
}

/// A filter that meets `calls` with `action`.
fn filter(calls: &[c_long], action: u32) -> Vec<libc::sock_filter> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};

    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = vec![step(BPF_LD | BPF_W | BPF_ABS, 0, 0)];
    for &call in calls {
        steps.extend([step(BPF_JMP | BPF_JEQ, 1, call as u32), step(BPF_RET, 0, action)]);
    }
    steps.push(step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW));
    steps
}

/// It is async-signal-safe.
fn apply(steps: &[libc::sock_filter], flags: libc::c_ulong) -> io::Result<c_int> {
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_ptr().cast_mut() };
    // SAFETY: the program outlives the call, which only reads it.
    let result = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64);
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
    };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result as c_int) }
}

/// Runs `body` in a process of its own, in which `call` has failed from the very start.
pub(crate) fn never_having(call: c_long, errno: c_int, body: impl FnOnce()) {
    if is_child() {
        body();
    } else if can_intercept() {
        let steps = filter(&[call], libc::SECCOMP_RET_ERRNO | errno as u32);
        let mut command = child_command();
        // SAFETY: the hook is async-signal-safe.
        succeed(unsafe { command.pre_exec(move || apply(&steps, 0).map(drop)) });
    }
}

fn install(calls: &[c_long]) -> io::Result<OwnedFd> {
    // A signal must not restart a call that the supervisor has made already.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    let listener = apply(&filter(calls, libc::SECCOMP_RET_USER_NOTIF), flags)?;
    // SAFETY: the descriptor is new.
    Ok(unsafe { OwnedFd::from_raw_fd(listener) })
}

fn supervise(listener: OwnedFd) {
    /// Has the two threads take turns on one core, where the kernel can.
    const SYNC_WAKE_UP: u64 = 1;

    let fd = listener.as_raw_fd();
    // SAFETY: the request takes no pointer.
    unsafe { libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
    loop {
        let mut wanted = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        // SAFETY: there is one entry, and it is valid for writing.
        unsafe { libc::poll(&mut wanted, 1, -1) };
        if wanted.revents & libc::POLLHUP != 0 {
            return;
        }
        if wanted.revents & libc::POLLIN == 0 {
            continue;
        }
        let _answering = ANSWERING.lock();
        // SAFETY: all zeroes is a valid notice.
        let mut notice: libc::seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: the notice is valid for writing.
        if unsafe { libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) } != 0 {
            continue;
        }
        let call = Call { number: notice.data.nr.into(), arguments: notice.data.args };
        // Child processes inherit the filter, and are left in peace.
        // SAFETY: signal 0 only asks whether the thread is one of this process.
        let is_ours =
            unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), notice.pid, 0) } == 0;
        let result = is_ours.then(|| decide(&call)).flatten().map(|answer| match answer {
            Answer::Fail(errno) => -i64::from(errno),
            Answer::FailAfterwards(errno) => call.make().min(-i64::from(errno)),
            Answer::Shorten(most) => call.make_shortened(most),
        });
        let reply = libc::seccomp_notif_resp {
            id: notice.id,
            val: result.unwrap_or(0).max(0),
            error: result.unwrap_or(0).min(0) as i32,
            flags: if result.is_none() { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 } else { 0 },
        };
        // SAFETY: the reply is valid for reading.
        unsafe { libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_SEND, &reply) };
    }
}

fn decide(call: &Call) -> Option<Answer> {
    FAULTS.lock().unwrap().iter().find_map(|fault| {
        let mut fault = fault.lock().unwrap();
        let answer = fault.rule.as_mut()?(call)?;
        fault.hits[call.number as usize] += 1;
        Some(answer)
    })
}
