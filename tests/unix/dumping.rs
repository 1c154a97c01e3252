//! What `dump` says of these handles.

use uvtask::io::{ByteStream, Poll};
use uvtask::net::UnixListener;
use uvtask::{dump, metrics};

use crate::fixtures::{MIB, parked, pattern};
use crate::kit::{Medium, file_with, place};
use crate::support::{eventually, isolated};

#[test]
fn each_kind_is_listed_while_it_lives() {
    isolated(|| {
        let (_folder, path) = place();
        let listener = UnixListener::bind(path).wait().unwrap();
        let pairs = [Medium::Unix, Medium::Pipe, Medium::BlockingSocket].map(Medium::open);
        let file = ByteStream::from_fd(file_with("")).unwrap();
        let poll = Poll::new(&pairs[2].0).unwrap();
        pairs[0].1.send(pattern(MIB)).detach();
        let (reader, clone) = (pairs[1].0.clone(), poll.clone());
        let read = parked(async move { reader.readable().await });
        let wait = parked(async move { clone.readable().await });

        let dump = dump();
        let mut seen = Vec::from_iter(
            dump.handles.iter().map(|it| (it.kind, it.waiting_readers, it.queued_bytes > 0)),
        );
        seen.sort_unstable();
        let expected = [
            ("file stream", 0, false),
            ("pipe", 0, false),
            ("pipe", 1, false),
            ("poll", 1, false),
            ("socket", 0, false),
            ("socket", 0, false),
            ("unix listener", 0, false),
            ("unix stream", 0, false),
            ("unix stream", 0, true),
        ];
        assert_eq!(seen, expected, "{dump}");
        assert!(expected.iter().all(|(kind, ..)| dump.to_string().contains(kind)), "{dump}");

        assert!(read.cancel().wait().is_none() && wait.cancel().wait().is_none());
        drop((listener, pairs, file, poll));
        eventually("none is left", || metrics().handles == 0);
    });
}
