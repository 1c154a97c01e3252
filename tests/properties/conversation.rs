//! One seed's run: a few connections at once, each with a party at either end.

use std::thread;

use fastrand::Rng;

use crate::executors::{Executor, Running};
use crate::ledger::Pen;
use crate::opening::{End, Medium, Temper};
use crate::{callbacks, verdict, with_futures};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Interface {
    OwnFutures,
    ForeignFutures,
    Callbacks,
}

pub(crate) fn converse(random: &mut Rng, interfaces: &[Interface]) {
    thread::scope(|scope| {
        for _ in 0..random.usize(4..=8) {
            let mut random = random.fork();
            scope.spawn(move || over_one_connection(&mut random, interfaces));
        }
    });
}

fn over_one_connection(random: &mut Rng, interfaces: &[Interface]) {
    let medium = Medium::pick(random);
    let interfaces = [(); 2].map(|()| interfaces[random.usize(..interfaces.len())]);
    let mut ends = medium.open(&mut random.fork(), interfaces[0]);
    if random.u8(..3) > 0 {
        (ends[0].temper, ends[1].temper) = (Temper::Steady, Temper::Abrupt);
        ends[0].writes &= random.bool();
    }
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
