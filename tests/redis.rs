//! Runs the Redis example, with raw sockets and with Redis's own clients.

#[path = "support/examples.rs"]
mod examples;
mod support;

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Instant;

use examples::Server;
use support::{WATCHDOG, eventually, have, ms, succeed};

const LARGEST_REQUEST: usize = 1 << 20;

impl Server {
    fn redis() -> Self {
        Self::start("redis_server", &["127.0.0.1:0"])
    }

    fn client(&self) -> Client {
        let stream = self.connect();
        stream.set_write_timeout(Some(WATCHDOG)).unwrap();
        stream.set_nodelay(true).unwrap();
        Client(BufReader::new(stream))
    }

    fn subscriber(&self, topic: &str) -> Client {
        let mut client = self.client();
        client.check(&format!("SUBSCRIBE {topic}"), &format!("[subscribe {topic} :1]"));
        client
    }

    fn tool(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.args(["-h", "127.0.0.1", "-p", &self.address.port().to_string()]);
        command.stdin(Stdio::null());
        command
    }
}

struct Client(BufReader<TcpStream>);

impl Client {
    fn send(&self, bytes: impl AsRef<[u8]>) {
        self.0.get_ref().write_all(bytes.as_ref()).unwrap();
    }

    /// The next reply, in short: `+OK`, `:1`, `nil`, `text` or `[a b]`.
    fn reply(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        let line = line.strip_suffix("\r\n").expect("a whole line");
        match line.split_at(1) {
            ("$", "-1") => "nil".into(),
            ("$", length) => {
                let mut data = vec![0; length.parse::<usize>().unwrap() + 2];
                self.0.read_exact(&mut data).unwrap();
                str::from_utf8(&data).unwrap().strip_suffix("\r\n").unwrap().into()
            }
            ("*", count) => {
                let items: Vec<_> =
                    (0..count.parse().unwrap()).map(|_: u32| self.reply()).collect();
                format!("[{}]", items.join(" "))
            }
            _ => line.into(),
        }
    }

    fn ask(&mut self, command: &str) -> String {
        self.send(request(command));
        self.reply()
    }

    #[track_caller]
    fn check(&mut self, command: &str, reply: &str) {
        assert_eq!(self.ask(command), reply, "{command}");
    }

    /// All that comes before a clean end.
    fn rest(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.0.read_to_end(&mut bytes).unwrap();
        bytes
    }
}

fn request(command: &str) -> String {
    let words: Vec<_> =
        command.split(' ').map(|word| format!("${}\r\n{word}\r\n", word.len())).collect();
    format!("*{}\r\n{}", words.len(), words.concat())
}

#[test]
fn keys_are_set_read_and_deleted() {
    let server = Server::redis();
    let mut client = server.client();
    client.check("GET a", "nil");
    client.check("SET a 1 XX", "nil");
    client.check("set a 2 nx", "+OK");
    client.check("SET a 3 NX", "nil");
    client.check("gEt a", "2");
    client.check("SET a 4 XX", "+OK");
    client.check("GET a", "4");
    client.check("GET A", "nil");
    client.check("SET b 5", "+OK");
    client.check("DEL a b c a", ":2");
    client.check("DBSIZE", ":0");
}

#[test]
fn inline_commands_end_with_crlf_or_lf_and_quit_ends_the_connection() {
    let server = Server::redis();
    let mut client = server.client();
    client.send("PING\r\n\r\n  echo \t hi \n\n*0\r\nping x\nQUIT\r\nPING\r\n");
    assert_eq!(client.rest(), b"+PONG\r\n$2\r\nhi\r\n$1\r\nx\r\n+OK\r\n");
}

#[test]
fn binary_requests_may_come_a_byte_at_a_time() {
    let server = Server::redis();
    let mut client = server.client();
    let set = b"*3\r\n$3\r\nSET\r\n$2\r\n\xff\0\r\n$5\r\n\r\n\0\xfe$\r\n";
    for byte in [set, &b"*2\r\n$3\r\nGET\r\n$2\r\n\xff\0\r\nQUIT\r\n"[..]].concat() {
        client.send([byte]);
        thread::sleep(ms(1));
    }
    assert_eq!(client.rest(), b"+OK\r\n$5\r\n\r\n\0\xfe$\r\n+OK\r\n");
}

#[test]
fn a_pipeline_is_answered_in_order() {
    let server = Server::redis();
    let mut client = server.client();
    let requests: String =
        (0..10_000).map(|n| request(&format!("SET a {n}")) + "GET a\n").collect();
    let mut writer = client.0.get_ref().try_clone().unwrap();
    let writing = thread::spawn(move || writer.write_all(requests.as_bytes()).unwrap());
    for n in 0..10_000 {
        assert_eq!([client.reply(), client.reply()], ["+OK".into(), n.to_string()]);
    }
    writing.join().unwrap();
}

