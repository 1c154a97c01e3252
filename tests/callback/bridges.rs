//! `when`, `each` and `promisify`.

use std::net::IpAddr;
use std::thread;

use futures_util::stream;
use uvtask::callback::*;
use uvtask::signal::{Signal, SignalKind};
use uvtask::sync::channel;
use uvtask::{Dropped, block_on, fs, net, process};

use crate::kit::*;
use crate::support::{isolated, ms, watched};

#[test]
fn when_reads_a_file_and_looks_up_a_literal() {
    watched(|| {
        let (log, file) = (Log::default(), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&file, "text").unwrap();
        when(
            fs::read(file.path()),
            with!(log => move |bytes| {
                log.add(bytes.unwrap().escape_ascii());
                when(net::lookup_host("127.0.0.1", 0), move |found| {
                    log.add(found.unwrap()[0].ip() == IpAddr::from([127, 0, 0, 1]));
                });
            }),
        );
        run().unwrap();
        assert_eq!(log.take(), "text true");
    });
}

#[test]
fn each_can_be_paused_resumed_and_cleared() {
    watched(|| {
        let log = Log::default();
        let pausing = with!(log => move |handle: &Handle, item| (log.add(item), handle.pause()).1);
        let handle = each_then(stream::iter(1..3), pausing.clone(), log.note("end"));
        for expected in ["1", "2", "end"] {
            run().unwrap();
            assert_eq!((log.take(), handle.is_active()), (expected.into(), expected != "end"));
            handle.resume();
        }
        let handle = each_then(stream::iter(1..3), pausing, log.note("end"));
        run().unwrap();
        handle.resume();
        handle.clear();
        run().unwrap();
        assert_eq!((log.take(), log.holders()), ("1".into(), 0));
    });
}

#[test]
fn each_misses_nothing_from_another_thread_while_it_pauses_and_resumes() {
    watched(|| {
        let (log, (sender, receiver)) = (Log::default(), channel::bounded(1));
        thread::spawn(move || (0..3000).for_each(|item| sender.send_blocking(item).unwrap()));
        let take = with!(log => move |&handle: &Handle, item: i32| {
            log.add(item);
            if item % 3 == 0 {
                handle.pause();
                set_immediate(move || handle.resume());
            }
        });
        each_then(receiver, take, log.note("end"));
        run().unwrap();
        assert_eq!(
            log.take(),
            (0..3000).map(|item| format!("{item} ")).collect::<String>() + "end"
        );
    });
}

#[test]
fn each_hears_signals_and_file_changes() {
    isolated(|| {
        let (log, dir) = (Log::default(), tempfile::tempdir().unwrap());
        let hangups = Signal::new(SignalKind::Hangup).unwrap();
        let handle =
            each(hangups, with!(log => move |handle, ()| (log.add("hangup"), handle.clear()).1));
        handle.unref();
        run().unwrap();
        handle.reref();
        set_immediate(|| process::kill(std::process::id(), SignalKind::Hangup).unwrap());
        run().unwrap();
        let changes = fs::watch(dir.path()).wait().unwrap();
        each(changes, with!(log => move |handle, _| (log.add("change"), handle.clear()).1));
        std::fs::write(dir.path().join("file"), "").unwrap();
        run().unwrap();
        assert_eq!(log.take(), "hangup change");
    });
}

#[test]
fn promisify_gives_the_value_or_dropped() {
    watched(|| {
        assert_eq!(block_on(promisify(|done| done(1))), Ok(1));
        assert_eq!(block_on(promisify(|done| set_timeout(ms(1), || done(2)))), Ok(2));
        assert_eq!(block_on(promisify(|done| set_timeout(HOUR, || done(3)).clear())), Err(Dropped));
        let server = listen(ANY_PORT, drop).unwrap();
        let socket = block_on(promisify(|done| connect(server.local_addr().unwrap(), done)));
        assert_eq!(socket.unwrap().unwrap().peer_addr().unwrap(), server.local_addr().unwrap());
    });
}
