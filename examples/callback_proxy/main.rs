//! A TCP proxy, ported line by line from proxy.js.
//!
//! ```sh
//! cargo run --example callback_proxy -- 127.0.0.1:7001 127.0.0.1:7000
//! ```

use std::{env, io};

use uvtask::callback::{Socket, connect, listen, run};

/// `pipe` carries backpressure and the end across, but not an error.
fn forward(from: &Socket, to: Socket) {
    from.pipe(&to);
    from.on_error(move |_, error| {
        eprintln!("a connection failed: {error}");
        // A clean end would pass off part of the stream as all of it.
        to.reset_and_destroy();
    });
}

fn serve(client: Socket, target: &str) {
    client.set_allow_half_open(true);
    // Unlike in Node, there is no socket until it has connected, so either side can fail alone.
    let same_client = client.clone();
    let connecting = connect(target, move |upstream| match upstream {
        Ok(upstream) => {
            upstream.set_allow_half_open(true);
            forward(&client, upstream.clone());
            forward(&upstream, client);
        }
        Err(error) => {
            eprintln!("a connection failed: {error}");
            client.reset_and_destroy();
        }
    });
    same_client.on_error(move |_, _| connecting.clear());
}

fn main() -> io::Result<()> {
    let (Some(address), Some(target)) = (env::args().nth(1), env::args().nth(2)) else {
        return Err(io::Error::other("usage: callback_proxy LISTEN TARGET"));
    };

    let server = listen(address, move |client| serve(client, &target))?;
    println!("listening on {}", server.local_addr()?);
    run()
}
