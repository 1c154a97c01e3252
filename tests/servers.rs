//! Runs the HTTP, TLS and WebSocket examples as their users would, with outside clients.
#![cfg(feature = "http")]

#[path = "support/examples.rs"]
mod examples;
mod support;

use std::fs;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use async_tungstenite::tungstenite::protocol::CloseFrame;
use async_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use async_tungstenite::tungstenite::{self, Message};
use examples::{Server, example};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use socket2::SockRef;
use support::{eventually, have, succeed, watched};
use tempfile::TempDir;

const ANY_PORT: &str = "127.0.0.1:0";
const PATIENCE: Duration = Duration::from_secs(10);
const GRACE: Duration = Duration::from_secs(5);
const GET: &str = "GET / HTTP/1.1\r\nhost: test\r\n\r\n";
const PREFACE: &str = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

impl Server {
    fn http() -> Self {
        Self::spawn(Command::new(example("http_server")).arg(ANY_PORT).stderr(Stdio::piped()))
    }

    fn url(&self, scheme: &str, path: &str) -> String {
        format!("{scheme}://{}{path}", self.address)
    }

    fn send(&self, text: &str) -> TcpStream {
        let mut client = self.connect();
        client.write_all(text.as_bytes()).unwrap();
        client
    }

    /// A request with half of its body sent. The interim reply proves that the server is at it.
    fn half_a_request(&self) -> TcpStream {
        let head = "POST / HTTP/1.1\r\nhost: test\r\nexpect: 100-continue\r\ncontent-length: 4";
        let mut client = self.send(&format!("{head}\r\n\r\n"));
        assert_eq!(read_through(&client, "\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
        client.write_all(b"ab").unwrap();
        client
    }

    /// Its exit code and its standard error.
    fn end(mut self) -> (Option<i32>, String) {
        eventually("the server ends", || self.process.try_wait().unwrap().is_some());
        let errors = io::read_to_string(self.process.stderr.take().unwrap()).unwrap();
        (self.process.wait().unwrap().code(), errors)
    }
}

/// `tls_server`, with a certificate from an authority of its own.
struct Tls {
    server: Server,
    authority: PathBuf,
    _folder: TempDir,
}

impl Tls {
    fn start() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test authority");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        let certificate = params.signed_by(&key, &issuer).unwrap();

        let folder = tempfile::tempdir().unwrap();
        let save = |name, pem: String| {
            let path = folder.path().join(name);
            fs::write(&path, pem).unwrap();
            path
        };
        let files = [save("cert.pem", certificate.pem()), save("key.pem", key.serialize_pem())];
        let server = Server::spawn(Command::new(example("tls_server")).arg(ANY_PORT).args(files));
        Self { server, authority: save("authority.pem", issuer.pem()), _folder: folder }
    }

    /// Sends `input`, and runs until the server closes.
    fn s_client(&self, protocol: &str, input: &str) -> Command {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        file.rewind().unwrap();
        let mut command = Command::new("openssl");
        command.args(["s_client", "-connect", &self.server.address.to_string(), "-alpn", protocol]);
        command.args(["-ign_eof", "-msg", "-verify_return_error", "-verify_ip", "127.0.0.1"]);
        command.arg("-CAfile").arg(&self.authority).stdin(file);
        command
    }
}

fn read_through(mut client: &TcpStream, end: &str) -> String {
    let mut text = String::new();
    while !text.ends_with(end) {
        let mut byte = [0];
        client.read_exact(&mut byte).expect(&text);
        text.push(byte[0].into());
    }
    text
}

/// The body, then the status and the version.
fn curl(arguments: &[&str]) -> String {
    let options = ["-q", "-sS", "--noproxy", "*", "-w", "%{http_code} %{http_version}"];
    succeed(Command::new("curl").args(options).args(arguments))
}

/// An example's exit code, standard output and standard error.
fn run(name: &str, arguments: &[String]) -> (Option<i32>, String, String) {
    let mut command = Command::new(example(name));
    command.args(arguments);
    let output = watched(move || command.output().unwrap());
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code(), text(output.stdout), text(output.stderr))
}

#[test]
fn each_example_explains_its_arguments() {
    for name in ["http_server", "axum_app", "tls_server", "websocket_echo", "fetch"] {
        let (code, _, errors) = run(name, &[]);
        assert!(code == Some(2) && errors.starts_with(&format!("usage: {name} ")), "{errors}");
    }
}

#[test]
fn curl_is_answered_in_both_versions() {
    if !have("curl") {
        return;
    }
    let server = Server::http();
    for (option, version) in [("--http1.1", "1.1"), ("--http2-prior-knowledge", "2")] {
        let get = |path| curl(&[option, &server.url("http", path)]);
        assert_eq!(get("/"), format!("hello\n200 {version}"));
        assert_eq!(get("/other"), format!("not found\n404 {version}"));
    }
}

