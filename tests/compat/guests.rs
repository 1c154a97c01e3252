//! Lending the loop to another executor's threads. Each test has a process to itself, since any other
//! driver would make the loan unnecessary.

use std::cell::Cell;
use std::io::{Read, Write};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::Instant;

use futures::future::BoxFuture;
use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use tokio::runtime::Builder;
use uvtask::net::TcpStream;
use uvtask::time::sleep;

use crate::fixtures::*;
use crate::support::{eventually, isolated, ms};

const CONNECTIONS: usize = 48;

/// A crowd that even an unoptimised build serves before the loan runs out.
const FEW: usize = 8;

type Task = BoxFuture<'static, ()>;

/// Holds up the thread that wakes it.
struct Gate(Barrier);

impl Wake for Gate {
    fn wake(self: Arc<Self>) {
        self.0.wait();
        self.0.wait();
    }
}

/// Keeps the loop thread away during `send`, so that its next turn finds a crowd.
fn in_one_turn(send: impl FnOnce()) {
    let ((stream, mut peer), gate) = (with_peer(), Arc::new(Gate(Barrier::new(2))));
    let (mut io, mut byte) = (stream.compat(), [0]);
    let read = pin!(io.read(&mut byte));
    assert!(read.poll(&mut Context::from_waker(&gate.clone().into())).is_pending());
    peer.write_all(b"!").unwrap();
    gate.0.wait();
    send();
    gate.0.wait();
}

async fn echo(stream: TcpStream) {
    let (mut io, mut buffer) = (stream.compat(), [0; 64]);
    while let count @ 1.. = io.read(&mut buffer).await.unwrap() {
        io.write_all(&buffer[..count]).await.unwrap();
        io.flush().await.unwrap();
    }
}

/// Starts the echo tasks, and keeps them all busy for a while.
fn load(spawn: impl Fn(Task)) -> Vec<Peer> {
    let (streams, mut peers): (Vec<_>, Vec<_>) = (0..CONNECTIONS).map(|_| with_peer()).unzip();
    streams.into_iter().for_each(|stream| spawn(echo(stream).boxed()));
    for round in 0..200 {
        let peers = &mut peers[..if round < 100 { FEW } else { CONNECTIONS }];
        let message = |index| [round, index as u8, !round];
        let mut send = || {
            for (index, peer) in peers.iter_mut().enumerate() {
                peer.write_all(&message(index)).unwrap();
            }
        };
        if round % 8 == 1 {
            in_one_turn(send)
        } else {
            send()
        }
        for (index, peer) in peers.iter_mut().enumerate() {
            let mut answer = [0; 3];
            peer.read_exact(&mut answer).unwrap();
            assert_eq!(answer, message(index));
        }
    }
    peers
}

/// Waits under a foreign executor, since `uvtask::block_on` would drive the loop itself.
fn assert_loop_is_driven() {
    futures::executor::block_on(async {
        let start = Instant::now();
        sleep(ms(5)).await;
        assert!(start.elapsed() >= ms(5));

        let (stream, mut peer) = with_peer();
        let (mut io, mut byte) = (stream.compat(), [0]);
        let mut read = io.read_exact(&mut byte);
        assert!(futures::poll!(&mut read).is_pending());
        peer.write_all(b"?").unwrap();
        read.await.unwrap();
        assert_eq!(&byte, b"?");
    });
}

fn assert_goes_idle() {
    eventually("the loop stops turning", || {
        let turns = uvtask::metrics().loop_turns;
        thread::sleep(ms(100));
        uvtask::metrics().loop_turns == turns
    });
}

fn serves_a_crowd_and_then_rests(spawn: impl Fn(Task)) {
    let _peers = load(spawn);
    assert_loop_is_driven();
    assert_goes_idle();
    assert_loop_is_driven();
}

fn a_blocked_executor_holds_up_nobody_else(spawn: impl Fn(Task)) {
    let mut peers = load(&spawn);
    let ((entered, has_entered), (release, released)) = (mpsc::channel(), mpsc::channel());
    spawn(Box::pin(async move {
        entered.send(()).unwrap();
        released.recv().unwrap()
    }));
    has_entered.recv().unwrap();
    in_one_turn(|| peers.iter_mut().for_each(|peer| peer.write_all(b"!").unwrap()));
    assert_loop_is_driven();
    release.send(()).unwrap();
    for peer in &mut peers {
        let mut byte = [0];
        peer.read_exact(&mut byte).unwrap();
        assert_eq!(&byte, b"!");
    }
    assert_goes_idle();
}

