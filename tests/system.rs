//! The `system` module, against Node's `os` module and `/proc`.
#![cfg(target_os = "linux")]

mod support;

use std::ffi::{OsStr, OsString};
use std::fmt::Debug;
use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::os::unix::ffi::OsStrExt;
use std::process::{self, Command};
use std::{env, fs, thread};

use serde_json::{Value, json};
use support::{eventually, isolated, ms, succeed, thread_names};
use uvtask::{error_name, system};

const MIB: u64 = 1 << 20;
const UNKNOWN_ID: u32 = 3_999_999_999;

/// The value of a JavaScript `expression`, unless Node is missing.
fn node(expression: &str) -> Option<Value> {
    support::have("node").then(|| {
        let script = format!("console.log(JSON.stringify({expression}))");
        serde_json::from_str(&succeed(Command::new("node").args(["-e", &script]))).unwrap()
    })
}

fn read(path: &str) -> String {
    fs::read_to_string(path).unwrap().trim_end().to_owned()
}

fn meminfo(key: &str) -> u64 {
    let text = read("/proc/meminfo");
    let line = text.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() << 10
}

/// The entries of a file such as `/etc/passwd`, without those whose id an earlier one has.
fn database(path: &str) -> Vec<(u32, Vec<String>)> {
    let mut entries = Vec::new();
    for line in read(path).lines() {
        let fields: Vec<_> = line.split(':').map(str::to_owned).collect();
        let id = fields.get(2).and_then(|id| id.parse().ok());
        if let Some(id) = id.filter(|id| entries.iter().all(|(seen, _)| seen != id)) {
            entries.push((id, fields));
        }
    }
    entries
}

#[track_caller]
fn assert_invalid(result: io::Result<impl Debug>, cause: &str) {
    let error = result.unwrap_err();
    assert_eq!((error.kind(), error_name(&error)), (ErrorKind::InvalidInput, "EINVAL"));
    assert!(error.to_string().contains(cause), "{error}");
}

#[test]
fn the_names_agree_with_proc_and_node() {
    let (os, host) = (system::os().unwrap(), system::host_name().unwrap());
    let names = [os.name, os.release, os.version, host, os.machine];
    let names = names.map(|name| name.into_string().unwrap());
    for (name, file) in names.iter().zip(["ostype", "osrelease", "version", "hostname"]) {
        assert_eq!(*name, read(&format!("/proc/sys/kernel/{file}")));
    }
    let asked = "[os.type(), os.release(), os.version(), os.hostname(), os.machine()]";
    let Some(theirs) = node(asked) else { return };
    assert_eq!(json!(names), theirs);
}

#[test]
fn the_cpus_agree_with_proc_and_node() {
    let before = system::cpus().unwrap();
    let listed = read("/proc/stat").lines().filter(|line| line.starts_with("cpu")).count();
    assert_eq!(before.len(), listed - 1);
    let Some(theirs) = node("os.cpus()") else { return };
    let after = system::cpus().unwrap();
    assert_eq!(theirs.as_array().unwrap().len(), before.len());
    assert_eq!(theirs[0]["model"], before[0].model.to_str().unwrap());
    for (index, (before, after)) in before.iter().zip(after).enumerate() {
        let [before, after] = [before.times, after.times]
            .map(|times| [times.user, times.nice, times.system, times.idle, times.interrupt]);
        for (at, key) in ["user", "nice", "sys", "idle", "irq"].into_iter().enumerate() {
            let time = ms(theirs[index]["times"][key].as_u64().unwrap());
            // The kernel can move time between idle and waiting for I/O.
            let slack = ms(1000);
            assert!(before[at] <= time + slack && time <= after[at] + slack, "{key}: {time:?}");
        }
    }
}

#[test]
fn the_uptime_agrees_with_proc_and_node() {
    let before = system::uptime().unwrap().as_secs_f64();
    let kernel = read("/proc/uptime").split(' ').next().unwrap().parse().unwrap();
    let theirs = node("os.uptime()").map(|seconds| seconds.as_f64().unwrap());
    let after = system::uptime().unwrap().as_secs_f64();
    for seconds in theirs.into_iter().chain([kernel]) {
        assert!((before - 1.0..after + 1.0).contains(&seconds), "{before} {seconds} {after}");
    }
}

