//! Everyday concurrency patterns, each written as a user would write it.

mod support;

use std::collections::HashMap;
use std::future::pending;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use support::{ms, run, watched};
use uvtask::net::{TcpListener, TcpSocket, TcpStream, UdpSocket, lookup_host};
use uvtask::prelude::*;
use uvtask::sync::{Barrier, Context, Mutex, Notify, Reason, broadcast, channel};
use uvtask::time::{interval, sleep};
use uvtask::{
    Dropped, Priority, Promise, Task, TaskSet, TimedOut, background, concurrently,
    concurrently_all, map_concurrent, race, scope, select, spawn, spawn_blocking, spawn_with,
    try_concurrently, try_concurrently_all, wait_any, yield_now,
};

const HOUR: Duration = Duration::from_secs(3600);

/// Runs a test's body, which may use `?`.
fn check(body: impl Future<Output = io::Result<()>> + Send + 'static) {
    run(body).unwrap();
}

/// Serves each client in a task of its own, until the task that it gives is dropped.
async fn serve<F>(
    handle: impl Fn(TcpStream) -> F + Send + 'static,
) -> io::Result<(SocketAddr, Task<io::Result<()>>)>
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let server = spawn(async move {
        let clients = TaskSet::background();
        loop {
            let (stream, _) = listener.accept().await?;
            clients.spawn(handle(stream));
        }
    });
    Ok((address, server.cancel_on_drop()))
}

async fn echo(stream: TcpStream) -> io::Result<()> {
    while let Some(bytes) = stream.recv().await? {
        stream.send(bytes).await?;
    }
    Ok(())
}

#[test]
fn a_sleep_is_started_now_and_joined_later() {
    watched(|| {
        let start = Instant::now();
        let (short, long) = (spawn(sleep(ms(30))), spawn(sleep(HOUR)));
        short.wait();
        assert!(start.elapsed() >= ms(30));
        assert_eq!(long.cancel().wait(), None);
    });
}

#[test]
fn an_interval_paces_a_loop() {
    check(async {
        let beat = interval(ms(5));
        let ticks = [beat.tick().await?, beat.tick().await?, beat.tick().await?];
        assert!(ticks.windows(2).all(|pair| pair[1] - pair[0] >= ms(5)));
        beat.stop();
        assert!(beat.tick().await.is_err(), "a stopped timer fails instead of hanging");
        Ok(())
    });
}

#[test]
fn tasks_are_chained_without_waiting() {
    let (promise, task) = Promise::new();
    let chain = task.map(|n| n.unwrap_or(0) + 1).then(|n| async move { n * 2 });
    promise.resolve(20).unwrap();
    assert_eq!(run(chain), 42);
}

#[test]
fn two_actions_run_in_parallel() {
    // Neither can end unless the other has started.
    let barrier = Arc::new(Barrier::new(2));
    let meet = |value| {
        let barrier = barrier.clone();
        spawn(async move {
            barrier.wait().await;
            value
        })
    };
    assert_eq!(run(concurrently(meet('a'), meet('b'))), ('a', 'b'));
}

#[test]
fn a_failure_leaves_the_other_task_running() {
    check(async {
        let (go, gate) = Promise::new();
        let mut other = spawn(gate);
        assert_eq!(
            try_concurrently(&mut other, async { Err::<(), _>(Dropped) }).await,
            Err(Dropped)
        );
        go.resolve(7).unwrap();
        assert_eq!(other.await?, 7);
        Ok(())
    });
}

#[test]
fn a_failure_in_a_scope_cancels_its_sibling() {
    run(async {
        let (held, released) = Promise::<()>::new();
        let outcome = scope(async |s| {
            s.spawn(async move {
                sleep(HOUR).await;
                drop(held);
            });
            s.spawn(async { Err::<(), _>(ErrorKind::BrokenPipe) });
            Ok(())
        });
        assert_eq!(outcome.await, Err(ErrorKind::BrokenPipe));
        assert!(released.is_finished());
    });
}

#[test]
fn the_faster_of_two_wins_a_race() {
    let after = async |delay, word| {
        sleep(delay).await;
        word
    };
    assert_eq!(run(race(after(HOUR, "slow"), after(ms(2), "fast"))), "fast");
}