/// Makes a test of each check for an executor, given the means to spawn on it.
macro_rules! under {
    ($name:ident: $spawner:expr) => {
        mod $name {
            use super::*;

            #[test]
            fn serves_a_crowd_and_then_rests() {
                isolated(|| super::serves_a_crowd_and_then_rests($spawner(2)));
            }

            #[test]
            fn a_blocked_executor_holds_up_nobody_else() {
                isolated(|| super::a_blocked_executor_holds_up_nobody_else($spawner(1)));
            }
        }
    };
}

under!(tokio_current_thread: |_| on_tokio(&mut Builder::new_current_thread()));
under!(tokio_multi_thread: |threads| on_tokio(Builder::new_multi_thread().worker_threads(threads)));
under!(smol_executor: on_smol);

fn on_tokio(builder: &mut Builder) -> impl Fn(Task) + use<> {
    let runtime = builder.build().unwrap();
    let handle = runtime.handle().clone();
    thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    move |task| drop(handle.spawn(task))
}

fn on_smol(threads: usize) -> impl Fn(Task) {
    let executor = Arc::new(smol::Executor::new());
    for executor in vec![executor.clone(); threads] {
        thread::spawn(move || smol::block_on(executor.run(std::future::pending::<()>())));
    }
    move |task| executor.spawn(task).detach()
}

#[test]
fn readers_that_are_never_polled_again_hold_up_nobody_else() {
    isolated(|| {
        let (streams, mut peers): (Vec<_>, Vec<_>) = (0..CONNECTIONS).map(|_| with_peer()).unzip();
        let mut tasks: Vec<_> = streams.into_iter().map(|stream| echo(stream).boxed()).collect();
        for task in &mut tasks {
            assert!(task.poll_unpin(&mut Context::from_waker(Waker::noop())).is_pending());
        }
        in_one_turn(|| peers.iter_mut().for_each(|peer| peer.write_all(b"!").unwrap()));
        assert_loop_is_driven();
        assert_goes_idle();
        drop(tasks);
        assert_loop_is_driven();
    });
}

/// A task that is polled at once if it is woken on its executor's thread, and is otherwise sent there.
struct Eager {
    home: thread::ThreadId,
    queue: mpsc::Sender<Arc<Self>>,
    task: Mutex<Option<Task>>,
    is_woken: AtomicBool,
}

static DEEPEST: AtomicUsize = AtomicUsize::new(0);

impl Wake for Eager {
    fn wake(self: Arc<Self>) {
        thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
        if thread::current().id() != self.home {
            // The executor may have finished.
            return drop(self.queue.send(self.clone()));
        }
        self.is_woken.store(true, SeqCst);
        let waker = Waker::from(self.clone());
        while self.is_woken.load(SeqCst) {
            let Ok(mut task) = self.task.try_lock() else { return };
            self.is_woken.store(false, SeqCst);
            DEPTH.set(DEPTH.get() + 1);
            DEEPEST.fetch_max(DEPTH.get(), SeqCst);
            task.take_if(|task| task.poll_unpin(&mut Context::from_waker(&waker)).is_ready());
            DEPTH.set(DEPTH.get() - 1);
        }
    }
}

/// It measures the depth, since an overflow would take thousands of connections.
#[test]
fn wakers_that_poll_at_once_do_not_nest_turns() {
    isolated(|| {
        let done = Arc::new(AtomicUsize::new(0));
        let (queue, queued) = mpsc::channel();
        let mut peers = Vec::new();
        for _ in 0..FEW {
            let ((stream, mut peer), done) = (with_peer(), done.clone());
            peers.push(peer.try_clone().unwrap());
            // Each feeds itself, so every turn has someone to wake.
            let task = async move {
                let (mut io, mut byte) = (stream.compat(), [0]);
                for _ in 0..1000 {
                    io.read_exact(&mut byte).await.unwrap();
                    let mut next = io.read_exact(&mut byte);
                    assert!(futures::poll!(&mut next).is_pending());
                    peer.write_all(b"!").unwrap();
                }
                done.fetch_add(1, SeqCst);
            };
            let (home, task) = (thread::current().id(), Mutex::new(Some(task.boxed())));
            Arc::new(Eager { home, queue: queue.clone(), task, is_woken: false.into() }).wake();
        }
        in_one_turn(|| peers.iter_mut().for_each(|peer| peer.write_all(b"!").unwrap()));
        while done.load(SeqCst) < FEW {
            queued.recv().unwrap().wake();
        }
        // One poll from the queue, and one under the turn that it makes.
        assert!(DEEPEST.load(SeqCst) <= 2, "polls nested {DEEPEST:?} deep");
        assert_loop_is_driven();
    });
}
