//! Runs the examples as their users would, with outside clients.

#[path = "support/examples.rs"]
mod examples;
mod support;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use examples::{Server, example};
use support::{WATCHDOG, eventually, have, ms, succeed};

impl Server {
    fn echo() -> Self {
        Self::start("echo_server", &["127.0.0.1:0"])
    }
}

#[test]
fn the_tour_ends_by_itself() {
    let output = succeed(&mut Command::new(example("tour")));
    assert!(output.contains("checked 2000 replies") && output.ends_with("done\n"), "{output}");
}

#[test]
fn nc_gets_its_bytes_back() {
    if !have("nc") {
        return;
    }
    let server = Server::echo();
    let text = "héllo, wörld\r\n".repeat(100_000);
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(text.as_bytes()).unwrap();
    input.rewind().unwrap();
    let port = server.address.port().to_string();
    // Only some `nc`s can half-close, but all give up on an idle connection.
    let output = succeed(Command::new("nc").args(["-w", "5", "127.0.0.1", &port]).stdin(input));
    assert!(output == text, "got {} of {} bytes", output.len(), text.len());
}

#[test]
fn a_node_client_gets_its_bytes_back() {
    const CLIENT: &str = "
        const sent = require('crypto').randomBytes(8 << 20), got = [];
        require('net').connect(process.argv[1], '::1')
            .on('data', chunk => got.push(chunk))
            .on('end', () => console.log(Buffer.concat(got).equals(sent)))
            .end(sent);";
    if have("node") {
        let server = Server::start("echo_server", &["[::1]:0"]);
        let port = server.address.port().to_string();
        assert_eq!(succeed(Command::new("node").args(["-e", CLIENT, &port])), "true\n");
    }
}

#[test]
fn ten_thousand_connections_at_once_get_their_bytes_back() {
    const CLIENTS: u32 = 10_000;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is valid for both calls. The server inherits the raised limit.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit);
        limit.rlim_cur = limit.rlim_cur.max(u64::from(CLIENTS) + 500);
        assert_eq!(
            libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limit),
            0,
            "too few descriptors"
        );
    }
    let server = Server::echo();
    let clients: Vec<_> = (0..CLIENTS).map(|_| server.connect()).collect();
    for round in 0..3 {
        for (id, mut client) in (round * CLIENTS..).zip(&clients) {
            client.write_all(&id.to_le_bytes()).unwrap();
        }
        for (id, mut client) in (round * CLIENTS..).zip(&clients) {
            let mut reply = [0; 4];
            client.read_exact(&mut reply).unwrap();
            assert_eq!(u32::from_le_bytes(reply), id);
        }
    }
}

#[test]
fn the_proxy_carries_bytes_and_the_half_close() {
    let server = Server::echo();
    let upstream = format!("localhost:{}", server.address.port());
    let proxy = Server::start("proxy", &["127.0.0.1:0", &upstream]);
    let client = proxy.connect();
    let sent: Vec<u8> = (0..16 << 20).map(|index| (index % 251) as u8).collect();
    let mut received = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            (&client).write_all(&sent).unwrap();
            client.shutdown(Shutdown::Write).unwrap();
        });
        (&client).read_to_end(&mut received).unwrap();
    });
    assert!(received == sent);
}

#[test]
fn the_proxy_resets_a_client_whose_server_refuses() {
    // The port of a connection's client end is taken, but nothing listens on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let proxy = Server::start("proxy", &["127.0.0.1:0", &holder.local_addr().unwrap().to_string()]);
    let outcome = TcpStream::connect(proxy.address).and_then(|mut client| client.read(&mut [0]));
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::ConnectionReset);
}

#[test]
fn the_udp_echo_answers_datagrams_of_every_size() {
    let server = Server::start("udp_echo", &["127.0.0.1:0"]);
    let client = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    client.set_read_timeout(Some(WATCHDOG)).unwrap();
    for length in [0, 1, 1200, 65_507] {
        let (sent, mut reply) = (vec![length as u8; length], vec![0; 70_000]);
        client.send_to(&sent, server.address).unwrap();
        let length = client.recv(&mut reply).unwrap();
        assert!(reply[..length] == sent);
    }
}

