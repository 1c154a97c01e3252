//! Fairness, idleness and memory.

use std::cell::Cell;
use std::io::{Read, Write};
use std::rc::Rc;
use std::thread;

use futures_util::stream;
use uvtask::callback::*;

use crate::kit::*;
use crate::support::{isolated, ms, resident_bytes, watched};

type Flag = Rc<Cell<bool>>;

fn chain(stop: Flag) {
    set_immediate(move || _ = (!stop.get()).then(|| chain(stop)));
}

#[test]
fn work_that_is_always_ready_starves_neither_timers_nor_sockets() {
    let hogs: [fn(Flag); 3] = [
        chain,
        |stop| {
            _ = each(stream::repeat(()), move |handle, ()| _ = stop.get().then(|| handle.clear()))
        },
        |stop| {
            let (socket, mut peer) = connection();
            peer.write_all(b"x").unwrap();
            socket.on_data(move |socket, _| match stop.get() {
                true => socket.destroy(),
                false => peer.write_all(b"x").unwrap(),
            });
        },
    ];
    watched(move || {
        for hog in hogs {
            let (stop, (socket, mut peer)) = (Flag::default(), connection());
            hog(stop.clone());
            set_timeout(ms(5), move || peer.write_all(b"x").unwrap());
            socket.on_data(with!(stop => move |_, _| stop.set(true)));
            run().unwrap();
            assert!(stop.get());
        }
    });
}

#[test]
fn a_timer_that_is_due_waits_for_one_budget_of_a_ready_stream() {
    watched(|| {
        let count = Rc::new(Cell::new(0));
        each(
            stream::repeat(()),
            with!(count => move |&handle, ()| {
                if count.replace(count.get() + 1) == 0 {
                    set_timeout(ms(1), move || handle.clear());
                    thread::sleep(ms(3));
                }
            }),
        );
        run().unwrap();
        assert!(count.get() < 5000, "{}", count.get());
    });
}

#[test]
fn an_idle_thread_uses_no_processor_time() {
    let on_cpu = || {
        let stat = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap();
        std::time::Duration::from_nanos(stat.split(' ').next().unwrap().parse().unwrap())
    };
    watched(move || {
        let [(quiet, _a), (full, _b), (paused, mut peer)] = [(); 3].map(|()| connection());
        quiet.resume().set_timeout(ms(1));
        full.write(vec![0; PLENTY]);
        peer.write_all(b"unread").unwrap();
        each(stream::repeat(()), |handle, ()| handle.pause());
        set_timeout(std::time::Duration::MAX, || ()).unref();
        listen(ANY_PORT, drop).unwrap().unref();
        set_timeout(ms(400), move || [quiet, full, paused].iter().for_each(Socket::destroy));
        let before = on_cpu();
        run().unwrap();
        assert!(on_cpu() - before < ms(60), "{:?}", on_cpu() - before);
    });
}

#[test]
fn a_million_timers_leave_memory_flat() {
    isolated(|| {
        let fired = Rc::new(Cell::new(0));
        // It keeps the schedule from starting afresh.
        set_timeout(HOUR, || ()).unref();
        let mut before = 0;
        for round in 0..200 {
            for _ in 0..2500 {
                set_timeout(ms(1), with!(fired => move || fired.set(fired.get() + 1)));
                set_timeout(HOUR, || ()).clear();
            }
            run().unwrap();
            before = if round == 9 { resident_bytes() } else { before };
        }
        assert_eq!(fired.get(), 500_000);
        assert!(resident_bytes() < before + (2 << 20));
    });
}

#[test]
fn a_fast_source_piped_to_a_slow_target_leaves_memory_flat() {
    isolated(|| {
        let ((source, mut writer), (target, mut reader)) = (connection(), connection());
        let before = resident_bytes();
        thread::spawn(move || (0..2048).for_each(|_| writer.write_all(&[1; 1 << 16]).unwrap()));
        let reading = thread::spawn(move || {
            let (mut buffer, mut most) = (vec![0; 1 << 20], 0);
            for _ in 0..128 {
                thread::sleep(ms(2));
                reader.read_exact(&mut buffer).unwrap();
                most = most.max(resident_bytes());
            }
            assert_eq!(reader.read(&mut buffer).unwrap(), 0);
            most
        });
        source.pipe(&target);
        run().unwrap();
        assert!(reading.join().unwrap() < before + (16 << 20));
    });
}

#[test]
fn long_chains_need_no_stack() {
    fn link(left: u32, log: Log) {
        match left {
            0 => log.add("done"),
            1..50_000 => _ = next_tick(move || link(left - 1, log)),
            _ => _ = when(async {}, move |()| link(left - 1, log)),
        }
    }

    watched(|| {
        let log = Log::default();
        link(80_000, log.clone());
        run().unwrap();
        assert_eq!(log.take(), "done");
    });
}
