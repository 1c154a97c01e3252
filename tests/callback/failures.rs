//! Errors that have no handler, and panics.

use std::io::{self, Write};

use futures_util::{StreamExt, stream};
use uvtask::callback::*;
use uvtask::{block_on, error_name};

use crate::kit::*;
use crate::support::{isolated, ms, watched};

fn boom() {
    panic!("boom");
}

fn after_input(set: impl FnOnce(&Socket)) {
    let (socket, mut peer) = connection();
    peer.write_all(b"x").unwrap();
    set(socket.resume());
}

/// Each queues one kind of callback that panics once, and work that ends by itself.
const BOMBS: &[fn()] = &[
    || _ = next_tick(boom),
    || _ = set_immediate(boom),
    || _ = set_timeout(ms(1), boom),
    || _ = set_interval(ms(1), |handle| (handle.clear(), boom()).1),
    || _ = when(async {}, |()| boom()),
    || _ = when(async { boom() }, |()| unreachable!()),
    || _ = each(stream::iter([1]), |_, _| boom()),
    || _ = each(stream::iter([1]).map(|_| boom()), |_, ()| unreachable!()),
    || _ = each_then(stream::iter([1]), |_, _| (), boom),
    || _ = set_immediate(holding(OnDrop(boom))),
    || after_input(|socket| _ = socket.on_data(|_, _| boom())),
    || after_input(|socket| _ = socket.on_end(|_| boom())),
    || after_input(|socket| _ = socket.on_finish(|_| boom())),
    || after_input(|socket| _ = socket.on_close(|_, _| boom())),
    || after_input(|socket| _ = socket.write_then("", |_| boom())),
    || after_input(|socket| socket.on_error(|_, _| boom()).destroy_with(io::Error::other(""))),
    || {
        let (socket, peer) = connection();
        socket
            .set_timeout(ms(1))
            .on_timeout(move |_| (peer.shutdown(std::net::Shutdown::Both), boom()).1);
    },
    || {
        let (socket, mut peer) = connection();
        assert!(!socket.on_drain(|socket| (socket.end(), boom()).1).write(vec![0; PLENTY]));
        set_immediate(|| _ = std::thread::spawn(move || io::copy(&mut peer, &mut io::sink())));
    },
    || {
        let server = listen(ANY_PORT, drop).unwrap();
        std::net::TcpStream::connect(server.local_addr().unwrap()).unwrap();
        server.on_connection(|server, _| (server.close(), boom()).1);
    },
    || listen(ANY_PORT, drop).unwrap().on_close(|_| boom()).close(),
    || _ = udp_with_mail().on_message(|udp, _, _| (udp.close(), boom()).1),
    || udp_with_mail().on_close(|_| boom()).close(),
    || _ = shell("true").on_exit(|_, _| boom()),
    || _ = shell("true").on_close(|_, _| boom()),
];

#[test]
fn a_panic_in_any_callback_unwinds_out_of_run_which_then_works_again() {
    watched(|| {
        for (index, bomb) in BOMBS.iter().enumerate() {
            bomb();
            assert_eq!(panic_of(run), "boom", "{index}");
            let log = Log::default();
            when(uvtask::spawn(async { 7 }), with!(log => move |seven| log.add(seven)));
            run().unwrap();
            assert_eq!(log.take(), "7", "{index}");
        }
    });
}

#[test]
fn under_block_on_panics_and_errors_reach_the_hook() {
    isolated(|| {
        let heard = listen_to_hook();
        let hear = || {
            block_on(async {
                loop {
                    uvtask::time::sleep(ms(1)).await;
                    if let Ok(text) = heard.try_recv() {
                        return text;
                    }
                }
            })
        };
        for (index, bomb) in BOMBS.iter().enumerate() {
            bomb();
            assert!(hear().ends_with("boom"), "{index}");
            run().unwrap();
        }
        connection().0.destroy_with(io::Error::other("unheard"));
        assert!(hear().contains("unheard"));
        run().unwrap();
        assert_eq!(heard.try_recv().ok(), None);
    });
}

#[test]
fn an_error_with_no_handler_ends_run_and_the_rest_waits_for_the_next() {
    watched(|| {
        let (log, (first, _a), (second, _b)) = (Log::default(), connection(), connection());
        first.on_close(with!(log => move |_, had_error| log.add(had_error)));
        set_immediate(with!(log => move || {
            first.destroy_with(io::Error::other("first"));
            next_tick(log.note("tick"));
            second.destroy_with(io::Error::other("second"));
        }));
        set_immediate(log.note("immediate"));
        assert_eq!((run().unwrap_err().to_string(), log.take()), ("first".into(), "".into()));
        assert_eq!((run().unwrap_err().to_string(), log.take()), ("second".into(), "tick".into()));
        run().unwrap();
        assert_eq!(log.take(), "immediate true");
    });
}

#[test]
fn a_failed_datagram_ends_run() {
    watched(|| {
        let udp = Udp::bind(ANY_PORT).unwrap();
        udp.send_to(vec![0; 70_000], udp.local_addr().unwrap());
        assert_eq!(error_name(&run().unwrap_err()), "EMSGSIZE");
    });
}

#[test]
fn a_stream_goes_on_from_the_item_after_a_panic() {
    watched(|| {
        let log = Log::default();
        each(
            stream::iter(1..4),
            with!(log => move |_, item| {
                log.add(item);
                assert!(item != 2, "boom");
            }),
        );
        assert_eq!((panic_of(run), log.take()), ("boom".into(), "1 2".into()));
        run().unwrap();
        assert_eq!(log.take(), "3");
    });
}

#[test]
fn writes_that_ignore_a_full_socket_fail_it_once_with_enobufs() {
    isolated(|| {
        let (heard, log, (socket, _peer)) = (listen_to_hook(), Log::default(), connection());
        socket.on_error(with!(log => move |_, error| log.add(error_name(&error))));
        socket.on_close(with!(log => move |_, had_error| log.add(had_error)));
        let chunk = uvtask::Bytes::from(vec![0; 1 << 20]);
        let taken =
            (0..200).take_while(|_| (socket.write(chunk.clone()), !socket.is_destroyed()).1);
        assert!((64..100).contains(&taken.count()));
        assert!(!socket.write("more"));
        run().unwrap();
        assert_eq!(log.take(), "ENOBUFS true");
        assert_eq!(heard.try_recv().ok(), None);
    });
}
