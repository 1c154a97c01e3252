//! Sockets and servers, over TCP and Unix sockets alike.

use std::io;

use uvtask::callback::{Socket, next_tick, set_immediate, set_interval, set_timeout};

use crate::support::ms;
use crate::trace::{
    big, expect_big, expect_big_by_close, later, link, log, log_data, mark, read, says, serve,
    watch, written,
};

fn failure() -> io::Error {
    io::Error::from_raw_os_error(libc::EINVAL)
}

fn reader(socket: Socket) {
    read("server", &socket);
}

fn sink(socket: Socket) {
    read("sink", &socket);
}

fn asker(socket: Socket) {
    read("client", &socket).end_with("ask");
}

fn write_late(socket: &Socket) {
    log("server", socket.write_then("late", written("server", "late")).to_string());
}

twins! { "sockets" on both transports:
    fn life() {
        let accepted = |socket| {
            mark("server", "connection");
            read("server", &socket);
        };
        link(accepted, |socket| {
            mark("client", "connect");
            read("client", &socket);
            log("client", socket.write_then("a", written("client", "a")).to_string());
            next_tick(says("client", "between"));
            socket.write_then("b", written("client", "b"));
            socket.end_with("c");
            log("client", format!("writable {}", socket.is_writable()));
        });
    }

    fn ticks_and_immediates_in_handlers() {
        let accepted = |socket| {
            watch("server", &socket).on_data(|socket, data| {
                mark("server", format!("got {}", data.escape_ascii()));
                let socket = socket.clone();
                set_immediate(move || {
                    log("server", "immediate");
                    socket.write_then(data, |_| mark("server", "written"));
                });
            });
            socket.on_close(|_, had_error| {
                mark("server", format!("close {had_error}"));
                set_immediate(says("server", "immediate of close"));
            });
        };
        link(accepted, |socket| {
            watch("client", &socket).on_data(|socket, data| {
                mark("client", format!("got {}", data.escape_ascii()));
                let socket = socket.clone();
                set_immediate(move || if data == "a" { _ = socket.write("b") } else { socket.end() });
            });
            socket.write("a");
        });
    }

    fn an_immediate_of_the_last_end_precedes_close() {
        link(reader, |socket| {
            asker(socket.clone());
            socket.on_end(|_| {
                mark("client", "end");
                set_immediate(says("client", "immediate"));
            });
        });
    }

    fn writing_in_the_end_handler() {
        let accepted = |socket| {
            read("server", &socket).on_end(|socket| {
                mark("server", "end");
                socket.write_then("a", written("server", "a"));
                let socket = socket.clone();
                next_tick(move || _ = socket.write_then("b", written("server", "b")));
            });
        };
        link(accepted, asker);
    }

    fn writing_after_the_end_handler() {
        let accepted = |socket| {
            read("server", &socket).on_finish(|socket| {
                mark("server", "finish");
                write_late(socket);
            });
        };
        link(accepted, asker);
    }

    fn writing_after_close() {
        let accepted = |socket| {
            read("server", &socket).on_close(|socket, had_error| {
                mark("server", format!("close {had_error}"));
                write_late(socket);
            });
        };
        link(accepted, asker);
    }

    fn an_end_with_no_data_handler() {
        link(|socket| _ = watch("server", &socket), |socket| watch("client", &socket).end());
    }

    fn unread_data_holds_the_end_back() {
        let accepted = |socket| {
            watch("server", &socket);
            set_timeout(ms(30), move || {
                log("server", "asking");
                socket.on_data(|_, data| log_data("server", &data));
            });
        };
        link(accepted, asker);
    }

    fn destroy() {
        link(reader, |socket| {
            read("client", &socket).write_then("a", written("client", "a"));
            socket.destroy();
            socket.destroy_with(failure());
            mark("client", format!("destroyed {}", socket.is_destroyed()));
            set_immediate(says("client", "immediate"));
        });
    }

    fn destroy_with_an_error() {
        link(reader, |socket| {
            next_tick(says("client", "before"));
            read("client", &socket).destroy_with(failure());
            next_tick(says("client", "after"));
            set_immediate(says("client", "immediate"));
        });
    }

    fn destroy_in_the_end_handler() {
        let accepted = |socket| {
            read("server", &socket).on_end(|socket| {
                mark("server", "end");
                socket.destroy();
            });
        };
        link(accepted, asker);
    }

    fn half_close() {
        let accepted = |socket: Socket| {
            socket.set_allow_half_open(true);
            read("server", &socket).on_end(|socket| {
                mark("server", "end");
                let socket = socket.clone();
                set_timeout(ms(10), move || {
                    log("server", format!("writable {}", socket.is_writable()));
                    socket.write_then("late ", written("server", "late"));
                    socket.end_with("answer");
                });
            });
        };
        link(accepted, asker);
    }

    fn backpressure() {
        let accepted = |socket: Socket| {
            expect_big("server", socket.pause());
            set_timeout(ms(20), move || {
                log("server", format!("paused {}", socket.is_paused()));
                socket.resume();
            });
        };
        link(accepted, |socket| {
            let has_room = read("client", &socket).write_then(big(), written("client", "big"));
            log("client", format!("{has_room} {}", socket.needs_drain()));
            socket.on_drain(|socket| {
                mark("client", format!("drain {} {}", socket.queued_bytes(), socket.needs_drain()));
                socket.end();
            });
        });
    }

    fn no_drain_after_end() {
        link(|socket| expect_big("server", &socket), |socket| {
            read("client", &socket).on_drain(|_| log("client", "drain"));
            socket.write_then(big(), written("client", "big"));
            socket.end();
        });
    }

    fn no_drain_is_needed_after_end() {
        link(|socket| _ = socket.resume(), |socket| {
            socket.write(big());
            socket.end();
            log("client", format!("needs drain {}", socket.needs_drain()));
        });
    }

    fn pause_in_the_data_handler() {
        let accepted = |socket| {
            watch("server", &socket).on_data(|socket, data| {
                log("server", format!("got {}", data.escape_ascii()));
                if data != "a" {
                    return;
                }
                socket.pause().write("more");
                let socket = socket.clone();
                set_timeout(ms(20), move || {
                    socket.resume();
                    log("server", "resumed");
                });
            });
        };
        link(accepted, |socket| {
            watch("client", &socket).on_data(|socket, _| socket.end_with("b")).write("a");
        });
    }

    fn pipe_with_backpressure() {
        let (client, theirs) = later::<Socket>();
        let accepted = |socket| {
            watch("server", &socket).pipe(&socket);
            // The client reads nothing until the pipe has stalled.
            set_interval(ms(2), move |poll| {
                if socket.is_paused() {
                    poll.clear();
                    log("server", format!("stalled {}", socket.needs_drain()));
                    expect_big_by_close("client", theirs.get().unwrap());
                }
            });
        };
        link(accepted, move |socket| client.get_or_init(|| socket).end_with(big()));
    }

    fn pipe_to_another() {
        link(sink, |target| {
            link(move |socket| _ = watch("server", &socket).pipe(watch("target", &target)), asker);
        });
    }

    fn pipe_without_end() {
        link(sink, |target| {
            let accepted = move |socket| {
                watch("server", &socket).pipe_without_end(watch("target", &target));
                socket.on_close(move |_, had_error| {
                    mark("server", format!("close {had_error}"));
                    target.end_with(" and more");
                });
            };
            link(accepted, asker);
        });
    }

    fn unpipe() {
        let accepted = |socket| {
            watch("server", &socket).pipe(&socket);
            socket.on_data(|socket, _| {
                let socket = socket.clone();
                set_immediate(move || {
                    socket.unpipe(&socket);
                    log("server", format!("paused {}", socket.is_paused()));
                    socket.write("!");
                    socket.on_data(|_, data| log_data("server", &data)).resume();
                });
            });
        };
        link(accepted, |socket| {
            watch("client", &socket).on_data(|socket, data| {
                log_data("client", &data);
                if data.contains(&b'!') {
                    socket.end_with("not echoed");
                }
            });
            socket.write("a");
        });
    }

    fn a_destroyed_target_pauses_its_source() {
        link(sink, |target| {
            let accepted = move |socket| {
                watch("server", &socket).pipe(&target);
                target.destroy();
                target.on_close(|_, _| {
                    set_immediate(move || {
                        log("server", format!("paused {}", socket.is_paused()));
                        socket.resume().end();
                    });
                });
            };
            link(accepted, |socket| _ = read("client", &socket));
        });
    }

    fn idle_timeouts() {
        let accepted = |socket| {
            let mut count = 0;
            read("server", &socket).set_timeout(ms(10)).on_timeout(move |socket| {
                count += 1;
                mark("server", format!("timeout {count}"));
                if count == 2 {
                    return socket.set_timeout(ms(0)).end();
                }
                let socket = socket.clone();
                set_timeout(ms(40), move || _ = socket.write_then("awake", written("server", "awake")));
            });
        };
        link(accepted, |socket| {
            read("client", &socket).set_timeout(ms(1)).set_timeout(ms(0));
            socket.on_timeout(|_| log("client", "timeout"));
        });
    }

    fn input_restarts_an_idle_timeout() {
        let (client, theirs) = later::<Socket>();
        let accepted = |socket| {
            let mut count = 0;
            read("server", &socket).set_timeout(ms(5)).on_timeout(move |socket| {
                count += 1;
                log("server", format!("timeout {count}"));
                if count == 2 {
                    return socket.set_timeout(ms(0)).end();
                }
                let client = theirs.clone();
                // The other end may be slow to hear that it has connected.
                set_interval(ms(10), move |poll| {
                    if let Some(client) = client.get() {
                        poll.clear();
                        client.write("awake");
                    }
                });
            });
        };
        link(accepted, move |socket| _ = read("client", client.get_or_init(|| socket)));
    }

    fn closing_a_server_with_a_connection() {
        let (server, address) = serve(|server, socket| {
            server.close();
            log("server", format!("listening {}", server.is_listening()));
            read("server", &socket).write("still here");
        });
        address.dial(|socket| _ = socket.on_data(|socket, _| socket.end_with("bye")));
        server.on_close(|_| log("server", "server closed"));
    }

    fn closing_an_idle_server() {
        let (server, _) = serve(|_, _| {});
        next_tick(says("server", "before"));
        server.close();
        next_tick(says("server", "after"));
        set_immediate(says("server", "immediate"));
        server.on_close(|_| log("server", "server closed"));
    }

    fn unref_of_servers_and_sockets() {
        let (server, address) = serve(|_, socket| _ = read("server", &socket).unref().write("x"));
        server.unref();
        address.dial(|socket| {
            watch("client", &socket).unref().reref().on_data(|socket, _| {
                log("client", "letting go");
                socket.unref();
            });
        });
    }

    fn an_unhandled_error() {
        link(drop, |socket| {
            socket.on_close(|_, _| log("run", "close"));
            next_tick(says("run", "before"));
            socket.destroy_with(failure());
            next_tick(says("run", "after"));
            set_immediate(says("run", "immediate"));
        });
    }
}
