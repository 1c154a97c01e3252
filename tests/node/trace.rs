//! The twin of `trace.js`, and the comparison.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;
use std::{fs, io};

use uvtask::callback::{
    Server, Socket, connect, connect_unix, listen, listen_unix, next_tick, run,
};
use uvtask::error_name;

use crate::support::{have, succeed, watched};

thread_local! {
    static TRACES: RefCell<BTreeMap<String, Vec<String>>> = RefCell::default();
    static DIRECTORY: RefCell<PathBuf> = RefCell::default();
    static IS_UNIX: Cell<bool> = const { Cell::new(false) };
    static PATHS: Cell<usize> = const { Cell::new(0) };
}

pub(crate) fn compare(file: &str, name: &str, transport: &str, program: fn()) {
    compare_with_input(file, name, transport, "", program);
}

/// Node's program finds `input` in a file of that name.
pub(crate) fn compare_with_input(
    file: &str,
    name: &str,
    transport: &str,
    input: &str,
    program: impl FnOnce() + Send + 'static,
) {
    if !have("node") {
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("input"), input).unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/node/trace.js");
    succeed(Command::new("node").args([script, file, name]).arg(directory.path()).arg(transport));
    let node = fs::read_to_string(directory.path().join("trace")).unwrap();
    assert!(!node.is_empty(), "Node's trace is empty");

    let is_unix = transport == "unix";
    let ours = watched(move || {
        let directory = tempfile::tempdir().unwrap();
        DIRECTORY.set(directory.path().to_owned());
        IS_UNIX.set(is_unix);
        program();
        if let Err(error) = run() {
            log("run", format!("failed {}", error_name(&error)));
        }
        let traces = TRACES.take();
        let lines = traces
            .iter()
            .flat_map(|(who, all)| all.iter().map(move |what| format!("{who}: {what}\n")));
        lines.collect::<String>()
    });
    assert!(node == ours, "the traces differ:\n{}", side_by_side(&node, &ours));
}

/// The lines around the first difference.
fn side_by_side(node: &str, ours: &str) -> String {
    let same = node.lines().zip(ours.lines()).take_while(|(a, b)| a == b).count();
    let mut text = format!("  {:44}uvtask\n", "Node");
    for index in (same.saturating_sub(20)..node.lines().count().max(ours.lines().count())).take(60)
    {
        let [a, b] = [node, ours].map(|trace| trace.lines().nth(index).unwrap_or_default());
        text += &format!("{} {a:44}{b}\n", if a == b { ' ' } else { '!' });
    }
    text
}

/// Order counts only among the lines of one `who`.
pub(crate) fn log(who: &str, what: impl Into<String>) {
    TRACES.with_borrow_mut(|traces| traces.entry(who.to_owned()).or_default().push(what.into()));
}

/// Joins chunks, whose boundaries depend on timing.
pub(crate) fn log_data(who: &str, data: &[u8]) {
    let data = String::from_utf8_lossy(data);
    TRACES.with_borrow_mut(|traces| {
        let lines = traces.entry(who.to_owned()).or_default();
        match lines.last_mut() {
            Some(last) if last.starts_with("data ") => *last += &data,
            _ => lines.push(format!("data {data}")),
        }
    });
}

/// Logs now, and from a tick.
pub(crate) fn mark(who: &'static str, what: impl Into<String>) {
    let what = what.into();
    log(who, &what);
    next_tick(move || log(who, format!("tick of {what}")));
}

pub(crate) fn says(who: &'static str, what: &'static str) -> impl FnOnce() {
    move || log(who, what)
}

pub(crate) fn written(who: &'static str, what: &'static str) -> impl FnOnce(io::Result<()>) {
    move |result| log(who, format!("{what} {}", if result.is_ok() { "written" } else { "failed" }))
}

/// A handler that replaces one of these has to `mark` its event itself.
pub(crate) fn watch<'a>(who: &'static str, socket: &'a Socket) -> &'a Socket {
    socket.on_end(move |_| mark(who, "end"));
    socket.on_finish(move |_| mark(who, "finish"));
    socket.on_error(move |_, error| mark(who, format!("error {}", error_name(&error))));
    socket.on_close(move |_, had_error| mark(who, format!("close {had_error}")))
}

pub(crate) fn read<'a>(who: &'static str, socket: &'a Socket) -> &'a Socket {
    watch(who, socket).on_data(move |_, data| log_data(who, &data))
}

pub(crate) fn fresh_path() -> PathBuf {
    DIRECTORY.with_borrow(|directory| directory.join(PATHS.replace(PATHS.get() + 1).to_string()))
}

#[derive(Clone)]
pub(crate) enum Address {
    Tcp(std::net::SocketAddr),
    Unix(PathBuf),
}

impl Address {
    pub(crate) fn dial(&self, connected: impl FnOnce(Socket) + 'static) {
        let connected = |socket: io::Result<Socket>| connected(socket.unwrap());
        match self {
            Self::Tcp(address) => connect(*address, connected),
            Self::Unix(path) => connect_unix(path, connected),
        };
    }
}

pub(crate) fn serve(on_connection: impl FnMut(&Server, Socket) + 'static) -> (Server, Address) {
    let (server, address) = if IS_UNIX.get() {
        let path = fresh_path();
        (listen_unix(&path, drop).unwrap(), Address::Unix(path))
    } else {
        let server = listen("127.0.0.1:0", drop).unwrap();
        let address = Address::Tcp(server.local_addr().unwrap());
        (server, address)
    };
    server.on_connection(on_connection);
    (server, address)
}

/// One connection, whose ends go to `accepted` and `connected`.
pub(crate) fn link(
    accepted: impl FnOnce(Socket) + 'static,
    connected: impl FnOnce(Socket) + 'static,
) {
    let mut accepted = Some(accepted);
    let (_, address) = serve(move |server, socket| {
        server.close();
        accepted.take().unwrap()(socket);
    });
    address.dial(connected);
}

/// More than the kernel holds, in a pattern that shows a chunk out of place.
pub(crate) fn big() -> Vec<u8> {
    let mut bytes = b"abcdefghijklmnopqrstuvw".repeat((16 << 20) / 23 + 1);
    bytes.truncate(16 << 20);
    bytes
}

pub(crate) fn expect_big(who: &'static str, socket: &Socket) {
    let all = Rc::new(RefCell::new(Vec::new()));
    let theirs = Rc::clone(&all);
    watch(who, socket).on_data(move |_, data| theirs.borrow_mut().extend_from_slice(&data));
    socket.on_end(move |_| {
        mark(who, "end");
        log(who, format!("intact {}", *all.borrow() == big()));
    });
}

/// For a socket that is writing too, so that its `finish` may fall anywhere.
pub(crate) fn expect_big_by_close(who: &'static str, socket: &Socket) {
    let all = Rc::new(RefCell::new(Vec::new()));
    let theirs = Rc::clone(&all);
    socket.on_data(move |_, data| theirs.borrow_mut().extend_from_slice(&data));
    socket.on_close(move |_, _| log(who, format!("intact {}", *all.borrow() == big())));
}

/// A variable that a closure reads after it has been made.
pub(crate) fn later<T>() -> (Rc<OnceCell<T>>, Rc<OnceCell<T>>) {
    let cell = Rc::new(OnceCell::new());
    (Rc::clone(&cell), cell)
}
