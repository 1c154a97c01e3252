//! Refusals and resets, UDP, and child processes.

use std::os::unix::process::ExitStatusExt;

use uvtask::callback::{
    Child, Socket, Udp, connect, connect_unix, next_tick, set_immediate, spawn,
};
use uvtask::error_name;
use uvtask::process::{Command, ExitStatus};
use uvtask::signal::SignalKind;

use crate::trace::{big, expect_big_by_close, fresh_path, link, log, log_data, mark, read, says};

fn resetter(socket: Socket) {
    socket.on_data(|socket, _| socket.reset_and_destroy());
}

fn bind() -> Udp {
    Udp::bind("127.0.0.1:0").unwrap()
}

fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) => code.to_string(),
        (_, Some(libc::SIGTERM)) => "SIGTERM".to_owned(),
        _ => format!("{status:?}"),
    }
}

fn watched_child(program: &str, args: &[&str]) -> Child {
    let child = spawn(Command::new(program).args(args)).unwrap();
    child.on_exit(|_, status| log("child", format!("exit {}", describe(status))));
    child.on_close(|_, status| log("child", format!("close {}", describe(status))));
    child
}

twins! { "others":
    fn refusal() {
        // A client's port has no listener, and nobody else can take it.
        link(drop, |socket| {
            connect(socket.local_addr().unwrap(), move |refused| {
                mark("tcp", error_name(&refused.unwrap_err()));
                socket.end();
            });
        });
        connect_unix(fresh_path(), |refused| mark("unix", error_name(&refused.unwrap_err())));
    }

    fn reset() {
        let accepted = |socket: Socket| {
            socket.on_close(|_, had_error| log("server", format!("close {had_error}")));
            resetter(socket);
        };
        link(accepted, |socket| _ = read("client", &socket).write("x"));
    }

    fn an_unhandled_reset() {
        link(resetter, |socket| {
            socket.on_close(|_, _| log("run", "close"));
            socket.write_then("x", |_| log("run", "written"));
        });
    }

    fn udp() {
        let (server, client) = (bind(), bind());
        let (to, sender) = (server.local_addr().unwrap(), client.local_addr().unwrap());
        server.on_message(move |server, message, from| {
            mark("server", format!("[{}] {}", message.escape_ascii(), from == sender));
            server.send_to(message, from);
        });
        server.on_close(|_| mark("server", "close"));
        client.on_message(move |client, message, _| {
            mark("client", format!("[{}]", message.escape_ascii()));
            if message == "last" {
                client.close();
                server.close();
            }
        });
        client.on_close(|_| mark("client", "close"));
        for message in ["first", "", "last"] {
            client.send_to_then(message, to, |count| log("sent", count.unwrap().to_string()));
        }
    }

    fn udp_failure_and_unref() {
        let udp = bind();
        udp.unref().send_to_then(vec![0; 70_000], udp.local_addr().unwrap(), |sent| {
            mark("udp", error_name(&sent.unwrap_err()));
        });
    }

    fn a_child_exits_and_closes() {
        let child = watched_child("sh", &["-c", "printf out; printf err >&2; exit 3"]);
        for (who, output) in [("stdout", child.stdout()), ("stderr", child.stderr())] {
            let output = output.unwrap().on_data(move |_, data| log_data(who, &data));
            output.on_end(move |_| log(who, "end")).on_close(move |_, _| log(who, "close"));
        }
    }

    fn a_child_that_nobody_reads_closes() {
        watched_child("echo", &["unread"]);
    }

    fn a_killed_child() {
        let child = watched_child("cat", &[]);
        child.stdin().unwrap().on_close(|_, _| log("stdin", "close"));
        child.kill(SignalKind::Terminate).unwrap();
    }

    fn close_waits_for_inherited_output() {
        // The grandchild reads until the child's exit destroys the input.
        let child = watched_child("sh", &["-c", "exec 3<&0; (cat <&3; printf late) 2>&- &"]);
        let stdout = child.stdout().unwrap();
        stdout.on_data(|_, data| log_data("child", &data)).on_end(|_| log("child", "end"));
    }

    fn a_socket_through_cat() {
        let accepted = |socket: Socket| {
            socket.set_allow_half_open(true);
            let child = watched_child("cat", &[]);
            socket.pipe(child.stdin().unwrap());
            child.stdout().unwrap().pipe(&socket);
            socket.on_close(|_, had_error| log("server", format!("close {had_error}")));
        };
        link(accepted, |socket| {
            socket.end_with(big());
            expect_big_by_close("client", &socket);
        });
    }

    fn unref_of_a_child() {
        let child = watched_child("cat", &[]);
        child.unref();
        child.stderr().unwrap().unref();
        child.stdout().unwrap().on_data(|stdout, data| {
            log_data("child", &data);
            stdout.unref();
        });
        child.stdin().unwrap().write("x");
    }

    fn udp_close_is_a_tick() {
        bind().on_close(|_| log("udp", "close")).close();
        next_tick(says("udp", "tick"));
        set_immediate(says("udp", "immediate"));
    }

    fn a_child_with_paused_output_closes() {
        watched_child("echo", &["unread"]).stdout().unwrap().pause();
    }
}