#[test]
fn tasks_are_raced_and_the_losers_cancelled() {
    run(async {
        let mut tasks = Vec::from([HOUR, ms(2), HOUR].map(|delay| spawn(sleep(delay))));
        assert_eq!(wait_any(&mut tasks).await, Some((1, ())));
        assert_eq!(concurrently_all(tasks.into_iter().map(Task::cancel)).await, [None, None]);
    });
}

#[test]
fn background_work_needs_no_handle() {
    let (promise, done) = Promise::new();
    background(async move {
        sleep(ms(2)).await;
        promise.resolve("done").unwrap();
    });
    assert_eq!(run(done), Ok("done"));
}

#[test]
fn a_promise_is_resolved_once_from_any_thread() {
    let (promise, task) = Promise::new();
    let callback = std::thread::spawn(move || [promise.resolve(42), promise.resolve(43)]);
    assert_eq!(run(task), Ok(42));
    assert_eq!(callback.join().unwrap(), [Ok(()), Err(43)]);
}

#[test]
fn a_dropped_promise_is_an_error_and_not_a_hang() {
    let (promise, task) = Promise::<u8>::new();
    let waiter = spawn(task);
    drop(promise);
    assert_eq!(run(waiter), Err(Dropped));
}

#[test]
fn a_select_serves_several_sources_and_loses_nothing() {
    check(async {
        let (socket, context) = (UdpSocket::bind("127.0.0.1:0").await?, Context::new());
        let (sender, numbers) = channel::unbounded();
        for n in 1..=10 {
            sender.send(n).await.unwrap();
            socket.send_to([n + 10], socket.local_addr()?).await?;
        }
        let (mut seen, mut buffer) = (Vec::new(), [0]);
        loop {
            select! {
                Some(n) = numbers.recv() => seen.push(n),
                received = socket.recv_from(&mut buffer) => seen.extend(&buffer[..received?.0]),
                () = sleep(HOUR) => unreachable!(),
                _ = context.cancelled() => break,
            }
            if seen.len() == 20 {
                context.cancel(Reason::Shutdown);
            }
        }
        seen.sort_unstable();
        assert_eq!(seen, Vec::from_iter(1..=20));
        Ok(())
    });
}

#[test]
fn work_polls_or_awaits_its_context() {
    run(async {
        let root = Context::new();
        let polling = root.spawn(|context| async move {
            while !context.is_cancelled() {
                yield_now().await;
            }
            context.reason()
        });
        let waiting = root.spawn(|context| async move { context.cancelled().await });
        root.cancel(Reason::Shutdown);
        assert_eq!((polling.await, waiting.await), (Some(Reason::Shutdown), Reason::Shutdown));
    });
}

#[test]
fn a_blocking_loop_notices_that_it_is_cancelled() {
    check(async {
        let ((start, started), (stop, stopped)) = (Promise::new(), Promise::new());
        let job = spawn_blocking(move || {
            start.resolve(()).unwrap();
            while !uvtask::is_cancelled() {
                std::thread::sleep(ms(1));
            }
            stop.resolve("noticed").unwrap();
        });
        started.await?;
        job.cancel().await;
        assert_eq!(stopped.await?, "noticed");
        Ok(())
    });
}

#[test]
fn a_parallel_map_keeps_the_order_of_its_input() {
    let tasks = (0..20).map(|n| {
        spawn(async move {
            sleep(ms(20 - n)).await;
            n * n
        })
    });
    assert_eq!(run(concurrently_all(tasks)), Vec::from_iter((0..20).map(|n| n * n)));
}

#[test]
fn a_parallel_map_collects_errors_or_fails_fast() {
    let parse_all =
        || ["1", "x", "3"].map(|word| spawn(async move { word.parse::<u8>().or(Err(word)) }));
    assert_eq!(run(concurrently_all(parse_all())), [Ok(1), Err("x"), Ok(3)]);
    assert_eq!(run(try_concurrently_all(parse_all())), Err("x"));
}

