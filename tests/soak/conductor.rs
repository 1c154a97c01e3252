//! Starts the two processes, samples them, stops them and compares their accounts. It does not use uvtask.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::memory::{History, mebibytes};
use crate::player::ANSWER;
use crate::support::{child_command, eventually, ms};
use crate::tally::{Activity, Count, Report};
use crate::{Size, limits};

const SAMPLE_PERIOD: Duration = ms(100);
const SAMPLES_PER_LINE: u32 = 300;

pub(crate) fn conduct(size: Size) {
    limits::raise_descriptor_limit(size.long_lived);
    let (mut server, mut clients) = (Player::start("server"), Player::start("clients"));
    let ports = server.ask("listen");
    clients.ask(&format!("connect {ports}"));
    eventually("the long-lived connections are all open", || {
        thread::sleep(SAMPLE_PERIOD);
        server.report().get(Activity::LongLived, Count::Connections) == size.long_lived as u64
    });
    let cap = mebibytes(limits::memory_cap());
    println!(
        "\n{} connections for {:?}, in two processes of at most {cap}",
        size.long_lived, size.length
    );

    let start = Instant::now();
    for sample in 1..=size.length.div_duration_f64(SAMPLE_PERIOD) as u32 {
        thread::sleep((SAMPLE_PERIOD * sample).saturating_sub(start.elapsed()));
        let reports = [server.sample(), clients.sample()];
        if sample % SAMPLES_PER_LINE == 0 {
            print_progress(start.elapsed(), &reports);
        }
    }

    clients.ask("stop");
    let of_clients = clients.report();
    // A client may have sent its bytes and gone while its connection is still in the backlog.
    eventually("the server accepts every connection that was made", || {
        server.report().total(Count::Connections) >= of_clients.total(Count::Connections)
    });
    server.ask("stop");
    let of_server = server.report();

    println!("\nserver\n{of_server}\nclients\n{of_clients}");
    let flat = [&server, &clients].map(|player| player.memory.judge(player.name, size));
    assert_accounts_agree(&of_server, &of_clients);
    assert_eq!(flat, [true; 2], "memory is not flat");
    server.finish();
    clients.finish();
    println!("every byte is accounted for, memory is flat, and nothing is left");
}

fn print_progress(elapsed: Duration, [server, clients]: &[Report; 2]) {
    let rounds = Activity::ALL
        .map(|activity| format!("{activity:?} {}", clients.get(activity, Count::Rounds)));
    let verified = server.total(Count::Received) + clients.total(Count::Received);
    println!(
        "{:4} s: {}; verified {}; heap {} + {}, resident {} + {}",
        elapsed.as_secs(),
        rounds.join(", "),
        mebibytes(verified as usize),
        mebibytes(server.heap),
        mebibytes(clients.heap),
        mebibytes(server.resident),
        mebibytes(clients.resident),
    );
}

fn assert_accounts_agree(server: &Report, clients: &Report) {
    for activity in Activity::ALL {
        let both = |count| (server.get(activity, count), clients.get(activity, count));
        let ((accepted, made), rounds) = (both(Count::Connections), both(Count::Rounds));
        assert!(rounds.0 > 0 && rounds.1 > 0, "{activity:?} did not run");
        assert_eq!(accepted, made, "{activity:?}: connections accepted and made");
        if made == 0 {
            continue;
        }
        assert_eq!(rounds.0, rounds.1, "{activity:?}: rounds of the server and the clients");
        if activity != Activity::Resets {
            let (sent, received) = (both(Count::Sent), both(Count::Received));
            assert_eq!(sent, (received.1, received.0), "{activity:?}: bytes sent and received");
        }
    }
}

/// One of the two processes. Its own watchdog ends it if it hangs, and so ends any wait for its answer.
struct Player {
    name: &'static str,
    child: Child,
    answers: BufReader<ChildStdout>,
    memory: History,
}

impl Player {
    fn start(name: &'static str) -> Self {
        let mut command = child_command();
        command.env("UVTASK_SOAK_PLAYER", name).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        Self { name, child, answers, memory: History::default() }
    }

    fn ask(&mut self, order: &str) -> String {
        // If it has died, the read says so.
        let _ = self.child.stdin.as_ref().unwrap().write_all(format!("{order}\n").as_bytes());
        let mut lines = (&mut self.answers).lines().map(Result::unwrap);
        let answer = lines.find_map(|line| Some(line.split_once(ANSWER)?.1.to_owned()));
        answer.unwrap_or_else(|| panic!("{} failed: {}", self.name, self.child.wait().unwrap()))
    }

    fn report(&mut self) -> Report {
        Report::parse(&self.ask("report"))
    }

    fn sample(&mut self) -> Report {
        let report = self.report();
        self.memory.record(&report);
        report
    }

    fn finish(mut self) {
        let status = self.child.wait().unwrap();
        assert!(status.success(), "{} failed: {status}", self.name);
    }
}

impl Drop for Player {
    /// `wait` ends its input, and at that it exits.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
