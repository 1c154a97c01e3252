//! A line-based chat server, ported line by line from chat.js.
//!
//! ```sh
//! cargo run --example chat -- 127.0.0.1:7000 [IDLE_MS]
//! ```

use std::cell::RefCell;
use std::collections::HashMap;
use std::env;
use std::error::Error;
use std::rc::Rc;
use std::time::Duration;

use uvtask::callback::{Socket, each, listen, run, set_timeout};
use uvtask::signal::{Signal, SignalKind};

const MAX_LINE: usize = 1024;
const MAX_QUEUED: usize = 1 << 20;
const GRACE: Duration = Duration::from_secs(1);

/// Every client, with its nickname once it has one.
type Room = Rc<RefCell<HashMap<Socket, Option<String>>>>;

fn broadcast(room: &Room, from: &Socket, text: &str) {
    for (socket, nick) in room.borrow().iter() {
        if socket == from || nick.is_none() || !socket.is_writable() {
            continue;
        }
        socket.write(format!("{text}\n"));
        // Waiting for `drain` would let one slow reader hold up the room.
        if socket.queued_bytes() > MAX_QUEUED {
            socket.destroy();
        }
    }
}

fn dismiss(socket: &Socket, reason: &str) {
    if socket.is_writable() {
        socket.end_with(format!("! {reason}\n"));
    }
    // The client may never end its own side.
    let socket = socket.clone();
    set_timeout(GRACE, move || socket.destroy()).unref();
}

fn hear(room: &Room, socket: &Socket, line: &str) {
    if line.is_empty() {
        return;
    }
    let nick = room.borrow()[socket].clone();
    if let Some(nick) = nick {
        broadcast(room, socket, &format!("{nick}: {line}"));
    } else if room.borrow().values().flatten().any(|nick| nick == line) {
        dismiss(socket, "that nickname is taken");
    } else {
        room.borrow_mut().insert(socket.clone(), Some(line.to_owned()));
        socket.write(format!("* welcome, {line}\n"));
        broadcast(room, socket, &format!("* {line} joined"));
    }
}

fn serve(room: Room, socket: &Socket, idle: Duration) {
    room.borrow_mut().insert(socket.clone(), None);
    socket.write("* nickname?\n");

    // Only whole lines are decoded, since a chunk can end inside a character.
    let mut pending = Vec::new();
    let same_room = room.clone();
    socket.on_data(move |socket, data| {
        if !socket.is_writable() {
            return;
        }
        pending.extend_from_slice(&data);
        while socket.is_writable() {
            let end = pending.iter().position(|&byte| byte == b'\n');
            if end.unwrap_or(pending.len()) > MAX_LINE {
                return dismiss(socket, "line too long");
            }
            let Some(end) = end else { return };
            hear(&same_room, socket, String::from_utf8_lossy(&pending[..end]).trim());
            pending.drain(..=end);
        }
    });
    socket.set_timeout(idle);
    socket.on_timeout(|socket| dismiss(socket, "idle for too long"));
    socket.on_error(|_, error| eprintln!("a client failed: {error}"));
    socket.on_close(move |socket, _| {
        let nick = room.borrow_mut().remove(socket).flatten();
        if let Some(nick) = nick {
            broadcast(&room, socket, &format!("* {nick} left"));
        }
    });
}

fn main() -> Result<(), Box<dyn Error>> {
    let address = env::args().nth(1).unwrap_or("127.0.0.1:7000".into());
    let idle = Duration::from_millis(env::args().nth(2).map_or(Ok(300_000), |ms| ms.parse())?);

    let room = Room::default();
    let same_room = room.clone();
    let server = listen(address, move |socket| serve(same_room.clone(), &socket, idle))?;

    for signal in [SignalKind::Interrupt, SignalKind::Terminate] {
        let (server, room) = (server.clone(), room.clone());
        let listener = each(Signal::new(signal)?, move |_, ()| {
            server.close();
            room.borrow().keys().for_each(|socket| dismiss(socket, "goodbye"));
        });
        // Unlike Node's, a signal listener would keep the program alive.
        listener.unref();
    }

    println!("listening on {}", server.local_addr()?);
    Ok(run()?)
}
