//! Callbacks, destructors and conversions that reach back into what is calling them.

use std::cell::Cell;
use std::io::Write;
use std::rc::Rc;

use futures_util::{StreamExt, stream};
use uvtask::callback::*;

use crate::kit::*;
use crate::support::{ms, watched};

#[test]
fn a_data_handler_may_replace_itself_and_destroy_its_socket() {
    watched(|| {
        let (log, (socket, mut peer)) = (Log::default(), connection());
        peer.write_all(b"a").unwrap();
        socket.on_end(|_| unreachable!());
        socket.on_data(with!(log => move |socket, _| {
            socket.pause().resume().on_data(with!(log => move |socket, _| {
                socket.destroy();
                socket.on_data(|_, _| unreachable!()).resume().destroy();
                socket.on_close(with!(log => move |socket, _| {
                    socket.on_close(|_, _| unreachable!()).set_timeout(ms(1)).end_with("late");
                    log.add("close");
                }));
                log.add("second");
            }));
            peer.write_all(b"b").unwrap();
            log.add("first");
        }));
        run().unwrap();
        assert_eq!((log.take(), log.holders()), ("first second close".into(), 0));
    });
}

#[test]
fn closing_from_a_handler_stops_the_events_that_were_waiting() {
    watched(|| {
        let (log, server) = (Log::default(), listen(ANY_PORT, drop).unwrap());
        let _peers = [(); 3].map(|()| std::net::TcpStream::connect(server.local_addr().unwrap()));
        server.on_close(with!(log => move |server| (server.close(), log.add("close")).1));
        server.on_connection(with!(log => move |server, socket| {
            server.on_connection(|_, _| unreachable!()).close();
            socket.destroy();
            log.add("connection");
        }));
        run().unwrap();
        let udp = udp_with_mail();
        udp.on_message(with!(log => move |udp, _, _| (udp.close(), log.add("message")).1));
        udp.on_close(with!(log => move |udp| (udp.close(), log.add("close")).1));
        run().unwrap();
        assert_eq!(log.take(), "connection close message close");
    });
}

#[test]
fn a_timer_may_clear_itself_and_one_that_is_due_with_it() {
    watched(|| {
        let (log, other) = (Log::default(), Rc::new(Cell::new(None::<Handle>)));
        set_interval(
            ms(1),
            with!(log, other => move |handle| {
                other.get().unwrap().clear();
                handle.clear();
                log.add(handle.refresh());
            }),
        );
        other.set(Some(set_timeout(ms(2), log.note("cleared"))));
        std::thread::sleep(ms(3));
        run().unwrap();
        assert_eq!(log.take(), "false");
    });
}

#[test]
fn a_closures_destructor_may_queue_and_destroy() {
    watched(|| {
        let (log, (socket, _peer)) = (Log::default(), connection());
        let guard = || {
            holding(OnDrop(with!(log, socket => move || {
                socket.on_drain(|_| ()).destroy();
                next_tick(log.note("x"));
            })))
        };
        set_timeout(HOUR, guard()).clear();
        when(std::future::pending::<()>(), {
            let held = guard();
            move |()| held()
        })
        .clear();
        set_interval(ms(1), {
            let held = guard();
            move |handle| (held(), handle.clear()).1
        });
        socket
            .on_drain({
                let held = guard();
                move |_| held()
            })
            .on_drain(|_| ());
        socket.on_timeout({
            let held = guard();
            move |_| held()
        });
        assert_eq!(log.take(), "");
        run().unwrap();
        assert_eq!(log.take(), "x x x x x");
    });
}

#[test]
fn the_data_of_a_write_may_destroy_the_socket_as_it_is_converted() {
    struct Destroying(Socket);

    impl AsRef<[u8]> for Destroying {
        fn as_ref(&self) -> &[u8] {
            self.0.destroy();
            b"x"
        }
    }

    watched(|| {
        let (socket, _peer) = connection();
        assert!(!socket.write(&Destroying(socket.clone())));
        run().unwrap();
    });
}

#[test]
fn a_handle_that_its_own_future_or_stream_clears_is_not_called() {
    watched(|| {
        let (log, own) = (Log::default(), Rc::new(Cell::new(None::<Handle>)));
        let clear = with!(own => move || own.get().unwrap().clear());
        let future = with!(clear => async move { clear() });
        own.set(Some(when(future, with!(log => move |()| log.add("when")))));
        run().unwrap();
        let items = stream::repeat(()).map(move |()| clear());
        own.set(Some(each(items, with!(log => move |_, ()| log.add("each")))));
        run().unwrap();
        assert_eq!(log.take(), "");
    });
}

#[test]
fn an_immediate_waits_for_the_next_turn_after_many_were_cleared() {
    watched(|| {
        let (log, others) = (Log::default(), Rc::new(Cell::new(Vec::new())));
        set_immediate(with!(log, others => move || {
            others.take().iter().for_each(Handle::clear);
            when(async {}, with!(log => move |()| log.add("io")));
            set_immediate(log.note("immediate"));
        }));
        others.set((0..5000).map(|_| set_immediate(|| ())).collect());
        run().unwrap();
        assert_eq!(log.take(), "io immediate");
    });
}