#[test]
fn curl_negotiates_both_versions_over_tls() {
    if !have("curl") {
        return;
    }
    let tls = Tls::start();
    let (authority, url) = (tls.authority.to_str().unwrap(), tls.server.url("https", "/"));
    let get = |option| curl(&[option, "--cacert", authority, &url]);
    assert_eq!(get("--http1.1"), "hello over HTTP/1.1\n200 1.1");
    assert_eq!(get("--http2"), "hello over HTTP/2.0\n200 2");
}

#[test]
fn openssl_verifies_the_chain_and_gets_a_reply_and_a_clean_close() {
    if !have("openssl") {
        return;
    }
    let tls = Tls::start();
    let request = "GET / HTTP/1.1\r\nhost: test\r\nconnection: close\r\n\r\n";
    let output = succeed(&mut tls.s_client("http/1.1", request));
    let signs = ["Verification: OK", "ALPN protocol: http/1.1", "200 OK", "hello over HTTP/1.1"];
    assert!(signs.iter().all(|sign| output.contains(sign)), "{output}");
    let notified = |line: &str| line.starts_with("<<<") && line.ends_with("close_notify");
    assert!(output.lines().any(notified), "{output}");
}

#[test]
fn the_tls_server_names_a_missing_file() {
    let arguments = [ANY_PORT, "/no/such/cert.pem", "/no/such/key.pem"].map(String::from);
    let (code, _, errors) = run("tls_server", &arguments);
    assert!(code == Some(1) && errors.contains("/no/such/cert.pem"), "{errors}");
}

#[test]
fn wrk_meets_no_errors() {
    if !have("wrk") {
        return;
    }
    let (plain, tls) = (Server::http(), Tls::start());
    for url in [plain.url("http", "/"), tls.server.url("https", "/")] {
        let options = ["-t1", "-c16", "-d1s", "--timeout", "60s"];
        let report = succeed(Command::new("wrk").args(options).arg(url));
        assert!(!report.contains("Socket errors") && !report.contains("Non-2xx"), "{report}");
        let (count, _) = report.lines().find_map(|line| line.split_once(" requests in ")).unwrap();
        assert!(count.trim().parse::<u32>().unwrap() > 0, "{report}");
    }
}

#[test]
fn a_client_that_stalls_is_dropped() {
    let (plain, tls) = (Server::http(), Tls::start());
    let start = Instant::now();
    let beginnings = ["", &GET[..20], GET, &PREFACE[..5], PREFACE];
    let mut clients = Vec::from(beginnings.map(|text| plain.send(text)));
    clients.extend([plain.half_a_request(), tls.server.connect()]);
    // A thread each, so that one client's wait does not hide another's early end.
    std::thread::scope(|scope| {
        for (index, mut client) in clients.into_iter().enumerate() {
            scope.spawn(move || {
                client.read_to_end(&mut Vec::new()).unwrap();
                assert!(start.elapsed() >= PATIENCE, "client {index} was dropped early");
            });
        }
        if have("openssl") {
            let mut command = tls.s_client("h2", "");
            let output = watched(move || command.output().unwrap());
            assert!(String::from_utf8_lossy(&output.stdout).contains("ALPN protocol: h2"));
            assert!(start.elapsed() >= PATIENCE);
        }
    });
}

#[test]
fn a_signal_closes_idle_connections_and_lets_a_request_finish() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let server = Server::http();
        let (silent, idle) = (server.connect(), server.send(GET));
        read_through(&idle, "hello\n");
        let mut busy = server.half_a_request();
        server.signal(signal);
        assert_eq!(io::read_to_string(idle).unwrap(), "");
        assert_eq!(io::read_to_string(silent).unwrap(), "");
        eventually("it stops listening", || {
            TcpStream::connect(server.address)
                .is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
        });
        busy.write_all(b"cd").unwrap();
        let reply = io::read_to_string(busy).unwrap();
        assert!(reply.starts_with("HTTP/1.1 200 OK") && reply.ends_with("hello\n"), "{reply}");
        assert_eq!(server.end(), (Some(0), String::new()));
    }
}

#[test]
fn a_signal_lets_an_http2_request_finish() {
    // The answer to the ping proves that the server has the request.
    const CLIENT: &str = "
        const [url, pid] = process.argv.slice(1);
        const session = require('http2').connect(url, () => {
            const request = session.request({ ':method': 'POST' });
            request.write('ab', () => session.ping(() => process.kill(Number(pid))));
            session.once('goaway', () => { console.log('goaway'); request.end('cd'); });
            request.pipe(process.stdout);
        });";
    if have("node") {
        let server = Server::http();
        let arguments = [server.url("http", "/"), server.process.id().to_string()];
        let output = succeed(Command::new("node").args(["-e", CLIENT]).args(arguments));
        assert_eq!(output, "goaway\nhello\n");
        assert_eq!(server.end(), (Some(0), String::new()));
    }
}

#[test]
fn a_request_that_outlasts_the_grace_is_cut_off() {
    let server = Server::http();
    let stuck = server.half_a_request();
    let start = Instant::now();
    server.signal(libc::SIGTERM);
    assert_eq!(io::read_to_string(stuck).unwrap(), "");
    assert!(start.elapsed() >= GRACE);
    assert_eq!(server.end(), (Some(0), "connections cut off: 1\n".into()));
}

