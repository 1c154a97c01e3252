//! What is closed or cleared gives up its closures and descriptors.

use std::io::{self, Write};

use futures_util::stream;
use uvtask::callback::*;

use crate::kit::*;
use crate::support::{eventually, isolated, ms, open_descriptors};

/// Sets every handler to one that holds `log` and the socket itself.
fn entangle(socket: &Socket, log: &Log) {
    let held = std::rc::Rc::new(holding((socket.clone(), log.clone())));
    socket.on_data(with!(held => move |_, _| held())).on_end(with!(held => move |_| held()));
    socket.on_drain(with!(held => move |_| held())).on_finish(with!(held => move |_| held()));
    socket.on_error(with!(held => move |_, _| held())).on_close(with!(held => move |_, _| held()));
    socket.set_timeout(HOUR).on_timeout(move |_| held());
}

const LIVES: &[fn(&Log)] = &[
    |log| entangle(&connection().0, log),
    |log| {
        let (socket, _peer) = connection();
        entangle(&socket, log);
        socket.write_then(vec![0; PLENTY], with!(log, socket => move |_| drop((log, socket))));
        socket.destroy_with(io::Error::other(""));
        run().unwrap();
        entangle(&socket, log);
    },
    |log| {
        let ((a, mut peer), (b, _peer)) = (connection(), connection());
        peer.write_all(b"x").unwrap();
        [&a, &b].into_iter().for_each(|socket| entangle(socket, log));
        a.pipe(&b).pipe(&a).pipe(&a);
    },
    |log| {
        let server = listen(ANY_PORT, drop).unwrap();
        server.on_connection(
            with!(log, server => move |_, socket| (entangle(&socket, &log), server.close()).1),
        );
        server.on_error(with!(log, server => move |_, _| drop((log, server))));
        server.on_close(with!(log, server => move |_| drop((log, server))));
        connect(server.local_addr().unwrap(), |socket| socket.unwrap().end());
    },
    |log| {
        let udp = udp_with_mail();
        udp.on_message(with!(log, udp => move |_, _, _| (log.add(""), udp.close()).1));
        udp.on_error(with!(log, udp => move |_, _| (log.add(""), udp.close()).1));
        udp.on_close(with!(log, udp => move |_| drop((log, udp))));
    },
    |log| {
        let child = shell("echo out; echo err >&2");
        [child.stdin(), child.stdout()].into_iter().for_each(|pipe| entangle(pipe.unwrap(), log));
        child.on_exit(with!(log, child => move |_, _| drop((log, child))));
        child.on_error(with!(log, child => move |_, _| drop((log, child))));
        child.on_close(with!(log, child => move |_, _| drop((log, child))));
    },
    |log| {
        set_timeout(HOUR, log.note("")).clear();
        set_immediate(log.note("")).clear();
        next_tick(log.note("")).clear();
        when(async {}, with!(log => move |()| drop(log))).clear();
        assert_eq!(log.holders(), 0);
        set_interval(ms(1), with!(log => move |handle| (log.add(""), handle.clear()).1));
        each(stream::repeat(log.clone()), |handle, _| handle.clear());
    },
];

#[test]
fn all_that_has_ended_frees_its_closures_and_descriptors() {
    isolated(|| {
        let live = || {
            for (index, life) in LIVES.iter().enumerate() {
                let log = Log::default();
                life(&log);
                run().unwrap();
                assert_eq!(log.holders(), 0, "{index}");
            }
        };
        // The first round opens what the runtime keeps for good.
        live();
        let before = open_descriptors();
        (0..8).for_each(|_| live());
        eventually("the descriptors are closed", || open_descriptors() <= before);
    });
}
