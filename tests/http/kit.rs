//! Node's servers, scripted ones, and certificates.

use std::fmt::Debug;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::Value;
use uvtask::http::{Client, ClientBuilder, Method, Request, Response};
use uvtask::{Bytes, Task};

use crate::support::{WATCHDOG, eventually, have};

pub(crate) const LARGE: usize = 32 << 20;
pub(crate) const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

/// The process of `server.js`.
pub(crate) struct Node {
    child: Child,
    ports: Vec<u16>,
    events: Arc<Mutex<Vec<String>>>,
    root: String,
}

/// One of its servers, with a client of its own.
pub(crate) struct Site<'a> {
    node: &'a Node,
    pub(crate) name: &'static str,
    pub(crate) base: String,
    pub(crate) client: Client,
}

impl Node {
    pub(crate) fn start() -> Option<Self> {
        Self::certified(CertificateParams::new(["127.0.0.1".into(), "localhost".into()]).unwrap())
    }

    pub(crate) fn certified(leaf: CertificateParams) -> Option<Self> {
        have("node").then_some(())?;
        let mut root = CertificateParams::default();
        root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        root.distinguished_name.push(DnType::CommonName, "test root");
        let root = CertifiedIssuer::self_signed(root, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let mut child = Command::new("node")
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/http/server.js"))
            .env("KEY", key.serialize_pem())
            .env("CERT", leaf.signed_by(&key, &root).unwrap().pem())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let ports = lines.next().unwrap().split(' ').map(|port| port.parse().unwrap()).collect();
        let events = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&events);
        thread::spawn(move || lines.for_each(|line| log.lock().unwrap().push(line)));
        Some(Self { child, ports, events, root: root.pem() })
    }

    pub(crate) fn builder(&self) -> ClientBuilder {
        Client::builder().add_roots(&self.root).unwrap()
    }

    pub(crate) fn site(&self, name: &'static str) -> Site<'_> {
        let (scheme, index, builder) = match name {
            "http" => ("http", 0, self.builder()),
            "https" => ("https", 1, self.builder()),
            "h2" => ("https", 2, self.builder()),
            _ => ("http", 3, self.builder().http2_prior_knowledge()),
        };
        let base = format!("{scheme}://127.0.0.1:{}", self.ports[index]);
        Site { node: self, name, base, client: builder.build() }
    }

    /// Runs `test` on all four servers at once, each on a thread that is named after it.
    pub(crate) fn each(&self, test: impl Fn(Site<'_>) + Sync) {
        thread::scope(|scope| {
            for name in ["http", "https", "h2", "h2c"] {
                let (thread, test) = (thread::Builder::new().name(name.into()), &test);
                thread.spawn_scoped(scope, move || test(self.site(name))).unwrap();
            }
        });
    }

    /// A server that is not reading cannot see its socket close.
    pub(crate) fn resume(&self, name: &str) {
        self.child.stdin.as_ref().unwrap().write_all(format!("{name}\n").as_bytes()).unwrap();
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // It closes the input first.
        self.child.wait().unwrap();
    }
}

pub(crate) fn on_each(test: impl Fn(Site<'_>) + Sync) {
    Node::start().inspect(|node| node.each(test));
}

impl Site<'_> {
    pub(crate) fn is_http2(&self) -> bool {
        self.name.starts_with("h2")
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> Request {
        self.client.request(method, format!("{}{path}", self.base))
    }

    pub(crate) fn get(&self, path: &str) -> Request {
        self.request(Method::GET, path)
    }

    pub(crate) fn post(&self, path: &str) -> Request {
        self.request(Method::POST, path)
    }

    pub(crate) fn has_seen(&self, event: &str) -> bool {
        self.node.events.lock().unwrap().contains(&format!("{} {event}", self.name))
    }

    #[track_caller]
    pub(crate) fn sees(&self, event: &str) {
        eventually(event, || self.has_seen(event));
    }
}

pub(crate) fn fetch(request: Request) -> io::Result<Bytes> {
    request.send().wait()?.bytes().wait()
}

#[track_caller]
pub(crate) fn json(request: Request) -> Value {
    json_of(request.send())
}

#[track_caller]
pub(crate) fn json_of(started: Task<io::Result<Response>>) -> Value {
    serde_json::from_slice(&started.wait().unwrap().bytes().wait().unwrap()).unwrap()
}

#[track_caller]
pub(crate) fn fails<T: Debug>(outcome: io::Result<T>, kind: ErrorKind, words: &str) -> io::Error {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
    error
}

/// The bytes that `server.js` sends and expects.
pub(crate) fn pattern(length: usize) -> Bytes {
    let mut bytes = (0..251).collect::<Vec<u8>>().repeat(length / 251 + 1);
    bytes.truncate(length);
    bytes.into()
}

/// A server that the test plays itself.
pub(crate) struct Mock {
    listener: TcpListener,
    pub(crate) url: String,
}

pub(crate) struct Peer(pub(crate) TcpStream);

impl Mock {
    pub(crate) fn new() -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    pub(crate) fn on(listener: TcpListener) -> Self {
        listener.set_nonblocking(true).unwrap();
        Self { url: format!("http://{}", listener.local_addr().unwrap()), listener }
    }

    #[track_caller]
    pub(crate) fn accept(&self) -> Peer {
        let mut accepted = None;
        eventually("a connection", || {
            accepted = self.listener.accept().ok();
            accepted.is_some()
        });
        let (stream, _) = accepted.unwrap();
        stream.set_nonblocking(false).unwrap();
        stream.set_read_timeout(Some(WATCHDOG)).unwrap();
        Peer(stream)
    }

    pub(crate) fn is_untouched(&self) -> bool {
        self.listener.accept().is_err()
    }
}

impl Peer {
    pub(crate) fn head(&mut self) -> String {
        let (mut head, mut byte) = (Vec::new(), [0]);
        while !head.ends_with(b"\r\n\r\n") {
            self.0.read_exact(&mut byte).unwrap();
            head.extend(byte);
        }
        String::from_utf8(head).unwrap()
    }

    /// Gives the head of the request.
    pub(crate) fn answer(&mut self, response: &str) -> String {
        let head = self.head();
        self.0.write_all(response.as_bytes()).unwrap();
        head
    }

    #[track_caller]
    pub(crate) fn sees_the_end(&mut self) {
        if let Err(error) = io::copy(&mut self.0, &mut io::sink()) {
            assert_eq!(error.kind(), ErrorKind::ConnectionReset);
        }
    }
}