#[test]
fn a_bounded_traversal_keeps_to_its_bound() {
    run(async {
        let (running, most) = (&AtomicUsize::new(0), &AtomicUsize::new(0));
        let doubled = map_concurrent(0..40, 4, |n| async move {
            most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
            while most.load(SeqCst) < 4 {
                yield_now().await;
            }
            sleep(ms(1)).await;
            running.fetch_sub(1, SeqCst);
            2 * n
        });
        assert_eq!(doubled.await, Vec::from_iter((0..80).step_by(2)));
        assert_eq!(most.load(SeqCst), 4);
    });
}

#[test]
fn a_shared_counter_gives_each_number_once() {
    let counter = Arc::new(AtomicUsize::new(0));
    let tasks = (0..1000).map(|_| {
        let counter = counter.clone();
        spawn(async move { counter.fetch_add(1, SeqCst) + 1 })
    });
    let mut numbers = run(concurrently_all(Vec::from_iter(tasks)));
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(1..=1000));
}

#[test]
fn a_map_under_a_mutex_loses_no_update() {
    run(async {
        let table = Arc::new(Mutex::new(HashMap::new()));
        let hits = ["a", "b", "a"].repeat(100).into_iter().map(|key| {
            let table = table.clone();
            spawn(async move {
                let mut table = table.lock().await;
                let count = table.get(key).copied().unwrap_or(0);
                yield_now().await;
                table.insert(key, count + 1);
            })
        });
        concurrently_all(hits).await;
        assert_eq!(*table.lock().await, HashMap::from([("a", 200), ("b", 100)]));
    });
}

#[test]
fn a_worker_pool_does_each_job_once_and_ends_with_its_channel() {
    run(async {
        let (sender, jobs) = channel::bounded(8);
        let workers = [(); 4].map(|()| {
            let jobs = jobs.clone();
            spawn(async move {
                let mut done = Vec::new();
                while let Some(job) = jobs.recv().await {
                    done.push(job);
                }
                done
            })
        });
        for job in 0..1000 {
            sender.send(job).await.unwrap();
        }
        sender.close();
        let mut done = concurrently_all(workers).await.concat();
        done.sort_unstable();
        assert!(done.into_iter().eq(0..1000));
    });
}

#[test]
fn a_blocking_consumer_iterates_until_the_channel_closes() {
    run(async {
        let (sender, words) = channel::bounded(0);
        let consumer = spawn_blocking(move || words.iter().collect::<String>());
        for word in ["one", " by ", "one"] {
            sender.send(word).await.unwrap();
        }
        drop(sender);
        assert_eq!(consumer.await, "one by one");
    });
}

#[test]
fn every_subscriber_gets_every_event() {
    run(async {
        let (sender, first) = broadcast::bounded(4);
        let subscribers = [first, sender.subscribe(), sender.subscribe()].map(|events| {
            spawn(async move {
                let mut seen = Vec::new();
                while let Ok(event) = events.recv().await {
                    seen.push(event);
                }
                seen
            })
        });
        for event in 0..100 {
            sender.send(event).await.unwrap();
        }
        drop(sender);
        assert_eq!(concurrently_all(subscribers).await, vec![Vec::from_iter(0..100); 3]);
    });
}

#[test]
fn a_notification_reaches_only_those_who_are_waiting() {
    run(async {
        let notify = Notify::new();
        assert!(!notify.notify_one());
        notify.notify_all();
        let [first, mut second, third] = [(); 3].map(|()| Box::pin(notify.notified()));
        assert!(notify.notify_one());
        first.await;
        assert_eq!((&mut second).timeout(ms(5)).await, Err(TimedOut));
        notify.notify_all();
        concurrently(second, third).await;
    });
}

#[test]
fn dedicated_tasks_block_without_holding_up_the_workers() {
    run(async {
        let barrier = Arc::new(std::sync::Barrier::new(9));
        let meet = |priority| {
            let barrier = barrier.clone();
            spawn_with(priority, async move {
                yield_now().await;
                barrier.wait();
                std::thread::current().name().map(str::to_owned)
            })
        };
        let blocked = [Priority::DEDICATED; 8].map(meet);
        let worker = meet(Priority::DEFAULT).await;
        assert!(!concurrently_all(blocked).await.contains(&worker));
    });
}