#[test]
fn the_graceful_server_tells_its_clients_and_exits_on_ctrl_c() {
    let mut server = Server::start("graceful", &["127.0.0.1:0"]);
    let mut client = BufReader::new(server.connect());
    let mut text = String::new();
    client.get_ref().write_all(b"hello\r\n").unwrap();
    client.read_line(&mut text).unwrap();
    server.signal(libc::SIGINT);
    client.read_to_string(&mut text).unwrap();
    assert_eq!(text, "hello\nthe server is stopping\n");
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn the_debugging_example_shows_its_hang_and_its_leak() {
    let report = succeed(&mut Command::new(example("debugging")));
    assert_eq!(report.matches("peer ended, readers 0").count(), 2, "{report}");
    let signs = ["open, readers 1", "running on uvtask-worker", "waiting for", "1 blocked"];
    assert!(signs.iter().all(|sign| report.contains(sign)), "{report}");
}

#[test]
fn the_pipeline_loses_nothing_and_holds_its_producer_back() {
    let output = succeed(&mut Command::new(example("pipeline")));
    let peak = output.strip_prefix("sum of 200 squares: 2686700\npeak in flight: ");
    let peak = peak.and_then(|rest| rest.strip_suffix(" of at most 22\n")).expect(&output);
    assert!((1..=22).contains(&peak.parse::<u32>().unwrap()), "{output}");
}

/// A running example, whose output is read line by line.
struct Program {
    process: Child,
    lines: mpsc::Receiver<Vec<u8>>,
}

impl Program {
    fn start(command: &mut Command) -> Self {
        Self::read_up_to(usize::MAX, command)
    }

    /// Closes the pipe after that many lines, as `head` does.
    fn read_up_to(count: usize, command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            output.split(b'\n').take(count).try_for_each(|line| sender.send(line.unwrap()))
        });
        Self { process, lines }
    }

    fn line(&self) -> String {
        String::from_utf8(self.lines.recv_timeout(WATCHDOG).unwrap()).unwrap()
    }

    fn signal(&self, signal: libc::c_int) {
        // SAFETY: it signals this test's own child, which has not been waited for.
        assert_eq!(unsafe { libc::kill(self.process.id() as libc::pid_t, signal) }, 0);
    }

    /// Its exit code, the lines that are left, and its standard error.
    fn end(mut self) -> (Option<i32>, Vec<Vec<u8>>, String) {
        eventually("the example ends", || self.process.try_wait().unwrap().is_some());
        let errors = std::io::read_to_string(self.process.stderr.take().unwrap()).unwrap();
        (self.process.wait().unwrap().code(), self.lines.iter().collect(), errors)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn supervisor(scripts: &[&str]) -> Command {
    let mut command = Command::new(example("supervisor"));
    command.args(scripts.iter().flat_map(|script| ["--", "sh", "-c", script]).skip(1));
    command
}

/// The lines that start with `prefix`, without it.
fn after<'a>(prefix: &str, lines: &'a [Vec<u8>]) -> Vec<&'a [u8]> {
    lines.iter().filter_map(|line| line.strip_prefix(prefix.as_bytes())).collect()
}

/// An orphan may stay a zombie, where nothing reaps it.
fn has_ended(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "))
}

#[test]
fn the_supervisor_relays_every_line_whole_and_in_order() {
    let long = |letter, bytes| format!("head -c {bytes} /dev/zero | tr '\\0' {letter}; echo");
    let (wide, endless) = (long('a', 1 << 20), format!("({}) >&2", long('b', (2 << 20) + 5)));
    let scripts = [r"printf '\377\r\n\nlast'", "seq 20000", &wide, &endless];
    let (code, lines, errors) = Program::start(&mut supervisor(&scripts)).end();
    assert_eq!((code, &*errors, lines.len()), (Some(0), "", 3 + 20_000 + 1 + 3));
    assert_eq!(after("sh.1 | ", &lines), [&b"\xff\r"[..], b"", b"last"]);
    assert!(
        after("sh.2 | ", &lines).into_iter().eq((1..=20_000).map(|n| format!("{n}").into_bytes()))
    );
    assert!(after("sh.3 | ", &lines) == [vec![b'a'; 1 << 20]]);
    assert!(after("sh.4 | ", &lines) == [1 << 20, 1 << 20, 5].map(|length| vec![b'b'; length]));
}

#[test]
fn the_supervisor_backs_off_and_gives_up() {
    let start = Instant::now();
    let mut command = supervisor(&["echo try; exit 3", "echo fine"]);
    let (code, lines, _) = Program::start(command.args(["--", "/no/such/program"])).end();
    assert!(start.elapsed() >= ms(100 + 200 + 400));
    assert_eq!(code, Some(1));
    assert_eq!(after("sh.1 ", &lines), [&b"| try"[..], b"failed: exit status: 3"].repeat(4));
    assert_eq!(after("sh.2 ", &lines), [b"| fine"]);
    assert_eq!(after("program.3 failed: cannot run", &lines).len(), 4);
}