#[test]
fn the_load_agrees_with_proc_and_node() {
    // The kernel updates it every five seconds, so a second try agrees.
    eventually("the loads agree", || {
        let load = system::load_average();
        let ours = [load.one_minute, load.five_minutes, load.fifteen_minutes];
        let kernel = read("/proc/loadavg");
        let theirs = node("os.loadavg()");
        kernel.split(' ').take(3).map(|load| load.parse::<f64>().unwrap()).eq(ours)
            && theirs.is_none_or(|theirs| {
                (0..3).all(|at| (theirs[at].as_f64().unwrap() - ours[at]).abs() < 0.02)
            })
    });
}

#[test]
fn the_memory_agrees_with_proc_and_node() {
    let near = |ours: u64, theirs| ours.abs_diff(theirs) < 256 * MIB;
    assert_eq!(system::total_memory(), meminfo("MemTotal:"));
    eventually("free memory agrees", || near(system::free_memory(), meminfo("MemAvailable:")));
    assert!((1..=system::total_memory()).contains(&system::available_memory()));
    let Some(total) = node("os.totalmem()") else { return };
    assert_eq!(total, system::total_memory());
    eventually("free memory agrees with Node", || {
        near(system::free_memory(), node("os.freemem()").unwrap().as_u64().unwrap())
    });
}

#[test]
fn the_memory_limit_follows_the_resource_limit() {
    isolated(|| {
        let before = system::memory_limit();
        assert!(!matches!(before, Some(0 | u64::MAX)));
        let bytes = before.unwrap_or(4096 * MIB) - MIB;
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
        // SAFETY: it only reads `limit`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) }, 0);
        assert_eq!(system::memory_limit(), Some(bytes));
    });
}

#[test]
fn the_usage_counts_memory_and_time() {
    isolated(|| {
        let before = system::resource_usage().unwrap();
        let held = std::hint::black_box(vec![1u8; 64 << 20]);
        let resident = system::resident_memory().unwrap();
        assert!(resident.abs_diff(support::resident_bytes() as u64) < 16 * MIB, "{resident}");
        drop(held);
        eventually("CPU time passes", || {
            system::random_bytes(1 << 20).unwrap();
            let now = system::resource_usage().unwrap();
            now.user_time + now.system_time > ms(200)
        });
        let after = system::resource_usage().unwrap();
        let stat = read("/proc/self/stat");
        let fields = stat.rsplit(") ").next().unwrap().split(' ');
        let ticks: Vec<u64> = fields.skip(11).take(2).map(|field| field.parse().unwrap()).collect();
        assert!(after.user_time.abs_diff(ms(ticks[0] * 10)) < ms(50), "{after:?} {stat}");
        assert!(after.system_time.abs_diff(ms(ticks[1] * 10)) < ms(50), "{after:?} {stat}");
        assert!((48 * MIB..1024 * MIB).contains(&after.peak_resident_memory), "{after:?}");
        assert!(after.minor_faults > before.minor_faults);
    });
}

#[test]
fn users_and_groups_agree_with_their_files() {
    for (id, fields) in database("/etc/passwd") {
        let user = system::user(id).unwrap().unwrap();
        assert_eq!((user.id, user.group_id), (id, fields[3].parse().unwrap()));
        let ours = [user.name, user.home.into(), user.shell.unwrap_or_default().into()];
        assert_eq!(ours, [0, 5, 6].map(|at| OsString::from(&fields[at])));
    }
    for (id, fields) in database("/etc/group") {
        let group = system::group(id).unwrap().unwrap();
        assert_eq!((group.id, group.name.to_str().unwrap()), (id, &*fields[0]));
        assert_eq!(group.members.join(OsStr::new(",")), *fields[3]);
    }
    assert_eq!(system::user(UNKNOWN_ID).unwrap(), None);
    assert_eq!(system::group(UNKNOWN_ID).unwrap(), None);
}

#[test]
fn the_current_user_agrees_with_node() {
    let Some(ids) = node("[process.geteuid(), process.getegid()]") else { return };
    assert_eq!(ids, json!([system::user_id(), system::group_id()]));
    match system::current_user() {
        Ok(user) => {
            let ours = json!({
                "username": user.name.to_str(), "uid": user.id, "gid": user.group_id,
                "homedir": user.home, "shell": user.shell.unwrap_or_default(),
            });
            assert_eq!(Some(ours), node("os.userInfo()"));
        }
        Err(error) => assert_eq!(error.kind(), ErrorKind::NotFound),
    }
}

