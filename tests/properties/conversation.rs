//! One seed's run: a few connections at once, each with a party at either end.

use std::thread;

use fastrand::Rng;

use crate::executors::{Executor, Running};
use crate::ledger::Pen;
use crate::opening::{End, Medium};
use crate::{callbacks, verdict, with_futures};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Interface {
    OwnFutures,
    ForeignFutures,
    Callbacks,
}

pub(crate) fn converse(random: &mut Rng, interfaces: &[Interface]) {
    thread::scope(|scope| {
        for _ in 0..random.usize(1..=4) {
            let mut random = random.fork();
            scope.spawn(move || over_one_connection(&mut random, interfaces));
        }
    });
}

fn over_one_connection(random: &mut Rng, interfaces: &[Interface]) {
    let medium = Medium::pick(random);
    let interfaces = [(); 2].map(|()| interfaces[random.usize(..interfaces.len())]);
    let ends = medium.open(&mut random.fork(), interfaces[0]);
    let pens = Pen::pair();
    let mut parties = Vec::new();
    for (side, end) in ends.into_iter().enumerate() {
        parties.extend(start(interfaces[side], end, pens[side].clone(), random.fork()));
    }
    parties.into_iter().for_each(Running::join);
    let faults = verdict::faults(&pens[0].ledger(), medium);
    assert!(faults.is_empty(), "{medium:?} between {interfaces:?}: {faults:#?}");
}

fn start(interface: Interface, end: End, pen: Pen, random: Rng) -> Vec<Running> {
    let executors = match interface {
        Interface::OwnFutures => [Executor::Workers, Executor::BlockOn],
        Interface::ForeignFutures => [Executor::Futures, Executor::Tokio],
        Interface::Callbacks => return vec![Running::thread(|| callbacks::play(end, pen, random))],
    };
    with_futures::start(end, &pen, random, &executors)
}
