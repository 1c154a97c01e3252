//! Runs the same tests against the examples that are ported from Node, and against their originals.

#[path = "support/examples.rs"]
mod examples;
mod support;

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use examples::{Server, example};
use socket2::{Domain, SockRef, Socket, Type};
use support::{WATCHDOG, eventually, have, ms};

/// Makes two tests of each function.
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn rust() {
                super::$test(super::Language::Rust);
            }

            #[test]
            fn node() {
                if super::have("node") {
                    super::$test(super::Language::Node);
                }
            }
        }
    )*};
}

on_both! {
    chat_tells_the_others_who_joins_speaks_and_leaves,
    chat_joins_a_line_that_comes_in_pieces,
    chat_limits_the_length_of_a_line,
    chat_dismisses_an_idle_client,
    chat_drops_a_slow_reader,
    chat_outlives_resets,
    chat_says_goodbye_on_a_signal,
    proxy_carries_a_half_close_from_either_side,
    proxy_holds_back_a_fast_writer_and_loses_nothing,
    proxy_resets_the_client_of_a_target_that_refuses,
    proxy_carries_a_reset_from_either_side,
}

#[derive(Clone, Copy)]
enum Language {
    Rust,
    Node,
}

impl Server {
    fn written_in(language: Language, name: &str, script: &str, argument: &str) -> Self {
        let mut command = match language {
            Language::Rust => Command::new(example(name)),
            Language::Node => {
                let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
                let mut node = Command::new("node");
                node.arg(examples.join(name).join(script));
                node
            }
        };
        Self::spawn(command.args(["127.0.0.1:0", argument]).stderr(Stdio::null()))
    }

    fn chat(language: Language) -> Self {
        Self::written_in(language, "chat", "chat.js", "300000")
    }

    fn proxy(language: Language, target: SocketAddr) -> Self {
        Self::written_in(language, "callback_proxy", "proxy.js", &target.to_string())
    }

    fn peer(&self) -> Peer {
        Peer::new(self.connect())
    }

    fn enter(&self) -> Peer {
        let mut client = self.peer();
        client.hears("* nickname?");
        client
    }

    fn join(&self, nick: &str) -> Peer {
        let mut client = self.enter();
        client.send(format!("{nick}\r\n"));
        client.hears(&format!("* welcome, {nick}"));
        client
    }

    /// Ann and Bob, with nothing left to read.
    fn pair(&self) -> (Peer, Peer) {
        let (mut ann, bob) = (self.join("ann"), self.join("bob"));
        ann.hears("* bob joined");
        (ann, bob)
    }
}

struct Peer(BufReader<TcpStream>);