#[test]
fn broken_connections_are_not_reported() {
    let server = Server::http();
    let sent = ["", &GET[..20], GET, PREFACE].map(|text| server.send(text));
    for client in sent.into_iter().chain([server.half_a_request()]) {
        SockRef::from(&client).set_linger(Some(Duration::ZERO)).unwrap();
    }
    assert!(read_through(&server.send("nonsense\r\n\r\n"), "\r\n").starts_with("HTTP/1.1 400"));
    assert!(read_through(&server.send(GET), "hello\n").starts_with("HTTP/1.1 200"));
    server.signal(libc::SIGTERM);
    assert_eq!(server.end(), (Some(0), String::new()));
}

#[test]
fn the_axum_app_keeps_notes_across_connections() {
    if !have("curl") {
        return;
    }
    let server = Server::start("axum_app", &[ANY_PORT]);
    let get = |path| curl(&[&server.url("http", path)]);
    let put = |path, note| {
        curl(&["-XPUT", "-Hcontent-type: application/json", "-d", note, &server.url("http", path)])
    };
    assert_eq!(get("/notes/a%20b"), "404 1.1");
    assert_eq!(put("/notes/a%20b", "1"), "201 1.1");
    assert_eq!(put("/notes/a%20b", r#"{ "done": true }"#), "204 1.1");
    assert!(put("/notes/broken", "{").ends_with("400 1.1"));
    assert_eq!(get("/notes/a%20b"), r#"{"done":true}200 1.1"#);
    assert_eq!(get("/notes"), r#"["a b"]200 1.1"#);
}

#[test]
fn tungstenite_gets_its_messages_a_pong_and_a_close_back() {
    let server = Server::start("websocket_echo", &[ANY_PORT]);
    let (mut socket, _) = tungstenite::client(server.url("ws", "/"), server.connect()).unwrap();
    let large = Message::binary(Vec::from_iter((0..1 << 20).map(|index| (index % 251) as u8)));
    let close = Message::Close(Some(CloseFrame { code: CloseCode::Normal, reason: "bye".into() }));
    for (sent, expected) in [
        (Message::text("héllo"), Message::text("héllo")),
        (large.clone(), large),
        (Message::Ping("there?".into()), Message::Pong("there?".into())),
        (close.clone(), close),
    ] {
        socket.send(sent).unwrap();
        assert!(socket.read().unwrap() == expected, "the reply of {} bytes", expected.len());
    }
    assert!(matches!(socket.read(), Err(tungstenite::Error::ConnectionClosed)));
}

#[test]
fn a_node_websocket_gets_its_messages_back_and_closes_cleanly() {
    const CLIENT: &str = "
        const sent = require('crypto').randomBytes(1 << 20);
        const socket = new WebSocket(process.argv[1]);
        socket.binaryType = 'arraybuffer';
        socket.onopen = () => { socket.send('héllo'); socket.send(sent); };
        socket.onmessage = ({ data }) => {
            if (typeof data == 'string') return console.log(data);
            console.log(String(Buffer.from(data).equals(sent)));
            socket.close(1000, 'bye');
        };
        socket.onclose = end => console.log(`${end.wasClean} ${end.code} ${end.reason}`);";
    if have("node") {
        let server = Server::start("websocket_echo", &[ANY_PORT]);
        let options = ["--experimental-websocket", "--no-warnings", "-e", CLIENT];
        let output = succeed(Command::new("node").args(options).arg(server.url("ws", "/")));
        assert_eq!(output, "héllo\ntrue\ntrue 1000 bye\n");
    }
}

#[test]
fn fetch_reports_every_url() {
    let server = Server::http();
    let urls = Vec::from_iter((10..50).map(|number| server.url("http", &format!("/?{number}"))));
    let (code, output, _) = run("fetch", &urls);
    let mut lines = Vec::from_iter(output.lines());
    lines.sort_unstable();
    assert_eq!(lines, Vec::from_iter(urls.iter().map(|url| format!("{url}: 200 OK, 6 bytes"))));
    assert_eq!(code, Some(0));
}

#[test]
fn fetch_fails_if_one_url_does_and_still_fetches_the_rest() {
    let server = Server::http();
    // The port of a connection's client end is taken, but nothing listens on it.
    let listener = TcpListener::bind(ANY_PORT).unwrap();
    let holder = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let good = server.url("http", "/");
    for (bad, report) in [
        (server.url("http", "/other"), "404 Not Found, 10 bytes"),
        (format!("http://{}/", holder.local_addr().unwrap()), "error: "),
        ("not a url".into(), "error: "),
    ] {
        let (code, output, _) = run("fetch", &[bad.clone(), good.clone()]);
        assert!(output.contains(&format!("{bad}: {report}")), "{output}");
        assert!(output.contains(&format!("{good}: 200 OK, 6 bytes")), "{output}");
        assert_eq!(code, Some(1));
    }
}
