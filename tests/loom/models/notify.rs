use std::pin::pin;
use std::sync::Arc;

use super::beside;
use crate::executor::{block_on, model, poll_once, waiting};
use crate::sync::notify::Notify;

#[test]
fn a_dropped_wait_passes_a_single_notification_on() {
    model(|| {
        let notify = Arc::new(Notify::new());
        let (first, second, third) =
            (waiting(notify.notified()), notify.notified(), notify.notified());
        let notifying = beside(&notify, |notify| notify.notify_one());
        drop(first);
        block_on(second);
        assert!(notifying.join());
        assert!(poll_once(pin!(third)).is_pending());
    });
}

#[test]
fn a_dropped_wait_keeps_a_notification_of_all() {
    model(|| {
        let notify = Arc::new(Notify::new());
        let (first, second) = (notify.notified(), notify.notified());
        let notifying = beside(&notify, |notify| notify.notify_all());
        block_on(second);
        let late = notify.notified();
        drop(first);
        notifying.join();
        assert!(poll_once(pin!(late)).is_pending());
    });
}

#[test]
fn two_notifications_wake_two() {
    model(|| {
        let notify = Arc::new(Notify::new());
        let waits = [notify.notified(), notify.notified()];
        let notifying = [(); 2].map(|()| beside(&notify, |notify| notify.notify_one()));
        waits.into_iter().rev().for_each(block_on);
        assert_eq!(notifying.map(|thread| thread.join()), [true; 2]);
    });
}
