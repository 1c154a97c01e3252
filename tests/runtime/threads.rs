//! The runtime's threads: their names, and when they start and end.

use std::thread;

use uvtask::time::sleep;
use uvtask::{Config, Priority, Promise, Task, spawn, spawn_blocking, spawn_with};

use crate::kit::*;
use crate::support::{eventually, isolated, ms, run};

/// As the kernel has it, cut to 15 bytes.
const DEDICATED: &str = "uvtask-dedicate";

fn dedicated<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> Task<T> {
    spawn_with(Priority::DEDICATED, future)
}

fn await_thread_count(prefix: &str, count: usize) {
    eventually(&format!("{count} of {prefix}"), || count_threads(prefix) == count);
}

#[test]
fn threads_are_named_by_role() {
    with_workers(1, || {
        let mut names = block_together(2);
        names.sort();
        assert_eq!(names, ["uvtask-spare", "uvtask-worker"]);
        assert_eq!(spawn_blocking(thread_name).wait(), "uvtask-blocking");
        assert_eq!(dedicated(async { thread_name() }).wait(), "uvtask-dedicated");
        await_thread_count("uvtask-loop", 1);
    });
}

#[test]
fn workers_start_on_demand() {
    with_workers(64, || {
        uvtask::block_on(sleep(ms(1)));
        assert_eq!(count_threads("uvtask-worker"), 0);
        spawn(async {}).wait();
        assert!((1..32).contains(&count_threads("uvtask-worker")));
    });
}

#[test]
fn spares_retire_and_come_back_when_needed() {
    with_workers(2, || {
        block_together(20);
        eventually("only two threads are left to run tasks", || {
            count_threads("uvtask-worker") + count_threads("uvtask-spare") == 2
        });
        assert_eq!(block_together(5).len(), 5);
    });
}

#[test]
fn without_spares_a_silent_worker_is_not_reported() {
    configured(single_file(), || {
        let heard = listen_to_hook();
        let (pass, gate) = gate();
        spawn(async { pass() }).detach();
        gate.await_arrival();
        let late = spawn(async {});
        eventually("it is noticed", || uvtask::metrics().blocked_workers == 1);
        // Time for a report to come.
        thread::sleep(ms(50));
        gate.open();
        late.wait();
        assert_eq!(heard.try_recv().ok(), None);
    });
}

#[test]
fn at_the_cap_of_spares_the_hook_hears_and_tasks_wait_their_turn() {
    configured(Config::new().workers(1).max_spare_threads(2), || {
        let heard = listen_to_hook();
        let gates = [(); 3].map(|()| {
            let (pass, gate) = gate();
            spawn(async { pass() }).detach();
            gate.await_arrival();
            gate
        });
        let late = spawn(async { 1 });
        assert!(next(&heard).contains("all 3 workers and spares are blocked"));
        assert!(!late.is_finished());
        assert_eq!(count_threads("uvtask-spare"), 2);
        let [first, _second, _third] = gates;
        first.open();
        assert_eq!(late.wait(), 1);
    });
}

#[test]
fn a_dedicated_task_keeps_its_thread_across_awaits() {
    let [first, second] = [(); 2].map(|()| {
        dedicated(async {
            let before = thread::current().id();
            sleep(ms(1)).await;
            spawn(async {}).await;
            assert_eq!(thread::current().id(), before);
            before
        })
    });
    assert_ne!(run(first), run(second));
}

#[test]
fn dedicated_tasks_block_without_taking_a_worker() {
    configured(single_file(), || {
        let gates = [(); 3].map(|()| {
            let (pass, gate) = gate();
            dedicated(async { pass() }).detach();
            gate
        });
        gates.iter().for_each(Gate::await_arrival);
        assert_eq!(spawn(async { 1 }).wait(), 1);
    });
}

#[test]
fn the_map_of_a_dedicated_task_runs_on_a_worker() {
    assert!(is_worker(&run(dedicated(async {}).map(|()| thread_name()))));
}

#[test]
fn a_dedicated_thread_ends_with_its_future_though_the_handle_is_kept() {
    isolated(|| {
        let (promise, go) = Promise::new();
        let task = dedicated(go);
        await_thread_count(DEDICATED, 1);
        promise.resolve(1).unwrap();
        await_thread_count(DEDICATED, 0);
        assert_eq!(task.wait(), Ok(1));
    });
}

#[test]
fn a_dedicated_thread_ends_when_its_task_is_cancelled_or_can_never_wake() {
    isolated(|| {
        for end in [|task: Task<()>| assert_eq!(task.cancel().wait(), None), Task::detach] {
            let task = dedicated(hold(()));
            await_thread_count(DEDICATED, 1);
            end(task);
            await_thread_count(DEDICATED, 0);
        }
    });
}
