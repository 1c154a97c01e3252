//! Timers, immediates and ticks.

use std::thread::sleep;

use uvtask::callback::{Handle, next_tick, set_immediate, set_interval, set_timeout};

use crate::support::ms;
use crate::trace::{later, link, log, mark, says};

fn queue_all() {
    set_timeout(ms(0), || mark("t", "timeout"));
    set_immediate(|| mark("t", "immediate"));
    next_tick(|| mark("t", "tick"));
    log("t", "queued");
}

twins! { "timers":
    fn ticks_follow_each_timer() {
        set_timeout(ms(1), || mark("t", "a"));
        set_timeout(ms(0), || mark("t", "b"));
        set_timeout(ms(1), || mark("t", "c"));
        set_timeout(ms(10), || mark("t", "d"));
        next_tick(|| mark("t", "e"));
        next_tick(|| mark("t", "f"));
        log("t", "script");
    }

    fn from_a_timer() {
        set_timeout(ms(1), || {
            set_immediate(|| {
                mark("t", "immediate");
                set_timeout(ms(0), || mark("t", "timeout"));
            });
            mark("t", "timer");
        });
    }

    fn from_io() {
        link(|socket| _ = socket.on_data(|_, _| queue_all()), |socket| socket.end_with("x"));
    }

    fn a_due_timer_comes_between_immediates() {
        set_immediate(|| {
            set_immediate(says("t", "next turn"));
            set_timeout(ms(1), says("t", "timeout"));
            sleep(ms(5));
        });
        set_immediate(says("t", "this turn"));
    }

    fn clearing_what_is_due() {
        let (second, theirs) = later::<Handle>();
        set_timeout(ms(1), move || {
            log("t", "first");
            theirs.get().unwrap().clear();
        });
        second.set(set_timeout(ms(1), says("t", "second"))).unwrap();
        set_timeout(ms(1), says("t", "third"));
        sleep(ms(5));
    }

    fn refreshing_what_is_due() {
        let (second, theirs) = later::<Handle>();
        set_timeout(ms(2), move || _ = theirs.get().unwrap().refresh());
        second.set(set_timeout(ms(2), says("t", "second"))).unwrap();
        set_timeout(ms(2), says("t", "third"));
        let cleared = set_timeout(ms(2), says("t", "cleared"));
        cleared.clear();
        cleared.refresh();
        sleep(ms(5));
    }

    fn intervals_take_turns() {
        for name in ["a", "b"] {
            let mut count = 0;
            set_interval(ms(2), move |interval| {
                count += 1;
                mark("t", format!("{name} {count}"));
                if count == 3 {
                    interval.clear();
                }
            });
        }
    }

    fn an_interval_is_cleared_by_its_tick() {
        set_interval(ms(1), |&interval| {
            mark("t", "interval");
            next_tick(move || interval.clear());
            sleep(ms(3));
        });
    }

    fn a_timeout_from_an_interval_precedes_its_next_call() {
        let mut count = 0;
        set_interval(ms(5), move |interval| {
            count += 1;
            log("t", format!("interval {count}"));
            set_timeout(ms(5), says("t", "timeout"));
            if count == 3 {
                interval.clear();
            }
        });
    }

    fn unref_of_timers() {
        let never = set_timeout(ms(600_000), says("t", "never")).unref();
        set_interval(ms(600_000), |_| log("t", "never")).unref();
        set_timeout(ms(1), says("t", "carried")).unref();
        let held = set_timeout(ms(5), || {
            log("t", "held");
            set_timeout(ms(600_000), says("t", "too late")).unref();
        });
        held.unref().reref();
        log("t", format!("{} {}", never.has_ref(), held.has_ref()));
    }

    fn unref_of_a_lone_immediate() {
        log("t", set_immediate(says("t", "never")).unref().has_ref().to_string());
    }

    fn unref_of_immediates() {
        set_immediate(says("t", "carried")).unref();
        set_immediate(|| {
            log("t", "held");
            set_immediate(says("t", "too late")).unref();
        });
    }
}
