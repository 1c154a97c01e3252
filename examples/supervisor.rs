//! Runs several commands side by side: `supervisor ping -c 3 localhost -- sleep 5`.
//!
//! Each line of their output and errors goes to standard output, after a name such as `ping.1`. One
//! that fails is restarted a few times. Ctrl-C or `SIGTERM` asks them all to stop, and kills those
//! that do not. It succeeds if the last run of each command did.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, future};

use uvtask::io::{ByteStream, stdout};
use uvtask::process::{Child, Command, ExitStatus, Stdio};
use uvtask::signal::{Signal, SignalKind};
use uvtask::sync::{Context, Reason};
use uvtask::time::sleep;
use uvtask::{concurrently, concurrently_all, race, select, try_concurrently};

const RESTARTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const GRACE: Duration = Duration::from_secs(2);
/// A longer line is shown as several, so that a child cannot fill our memory.
const LONGEST_LINE: usize = 1 << 20;

fn main() -> io::Result<ExitCode> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let commands: Vec<_> = arguments.split(|word| word == "--").collect();
    if commands.iter().any(|words| words.is_empty()) {
        eprintln!("usage: supervisor PROGRAM [ARGUMENT]... [-- PROGRAM [ARGUMENT]...]...");
        return Ok(ExitCode::from(2));
    }
    let interrupt = Signal::new(SignalKind::Interrupt)?;
    let terminate = Signal::new(SignalKind::Terminate)?;
    let stopping = Context::new();
    let stop = async {
        let _ = race(interrupt.recv(), terminate.recv()).await;
        stopping.cancel(Reason::Shutdown);
        // The children are dead by then, so only output that is stuck can be holding us up.
        sleep(2 * GRACE).await;
    };
    let jobs = (1..).zip(commands).map(|(number, words)| supervise(number, words, &stopping));
    let succeeded = uvtask::block_on(async {
        select! {
            ends = concurrently_all(jobs) => ends.into_iter().collect::<io::Result<Vec<bool>>>(),
            () = stop => Err(io::Error::other("the output could not be delivered in time")),
        }
    })?;
    Ok(if succeeded.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Says whether the command's last run succeeded.
async fn supervise(number: u32, words: &[OsString], stopping: &Context) -> io::Result<bool> {
    let name =
        format!("{}.{number}", Path::new(&words[0]).file_name().unwrap_or_default().display());
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // In a group of its own, whatever it starts can be stopped with it.
    command.process_group(0);
    for restarts in 0..=RESTARTS {
        let failure = match async { run(&name, command.spawn()?, stopping).await }.await {
            Ok(status) if status.success() => return Ok(true),
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        stdout().send(format!("{name} failed: {failure}\n")).await?;
        let pause = FIRST_PAUSE * 2_u32.pow(restarts);
        if restarts == RESTARTS || stopping.run(sleep(pause)).await.is_err() {
            break;
        }
    }
    Ok(false)
}

/// Relays the child's output until it has ended, and leaves nothing of its group behind.
async fn run(name: &str, mut child: Child, stopping: &Context) -> io::Result<ExitStatus> {
    let (output, errors) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
    let relay_both = async {
        let relayed = try_concurrently(relay(name, output), relay(name, errors)).await;
        // If our own reader has gone, it has gone for the others too.
        relayed.inspect_err(|_| _ = stopping.cancel(Reason::Shutdown))
    };
    let finish = async {
        let (status, relayed) = concurrently(child.wait(), relay_both).await;
        relayed.and(status)
    };
    // Also after it has ended by itself, since what it started may be holding the pipes open.
    let stop_group = async {
        let _ = stopping.run(child.wait()).await;
        child.signal_group(SignalKind::Terminate)?;
        sleep(GRACE).await;
        child.signal_group(SignalKind::Kill)?;
        future::pending().await
    };
    let status = race(finish, stop_group).await;
    child.signal_group(SignalKind::Kill)?;
    status
}

async fn relay(name: &str, pipe: ByteStream) -> io::Result<()> {
    let output = stdout();
    while let Some(line) = next_line(&pipe).await? {
        // One write for each line, since writes go out whole.
        output.feed(&[name.as_bytes(), b" | ", &line, b"\n"].concat()).await?;
    }
    output.flush().await
}

/// Unlike `read_line`, it takes any bytes.
async fn next_line(pipe: &ByteStream) -> io::Result<Option<Vec<u8>>> {
    match pipe.read_until(b'\n', LONGEST_LINE + 1).await {
        Ok(line) => Ok(line.map(|line| line.strip_suffix(b"\n").unwrap_or(&line).to_vec())),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            let mut start = vec![0; LONGEST_LINE];
            pipe.read_exact(&mut start).await?;
            Ok(Some(start))
        }
        Err(error) => Err(error),
    }
}
