//! Probes and set-ups that several topics share.

use std::io::{Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};
use std::{io, net, thread};

use uvtask::net::{TcpListener, TcpStream};
use uvtask::time::{Sleep, sleep};
use uvtask::{Config, Task, background, set_error_hook, spawn};

use crate::support::{
    WATCHDOG, child_command, eventually, is_child, isolated, ms, succeed, thread_names,
};

/// A time that no test lives to see.
pub(crate) const HOUR: Duration = Duration::from_secs(3600);

/// Runs `body` in a process of its own that has `config`.
pub(crate) fn configured(config: Config, body: impl FnOnce()) {
    isolated(|| {
        config.apply().unwrap();
        body();
    });
}

pub(crate) fn with_workers(count: usize, body: impl FnOnce()) {
    configured(Config::new().workers(count), body);
}

/// Settings under which tasks run strictly one after another.
pub(crate) fn single_file() -> Config {
    Config::new().workers(1).max_spare_threads(0)
}

/// Runs `body` in one process for each value of `UVTASK_WORKERS`.
pub(crate) fn with_workers_variable(values: &[&str], body: impl FnOnce()) {
    if is_child() {
        return body();
    }
    for value in values {
        let output = succeed(child_command().env("UVTASK_WORKERS", value));
        assert!(output.contains("1 passed"), "the child did not find the test:\n{output}");
    }
}

/// Sets the error hook, and gives the text of each failure that it hears.
pub(crate) fn listen_to_hook() -> Receiver<String> {
    let (sender, heard) = mpsc::channel();
    set_error_hook(move |failure| drop(sender.send(failure.to_string())));
    heard
}

/// Runs `body` in a process of its own, where the hook must hear of the panic `message` once, and
/// the only worker must still work afterwards.
pub(crate) fn reports_panic(message: &str, body: impl FnOnce()) {
    with_workers(1, || {
        let heard = listen_to_hook();
        body();
        assert_eq!(next(&heard), format!("a panic that nobody awaited: {message}"));
        spawn(sleep(ms(1))).wait();
        assert_eq!(heard.try_recv().ok(), None);
    });
}

#[track_caller]
pub(crate) fn next<T>(receiver: &Receiver<T>) -> T {
    receiver.recv_timeout(WATCHDOG / 2).expect("a message was due")
}

#[track_caller]
pub(crate) fn assert_lasted(start: Instant, least: Duration) {
    let elapsed = start.elapsed();
    assert!(elapsed >= least, "it ended after {elapsed:?}, not {least:?}");
}

/// The message of the panic that `body` must raise.
#[track_caller]
pub(crate) fn panic_of<T>(body: impl FnOnce() -> T) -> String {
    let payload = catch_unwind(AssertUnwindSafe(body)).err().expect("a panic was due");
    let literal = payload.downcast_ref::<&str>().map(|message| message.to_string());
    literal.unwrap_or_else(|| *payload.downcast().unwrap())
}

pub(crate) async fn boom() -> u8 {
    panic!("boom")
}

pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// A value whose destructor panics with "bomb".
pub(crate) fn bomb() -> impl Send + Sync {
    OnDrop(|| panic!("bomb"))
}

/// A value, and a channel that hears when it is dropped.
pub(crate) fn witness() -> (impl Send + Sync, Receiver<()>) {
    let (sender, dropped) = mpsc::channel();
    (OnDrop(move || _ = sender.send(())), dropped)
}

/// Never ends, and owns `value` until it is dropped.
pub(crate) async fn hold<T>(_value: T) {
    std::future::pending().await
}

/// A call that blocks its thread, and the means to watch and end it.
pub(crate) fn gate() -> (impl FnOnce() + Send, Gate) {
    let (enter, entered) = mpsc::channel();
    let (opener, opened) = mpsc::channel();
    let pass = move || {
        _ = enter.send(());
        _ = opened.recv();
    };
    (pass, Gate { entered, _opener: opener })
}

pub(crate) struct Gate {
    entered: Receiver<()>,
    _opener: Sender<()>,
}

impl Gate {
    #[track_caller]
    pub(crate) fn await_arrival(&self) {
        next(&self.entered);
    }

