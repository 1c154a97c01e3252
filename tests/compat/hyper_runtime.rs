//! The timer and the executor that hyper asks for.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::thread;
use std::time::Instant;

use hyper::rt::{self, Executor as _, Timer as _};
use uvtask::Promise;
use uvtask::compat::{Executor, Timer};

use crate::fixtures::assert_waits;
use crate::support::{WATCHDOG, ms, run};

#[test]
fn sleeps_are_never_early() {
    run(async {
        let start = Instant::now();
        Timer.sleep(ms(5)).await;
        assert!(start.elapsed() >= ms(5));
        Timer.sleep_until(start + ms(15)).await;
        assert!(start.elapsed() >= ms(15));
    });
}

#[test]
fn reset_moves_a_sleep_either_way_and_restarts_one_that_has_ended() {
    run(async {
        let mut sleep = Timer.sleep(2 * WATCHDOG);
        assert_waits(&mut sleep).await;
        for _ in 0..2 {
            let start = Instant::now();
            Timer.reset(&mut sleep, start + ms(1));
            Timer.reset(&mut sleep, start + ms(10));
            sleep.as_mut().await;
            assert!(start.elapsed() >= ms(10));
        }
    });
}

#[test]
fn reset_replaces_another_timers_sleep() {
    struct Never;
    impl rt::Sleep for Never {}
    impl Future for Never {
        type Output = ();
        fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
            Poll::Pending
        }
    }

    let (mut sleep, deadline): (Pin<Box<dyn rt::Sleep>>, _) =
        (Box::pin(Never), Instant::now() + ms(5));
    Timer.reset(&mut sleep, deadline);
    run(sleep);
    assert!(Instant::now() >= deadline);
}

#[test]
fn the_executor_runs_a_future_to_its_end_on_a_worker() {
    let (promise, name) = Promise::new();
    Executor.execute(async move {
        Timer.sleep(ms(1)).await;
        promise.resolve(thread::current().name().unwrap().to_owned()).unwrap();
    });
    assert!(run(name).unwrap().starts_with("uvtask"));
}