#[test]
fn the_supervisor_succeeds_if_a_restart_does_and_stops_what_was_left_behind() {
    let folder = tempfile::tempdir().unwrap();
    let mut command =
        supervisor(&["test -e tried && exit; touch tried; sleep 100 & echo $!; exit 1"]);
    let program = Program::start(command.current_dir(&folder));
    let orphan = program.line().replace("sh.1 | ", "");
    assert_eq!(program.line(), "sh.1 failed: exit status: 1");
    assert_eq!(program.end(), (Some(0), vec![], String::new()));
    eventually("the orphan ends", || has_ended(&orphan));
}

#[test]
fn the_supervisor_lets_its_children_stop_cleanly() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let script = "trap 'echo bye; exit 0' TERM; (echo ready; exec sleep 100) & wait";
        let program = Program::start(&mut supervisor(&[script]));
        assert_eq!(program.line(), "sh.1 | ready");
        program.signal(signal);
        assert_eq!(program.end(), (Some(0), vec![b"sh.1 | bye".to_vec()], String::new()));
    }
}

#[test]
fn the_supervisor_kills_a_group_that_outlasts_the_grace() {
    let program = Program::start(&mut supervisor(&["trap '' TERM; sleep 100 & echo $!; wait"]));
    let grandchild = program.line().replace("sh.1 | ", "");
    let start = Instant::now();
    program.signal(libc::SIGTERM);
    let (code, lines, _) = program.end();
    assert!(start.elapsed() >= ms(2000));
    assert_eq!((code, lines), (Some(1), vec![b"sh.1 failed: signal: 9 (SIGKILL)".to_vec()]));
    eventually("the grandchild ends", || has_ended(&grandchild));
}

#[test]
fn the_supervisor_stops_everything_when_its_reader_goes() {
    let (code, ..) = Program::read_up_to(1, &mut supervisor(&["yes", "exec sleep 100"])).end();
    assert_eq!(code, Some(1));
}

fn tail(path: &Path) -> Command {
    let mut command = Command::new(example("tail"));
    command.arg(path);
    command
}

#[test]
fn tail_starts_ten_lines_from_the_end_of_a_huge_file() {
    let lines: Vec<_> = (0..12).map(|number| format!("{number} ").repeat(10_000)).collect();
    for ending in ["\n", ""] {
        // The hole before the lines is far too large to read.
        let (file, text) = (tempfile::NamedTempFile::new().unwrap(), lines.join("\n") + ending);
        file.as_file().write_all_at(text.as_bytes(), 1 << 40).unwrap();
        let program = Program::start(&mut tail(file.path()));
        assert!(lines[2..11].iter().all(|line| program.line() == *line));
        file.as_file().write_all_at(b"\n", (1 << 40) + text.len() as u64).unwrap();
        assert!(program.line() == lines[11]);
    }
}

#[test]
fn tail_follows_through_truncation_and_rotation() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let open = || File::options().create(true).append(true).open(&path).unwrap();
    let mut old = open();
    writeln!(old, "first").unwrap();
    let program = Program::start(&mut tail(&path));
    assert_eq!(program.line(), "first");
    writeln!(old, "appended").unwrap();
    assert_eq!(program.line(), "appended");
    old.set_len(0).unwrap();
    writeln!(old, "cut").unwrap();
    assert_eq!(program.line(), "cut");

    // As under logrotate, the writer keeps the old file until after the new one is there.
    fs::rename(&path, folder.path().join("log.1")).unwrap();
    let mut new = open();
    writeln!(old, "late").unwrap();
    assert_eq!(program.line(), "late");
    writeln!(old, "last").unwrap();
    writeln!(new, "new").unwrap();
    assert_eq!([program.line(), program.line()], ["last", "new"]);
}

#[test]
fn tail_ends_quietly_when_its_reader_goes() {
    // With the short line it is idle by then, and with the long one it is writing.
    for length in [1, 1 << 20] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, format!("first\n{}\n", "x".repeat(length))).unwrap();
        let end = Program::read_up_to(1, &mut tail(file.path())).end();
        assert_eq!(end, (Some(0), vec![b"first".to_vec()], String::new()));
    }
}

#[test]
fn tail_names_a_missing_file() {
    let (code, _, errors) = Program::start(&mut tail(Path::new("/no/such/log"))).end();
    assert!(code == Some(1) && errors.contains("/no/such/log"), "{errors}");
}
