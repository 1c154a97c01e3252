//! The forms that `select!` takes. None of them may draw a warning.
#![deny(warnings)]

use std::future::{IntoFuture, Ready, pending, ready};
use std::pin::pin;
use std::rc::Rc;

use uvtask::{block_on, select, spawn, yield_now};

use crate::kit::{hold, panic_of};
use crate::probes::{Tally, after_yields};
use crate::support::{run, watched};

/// Spawns `future`, which proves it `Send`.
fn spawned<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    run(spawn(future))
}

#[test]
fn biased_takes_the_first_ready_arm() {
    spawned(async {
        for _ in 0..100 {
            let winner = select! {
                biased;
                n = pending() => n,
                n = ready(1) => n,
                n = ready(2) => n,
            };
            assert_eq!(winner, 1);
        }
    });
}

#[test]
fn guards_come_first_and_a_disabled_arm_is_not_evaluated() {
    spawned(async {
        let mut log = Vec::new();
        let mut note = |what, value: bool| {
            log.push(what);
            value
        };
        let winner = select! {
            biased;
            _ = ready(note("future 0", true)), if note("guard 0", false) => 0,
            _ = ready(note("future 1", true)), if note("guard 1", true) => 1,
            _ = ready(note("future 2", true)), if note("guard 2", false) => 2,
        };
        assert_eq!((winner, log), (1, vec!["guard 0", "guard 1", "guard 2", "future 1"]));
    });
}

#[test]
fn default_runs_only_if_no_arm_is_ready() {
    spawned(async {
        assert_eq!(select! { n = ready(1) => n, default => 0 }, 1);
        assert_eq!(select! { n = after_yields(1, 1) => n, default => 0 }, 0);
        assert_eq!(select! { default => 0, n = ready(1) => n }, 1);
        assert_eq!(select! { n = ready(1), if false => n, default => 0 }, 0);
        assert_eq!(select! { Some(n) = ready(None) => n, default => 0 }, 0);
        assert_eq!(select! { default => 0 }, 0);
    });
}

#[test]
fn else_runs_only_once_every_arm_is_disabled() {
    spawned(async {
        for last in [Some(2), None] {
            let winner = select! {
                n = ready(1), if false => n,
                Some(n) = ready(None) => n,
                Some(n) = after_yields(3, last) => n,
                else => 0,
            };
            assert_eq!(winner, last.unwrap_or(0));
        }
        assert_eq!(select! { else => 0 }, 0);
    });
}

#[test]
fn it_panics_if_every_arm_is_disabled() {
    let message = watched(|| {
        panic_of(|| {
            block_on(async {
                select! {
                    () = ready(()), if false => {}
                    Some(()) = after_yields(1, None) => {}
                }
            })
        })
    });
    assert!(message.contains("every arm of select! is disabled"), "{message}");
}

#[test]
fn patterns_bind_as_in_a_match() {
    struct Pair {
        name: String,
        count: u8,
    }

    spawned(async {
        let word = || ready(String::from("a"));
        assert_eq!(select! { mut s = word() => { s.push('b'); s } }, "ab");
        assert_eq!(select! { ref s = word() => s.len() }, 1);
        assert_eq!(select! { Some(mut s) = ready(Some(vec![1])) => s.pop() }, Some(1));
        assert_eq!(select! { Ok(n) | Err(n) = ready(Err::<u8, u8>(4)) => n }, 4);
        assert_eq!(select! { n @ 1..=5 = ready(9) => n, n @ 6.. = ready(7) => n }, 7);
        assert_eq!(select! { [first, ..] = ready([1, 2]) => first }, 1);
        assert_eq!(select! { &n = ready(&3) => n }, 3);
        assert_eq!(select! { None = ready(Some(1)) => 1, else => 0 }, 0);
        let mut slot = Some(1);
        select! { Some(n) = ready(&mut slot) => *n += 1 }
        assert_eq!(slot, Some(2));
        let pair = ready(Pair { name: "p".into(), count: 2 });
        assert_eq!(select! { Pair { name, ref count } = pair => format!("{name}{count}") }, "p2");
    });
}

#[test]
fn a_refused_output_is_dropped_once_and_at_once() {
    spawned(async {
        let dropped = Tally::default();
        select! {
            (_guard, true) = ready((dropped.guard(), false)) => unreachable!(),
            () = dropped.reaches(1) => {}
        }
        assert_eq!(dropped.get(), 1);
    });
}

