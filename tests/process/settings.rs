//! Arguments, environment, directory and identity.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;

use uvtask::process::{Child, Command, Stdio};

use crate::kit::{Echo, printed, sh};
use crate::support::run;

#[test]
fn arguments_arrive_as_they_are() {
    let arguments: [&[u8]; 8] =
        [b"a  b", b"", b"'one' \"two\"", b"$HOME `id`", b"*", b"a;b|c\\", b"\n", b"\xff\xfe"];
    let mut command = Command::new("printf");
    command.arg("%s\\0").args(arguments.map(OsStr::from_bytes));
    let expected = arguments.map(|argument| [argument, b"\0"].concat()).concat();
    assert_eq!(run(command.output()).unwrap().stdout, expected);
}

#[test]
fn a_nul_is_refused_wherever_it_is() {
    let settings: [fn(&mut Command) -> &mut Command; 5] = [
        |command| command.arg("a\0b"),
        |command| command.arg0("a\0b"),
        |command| command.env("a\0b", "c"),
        |command| command.env("a", "b\0c"),
        |command| command.current_dir("/\0"),
    ];
    for (index, set) in settings.into_iter().enumerate() {
        let error = set(&mut Command::new("true")).spawn().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "setting {index}");
    }
    assert_eq!(Command::new("true\0").spawn().unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn arg0_is_the_name_that_the_program_sees() {
    assert_eq!(printed(sh("echo $0").arg0("alias")), "alias\n");
}

#[test]
fn the_environment_is_inherited_and_can_be_changed() {
    let mut command = Command::new("/usr/bin/env");
    let has_path = |text: String| text.lines().any(|line| line.starts_with("PATH="));
    assert!(has_path(printed(&mut command)));
    assert!(!has_path(printed(command.env_remove("PATH"))));
    assert_eq!(printed(command.env_clear()), "");
    command.env("A", "1 $2").envs([("B", ""), ("C", "3")]).env_remove("C");
    assert_eq!(printed(&mut command), "A=1 $2\nB=\n");
}

#[test]
fn the_directory_is_set() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().canonicalize().unwrap();
    assert_eq!(printed(sh("pwd -P").current_dir(&path)), format!("{}\n", path.display()));
}

#[test]
fn only_root_can_choose_the_user_and_group() {
    for is_detached in [false, true] {
        let mut command = sh("id -u; id -g; id -G");
        command.uid(12345).gid(23456).current_dir("/").detached(is_detached);
        // SAFETY: it has no preconditions.
        if unsafe { libc::geteuid() } == 0 {
            assert_eq!(printed(&mut command), "12345\n23456\n23456\n");
        } else {
            assert_eq!(command.spawn().unwrap_err().kind(), ErrorKind::PermissionDenied);
        }
    }
}

#[test]
fn settings_made_on_stds_command_apply() {
    let mut command = sh("echo $A");
    command.as_std_mut().env("A", "through std");
    assert_eq!(printed(&mut command), "through std\n");
}

#[test]
fn output_keeps_what_was_chosen_and_leaves_the_command_as_it_was() {
    let mut command = sh("cat; echo out; echo error >&2; exit 3");
    let output = run(command.output()).unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert_eq!((&*output.stdout, &*output.stderr), (&b"out\n"[..], &b"error\n"[..]));
    let output = run(command.stdout(Stdio::null()).output()).unwrap();
    assert_eq!((&*output.stdout, &*output.stderr), (&b""[..], &b"error\n"[..]));

    let mut command = Command::new("true");
    assert_eq!(printed(&mut command), "");
    let child = command.spawn().unwrap();
    assert!(child.stdin.is_none() && child.stdout.is_none() && child.stderr.is_none());
}

#[test]
fn the_id_is_the_childs_own() {
    let child = sh("echo $$").stdout(Stdio::piped()).spawn().unwrap();
    let expected = format!("{}\n", child.id());
    assert_eq!(run(child.wait_with_output()).unwrap().stdout, expected.as_bytes());
}

#[test]
fn the_types_print_and_cross_threads() {
    fn debug(value: &(impl std::fmt::Debug + Send + Sync)) -> String {
        format!("{value:?}")
    }
    let (child, _echo): (Child, _) = Echo::spawn();
    assert_eq!(debug(&child), format!("Child {{ id: {}, status: None }}", child.id()));
    assert_eq!(debug(&sh("a b")), r#""sh" "-c" "a b""#);
}