#[test]
fn times_to_live_are_set_read_and_cleared() {
    let server = Server::redis();
    let mut client = server.client();
    client.check("TTL a", ":-2");
    client.check("EXPIRE a 1000", ":0");
    for (command, seconds) in [
        ("SET a 1 EX 1000", 1000),
        ("EXPIRE a 2000", 2000),
        ("PEXPIRE a 3000000", 3000),
        ("SET a 1 PX 4000000", 4000),
    ] {
        client.ask(command);
        let [whole, fine] =
            ["TTL a", "PTTL a"].map(|ask| client.ask(ask)[1..].parse::<i64>().unwrap());
        assert!([whole, fine / 1000].iter().all(|left| (seconds - 500..=seconds).contains(left)));
    }
    client.check("SET a 2", "+OK");
    client.check("PTTL a", ":-1");
    client.check("EXPIRE a -1", ":1");
    client.check("GET a", "nil");
    client.check("SET a 3 NX", "+OK");
}

#[test]
fn expired_keys_are_freed_unasked_and_overwritten_ones_stay() {
    let server = Server::redis();
    let mut client = server.client();
    client.check("SET late 1 EX 1000", "+OK");
    client.check("SET kept 1 PX 50", "+OK");
    client.check("SET kept 2", "+OK");
    let start = Instant::now();
    client.send((0..1000).map(|n| format!("SET {n} 1 PX 100\n")).collect::<String>());
    (0..1000).for_each(|_| assert_eq!(client.reply(), "+OK"));
    eventually("the keys are freed", || client.ask("DBSIZE") == ":2");
    assert!(start.elapsed() >= ms(100));
    client.check("GET 999", "nil");
    client.check("GET kept", "2");
}

#[test]
fn subscribers_get_their_topics_and_leave_nothing_behind() {
    let server = Server::redis();
    let (mut both, mut one) = (server.subscriber("a"), server.subscriber("a"));
    let mut publisher = server.client();
    both.check("SUBSCRIBE a b", "[subscribe a :1]");
    assert_eq!(both.reply(), "[subscribe b :2]");
    both.check("PING", "[pong ]");
    assert!(both.ask("GET a").starts_with("-ERR a subscriber may only"));

    // A message that comes in the middle of a request does not disturb it.
    both.send("*2\r\n$11\r\nUNSUBSCRIBE\r\n$1");
    publisher.check("PUBLISH a 1", ":2");
    assert_eq!([both.reply(), one.reply()], ["[message a 1]"; 2]);
    both.send("\r\na\r\n");
    assert_eq!(both.reply(), "[unsubscribe a :1]");

    publisher.check("PUBLISH a 2", ":1");
    publisher.check("PUBLISH b 3", ":1");
    publisher.check("PUBLISH c 4", ":0");
    assert_eq!([one.reply(), both.reply()], ["[message a 2]", "[message b 3]"]);
    publisher.check("PUBSUB CHANNELS", "[a b]");
    both.check("UNSUBSCRIBE", "[unsubscribe b :0]");
    both.check("UNSUBSCRIBE", "[unsubscribe nil :0]");
    both.check("PUBSUB CHANNELS", "[a]");
    drop(one);
    eventually("the topic is gone", || publisher.ask("PUBSUB CHANNELS") == "[]");
}

#[test]
fn messages_published_before_an_unsubscribe_come_before_its_reply() {
    let server = Server::redis();
    let mut publisher = server.client();
    for _ in 0..20 {
        let mut subscriber = server.subscriber("a");
        publisher.send("PUBLISH a 1\n".repeat(50));
        (0..50).for_each(|_| assert_eq!(publisher.reply(), ":1"));
        subscriber.send("UNSUBSCRIBE\n");
        (0..50).for_each(|_| assert_eq!(subscriber.reply(), "[message a 1]"));
        assert_eq!(subscriber.reply(), "[unsubscribe a :0]");
    }
}

#[test]
fn a_burst_of_messages_comes_whole_and_in_order() {
    let server = Server::redis();
    let (mut subscriber, publisher) = (server.subscriber("a"), server.client());
    publisher.send((0..5000).map(|n| format!("PUBLISH a {n}\n")).collect::<String>());
    (0..5000).for_each(|n| assert_eq!(subscriber.reply(), format!("[message a {n}]")));
}

#[test]
fn a_subscriber_that_never_reads_is_dropped_and_holds_nobody_up() {
    let server = Server::redis();
    let (mut stuck, mut reader) = (server.subscriber("a"), server.subscriber("a"));
    let mut publisher = server.client();
    let text = "x".repeat(64 << 10);
    let dropped_at = (0..1024).find(|n| {
        let count = publisher.ask(&format!("PUBLISH a {n}{text}"));
        assert!(reader.reply() == format!("[message a {n}{text}]"));
        count == ":1"
    });
    assert!(dropped_at.expect("it is dropped within 64 MiB") * text.len() >= 8 << 20);
    assert_eq!(
        stuck.0.read_to_end(&mut Vec::new()).unwrap_err().kind(),
        ErrorKind::ConnectionReset
    );
}

