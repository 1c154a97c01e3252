//! Success is true: what was sent arrives, whatever becomes of its task and its stream.

use std::io::{ErrorKind, Read};
use std::thread;

use uvtask::io::ByteStream;
use uvtask::{Task, block_on, spawn};

use crate::kit::*;
use crate::support::{isolated, watched};

type Request = Task<std::io::Result<()>>;

const WAYS_TO_LET_GO: [fn(Request); 3] =
    [drop, |task| drop(task.cancel_on_drop()), |task| _ = task.cancel().wait()];

#[test]
fn a_send_that_is_dropped_or_cancelled_goes_out_whole_on_every_kind_of_stream() {
    // Alone, since another test's child would hold a copy of the descriptor for a moment.
    isolated(|| {
        for link in LINKS {
            let (stream, peer) = link.outgoing();
            for (byte, let_go) in (0..).zip(WAYS_TO_LET_GO) {
                let_go(stream.send(vec![byte; PLENTY]));
            }
            drop(stream);
            assert!(
                read_all(peer) == [0, 1, 2].map(|byte| vec![byte; PLENTY]).concat(),
                "{link:?}"
            );
        }
    });
}

#[test]
fn a_shutdown_or_a_close_that_is_dropped_or_cancelled_still_ends_the_stream() {
    isolated(|| {
        for end in [ByteStream::shutdown, ByteStream::close] {
            for link in LINKS {
                for let_go in WAYS_TO_LET_GO {
                    let (stream, peer) = link.outgoing();
                    stream.send(vec![7; PLENTY]).detach();
                    let_go(end(&stream));
                    assert_eq!(read_all(peer).len(), PLENTY, "{link:?}");
                }
            }
        }
    });
}

#[test]
fn every_shutdown_that_is_awaited_ends_after_the_bytes_before_it() {
    watched(|| {
        for link in LINKS {
            let (stream, peer) = link.outgoing();
            stream.send(vec![7; PLENTY]).detach();
            let shutdowns = [(); 3].map(|()| stream.shutdown());
            assert!(!shutdowns.iter().any(Task::is_finished));
            assert_eq!(read_all(peer).len(), PLENTY);
            assert!(shutdowns.map(Task::wait).iter().all(Result::is_ok), "{link:?}");
        }
    });
}

#[test]
fn writers_on_many_threads_never_interleave_on_any_kind_of_stream() {
    const RECORD: usize = 100_000;
    watched(|| {
        for link in LINKS {
            let (stream, peer) = link.outgoing();
            let write = |byte: u8| {
                let (stream, record) = (stream.clone(), vec![byte; RECORD]);
                thread::spawn(move || {
                    for _ in 0..10 {
                        match byte {
                            0 => stream.send(&record).wait(),
                            1 => stream.send_all(record.chunks(999)).wait(),
                            2 => block_on(stream.feed(&record)),
                            _ => block_on(stream.write_all(&record)),
                        }
                        .unwrap();
                    }
                })
            };
            let writers = [0, 1, 2, 3].map(write);
            drop(stream);
            let all = read_all(peer);
            writers.into_iter().for_each(|writer| writer.join().unwrap());
            assert_eq!(all.len(), 40 * RECORD);
            assert!(
                all.chunks(RECORD).all(|record| record[1..] == record[..RECORD - 1]),
                "{link:?}"
            );
        }
    });
}

#[test]
fn a_task_that_is_cancelled_inside_write_all_resets_its_peer() {
    watched(|| {
        let (stream, mut peer) = connection();
        let writer = parked(async move { stream.write_all(&vec![7; PLENTY]).await });
        assert!(writer.cancel().wait().is_none());
        let end = peer.read_to_end(&mut Vec::new());
        assert_eq!(end.unwrap_err().kind(), ErrorKind::ConnectionReset);
    });
}

#[test]
fn a_task_that_panics_still_delivers_what_it_sent_and_the_hook_hears() {
    isolated(|| {
        let ((stream, peer), heard) = (connection(), listen_to_hook());
        spawn(async move {
            stream.send(vec![7; PLENTY]).detach();
            panic!("on purpose");
        })
        .detach();
        assert!(heard.recv().unwrap().contains("on purpose"));
        assert_eq!(read_all(peer).len(), PLENTY);
    });
}
