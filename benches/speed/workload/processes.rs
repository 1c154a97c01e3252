//! Child processes, one at a time. The reading is the time for one, in milliseconds.

use std::io;

use super::timed;
use crate::sample::Sample;
use crate::system::System;
use crate::window::{Timing, Window};

pub(crate) const OUTPUT_LEN: usize = 1 << 20;

pub(super) async fn wait_for_status<S: System>(timing: Timing) -> io::Result<Sample> {
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let (status, millis) = timed(S::status("true")).await?;
        assert!(status.success(), "the child failed");
        window.record(millis);
    }
    Ok(window.finish())
}

pub(super) async fn collect_output<S: System>(timing: Timing) -> io::Result<Sample> {
    let expected = vec![0; OUTPUT_LEN];
    let arguments = ["-c", &OUTPUT_LEN.to_string(), "/dev/zero"];
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let (output, millis) = timed(S::output("head", &arguments)).await?;
        assert!(output.status.success() && output.stderr.is_empty(), "the child failed");
        assert!(output.stdout == expected, "the child's output is wrong");
        window.record(millis);
    }
    Ok(window.finish())
}