#[test]
fn a_bad_command_gets_an_error_and_the_connection_goes_on() {
    let server = Server::redis();
    let mut client = server.client();
    for (command, error) in [
        ("NO\r\nSUCH", "unknown command"),
        ("GET", "wrong number of arguments"),
        ("SUBSCRIBE", "wrong number of arguments"),
        ("SET a 1 EX", "syntax error"),
        ("SET a 1 NX XX", "syntax error"),
        ("SET a 1 EX 1 PX 1", "syntax error"),
        ("SET a 1 EX soon", "not an integer"),
        ("SET a 1 PX 0", "invalid expire time"),
        ("EXPIRE a 9223372036854775807", "invalid expire time"),
    ] {
        let reply = client.ask(command);
        assert!(reply.starts_with("-ERR ") && reply.contains(error), "{command}: {reply}");
    }
    client.check("DBSIZE", ":0");
    client.check("SET a 1 PX 9223372036854775807", "+OK");
    client.check("GET a", "1");
}

#[test]
fn a_bad_frame_gets_an_error_and_ends_the_connection() {
    let server = Server::redis();
    let too_large = "at most 1048576 bytes";
    for (bytes, error) in [
        ("*x\r\n".into(), "expected '*'"),
        (format!("*{}", "1".repeat(100)), "expected '*'"),
        ("*1\r\n:1\r\n".into(), "expected '$'"),
        ("*1\r\n$-1\r\n".into(), "expected '$'"),
        ("*1\r\n$1\r\nab\r\n".into(), "expected CRLF"),
        ("*1\r\n$2000000\r\n".into(), too_large),
        ("*2000000\r\n".into(), too_large),
        (format!("*200000\r\n{}", "$0\r\n\r\n".repeat(200_000)), too_large),
        ("x".repeat(LARGEST_REQUEST), too_large),
    ] {
        let mut client = server.client();
        client.send(format!("PING\n{bytes}"));
        assert_eq!(client.reply(), "+PONG");
        let reply = client.reply();
        assert!(reply.starts_with("-ERR Protocol error") && reply.contains(error), "{reply}");
        assert_eq!(client.rest(), b"");
    }
    let mut client = server.client();
    client.send(format!("GET {}\n", "x".repeat(LARGEST_REQUEST - 5)));
    assert_eq!(client.reply(), "nil");
}

#[test]
fn a_shutdown_closes_idle_clients_and_answers_what_it_has_read() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let mut server = Server::redis();
        let (mut idle, mut busy) = (server.client(), server.client());
        let mut subscriber = server.subscriber("a");
        idle.check("PING", "+PONG");
        let value = "x".repeat(16 << 10);
        busy.check(&format!("SET a {value}"), "+OK");
        // One read takes these requests, but the replies are more than the kernel holds.
        busy.send("GET a\n".repeat(1000));
        assert!(busy.reply() == value);

        server.signal(signal);
        assert_eq!((idle.rest(), subscriber.rest()), (vec![], vec![]));
        (1..1000).for_each(|n| assert!(busy.reply() == value, "reply {n}"));
        assert_eq!(busy.rest(), b"");
        eventually("it exits", || server.process.try_wait().unwrap().is_some());
        assert!(server.process.wait().unwrap().success());
    }
}

#[test]
fn redis_cli_sets_gets_and_publishes() {
    if !have("redis-cli") {
        return;
    }
    let server = Server::redis();
    let cli = |words: &[&str]| succeed(server.tool("redis-cli").args(words));
    assert_eq!(cli(&["set", "a", "héllo, wörld", "ex", "1000"]), "OK\n");
    assert_eq!(cli(&["get", "a"]), "héllo, wörld\n");
    assert_eq!(cli(&["command", "docs"]), "\n");
    let mut subscriber = server.subscriber("news");
    assert_eq!(cli(&["publish", "news", "hi"]), "1\n");
    assert_eq!(subscriber.reply(), "[message news hi]");
}

#[test]
fn redis_benchmark_runs_plain_and_pipelined() {
    if !have("redis-benchmark") {
        return;
    }
    let server = Server::redis();
    for depth in ["1", "16"] {
        let arguments = ["-t", "set,get", "-n", "4000", "-c", "10", "-P", depth, "-q"];
        let output = succeed(server.tool("redis-benchmark").args(arguments));
        assert_eq!(output.matches("requests per second").count(), 2, "{output}");
        assert!(!output.contains("WARNING") && !output.contains("ERR"), "{output}");
        server.client().check("DEL key:__rand_int__", ":1");
    }
}
