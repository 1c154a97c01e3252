//! The client's side of the network.

use std::io;

use crate::runtime::{Connection, Listener, Runtime, accept};
use crate::sample::Sample;
use crate::service::{REQUEST_LEN, Service, request_frame};
use crate::window::{Timing, Window};

/// One connection at a time, to an echo server on the same runtime.
pub(super) async fn connect<R: Runtime>(runtime: R, timing: Timing) -> io::Result<Sample> {
    let listener = R::Listener::open().await?;
    let address = listener.address()?;
    runtime.detach(accept(runtime, listener, Service::Echo { message_len: REQUEST_LEN }));

    // The extra byte shows up a reply that is too long.
    let mut reply = [0; REQUEST_LEN + 1];
    let mut id = 0;
    let mut window = Window::in_process(timing);
    while window.is_open() {
        id += 1;
        let request = request_frame(id);
        let mut connection = R::connect(address).await?;
        connection.write_whole(&request).await?;
        let mut filled = 0;
        while filled < REQUEST_LEN {
            match connection.read_some(&mut reply[filled..]).await? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                received => filled += received,
            }
        }
        assert_eq!(reply[..filled], request, "a reply differs");
        window.count(1);
    }
    Ok(window.finish())
}

pub(super) async fn look_up<R: Runtime>(timing: Timing) -> io::Result<Sample> {
    const PORT: u16 = 80;
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let found = R::look_up("localhost", PORT).await?;
        let are_right = found.iter().all(|it| it.ip().is_loopback() && it.port() == PORT);
        assert!(are_right && !found.is_empty(), "localhost is not {found:?}");
        window.count(1);
    }
    Ok(window.finish())
}