#[test]
fn commas_after_blocks_are_optional() {
    spawned(async {
        for wanted in 0..5 {
            let mut seen = Vec::new();
            select! {
                n = ready(0), if wanted == 0 => { seen.push(n); }
                n = ready(1), if wanted == 1 => { seen.push(n); },
                (n, _) = ready((2, ())), if wanted == 2 => seen.push(n),
                n = ready(3), if wanted == 3 => { seen.push(n); }
                else => { seen.push(4); }
            }
            assert_eq!(seen, [wanted]);
        }
    });
}

#[test]
fn handlers_steer_the_code_around_them() {
    async fn sum(words: &[&str]) -> Result<u32, std::num::ParseIntError> {
        let (mut words, mut sum) = (words.iter().copied(), 0);
        'words: loop {
            let word = words.next();
            sum += select! {
                biased;
                None = ready(word) => break,
                Some("skip") = ready(word) => continue,
                Some("stop") = ready(word) => break 'words,
                Some("zero") = ready(word) => return Ok(0),
                Some(word) = ready(word) => after_yields(1, word.parse::<u32>()).await?,
            };
        }
        Ok(sum)
    }

    assert_eq!(spawned(sum(&["1", "skip", "2"])), Ok(3));
    assert_eq!(spawned(sum(&["1", "stop", "2"])), Ok(1));
    assert_eq!(spawned(sum(&["1", "zero"])), Ok(0));
    assert!(spawned(sum(&["1", "x"])).is_err());
}

#[test]
fn futures_are_dropped_before_the_handler_which_may_borrow_what_they_did() {
    spawned(async {
        let (dropped, mut list) = (Tally::default(), Vec::new());
        select! {
            () = hold(dropped.guard()) => list.clear(),
            () = async { list.push(0) } => list.push(dropped.get()),
        }
        assert_eq!(list, [0, 1]);
    });
}

#[test]
fn a_future_may_borrow_a_temporary() {
    async fn length(text: &str) -> usize {
        yield_now().await;
        text.len()
    }

    spawned(async {
        assert_eq!(select! { n = length(&"ab".repeat(2)) => n }, 4);
    });
}

#[test]
fn a_guards_temporary_does_not_live_across_the_wait() {
    spawned(async {
        let flag = std::sync::Mutex::new(true);
        let is_free = select! {
            is_free = async { flag.try_lock().is_ok() }, if *flag.lock().unwrap() => is_free,
        };
        assert!(is_free);
    });
}

#[test]
fn selects_nest_in_arms_and_in_handlers() {
    let sum = spawned(async {
        select! {
            outer = async { select! { n = after_yields(2, 1) => n, n = pending() => n } } => {
                select! { inner = after_yields(1, 10), if outer == 1 => outer + inner }
            }
            () = pending() => 0,
        }
    });
    assert_eq!(sum, 11);
}

#[test]
fn a_pinned_future_keeps_its_progress_between_rounds() {
    spawned(async {
        let (mut slow, mut rounds) = (pin!(after_yields(5, "done")), 0);
        let word = loop {
            select! {
                word = &mut slow => break word,
                default => rounds += 1,
            }
        };
        assert_eq!((word, rounds), ("done", 5));
    });
}

#[test]
fn arms_need_be_neither_futures_nor_send_and_may_use_any_name() {
    struct Seven;

    impl IntoFuture for Seven {
        type Output = u8;
        type IntoFuture = Ready<u8>;

        fn into_future(self) -> Ready<u8> {
            ready(7)
        }
    }

    block_on(async {
        let (chosen, is_match, is_enabled) = (Rc::new(1), 2, true);
        let sum = select! {
            output = Seven, if is_enabled => output + *chosen + is_match,
            () = hold(chosen.clone()) => 0,
        };
        assert_eq!(sum, 10);
    });
}

#[test]
fn it_takes_fifty_arms() {
    macro_rules! pick {
        ($wanted:ident: $($n:literal)*) => { select! { $(n = ready($n), if $wanted == $n => n,)* } };
    }

    spawned(async {
        for wanted in 0..50 {
            let winner = pick!(wanted:
                0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24
                25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49
            );
            assert_eq!(winner, wanted);
        }
    });
}
