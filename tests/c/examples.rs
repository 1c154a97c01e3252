//! The programs in `examples/c` and in the manual.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use crate::library::{Linkage, Program, ROOT, output};

fn example(name: &str) -> Program {
    Program::build(format!("examples/c/{name}.c"), Linkage::Shared, &[])
}

#[test]
fn the_manuals_first_program_prints_its_line() {
    let manual = fs::read_to_string(format!("{ROOT}/docs/c-api.md")).unwrap();
    let (code, _) = manual.split_once("```c\n").unwrap().1.split_once("```").unwrap();
    let source = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    fs::write(&source, code).unwrap();
    assert_eq!(output(&mut Program::build(&source, Linkage::Shared, &[]).command()), "hello\n");
}

#[test]
fn the_echo_server_answers_the_client_and_ends_on_sigterm() {
    let program = example("echo_server");
    let mut server =
        program.command().args(["127.0.0.1", "0"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let announcement = lines.next().unwrap().unwrap();
    let (_, port) = announcement.rsplit_once(':').unwrap();
    let mut idle = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();

    let reply = output(example("client").command().args(["127.0.0.1", port, "héllo", "60000"]));
    assert_eq!(reply, "héllo\n");

    // SAFETY: it is this test's own child, which has not been reaped.
    assert_eq!(unsafe { libc::kill(server.id() as i32, libc::SIGTERM) }, 0);
    assert_eq!(idle.read(&mut [0]).unwrap(), 0);
    drop(idle);
    assert!(server.wait().unwrap().success());
}

#[test]
fn the_client_gives_up_on_a_silent_server() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port().to_string();
    let client = example("client");
    let ending = client.command().args(["127.0.0.1", &port, "hello", "50"]).output().unwrap();
    let complaint = String::from_utf8(ending.stderr).unwrap();
    assert_eq!(ending.status.code(), Some(1), "{complaint}");
    assert!(complaint.contains("timed out"), "{complaint}");
}

#[test]
fn a_host_runs_callbacks_from_its_own_poll_loop() {
    let printed = output(&mut example("poll_host").command());
    assert_eq!(printed.lines().filter(|line| line.starts_with("tick")).count(), 3, "{printed}");
    assert!(printed.ends_with("done\n"), "{printed}");
}
