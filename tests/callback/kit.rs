//! Probes and set-ups that several subjects share.

use std::cell::RefCell;
use std::net;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use uvtask::callback::{Child, Socket, Udp, spawn};
use uvtask::net::TcpListener;
use uvtask::process::Command;

use crate::support::WATCHDOG;

pub(crate) const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const ANY_PORT: &str = "127.0.0.1:0";
/// More than the kernel takes from a socket whose peer does not read.
pub(crate) const PLENTY: usize = 16 << 20;

/// Clones the named values into a closure.
macro_rules! with {
    ($($name:ident),+ => $body:expr) => {{
        $(let $name = $name.clone();)+
        $body
    }};
}
pub(crate) use with;

/// What has happened, in order.
#[derive(Clone, Default)]
pub(crate) struct Log(Rc<RefCell<Vec<String>>>);

impl Log {
    pub(crate) fn add(&self, event: impl ToString) {
        self.0.borrow_mut().push(event.to_string());
    }

    pub(crate) fn note(&self, event: &'static str) -> impl Fn() + use<> {
        let log = self.clone();
        move || log.add(event)
    }

    pub(crate) fn take(&self) -> String {
        self.0.take().join(" ")
    }

    /// How many clones are alive, which shows whether the closures that hold them are.
    pub(crate) fn holders(&self) -> usize {
        Rc::strong_count(&self.0) - 1
    }
}

pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// A closure that does nothing but own `value`.
pub(crate) fn holding<T>(value: T) -> impl Fn() {
    move || _ = &value
}

/// The two ends of a loopback connection: a socket, and a blocking peer.
pub(crate) fn connection() -> (Socket, net::TcpStream) {
    let listener = TcpListener::bind(ANY_PORT).wait().unwrap();
    let peer = net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    peer.set_read_timeout(Some(WATCHDOG / 9)).unwrap();
    // On another thread, since `block_on` would run this one's callbacks.
    let accepted = uvtask::spawn(async move { listener.accept().await.unwrap().0 });
    (Socket::from(accepted.wait()), peer)
}

/// A UDP socket with two datagrams on their way to it.
pub(crate) fn udp_with_mail() -> Udp {
    let udp = Udp::bind(ANY_PORT).unwrap();
    ["a", "b"].into_iter().for_each(|text| udp.send_to(text, udp.local_addr().unwrap()));
    udp
}

pub(crate) fn shell(script: &str) -> Child {
    spawn(Command::new("sh").args(["-c", script])).unwrap()
}

/// Bytes in which a loss or a swap shows.
pub(crate) fn pattern(length: usize) -> Vec<u8> {
    let mut bytes = Vec::from_iter(0..251).repeat(length / 251 + 1);
    bytes.truncate(length);
    bytes
}

pub(crate) fn listen_to_hook() -> Receiver<String> {
    let (sender, heard) = mpsc::channel();
    uvtask::set_error_hook(move |failure| drop(sender.send(failure.to_string())));
    heard
}

/// The message of the panic that `body` must raise.
#[track_caller]
pub(crate) fn panic_of<T>(body: impl FnOnce() -> T) -> String {
    let payload = catch_unwind(AssertUnwindSafe(body)).err().expect("a panic was due");
    let literal = payload.downcast_ref::<&str>().map(|message| message.to_string());
    literal.unwrap_or_else(|| *payload.downcast().unwrap())
}
