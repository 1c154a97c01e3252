//! A file's sequential reads, and what it reads ahead.

use std::io::{BufRead, Cursor, ErrorKind, Read, Seek, SeekFrom, Write};

use uvtask::block_on;
use uvtask::prelude::*;

use crate::kit::{Dir, err, line, ok, outcome, pattern, rest};
use crate::support::ms;

#[test]
fn lines_are_split_as_std_splits_them() {
    let dir = Dir::new();
    // The long ones put an ending across the edge of a read.
    let long = [16 << 10, 64 << 10, 256 << 10].map(|edge| "x".repeat(edge - 1) + "\r\nnext");
    let short = ["", "\n", "a", "a\nb\n", "a\r\n\r\nb", "a\rb\r", "a\r\r\n", "żółw\n\0\n"];
    for text in short.into_iter().chain(long.iter().map(String::as_str)) {
        let (file, _) = dir.open(text);
        let ours: Vec<_> = std::iter::from_fn(|| line(&file)).collect();
        assert!(ours == text.lines().collect::<Vec<_>>(), "{text:.20}");
    }
}

#[test]
fn a_line_may_be_as_long_as_the_limit_without_its_ending() {
    let (file, _) = Dir::new().open("abc\nabc\r\nabc");
    for _ in 0..3 {
        assert_eq!(err(file.read_line(2)).kind(), ErrorKind::InvalidData);
        assert_eq!(ok(file.read_line(3)).unwrap(), "abc");
    }
    assert_eq!(ok(file.read_line(0)), None);
}

#[test]
fn a_bad_line_stays_unread() {
    let dir = Dir::new();
    for bad in [b"caf\xe9\r\n".to_vec(), [&[b'x'; 600_000][..], b"\n"].concat()] {
        let (file, _) = dir.open([&bad[..], b"next"].concat());
        assert_eq!(err(file.read_line(80)).kind(), ErrorKind::InvalidData);
        assert_eq!(err(file.read_until(b'\n', bad.len() - 1)).kind(), ErrorKind::InvalidData);
        assert!(ok(file.read_until(b'\n', bad.len())).unwrap() == bad);
        assert_eq!(ok(file.read_until(b'\n', 4)).unwrap(), "next");
        assert_eq!(ok(file.read_until(b'\n', 4)), None);
    }
}

#[test]
fn an_endless_line_is_refused() {
    let zeroes = ok(uvtask::fs::File::open("/dev/zero"));
    assert_eq!(err(zeroes.read_line(1 << 20)).kind(), ErrorKind::InvalidData);
}

#[test]
fn reads_append_and_errors_consume_nothing() {
    let (file, _) = Dir::new().open(b"\xffabc");
    let (mut text, mut bytes) = ("kept ".to_owned(), vec![0]);
    assert_eq!(err(file.read_exact(&mut [0; 5])).kind(), ErrorKind::UnexpectedEof);
    assert_eq!(err(file.read_to_string(&mut text)).kind(), ErrorKind::InvalidData);
    assert_eq!(ok(file.read(&mut [])), 0);
    ok(file.read_exact(&mut bytes));
    assert_eq!((ok(file.read_to_string(&mut text)), text.as_str()), (3, "kept abc"));
    ok(file.seek(SeekFrom::End(-2)));
    assert_eq!((ok(file.read_to_end(&mut bytes)), &bytes[..]), (2, &b"\xffbc"[..]));
}

#[test]
fn the_end_is_not_final() {
    let dir = Dir::new();
    let (file, path) = dir.open("");
    let mut writer = std::fs::File::options().append(true).open(path).unwrap();
    for _ in 0..3 {
        assert_eq!((line(&file), ok(file.read(&mut [0])), rest(&file)), (None, 0, vec![]));
        writer.write_all(b"line\nab").unwrap();
        assert_eq!(line(&file).unwrap(), "line");
        let mut three = [0; 3];
        assert_eq!(err(file.read_exact(&mut three)).kind(), ErrorKind::UnexpectedEof);
        writer.write_all(b"c").unwrap();
        ok(file.read_exact(&mut three));
        assert_eq!(&three, b"abc");
    }
}

