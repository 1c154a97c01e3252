//! `metrics`, `dump`, the loop's options, and what the error hook is told.

mod support;

use std::io::Write;
use std::sync::{Arc, Barrier, mpsc};
use std::{fs, thread};

use support::{WATCHDOG, child_command, eventually, is_child, isolated, ms, succeed};
use uvtask::net::{TcpListener, UdpSocket};
use uvtask::signal::{Signal, SignalKind};
use uvtask::time::sleep;
use uvtask::{Config, Metrics, Task, background, block_on, dump, metrics, spawn, spawn_blocking};

#[test]
fn looking_starts_nothing() {
    isolated(|| {
        assert_eq!(metrics(), Metrics::default());
        assert!(dump().to_string().ends_with("tasks: 0 (set UVTASK_TRACK_TASKS=1 to list them)"));
        Config::new().apply().unwrap();
    });
}

#[test]
fn tasks_and_timers_are_counted_whichever_thread_begins_or_ends_them() {
    isolated(|| {
        let begin = || Vec::from_iter((0..10).map(|_| spawn(sleep(WATCHDOG))));
        let tasks = [begin(), thread::spawn(begin).join().unwrap()];
        eventually("all are asleep", || metrics().timers == 20);
        assert_eq!(metrics().tasks, 20);
        tasks.into_iter().flatten().for_each(|task| assert_eq!(task.cancel().wait(), None));
        assert_eq!((metrics().tasks, metrics().timers), (0, 0));
    });
}

#[test]
fn the_loop_counts_turns_idle_time_and_delay() {
    isolated(|| {
        Config::new().idle_time_accounting(true).apply().unwrap();
        block_on(async {
            sleep(ms(1)).await;
            thread::sleep(ms(100));
            sleep(ms(100)).await;
        });
        eventually("idle time adds up", || {
            block_on(sleep(ms(10)));
            metrics().idle_time >= Some(ms(100))
        });
        assert!(metrics().loop_turns > 0 && metrics().max_loop_delay > ms(0));
    });
}

#[test]
fn block_sigprof_blocks_it_while_the_loop_waits() {
    isolated(|| {
        Config::new().block_sigprof(true).apply().unwrap();
        block_on(sleep(ms(1)));
        assert_eq!(metrics().idle_time, None);
        eventually("only SIGPROF is blocked, in some thread", || {
            let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
            let mut statuses =
                threads.flat_map(|thread| fs::read_to_string(thread.path().join("status")));
            statuses.any(|status| {
                status.contains(&format!("SigBlk:\t{:016x}", 1 << (libc::SIGPROF - 1)))
            })
        });
    });
}

#[test]
fn a_dump_shows_handles_and_tasks_while_every_worker_is_stuck() {
    isolated(|| {
        Config::new().workers(2).max_spare_threads(0).track_tasks(true).apply().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
        let mut peer = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (stream, peer_address) = block_on(listener.accept()).unwrap();
        let socket = UdpSocket::bind("[::1]:0").wait().unwrap();
        let _signal = Signal::new(SignalKind::User2).unwrap();
        stream.send(vec![0; 64 << 20]).detach();
        peer.write_all(b"half").unwrap();
        let (reader, read_site) = (stream.clone(), line!() + 1);
        spawn(async move { reader.read_line(99).await }).detach();
        eventually("it reads", || {
            dump().handles.iter().any(|it| it.waiting_readers == 1 && it.unread_bytes == 4)
        });

        let barrier = Arc::new(Barrier::new(3));
        let block = |barrier: Arc<Barrier>| async move { [barrier.wait(), barrier.wait()].len() };
        let (stuck, stuck_site) = ([(); 2].map(|()| spawn(block(barrier.clone()))), line!());
        barrier.wait();
        eventually("both count as blocked", || metrics().blocked_workers == 2);

        let dump = dump();
        let find = |kind| dump.handles.iter().find(|handle| handle.kind == kind).unwrap();
        let connection = find("tcp stream");
        assert_eq!(
            (connection.peer, &*connection.state, connection.waiting_writers),
            (Some(peer_address), "open", 1)
        );
        assert!(
            connection.queued_bytes > 0 && connection.queued_bytes == dump.metrics.queued_bytes
        );
        assert_eq!(find("tcp listener").local, listener.local_addr().ok());
        assert_eq!(find("udp socket").local, socket.local_addr().ok());
        assert_eq!((&*find("signal").state, metrics().handles), ("SIGUSR2", 4));
        let tasks = dump.tasks.unwrap();
        let seen =
            Vec::from_iter(tasks.iter().map(|task| (task.site.line(), task.running_on.as_deref())));
        let blocked = (stuck_site, Some("uvtask-worker"));
        assert_eq!(seen, [(read_site, None), blocked, blocked]);
        assert!(tasks.iter().all(|task| task.site.file() == file!() && task.polls > 0));

        barrier.wait();
        assert_eq!(stuck.map(Task::wait), [2, 2]);
        stream.close_reset();
        drop((stream, listener, socket, _signal));
        eventually("nothing is left", || (metrics().handles, metrics().tasks) == (0, 0));
    });
}

#[test]
fn a_pool_at_its_cap_is_reported_once() {
    isolated(|| {
        Config::new().max_blocking_threads(2).apply().unwrap();
        let (sender, heard) = mpsc::channel();
        uvtask::set_error_hook(move |failure| sender.send(failure.to_string()).unwrap());
        let gate = Arc::new(std::sync::RwLock::new(()));
        let shut = gate.write().unwrap();
        let jobs =
            [(); 5].map(|()| gate.clone()).map(|gate| spawn_blocking(move || drop(gate.read())));
        assert_eq!((metrics().pool_threads, metrics().pool_backlog), (2, 3));
        drop(shut);
        jobs.into_iter().for_each(Task::wait);
        assert_eq!(
            Vec::from_iter(heard.try_iter()),
            ["all 2 blocking threads are busy, so further jobs queue"]
        );
    });
}

#[test]
fn the_default_hook_prints_ten_a_second_and_counts_the_rest() {
    if is_child() {
        let fail = |count| {
            (0..count).for_each(|_| background(async { Err::<(), _>("no luck") }));
            eventually("they end", || metrics().tasks == 0);
        };
        Config::new().workers(1).max_spare_threads(0).apply().unwrap();
        fail(1000);
        thread::sleep(ms(1000));
        return fail(1);
    }
    let output = succeed(&mut child_command());
    let shown = output.matches("no luck").count();
    let counts = output
        .lines()
        .filter_map(|line| line.strip_suffix(" failures were not shown")?.rsplit(' ').next());
    let left_out: usize = counts.map(|count| count.parse::<usize>().unwrap()).sum();
    assert!(shown + left_out == 1001 && left_out > shown, "{output}");
}

#[test]
fn looking_does_not_keep_a_dropped_sockets_port() {
    isolated(|| {
        let rebinding = thread::spawn(|| {
            let [mut tcp, mut udp] = [std::net::SocketAddr::from(([127, 0, 0, 1], 0)); 2];
            for _ in 0..2000 {
                tcp = TcpListener::bind(tcp).wait().unwrap().local_addr().unwrap();
                udp = UdpSocket::bind(udp).wait().unwrap().local_addr().unwrap();
            }
        });
        while !rebinding.is_finished() {
            metrics();
        }
        rebinding.join().unwrap();
    });
}
