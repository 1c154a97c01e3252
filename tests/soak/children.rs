//! Child processes that finish, are killed or are dropped. Each ends with its input, so none outlives a failed run.

use std::io;
use std::os::unix::process::ExitStatusExt;

use uvtask::process::{Child, Command, Stdio};
use uvtask::time::sleep;

use crate::KIB;
use crate::leftovers::has_child;
use crate::pattern::Pattern;
use crate::support::ms;
use crate::tally::Activity::Children;
use crate::tally::Count;

pub(crate) async fn round(number: u64) -> io::Result<()> {
    sleep(ms(50)).await;
    match number % 5 {
        0 => finish().await,
        1 => collect_output().await,
        2 => kill().await,
        3 => abandon(false).await,
        _ => abandon(true).await,
    }
}

/// A `cat` that has echoed up to several pipefuls, and waits for more.
async fn working_cat(kill_on_drop: bool) -> io::Result<Child> {
    let mut command = Command::new("cat");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(kill_on_drop);
    let cat = command.spawn()?;
    let (seed, length) = (fastrand::u32(..), fastrand::usize(1..200 * KIB));
    let sending = cat.stdin.as_ref().unwrap().send(Pattern::new(seed).take(length));
    Children.add(Count::Sent, length);
    let mut echo = Pattern::new(seed);
    while echo.position < length {
        echo.check(&cat.stdout.as_ref().unwrap().recv().await?.expect("cat's output is short"));
    }
    assert_eq!(echo.position, length, "cat's output is long");
    Children.add(Count::Received, length);
    sending.await?;
    Ok(cat)
}

async fn finish() -> io::Result<()> {
    let output = working_cat(false).await?.wait_with_output().await?;
    assert!(output.status.success() && output.stdout.is_empty(), "{output:?}");
    Ok(())
}

async fn collect_output() -> io::Result<()> {
    let (word, code) = (fastrand::u64(..), fastrand::i32(0..100));
    let script = format!("printf out{word}; printf err{word} >&2; exit {code}");
    let output = Command::new("sh").args(["-c", &script]).output().await?;
    assert_eq!(output.stdout, format!("out{word}").as_bytes());
    assert_eq!(output.stderr, format!("err{word}").as_bytes());
    assert_eq!(output.status.code(), Some(code));
    Ok(())
}

async fn kill() -> io::Result<()> {
    let cat = working_cat(false).await?;
    cat.kill()?;
    assert_eq!(cat.wait().await?.signal(), Some(libc::SIGKILL));
    Children.add(Count::Cancelled, 1);
    Ok(())
}

/// Nobody waits for it, and it must be reaped all the same.
async fn abandon(kill_on_drop: bool) -> io::Result<()> {
    let mut cat = working_cat(kill_on_drop).await?;
    // With its input kept open, only the kill can end it.
    let (pid, _input) = (cat.id(), cat.stdin.take_if(|_| kill_on_drop));
    drop(cat);
    while has_child(Some(pid)) {
        sleep(ms(5)).await;
    }
    Children.add(Count::Cancelled, 1);
    Ok(())
}