#[test]
fn reads_that_time_out_lose_nothing() {
    let (file, mut writer) = Dir::new().pipe();
    let (mut send, mut five) = (|text: &str| writer.write_all(text.as_bytes()).unwrap(), [0; 5]);
    macro_rules! times_out {
        ($read:expr) => {
            assert!(block_on($read.timeout(ms(5))).is_err())
        };
    }
    times_out!(file.read(&mut five));
    times_out!(file.read(&mut five));
    send("abc");
    // A smaller buffer than the one that the read began with.
    assert_eq!((ok(file.read(&mut five[..1])), five[0]), (1, b'a'));
    times_out!(file.read_exact(&mut five));
    send("d");
    times_out!(file.read_line(80));
    send("efg\r");
    ok(file.read_exact(&mut five));
    assert_eq!(&five, b"bcdef");
    // Its `\r` may yet be part of the ending.
    times_out!(file.read_line(1));
    send("\nh");
    assert_eq!(ok(file.read_line(1)).unwrap(), "g");
    let (mut bytes, mut text) = (Vec::new(), String::new());
    times_out!(file.read_until(b';', 80));
    send("i");
    times_out!(file.read_to_end(&mut bytes));
    send("j");
    times_out!(file.read_to_string(&mut text));
    drop(writer);
    assert_eq!((bytes, text, rest(&file)), (vec![], String::new(), b"hij".to_vec()));
}

#[test]
fn reads_that_are_dropped_at_random_lose_nothing() {
    let ((file, mut writer), all) = (Dir::new().pipe(), pattern(100_000));
    let (mut random, mut got) = (fastrand::Rng::with_seed(1), Vec::new());
    for piece in all.chunks(200) {
        writer.write_all(piece).unwrap();
        let (mut buffer, choice) = (vec![0; random.usize(1..600)], random.u8(..3));
        let read = async {
            let count = match choice {
                0 => file.read(&mut buffer).await.unwrap(),
                1 => file.read_exact(&mut buffer).await.map(|()| buffer.len()).unwrap(),
                _ => return got.extend(file.read_until(0, 999).await.unwrap().unwrap()),
            };
            got.extend(&buffer[..count]);
        };
        _ = outcome(read.timeout(ms(random.u64(..2))));
    }
    drop(writer);
    got.extend(rest(&file));
    assert!(got == all);
}

#[test]
fn reading_ahead_never_shows_in_any_mix_of_calls() {
    let dir = Dir::new();
    for seed in 0..10 {
        let mut random = fastrand::Rng::with_seed(seed);
        let ((file, path), mut model) = (dir.open(pattern(3000)), Cursor::new(pattern(3000)));
        for step in 0..300 {
            let (at, what) = (model.position(), format!("seed {seed}, step {step}"));
            let mut data: Vec<_> = (0..random.usize(1..40)).map(|_| random.u8(..)).collect();
            let near = at + random.u64(..60);
            match random.u8(..8) {
                0 | 1 => {
                    let mut expected = Vec::new();
                    model.read_until(7, &mut expected).unwrap();
                    let piece = ok(file.read_until(7, usize::MAX)).unwrap_or_default();
                    assert_eq!(piece, expected, "{what}");
                }
                2 => {
                    let (count, mut expected) = (ok(file.read(&mut data)), Vec::new());
                    (&mut model).take(count.max(1) as u64).read_to_end(&mut expected).unwrap();
                    assert_eq!(data[..count], expected, "{what}");
                }
                3 => {
                    let back = -random.i64(..=3000).rem_euclid(3000);
                    let to = [SeekFrom::Current(0), SeekFrom::Current(back), SeekFrom::End(back)];
                    let to = random.choice(to).unwrap();
                    assert_eq!(outcome(file.seek(to)).ok(), model.seek(to).ok(), "{what}");
                }
                4 => {
                    ok(file.write_all(&data));
                    model.write_all(&data).unwrap();
                }
                5 | 6 => {
                    ok(file.write_at(&data, near));
                    model.set_position(near);
                    model.write_all(&data).unwrap();
                    model.set_position(at);
                }
                _ => {
                    let length = near + random.u64(..2) * 2000;
                    ok(file.set_len(length));
                    model.get_mut().resize(length as usize, 0);
                }
            }
        }
        assert!(std::fs::read(path).unwrap() == model.into_inner(), "seed {seed}");
    }
}

#[test]
fn a_write_keeps_what_was_read_ahead_of_a_fifo() {
    let dir = Dir::new();
    let fifo = ok(uvtask::fs::File::options().read(true).write(true).open(dir.fifo("fifo")));
    ok(fifo.write_all("a\nb\n"));
    assert_eq!(line(&fifo).unwrap(), "a");
    ok(fifo.write_all("c\n"));
    assert_eq!([line(&fifo).unwrap(), line(&fifo).unwrap()], ["b", "c"]);
}
