//! Runs the examples as their users would, with outside clients.

mod support;

use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, thread};

use support::{WATCHDOG, have, succeed};

/// `cargo test` builds the examples beside the folder of the test programs.
fn example(name: &str) -> PathBuf {
    let path = env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(path.exists(), "build the examples first: cargo build --examples");
    path
}

struct Server {
    process: Child,
    address: SocketAddr,
}

impl Server {
    fn start(name: &str, arguments: &[&str]) -> Self {
        let mut command = Command::new(example(name));
        command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let address = line.trim().trim_start_matches("listening on ").parse().unwrap();
        Self { process, address }
    }

    fn echo() -> Self {
        Self::start("echo_server", &["127.0.0.1:0"])
    }

    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(WATCHDOG)).unwrap();
        stream
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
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
    // SAFETY: it signals this test's own child, which has not been waited for.
    assert_eq!(unsafe { libc::kill(server.process.id() as libc::pid_t, libc::SIGINT) }, 0);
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