    pub(crate) fn open(self) {}
}

/// Has `count` tasks block at the same time, and gives the name of each one's thread.
pub(crate) fn block_together(count: usize) -> Vec<String> {
    let barrier = Arc::new(std::sync::Barrier::new(count));
    let meet = |barrier: Arc<std::sync::Barrier>| async move {
        barrier.wait();
        thread_name()
    };
    let tasks: Vec<_> = (0..count).map(|_| spawn(meet(barrier.clone()))).collect();
    tasks.into_iter().map(Task::wait).collect()
}

pub(crate) fn waker(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    struct Calling<F>(F);

    impl<F: Fn()> Wake for Calling<F> {
        fn wake(self: Arc<Self>) {
            self.0();
        }
    }

    Waker::from(Arc::new(Calling(on_wake)))
}

pub(crate) fn poll_with<F: Future + Unpin>(future: &mut F, waker: &Waker) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(waker))
}

/// Leaves `waker` with a short sleep. A sleep that ends before its first poll takes no waker, so
/// the delay doubles until one is still waiting.
pub(crate) fn alarm(waker: &Waker) -> Sleep {
    let mut sleeps = (0..).map(|step| sleep(ms(5 << step)));
    sleeps.find_map(|mut sleep| poll_with(&mut sleep, waker).is_pending().then_some(sleep)).unwrap()
}

/// Polls `future` once, which must leave it waiting.
#[track_caller]
pub(crate) fn begun<F: Future>(future: F) -> Pin<Box<F>> {
    let mut future = Box::pin(future);
    assert!(poll_with(&mut future, Waker::noop()).is_pending(), "it ended at once");
    future
}

/// The output of a future that must not wait.
#[track_caller]
pub(crate) fn at_once<F: Future>(future: F) -> F::Output {
    match poll_with(&mut Box::pin(future), Waker::noop()) {
        Poll::Ready(output) => output,
        Poll::Pending => panic!("it did not end at once"),
    }
}

pub(crate) fn thread_name() -> String {
    thread::current().name().unwrap_or_default().to_owned()
}

/// Whether `name` is that of a thread that runs spawned tasks.
pub(crate) fn is_worker(name: &str) -> bool {
    ["uvtask-worker", "uvtask-spare"].contains(&name)
}

/// How many threads have a name that starts with `prefix`.
pub(crate) fn count_threads(prefix: &str) -> usize {
    thread_names().iter().filter(|name| name.starts_with(prefix)).count()
}

/// The two ends of a loopback connection: the runtime's, and a blocking one.
pub(crate) fn connection() -> (TcpStream, net::TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
    let peer = net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    peer.set_read_timeout(Some(WATCHDOG / 2)).unwrap();
    (uvtask::block_on(listener.accept()).unwrap().0, peer)
}

/// A blocking client of an echo task.
pub(crate) struct Echo(net::TcpStream);

impl Echo {
    pub(crate) fn start() -> Self {
        let (stream, peer) = connection();
        background(async move {
            while let Some(bytes) = stream.recv().await? {
                stream.send(bytes).await?;
            }
            io::Result::Ok(())
        });
        Self(peer)
    }

    pub(crate) fn round_trip(&mut self) {
        let mut reply = [0; 4];
        self.0.write_all(b"ping").unwrap();
        self.0.read_exact(&mut reply).unwrap();
        assert_eq!(&reply, b"ping");
    }
}

/// One field of the kernel's status of each of the runtime's threads.
pub(crate) fn thread_status(field: &str) -> Vec<String> {
    let threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    let statuses =
        threads.filter_map(|entry| std::fs::read_to_string(entry.path().join("status")).ok());
    let value = |status: String| {
        let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        line.unwrap().trim().to_owned()
    };
    statuses.filter(|status| status.starts_with("Name:\tuvtask-")).map(value).collect()
}

/// Waits until all the runtime's threads have slept through a whole `window`.
pub(crate) fn await_quiet(window: Duration) {
    let activity = || ["voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"].map(thread_status);
    eventually("the runtime's threads stay asleep", || {
        let before = activity();
        thread::sleep(window);
        activity() == before && thread_status("State").iter().all(|state| state.starts_with('S'))
    });
}