#[test]
fn the_interfaces_agree_with_node() {
    let addresses = system::interface_addresses().unwrap();
    assert!(addresses.iter().any(|entry| entry.is_loopback && entry.address.is_loopback()));
    let Some(theirs) = node("os.networkInterfaces()") else { return };
    let lists = theirs.as_object().unwrap().values();
    assert_eq!(addresses.len(), lists.map(|list| list.as_array().unwrap().len()).sum::<usize>());
    let ip = |text: &Value| text.as_str().unwrap().parse::<IpAddr>().unwrap();
    for ours in addresses {
        let list = theirs[ours.name.to_str().unwrap()].as_array().unwrap();
        let entry = list.iter().find(|entry| ip(&entry["address"]) == ours.address).unwrap();
        let mac = ours.mac.unwrap_or_default().map(|byte| format!("{byte:02x}")).join(":");
        assert_eq!(entry["mac"], mac);
        assert_eq!(entry["internal"], ours.is_loopback);
        assert_eq!(ip(&entry["netmask"]), ours.netmask);
        assert_eq!(entry["scopeid"].as_u64().unwrap_or(0), u64::from(ours.scope_id));
    }
}

#[test]
fn random_bytes_fill_the_whole_buffer() {
    assert!(system::random_bytes(0).unwrap().is_empty());
    assert_ne!(system::random_bytes(32).unwrap(), system::random_bytes(32).unwrap());
    let bytes = system::random_bytes(1_000_016).unwrap();
    assert_eq!(bytes.len(), 1_000_016);
    assert!(bytes.chunks(16).all(|chunk| chunk != [0; 16]));
    let error = system::random_bytes(usize::MAX).unwrap_err();
    assert_eq!((error.kind(), error_name(&error)), (ErrorKind::OutOfMemory, "ENOMEM"));
}

#[test]
fn queries_leave_no_thread_or_descriptor() {
    isolated(|| {
        let held = || (thread_names().len(), support::open_descriptors());
        let before = held();
        system::random_bytes(1 << 20).unwrap();
        system::cpus().unwrap();
        system::interface_addresses().unwrap();
        system::resident_memory().unwrap();
        system::available_memory();
        system::title().unwrap();
        assert_eq!(held(), before);
    });
}

#[test]
fn the_priority_is_set_for_every_thread() {
    isolated(|| {
        uvtask::spawn(async {}).wait();
        let pid = process::id();
        let nice = (system::priority(pid).unwrap() + 3).min(19);
        // A thread that is being started may miss the first call.
        eventually("every thread has the value", || {
            system::set_priority(pid, nice).unwrap();
            fs::read_dir("/proc/self/task").unwrap().flatten().all(|thread| {
                let stat = fs::read_to_string(thread.path().join("stat")).unwrap_or_default();
                stat.rsplit(") ").next().unwrap().split(' ').nth(16) == Some(&nice.to_string())
            })
        });
        assert_eq!(system::priority(pid).unwrap(), nice);
        let Some(theirs) = node(&format!("os.getPriority({pid})")) else { return };
        assert_eq!(theirs, nice);
    });
}

#[test]
fn bad_priorities_and_process_ids_are_refused() {
    isolated(|| {
        for nice in [-21, 20, i32::MIN] {
            assert_invalid(system::set_priority(process::id(), nice), "not from -20 to 19");
        }
        for pid in [0, u32::MAX] {
            assert_invalid(system::priority(pid), "not a process id");
            assert_invalid(system::set_priority(pid, 19), "not a process id");
        }
        // Linux's ids end at 2^22.
        assert_eq!(error_name(&system::priority(1 << 30).unwrap_err()), "ESRCH");
        assert_eq!(error_name(&system::set_priority(1 << 30, 19).unwrap_err()), "ESRCH");
    });
}

#[test]
fn any_thread_sets_the_title_and_the_arguments_stay() {
    isolated(|| {
        let arguments: Vec<_> = env::args_os().collect();
        for title in [&b"server"[..], b"fifteen bytes!!", b"caf\xe9", b"a) b\n", b""] {
            let name = OsStr::from_bytes(title);
            thread::spawn(move || system::set_title(name)).join().unwrap().unwrap();
            assert_eq!(system::title().unwrap(), name);
            assert_eq!(fs::read("/proc/self/comm").unwrap(), [title, b"\n"].concat());
            assert!(system::resident_memory().unwrap() > 0);
        }
        assert!(env::args_os().eq(arguments));
    });
}

#[test]
fn a_bad_title_changes_nothing() {
    isolated(|| {
        let before = system::title().unwrap();
        assert_invalid(system::set_title("x".repeat(16)), "longer than 15 bytes");
        assert_invalid(system::set_title("é".repeat(8)), "longer than 15 bytes");
        assert_invalid(system::set_title("a\0b"), "NUL");
        assert_eq!(system::title().unwrap(), before);
    });
}
