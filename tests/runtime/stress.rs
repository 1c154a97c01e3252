//! A hunt for lost wake-ups. Threads make short exchanges, and then all fall silent for about as
//! long as the runtime takes to go to sleep. No thread comes back until the others are done, so
//! nothing rescues a lost wake-up: it is a hang. `UVTASK_TEST_SEED` picks another sequence.

use std::sync::{Barrier, mpsc};
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;
use futures_lite::future::block_on as foreign_block_on;
use uvtask::prelude::*;
use uvtask::time::sleep;
use uvtask::{Priority, Promise, Task, block_on, spawn, spawn_blocking, spawn_with, yield_now};

use crate::kit::*;

const THREADS: u64 = 3;
const ROUNDS: u32 = 60;

/// One of the ways to get `token` back through the runtime.
fn errand(random: &mut Rng, token: u32) -> Task<u32> {
    let pause = Duration::from_micros(random.u64(..1500));
    match random.u8(..9) {
        0 => spawn(async move { token }),
        1 => spawn(sleep(pause)).map(move |()| token),
        2 => spawn_blocking(move || token),
        3 => spawn_with(Priority::new(random.u8(..=8)), yield_now()).map(move |()| token),
        4 => spawn(async move { spawn(async move { token }).wait() }),
        5 => spawn(async move { block_on(hold(()).timeout(pause)).map_or(token, |()| 0) }),
        6 => spawn(sleep(HOUR)).cancel().map(move |_| token),
        7 => spawn(ping_pong(token)),
        _ => {
            let (promise, task) = Promise::new();
            thread::spawn(move || {
                thread::sleep(pause);
                promise.resolve(token)
            });
            task.map(Result::unwrap)
        }
    }
}

async fn ping_pong(mut token: u32) -> u32 {
    for _ in 0..5 {
        let [(ping, pinged), (pong, ponged)] = [Promise::new(), Promise::new()];
        pinged.map(move |token| pong.resolve(token.unwrap())).detach();
        ping.resolve(token).unwrap();
        token = ponged.await.unwrap();
    }
    token
}

/// One of the ways to take a result, with and without the runtime's help.
fn take(random: &mut Rng, task: Task<u32>) -> u32 {
    match random.u8(..4) {
        0 => task.wait(),
        1 => block_on(task),
        2 => foreign_block_on(task),
        _ => {
            let (sender, receiver) = mpsc::channel();
            task.map(move |token| sender.send(token)).detach();
            next(&receiver)
        }
    }
}

fn take_part(seed: u64, member: u64, barrier: &Barrier) {
    // The same for all members, so that they come back together.
    let mut gaps = Rng::with_seed(seed);
    let mut random = Rng::with_seed(seed * 100 + member);
    for round in 1..=ROUNDS {
        for _ in 0..random.u8(..4) {
            let task = errand(&mut random, round);
            assert_eq!(take(&mut random, task), round);
        }
        barrier.wait();
        thread::sleep(Duration::from_micros(gaps.u64(7_500..30_000)));
    }
}

fn hunt(workers: usize) {
    with_workers(workers, || {
        let seed = env::var("UVTASK_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
        let seed = seed * 10 + workers as u64;
        let barrier = &Barrier::new(THREADS as usize);
        thread::scope(|scope| {
            for member in 0..THREADS {
                scope.spawn(move || take_part(seed, member, barrier));
            }
        });
    });
}

#[test]
fn no_wake_up_is_lost_with_one_worker() {
    hunt(1);
}

#[test]
fn no_wake_up_is_lost_with_two_workers() {
    hunt(2);
}

#[test]
fn no_wake_up_is_lost_with_eight_workers() {
    hunt(8);
}