impl Peer {
    fn new(stream: TcpStream) -> Self {
        stream.set_read_timeout(Some(WATCHDOG)).unwrap();
        stream.set_write_timeout(Some(WATCHDOG)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    fn stream(&self) -> &TcpStream {
        self.0.get_ref()
    }

    fn send(&self, data: impl AsRef<[u8]>) {
        self.stream().write_all(data.as_ref()).unwrap();
    }

    fn end(&self) {
        self.stream().shutdown(Shutdown::Write).unwrap();
    }

    fn reset(self) {
        SockRef::from(self.stream()).set_linger(Some(Duration::ZERO)).unwrap();
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line
    }

    #[track_caller]
    fn hears(&mut self, line: &str) {
        assert_eq!(self.line(), format!("{line}\n"));
    }

    /// All that comes before a clean end.
    fn rest(&mut self) -> String {
        let mut rest = String::new();
        self.0.read_to_string(&mut rest).unwrap();
        rest
    }

    #[track_caller]
    fn is_reset(&mut self) {
        let error = self.0.read_to_end(&mut Vec::new()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
}

fn chat_tells_the_others_who_joins_speaks_and_leaves(language: Language) {
    let server = Server::chat(language);
    let mut nameless = server.enter();
    let (mut ann, mut bob) = server.pair();
    let mut zoe = server.join("zoë");
    ann.hears("* zoë joined");
    bob.hears("* zoë joined");

    zoe.send("one\r\n\r\ntwo\n");
    zoe.end();
    for other in [&mut ann, &mut bob] {
        other.hears("zoë: one");
        other.hears("zoë: two");
        other.hears("* zoë left");
    }
    assert_eq!(zoe.rest(), "");

    nameless.send("ann\neve\n");
    assert_eq!(nameless.rest(), "! that nickname is taken\n");
    drop(nameless);
    let _zoe = server.join("zoë");
    ann.hears("* zoë joined");
}

fn chat_joins_a_line_that_comes_in_pieces(language: Language) {
    let server = Server::chat(language);
    let (mut ann, bob) = server.pair();
    for byte in "é世🦀\r\n".bytes() {
        bob.send([byte]);
        thread::sleep(ms(5));
    }
    ann.hears("bob: é世🦀");
    bob.send(b"a\xffb\n");
    ann.hears("bob: a\u{fffd}b");
}

fn chat_limits_the_length_of_a_line(language: Language) {
    let server = Server::chat(language);
    let mut ann = server.join("ann");
    let longest = "é".repeat(512);
    for ending in ["x", "x\nunheard\n"] {
        let mut bob = server.join("bob");
        ann.hears("* bob joined");
        bob.send(format!("{longest}\n{longest}{ending}"));
        assert_eq!(bob.rest(), "! line too long\n");
        drop(bob);
        ann.hears(&format!("bob: {longest}"));
        ann.hears("* bob left");
    }
}

fn chat_dismisses_an_idle_client(language: Language) {
    let server = Server::written_in(language, "chat", "chat.js", "100");
    assert_eq!(server.enter().rest(), "! idle for too long\n");
}

fn chat_drops_a_slow_reader(language: Language) {
    let server = Server::chat(language);
    let (mut ann, mut bob) = server.pair();
    let lines = format!("{}\n", "x".repeat(1000)).repeat(100);
    let mut sent = 0;
    // Ann is sent nothing else, so anything to read is the notice.
    loop {
        ann.send(&lines);
        sent += lines.len();
        assert!(sent < 256 << 20, "it is never dropped");
        ann.stream().set_nonblocking(true).unwrap();
        let has_notice = ann.stream().peek(&mut [0]).is_ok();
        ann.stream().set_nonblocking(false).unwrap();
        if has_notice {
            break;
        }
    }
    ann.hears("* bob left");
    // Node ends the connection, and uvtask resets it.
    if let Err(error) = bob.0.read_to_end(&mut Vec::new()) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
}

fn chat_outlives_resets(language: Language) {
    let server = Server::chat(language);
    let (mut ann, bob) = server.pair();
    (0..20).for_each(|_| server.peer().reset());
    bob.reset();
    ann.hears("* bob left");
    let _bob = server.join("bob");
    ann.hears("* bob joined");
}

fn chat_says_goodbye_on_a_signal(language: Language) {
    for (signal, clients_stay) in [(libc::SIGINT, false), (libc::SIGTERM, true)] {
        let mut server = Server::chat(language);
        let (ann, bob) = server.pair();
        let mut clients = vec![ann, bob, server.enter()];
        server.signal(signal);
        for client in &mut clients {
            assert_eq!(client.rest(), "! goodbye\n");
        }
        if !clients_stay {
            clients.clear();
        }
        eventually("it exits", || server.process.try_wait().unwrap().is_some());
        assert!(server.process.wait().unwrap().success());
    }
}

struct Proxied {
    proxy: Server,
    target: TcpListener,
}

impl Proxied {
    fn start(language: Language) -> Self {
        let target = TcpListener::bind("127.0.0.1:0").unwrap();
        // On Linux this also limits `accept`.
        SockRef::from(&target).set_read_timeout(Some(WATCHDOG)).unwrap();
        Self { proxy: Server::proxy(language, target.local_addr().unwrap()), target }
    }

    fn accept(&self) -> Peer {
        Peer::new(self.target.accept().unwrap().0)
    }

    /// A connection with the client's end first, and then one with the target's first.
    fn both_ways(&self) -> impl Iterator<Item = (Peer, Peer)> {
        [true, false].into_iter().map(|client_first| {
            let (client, target) = (self.proxy.peer(), self.accept());
            if client_first { (client, target) } else { (target, client) }
        })
    }
}

fn proxy_carries_a_half_close_from_either_side(language: Language) {
    let proxied = Proxied::start(language);
    for request in ["request", ""] {
        for (mut first, mut second) in proxied.both_ways() {
            first.send(request);
            first.end();
            assert_eq!(second.rest(), request);
            second.send("reply");
            second.end();
            assert_eq!(first.rest(), "reply");
        }

        // This end can come before the proxy has reached the target.
        let mut client = proxied.proxy.peer();
        client.send(request);
        client.end();
        let mut target = proxied.accept();
        assert_eq!(target.rest(), request);
        target.send("reply");
        target.end();
        assert_eq!(client.rest(), "reply");
    }
}

fn proxy_holds_back_a_fast_writer_and_loses_nothing(language: Language) {
    let block: Vec<u8> = (0..=250).cycle().take(251 * 256).collect();
    let proxied = Proxied::start(language);
    for (writer, mut reader) in proxied.both_ways() {
        writer.stream().set_write_timeout(Some(ms(100))).unwrap();
        let mut sent = 0;
        let error = loop {
            match writer.stream().write(&block[sent % block.len()..]) {
                Ok(count) => sent += count,
                Err(error) => break error,
            }
            assert!(sent < 256 << 20, "it is never held back");
        };
        assert_eq!(error.kind(), ErrorKind::WouldBlock);
        writer.end();
        let mut got = Vec::new();
        assert_eq!(reader.0.read_to_end(&mut got).unwrap(), sent);
        assert!(got.chunks(block.len()).all(|chunk| block.starts_with(chunk)));
    }
}

fn proxy_resets_the_client_of_a_target_that_refuses(language: Language) {
    // Bound but not listening, so that no other test can take the port.
    let target = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    target.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let proxy = Server::proxy(language, target.local_addr().unwrap().as_socket().unwrap());
    // The reset can come before `connect` has returned.
    match TcpStream::connect(proxy.address) {
        Ok(client) => Peer::new(client).is_reset(),
        Err(error) => assert_eq!(error.kind(), ErrorKind::ConnectionReset),
    }

    target.listen(1).unwrap();
    target.set_read_timeout(Some(WATCHDOG)).unwrap();
    let mut client = proxy.peer();
    Peer::new(target.accept().unwrap().0.into()).send("hello\n");
    client.hears("hello");
}

fn proxy_carries_a_reset_from_either_side(language: Language) {
    let proxied = Proxied::start(language);
    for (first, mut second) in proxied.both_ways().chain(proxied.both_ways()) {
        first.send("hello\n");
        second.hears("hello");
        first.reset();
        second.is_reset();
    }
}
