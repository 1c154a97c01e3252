//! The commands that do not depend on who sent them.

use std::time::{Duration, Instant};

use uvtask::Bytes;

use crate::reply::Reply;
use crate::store::{Entry, Store};
use crate::topics::Topics;

/// Units of time, in milliseconds.
const SECOND: u64 = 1000;
const MILLISECOND: u64 = 1;

/// `name` is in upper case. An error is the text of an error reply.
pub(crate) async fn run(
    store: &Store,
    topics: &Topics,
    name: &[u8],
    arguments: &[Bytes],
) -> Result<Reply, String> {
    Ok(match (name, arguments) {
        (b"PING", []) => Reply::Status("PONG"),
        (b"PING" | b"ECHO", [text]) => Reply::Bulk(text.clone()),
        (b"GET", [key]) => store.get(key).map_or(Reply::Nil, |entry| Reply::Bulk(entry.value)),
        (b"SET", [key, value, options @ ..]) => set(store, key, value, options)?,
        (b"DEL", keys @ [_, ..]) => {
            Reply::count(keys.iter().filter_map(|key| store.update(key, Option::take)).count())
        }
        (b"EXPIRE", [key, time]) => expire(store, key, after(integer(time)?, SECOND)?),
        (b"PEXPIRE", [key, time]) => expire(store, key, after(integer(time)?, MILLISECOND)?),
        (b"TTL", [key]) => time_to_live(store, key, SECOND),
        (b"PTTL", [key]) => time_to_live(store, key, MILLISECOND),
        (b"DBSIZE", []) => Reply::count(store.len()),
        (b"PUBLISH", [topic, text]) => Reply::count(topics.publish(topic, text.clone()).await),
        (b"PUBSUB", [what]) if what.eq_ignore_ascii_case(b"CHANNELS") => {
            Reply::Array(topics.names().into_iter().map(Reply::Bulk).collect())
        }
        // redis-benchmark and redis-cli ask these when they start.
        (b"CONFIG", [what, setting]) if what.eq_ignore_ascii_case(b"GET") => {
            Reply::Array(vec![Reply::Bulk(setting.clone()), Reply::text("")])
        }
        (b"COMMAND", _) => Reply::Array(Vec::new()),
        _ => {
            // Escaped, since a line break would end the reply.
            let name = name[..name.len().min(64)].escape_ascii();
            return Err(format!("unknown command or wrong number of arguments for '{name}'"));
        }
    })
}

fn set(store: &Store, key: &Bytes, value: &Bytes, options: &[Bytes]) -> Result<Reply, String> {
    let (mut deadline, mut must_exist) = (None, None);
    let mut options = options.iter();
    while let Some(option) = options.next() {
        match &option.to_ascii_uppercase()[..] {
            option @ (b"NX" | b"XX") if must_exist.is_none() => must_exist = Some(option == b"XX"),
            option @ (b"EX" | b"PX") if deadline.is_none() => {
                let time @ 1.. = integer(options.next().ok_or("syntax error")?)? else {
                    return Err("invalid expire time".into());
                };
                deadline = Some(after(time, if option == b"EX" { SECOND } else { MILLISECOND })?);
            }
            _ => return Err("syntax error".into()),
        }
    }
    Ok(store.update(key, |slot| {
        if must_exist.is_some_and(|must_exist| must_exist != slot.is_some()) {
            return Reply::Nil;
        }
        *slot = Some(Entry { value: value.clone(), deadline });
        Reply::Status("OK")
    }))
}

fn expire(store: &Store, key: &Bytes, deadline: Instant) -> Reply {
    store.update(key, |slot| {
        let Some(entry) = slot else { return Reply::Integer(0) };
        entry.deadline = Some(deadline);
        Reply::Integer(1)
    })
}

fn time_to_live(store: &Store, key: &Bytes, unit: u64) -> Reply {
    Reply::Integer(match store.get(key).map(|entry| entry.deadline) {
        None => -2,
        Some(None) => -1,
        Some(Some(deadline)) => {
            let left = deadline.saturating_duration_since(Instant::now()).as_millis() as u64;
            ((left + unit / 2) / unit) as i64
        }
    })
}

fn integer(word: &[u8]) -> Result<i64, &'static str> {
    let number = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
    number.ok_or("value is not an integer or out of range")
}

/// The instant `time` units from now. A negative time means now.
fn after(time: i64, unit: u64) -> Result<Instant, &'static str> {
    let span = time.max(0).checked_mul(unit as i64).map(|span| Duration::from_millis(span as u64));
    span.and_then(|span| Instant::now().checked_add(span)).ok_or("invalid expire time")
}
