//! Many datagrams at once.

use std::panic::catch_unwind;

use uvtask::block_on;
use uvtask::net::Batch;

use crate::support::watched;
use crate::{assert_empty, bind, errno, kind, local, next};

fn check_sizes(any: &str, sizes: &[usize]) {
    let ((a, _), (b, to)) = (bind(any), bind(any));
    b.set_recv_buffer_size(1 << 20).unwrap();
    let datagrams =
        Vec::from_iter(sizes.iter().enumerate().map(|(at, &size)| vec![at as u8; size]));
    let check = |sent: usize| {
        assert_eq!(sent, sizes.iter().sum::<usize>());
        for (index, datagram) in datagrams.iter().enumerate() {
            assert!(next(&b) == *datagram, "datagram {index} of {sizes:?}");
        }
        assert_empty(&b);
    };
    check(
        a.send_batch_to(&Vec::from_iter(datagrams.iter().map(|data| (data, to)))).wait().unwrap(),
    );
    a.connect(to).wait().unwrap();
    check(a.send_batch(&datagrams).wait().unwrap());
}

#[test]
fn batches_at_the_limits_of_offload_arrive_as_they_were_given() {
    watched(|| {
        let cases: [&[usize]; 11] = [
            &[],
            &[5],
            &[100; 45],
            &[1200, 500, 1200],
            &[0; 5],
            &[9, 9, 0, 0, 9, 0],
            &[10; 64],
            &[10; 65],
            &[10; 129],
            &[1200; 55],
            &[40_000; 2],
        ];
        for sizes in cases {
            check_sizes("127.0.0.1:0", sizes);
            check_sizes("[::1]:0", sizes);
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn batches_over_the_mtu_arrive_as_they_were_given() {
    crate::namespace::in_namespace(|| {
        crate::namespace::ip("link set lo mtu 1280");
        for any in ["127.0.0.1:0", "[::1]:0"] {
            check_sizes(any, &[2000; 10]);
            check_sizes(any, &[1200, 1200, 1253, 1253, 1253, 100, 3000, 3000]);
        }
    });
}

#[test]
fn random_batches_give_what_single_sends_give() {
    watched(|| {
        let ((sender, _), receivers) = (local(), [local(), local(), local()]);
        receivers.iter().for_each(|(socket, _)| socket.set_recv_buffer_size(1 << 20).unwrap());
        let collect = || {
            receivers.each_ref().map(|(socket, to)| {
                sender.send_to("the end", *to).wait().unwrap();
                Vec::from_iter(
                    std::iter::repeat_with(|| next(socket)).take_while(|data| data != b"the end"),
                )
            })
        };
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut size, mut to, mut datagrams) = (8, receivers[0].1, Vec::new());
            for _ in 0..random.usize(..140) {
                match random.u8(..12) {
                    0 => size = 0,
                    1 | 2 => size = random.usize(1..1400),
                    3 => to = receivers[random.usize(..3)].1,
                    _ => {}
                }
                let mut data = vec![0; size];
                random.fill(&mut data);
                datagrams.push((data, to));
            }
            let singly: usize =
                datagrams.iter().map(|(data, to)| sender.send_to(data, *to).wait().unwrap()).sum();
            let expected = collect();
            assert_eq!(expected.iter().map(Vec::len).sum::<usize>(), datagrams.len());
            assert_eq!(sender.send_batch_to(&datagrams).wait().unwrap(), singly, "seed {seed}");
            assert!(collect() == expected, "seed {seed}");
        }
    });
}

#[test]
fn a_batch_gives_its_first_error_and_still_sends_the_rest() {
    watched(|| {
        let ((a, _), (b, to)) = (local(), local());
        assert_eq!(errno(a.send_batch(&["a", "b"]).wait()), libc::EDESTADDRREQ);
        let long = vec![0; 70_000];
        let datagrams = [&b"a"[..], b"b", &long, &long, b"c"].map(|data| (data, to));
        assert_eq!(errno(a.send_batch_to(&datagrams).wait()), libc::EMSGSIZE);
        assert_eq!([next(&b), next(&b), next(&b)], [b"a", b"b", b"c"]);
        assert_empty(&b);
    });
}

#[test]
fn a_batch_to_the_wrong_family_fails_as_a_single_send_does() {
    watched(|| {
        let ((a, _), (_b, to)) = (local(), bind("[::1]:0"));
        assert_eq!(kind(a.send_batch_to(&[("x", to)]).wait()), kind(a.send_to("x", to).wait()));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_refusal_about_an_earlier_datagram_costs_a_batch_only_its_first() {
    watched(|| {
        let ((a, _), (b, to)) = (local(), local());
        b.connect(to).wait().unwrap();
        a.connect(to).wait().unwrap();
        a.send("refused").wait().unwrap();
        let mut error =
            libc::pollfd { fd: std::os::fd::AsRawFd::as_raw_fd(&a), events: 0, revents: 0 };
        // SAFETY: it points to one valid entry.
        assert_eq!(unsafe { libc::poll(&raw mut error, 1, 60_000) }, 1);
        b.disconnect().unwrap();
        assert_eq!(errno(a.send_batch(&["a", "b", "c"]).wait()), libc::ECONNREFUSED);
        assert_eq!([next(&b), next(&b)], [b"b", b"c"]);
    });
}

#[test]
fn a_received_batch_keeps_order_and_senders_and_marks_what_was_too_long() {
    watched(|| {
        let (senders, (b, to)) = ([local(), local()], local());
        let mut expected = Vec::new();
        for (index, size) in [10, 0, 11, 3, 500, 10, 1].into_iter().enumerate() {
            let ((socket, from), data) = (&senders[index % 2], vec![index as u8; size]);
            socket.send_to(&data, to).wait().unwrap();
            expected.push(if size > 10 { Err(Some(libc::EMSGSIZE)) } else { Ok((data, *from)) });
        }
        let (mut batch, mut got) = (Batch::new(3, 10), Vec::new());
        assert!(batch.is_empty());
        while got.len() < expected.len() {
            let count = block_on(b.recv_batch(&mut batch)).unwrap();
            assert!((1..=3).contains(&count) && !batch.is_empty());
            assert_eq!((batch.len(), batch.iter().len()), (count, count));
            got.extend(batch.iter().map(|item| {
                item.map(|(data, from)| (data.to_vec(), from)).map_err(|error| error.raw_os_error())
            }));
        }
        assert_eq!(got, expected);
    });
}

#[test]
fn a_batch_needs_some_room_and_caps_what_it_cannot_use() {
    assert!(catch_unwind(|| Batch::new(0, 1)).is_err());
    assert!(catch_unwind(|| Batch::new(1, 0)).is_err());
    watched(|| {
        let ((a, at), mut batch) = (local(), Batch::new(usize::MAX, usize::MAX));
        a.send_to("x", at).wait().unwrap();
        assert_eq!(block_on(a.recv_batch(&mut batch)).unwrap(), 1);
    });
}
