//! Bytes to and from children.

use std::io::ErrorKind;

use uvtask::block_on;
use uvtask::process::{Command, IntoStdio, Stdio};

use crate::kit::{pattern, printed, read_all, sh};
use crate::support::os::set_disposition;
use crate::support::{isolated, run};

const LARGE: usize = 10 << 20;

#[test]
fn a_child_can_open_its_streams_by_name() {
    let script = "cat /dev/stdin >/dev/stdout; echo error >/dev/stderr";
    let mut command = sh(script);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    run(async move {
        let mut child = command.spawn().unwrap();
        let input = child.stdin.take().unwrap();
        input.send("in\n").await.unwrap();
        // Opening a pipe by name may wait for a writer, so ours stays until then.
        let line = child.stdout.as_ref().unwrap().read_line(80).await.unwrap();
        assert_eq!(line.as_deref(), Some("in"));
        drop(input);
        assert_eq!(child.wait_with_output().await.unwrap().stderr, b"error\n");
    });
}

#[test]
fn large_output_on_both_streams_arrives_whole() {
    let (file, data) = (tempfile::NamedTempFile::new().unwrap(), pattern(LARGE));
    std::fs::write(&file, &data).unwrap();
    for script in ["cat $0; cat $0 >&2", "cat $0 >&2; cat $0", "cat $0 & cat $0 >&2"] {
        let output = run(sh(script).arg(file.path()).output()).unwrap();
        assert!(output.status.success() && output.stdout == data && output.stderr == data);
    }
}

#[test]
fn output_can_be_read_after_the_child_has_ended() {
    run(async {
        let child = sh("echo left").stdout(Stdio::piped()).spawn().unwrap();
        assert!(child.wait().await.unwrap().success());
        assert_eq!(read_all(child.stdout.as_ref().unwrap()).await, b"left\n");
    });
}

#[test]
fn large_input_goes_through_cat_however_it_is_ended() {
    for ending in ["shutdown", "close", "drop", "wait_with_output"] {
        let mut child =
            Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let input = child.stdin.take().unwrap();
        let sent = input.send(pattern(LARGE));
        match ending {
            "shutdown" => input.shutdown().detach(),
            "close" => input.close().detach(),
            "drop" => drop(input),
            _ => child.stdin = Some(input),
        }
        let output = run(child.wait_with_output()).unwrap();
        assert!(output.status.success() && output.stdout == pattern(LARGE), "{ending}");
        run(sent).unwrap();
    }
}

#[test]
fn two_children_form_a_pipeline() {
    let mut first = sh("read go; seq 100000").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let first = first.as_mut().unwrap();
    let second = sh("echo ready; exec wc -l")
        .stdin(first.stdout.take().unwrap())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let go = first.stdin.take().unwrap();
    run(async move {
        // The second finds the pipe empty, which it survives only if that is blocking.
        second.stdout.as_ref().unwrap().read_line(80).await.unwrap();
        uvtask::time::sleep(crate::support::ms(30)).await;
        go.send("\n").await.unwrap();
        assert_eq!(second.wait_with_output().await.unwrap().stdout, b"100000\n");
    });
}

#[test]
fn a_pipe_that_a_child_was_given_goes_on_working() {
    run(async {
        let (reader, writer) = uvtask::io::pipe().unwrap();
        assert!(sh("printf child").stdout(writer.clone()).status().await.unwrap().success());
        // More than fits, on a descriptor that may now be blocking.
        writer.send(pattern(1 << 20)).detach();
        drop(writer);
        assert!(read_all(&reader).await == [&b"child"[..], &pattern(1 << 20)].concat());
    });
}

#[test]
fn a_pipe_with_bytes_queued_loses_none_when_it_is_offered() {
    run(async {
        let (reader, writer) = uvtask::io::pipe().unwrap();
        writer.send(pattern(1 << 20)).detach();
        let refusals = [
            (&writer).into_stdio().err(),
            Command::new("true").stdout(&writer).status().await.err(),
            Command::new("true").fd(5, &writer).status().await.err(),
        ];
        // It has to be flushed first only where it cannot be opened anew.
        let expected = std::env::var_os("UVTASK_PORTABLE").map(|_| ErrorKind::InvalidInput);
        assert_eq!(refusals.map(|refusal| refusal.map(|error| error.kind())), [expected; 3]);
        drop(writer);
        assert!(read_all(&reader).await == pattern(1 << 20));
    });
}

#[test]
fn files_and_unix_sockets_are_streams_too() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let output = uvtask::fs::File::create(file.path()).wait().unwrap();
    let (ours, theirs) = uvtask::net::UnixStream::pair().unwrap();
    let status = Command::new("cat").stdin(theirs).stdout(output).status();
    ours.send("by socket").detach();
    ours.shutdown().detach();
    assert!(run(status).unwrap().success());
    let input = uvtask::fs::File::open(file.path()).wait().unwrap();
    assert_eq!(printed(Command::new("cat").stdin(input)), "by socket");
}

#[test]
fn writing_to_a_child_that_has_gone_is_an_error() {
    isolated(|| {
        set_disposition(libc::SIGPIPE, libc::SIG_DFL);
        // The large write is under way on the loop when the child goes.
        for (script, is_gone) in [("exit", true), ("read line", false)] {
            let mut child = sh(script).stdin(Stdio::piped()).spawn().unwrap();
            let input = child.stdin.take().unwrap();
            if is_gone {
                block_on(child.wait()).unwrap();
            }
            let error = input.send(pattern(if is_gone { 1 } else { 1 << 20 })).wait().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::BrokenPipe, "{script}");
        }
    });
}
