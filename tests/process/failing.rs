//! Children that cannot be started.

use std::fs::File;
use std::io::ErrorKind;

use uvtask::error_name;
use uvtask::process::{Command, Stdio};

use crate::kit::{Echo, MISSING, await_no_children, in_session, printed, set_descriptor_limit, sh};
use crate::support::{eventually, open_descriptors, run};

fn piped(program: &str) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

#[test]
fn errors_name_the_program_and_the_directory() {
    for (program, directory, code) in [
        (MISSING, None, "ENOENT"),
        ("no-such-program-in-path", None, "ENOENT"),
        ("/dev/null", None, "EACCES"),
        ("true", Some("/no/such/directory"), "ENOENT"),
        ("true", Some("/dev/null"), "ENOTDIR"),
    ] {
        let mut command = Command::new(program);
        // A directory in the inherited `PATH` that cannot be searched would change the error.
        command.env("PATH", "/usr/bin:/bin");
        if let Some(directory) = directory {
            command.current_dir(directory);
        }
        let errors =
            [command.spawn().err(), run(command.status()).err(), run(command.output()).err()];
        for error in errors.map(Option::unwrap) {
            let message = error.to_string();
            assert_eq!(error_name(&error), code, "{message}");
            assert!(message.contains(program) && message.contains(directory.unwrap_or("")));
        }
    }
}

#[test]
fn failed_spawns_signal_nobody_and_leak_nothing() {
    in_session(|| {
        let (_, bystander) = Echo::spawn();
        let before = open_descriptors();
        for round in 0..200 {
            let error = piped(MISSING).detached(round % 2 == 0).spawn().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::NotFound);
        }
        assert_eq!(open_descriptors(), before);
        bystander.assert_alive();
        drop(bystander);
        await_no_children();
    });
}

#[test]
fn spawns_with_few_descriptors_left_fail_cleanly() {
    in_session(|| {
        let (_, bystander) = Echo::spawn();
        let before = open_descriptors();
        set_descriptor_limit(128);
        let mut hoard: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
        let mut codes = Vec::new();
        for _ in 0..20 {
            for round in 0..10 {
                let error = piped(MISSING).detached(round % 2 == 0).spawn().unwrap_err();
                codes.push(error_name(&error));
            }
            hoard.pop();
        }
        assert_eq!((codes[0], codes[199]), ("EMFILE", "ENOENT"));
        assert!(codes.iter().all(|code| ["EMFILE", "ENOENT"].contains(code)), "{codes:?}");
        drop(hoard);
        assert_eq!(open_descriptors(), before);
        bystander.assert_alive();
        drop(bystander);
        await_no_children();
    });
}

#[test]
fn a_child_that_starts_with_the_last_descriptors_is_heard_of() {
    in_session(|| {
        assert_eq!(printed(&mut sh("echo warm")), "warm\n");
        let before = open_descriptors();
        set_descriptor_limit(128);
        let mut hoard: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
        let mut outcomes = Vec::new();
        for _ in 0..16 {
            // Not a shell, which needs spare numbers of its own.
            let outcome = [
                Command::new("false").status(),
                piped("false").output().map(|output| output.map(|output| output.status)),
            ];
            outcomes.extend(outcome.map(|task| {
                run(task).map(|status| status.code()).map_err(|error| error.raw_os_error())
            }));
            hoard.pop();
        }
        let allowed = [Ok(Some(1)), Err(Some(libc::EMFILE))];
        assert!(outcomes.iter().all(|outcome| allowed.contains(outcome)), "{outcomes:?}");
        assert!(allowed.iter().all(|outcome| outcomes.contains(outcome)), "{outcomes:?}");
        drop(hoard);
        await_no_children();
        eventually("the descriptors are closed", || open_descriptors() <= before);
    });
}
