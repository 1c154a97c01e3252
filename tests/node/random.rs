//! Random nestings of timers, immediates and ticks.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use uvtask::callback::{Handle, next_tick, set_immediate, set_timeout};

use crate::support::ms;
use crate::trace::{compare_with_input, log};

const SEEDS: u64 = 400;
const CALLBACKS: usize = 60;

/// What each callback does, and to which other. The first is the script.
type Bodies = Vec<Vec<(&'static str, usize)>>;

/// Plays the program as it writes it, so as never to let a timer race an immediate. All timers take 1 ms, and so
/// keep their order.
fn generate(seed: u64) -> Bodies {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bodies: Bodies = vec![Vec::new()];
    let [mut ticks, mut timers, mut immediates] = [const { VecDeque::new() }; 3];
    // Immediates from this one on wait for the next turn, where a timer may or may not be due.
    let mut next_turn = 0;
    let mut is_tick = false;
    let mut id = 0;
    loop {
        for _ in 0..random.usize(usize::from(id == 0) * 3..6) {
            let new = bodies.len();
            let may_time = immediates.iter().all(|&other| other < next_turn);
            let (op, queue) = match random.u8(..12) {
                0..3 => ("tick", &mut ticks),
                // Even a timer's own timer can beat its immediate, when Node is slow.
                3..6 if timers.is_empty() => ("immediate", &mut immediates),
                6..9 if may_time => ("timeout", &mut timers),
                // Node picks the next timer before it runs ticks, so a refresh there may come too late.
                9 if may_time && !is_tick => ("refresh", &mut timers),
                10 => ("clearTimeout", &mut timers),
                11 => ("clearImmediate", &mut immediates),
                _ => continue,
            };
            if matches!(op, "tick" | "immediate" | "timeout") {
                if new < CALLBACKS {
                    queue.push_back(new);
                    bodies.push(Vec::new());
                    bodies[id].push((op, new));
                }
            } else if let Some(other) = queue.remove(random.usize(..queue.len().max(1))) {
                queue.extend((op == "refresh").then_some(other));
                bodies[id].push((op, other));
            }
        }
        is_tick = !ticks.is_empty();
        id = if let Some(tick) = ticks.pop_front() {
            tick
        } else if let Some(immediate) = immediates.pop_front() {
            if immediate >= next_turn {
                next_turn = bodies.len();
            }
            immediate
        } else if let Some(timer) = timers.pop_front() {
            timer
        } else {
            return bodies;
        };
    }
}

struct Program {
    who: String,
    bodies: Bodies,
    handles: RefCell<HashMap<usize, Handle>>,
}

fn call(program: &Rc<Program>, id: usize) {
    log(&program.who, id.to_string());
    let mut handles = program.handles.borrow_mut();
    for &(op, other) in &program.bodies[id] {
        let program = Rc::clone(program);
        let callback = move || call(&program, other);
        match op {
            "tick" => _ = next_tick(callback),
            "immediate" => _ = handles.insert(other, set_immediate(callback)),
            "timeout" => _ = handles.insert(other, set_timeout(ms(other as u64 % 2), callback)),
            "refresh" => _ = handles[&other].refresh(),
            _ => handles[&other].clear(),
        }
    }
}

#[test]
fn nestings() {
    let programs: Vec<_> = (0..SEEDS).map(generate).collect();
    assert!(programs.iter().map(Vec::len).sum::<usize>() > 10_000, "the programs are trivial");
    let input = serde_json::to_string(&programs).unwrap();
    compare_with_input("random", "nestings", "tcp", &input, || {
        for (seed, bodies) in programs.into_iter().enumerate() {
            let who = format!("seed {seed}");
            call(&Rc::new(Program { who, bodies, handles: RefCell::default() }), 0);
        }
    });
}