#[test]
fn cleanup_runs_after_success_failure_and_cancellation() {
    struct Lease(channel::Sender<&'static str>, &'static str);

    impl Drop for Lease {
        fn drop(&mut self) {
            self.0.try_send(self.1).unwrap();
        }
    }

    async fn work(lease: Lease) -> Result<(), ()> {
        match lease.1 {
            "success" => Ok(()),
            "failure" => Err(()),
            _ => pending().await,
        }
    }

    run(async {
        let (sender, released) = channel::unbounded();
        let start = |name| spawn(work(Lease(sender.clone(), name)));
        assert_eq!((start("success").await, released.try_recv()), (Ok(()), Ok("success")));
        assert_eq!((start("failure").await, released.try_recv()), (Err(()), Ok("failure")));
        assert_eq!((start("stuck").cancel().await, released.try_recv()), (None, Ok("stuck")));
    });
}

#[test]
fn a_server_answers_a_request_and_closes() {
    check(async {
        let (address, _server) = serve(|stream| async move {
            let request = stream.read_line(4096).await?.unwrap_or_default();
            stream.send(format!("{}\n", request.trim_end().to_uppercase())).await
        })
        .await?;
        for (request, response) in [("hello\n", "HELLO"), ("again\n", "AGAIN")] {
            let client = TcpStream::connect(address).await?;
            client.send(request).await?;
            assert_eq!(client.read_line(4096).await?.unwrap().trim_end(), response);
            assert_eq!(client.recv().await?, None);
        }
        Ok(())
    });
}

#[test]
fn an_echo_server_holds_many_conversations_at_once() {
    check(async {
        let (address, _server) = serve(echo).await?;
        // No client goes on until all have been answered.
        let all_answered = &Barrier::new(100);
        let clients = (0..100).map(|id| async move {
            let client = TcpStream::connect(address).await?;
            for round in 0..3 {
                let mut reply = [0; 2];
                client.write_all(&[id, round]).await?;
                client.read_exact(&mut reply).await?;
                assert_eq!(reply, [id, round]);
                all_answered.wait().await;
            }
            io::Result::Ok(())
        });
        assert_eq!(try_concurrently_all(clients).await?.len(), 100);
        Ok(())
    });
}

#[test]
fn lookups_start_together_and_are_awaited_in_order() {
    check(async {
        let hosts = ["127.0.0.1", "127.0.0.2", "::1"];
        let lookups = hosts.map(|host| lookup_host(host, 80));
        for (host, lookup) in hosts.into_iter().zip(lookups) {
            assert_eq!(lookup.await?, [SocketAddr::new(host.parse().unwrap(), 80)]);
        }
        Ok(())
    });
}

#[test]
fn one_timeout_fits_any_io() {
    check(async {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let socket = UdpSocket::bind("127.0.0.1:0").await?;
        let start = Instant::now();
        assert_eq!(listener.accept().timeout(ms(5)).await.err(), Some(TimedOut));
        assert_eq!(socket.recv_from(&mut [0]).timeout(ms(5)).await.err(), Some(TimedOut));
        let client = TcpStream::connect(listener.local_addr()?).try_timeout(HOUR).await?;
        let (silent, _) = listener.accept().await?;
        assert_eq!(client.recv().try_timeout(ms(5)).await.unwrap_err().kind(), ErrorKind::TimedOut);
        assert!(start.elapsed() >= ms(15));

        silent.send("late").await?;
        assert_eq!(client.recv().try_timeout(HOUR).await?.unwrap(), "late");
        assert_eq!(lookup_host("127.0.0.1", 80).try_timeout(HOUR).await?.len(), 1);
        Ok(())
    });
}

#[test]
fn errors_arrive_at_the_await_and_propagate() {
    async fn greet(address: SocketAddr) -> io::Result<()> {
        TcpStream::connect(address).await?.send("hello").await
    }

    check(async {
        // Bound and not listening, so it refuses, and nobody else can take the port.
        let deaf = TcpSocket::new_v4()?;
        deaf.bind(([127, 0, 0, 1], 0))?;
        let greeting = spawn(greet(deaf.local_addr()?));
        assert_eq!(greeting.await.unwrap_err().kind(), ErrorKind::ConnectionRefused);
        let malformed = TcpStream::connect("127.0.0.1:99999");
        assert_eq!(malformed.await.unwrap_err().kind(), ErrorKind::InvalidInput);
        Ok(())
    });
}
