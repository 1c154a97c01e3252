//! Which ready arm wins, and the select that is put together at run time.

use std::future::{pending, ready};

use uvtask::{Select, race, race_all, select, try_race};

use crate::kit::{at_once, hold};
use crate::probes::{Tally, after_yields};
use crate::support::run;

const ROUNDS: usize = 20_000;

/// Each of `winners` must win an equal share. The margin is over nine standard deviations.
async fn assert_even<F: Future<Output = usize>>(winners: &[usize], round: impl Fn() -> F) {
    let mut wins = [0_usize; 10];
    for _ in 0..ROUNDS {
        wins[round().await] += 1;
    }
    let share = ROUNDS / winners.len();
    assert!(winners.iter().all(|&arm| wins[arm].abs_diff(share) < share / 5), "{wins:?}");
}

async fn arm(index: usize, winners: &[usize]) -> usize {
    if winners.contains(&index) { index } else { pending().await }
}

/// Neighbours among idle arms would show a select that goes round from a random start.
const LINE_UPS: [&[usize]; 3] = [&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9], &[3, 4], &[0, 9]];

#[test]
fn ready_arms_of_the_macro_win_equally() {
    for winners in LINE_UPS {
        run(assert_even(winners, move || async move {
            select! {
                n = arm(0, winners) => n,
                n = arm(1, winners) => n,
                n = arm(2, winners) => n,
                n = arm(3, winners) => n,
                n = arm(4, winners) => n,
                n = arm(5, winners) => n,
                n = arm(6, winners) => n,
                n = arm(7, winners) => n,
                n = arm(8, winners) => n,
                n = arm(9, winners) => n,
            }
        }));
    }
}

fn select_of(arms: std::ops::Range<usize>, winners: &[usize]) -> Select<'_, usize> {
    arms.fold(Select::new(), |select, index| select.arm(arm(index, winners), |n| n))
}

#[test]
fn ready_arms_of_a_built_select_win_equally() {
    for winners in LINE_UPS {
        run(assert_even(winners, move || async move { select_of(0..10, winners).await.unwrap() }));
    }
}

#[test]
fn nested_arms_have_the_same_chance_as_outer_ones() {
    let all = LINE_UPS[0];
    let nested = move || select_of(0..1, all).nest(select_of(1..10, all)).nest(Select::new());
    run(assert_even(all, move || ready(nested().try_now().unwrap())));
}

#[test]
fn ready_runners_win_races_equally() {
    for winners in LINE_UPS {
        run(assert_even(winners, move || async move {
            race_all((0..10).map(|index| arm(index, winners))).await.unwrap()
        }));
    }
    run(assert_even(&[0, 1], || race(ready(0), ready(1))));
    run(assert_even(&[0, 1], || async {
        try_race(ready(Ok::<_, ()>(0)), ready(Ok(1))).await.unwrap()
    }));
}

#[test]
fn a_biased_select_gives_its_ready_arms_in_order_and_then_none() {
    run(async {
        let mut select = select_of(0..10, LINE_UPS[0]).biased();
        for index in 0..10 {
            assert_eq!((select.len(), (&mut select).await), (10 - index, Some(index)));
        }
        assert!(select.is_empty());
        assert_eq!(select.await, None);
    });
}

#[test]
fn a_select_over_nothing_ends_at_once() {
    assert_eq!(at_once(Select::<u8>::new()), None);
    assert_eq!(Select::<u8>::new().try_now(), None);
}

#[test]
fn try_now_gives_only_what_is_ready() {
    assert_eq!(select_of(0..10, &[]).try_now(), None);
    assert_eq!(select_of(0..10, &[7]).try_now(), Some(7));
}

#[test]
fn only_the_winners_handler_runs_and_its_error_stays_typed() {
    run(async {
        let (handled, dropped) = (Tally::default(), Tally::default());
        let select = Select::new()
            .arm(hold(dropped.guard()), |()| {
                handled.add();
                Ok(())
            })
            .arm(after_yields(3, 7_u8), Err);
        assert_eq!(select.await, Some(Err(7)));
        assert_eq!((handled.get(), dropped.get()), (0, 1));
    });
}

#[test]
fn a_built_select_is_an_arm_of_the_macro() {
    let winner = run(async {
        select! {
            Some(n) = Select::<usize>::new() => n,
            Some(n) = select_of(0..3, &[]) => n,
            n = after_yields(2, 5) => n,
        }
    });
    assert_eq!(winner, 5);
}
