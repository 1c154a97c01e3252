//! Running out of descriptors, at each step of each kind of work.

use std::path::Path;
use std::{env, io, panic};

use uvtask::error_name;
use uvtask::net::UdpSocket;

use crate::kernel::{Answer, Fault, can_intercept, intercepting};
use crate::kit::{ANY_PORT, Baseline, Scarcity, listen_to_hook, warm_up};
use crate::support::{child_command, eventually, is_child, succeed};
use crate::workloads::{self, Rooms, Workload};

/// More than any workload needs.
const PLENTY: usize = 32;

/// Says whether `free` descriptors were enough.
fn attempt(rooms: &Rooms, workload: Workload, free: usize) -> bool {
    let scarcity = Scarcity::leaving(free);
    let outcome = rooms.run(workload);
    drop(scarcity);
    outcome.inspect_err(|error| assert_eq!(error_name(error), "EMFILE", "{free}: {error}")).is_ok()
}

/// Gives `workload` one more descriptor each time until it has enough: as the first use of a new
/// process, and then in one whose runtime is running.
fn sweep(workload: Workload) {
    sweep_first_use_and(workload, later);
}

fn sweep_first_use_and(workload: Workload, later: fn(Workload)) {
    if !is_child() && can_intercept() {
        let first_use = |free: &usize| {
            succeed(child_command().env("UVTASK_TEST_FREE", free.to_string())).contains("enough")
        };
        assert!((0..PLENTY).find(first_use).expect("some are enough") > 0, "it never ran out");
    }
    intercepting(&[libc::SYS_connect], move || {
        // A resolver that cannot open the hosts file must not ask a name server instead.
        let _offline = Fault::new(|call| {
            // SAFETY: the caller of `connect` waits, and has an address there.
            let address = unsafe { (call.arguments[1] as *const [u8; 4]).read() };
            let is_ip = i32::from(u16::from_ne_bytes([address[0], address[1]])) != libc::AF_UNIX;
            (is_ip && address[2..] == [0, 53]).then_some(Answer::Fail(libc::EPERM))
        });
        let heard = listen_to_hook();
        match env::var("UVTASK_TEST_FREE") {
            Ok(free) => at_first_use(workload, free.parse().unwrap()),
            Err(_) => later(workload),
        }
        assert_eq!(heard.try_recv().ok(), None);
    });
}

fn at_first_use(workload: Workload, free: usize) {
    let rooms = Rooms::new(2);
    if attempt(&rooms, workload, free) {
        println!("that was enough");
    } else {
        rooms.complete(&[workload]);
    }
}

fn later(workload: Workload) {
    let (rooms, baseline) = (Rooms::new(PLENTY), Baseline::take());
    let is_enough = |free| {
        let is_enough = attempt(&rooms, workload, free);
        baseline.assert_regained();
        is_enough
    };
    assert!((0..PLENTY).any(is_enough));
    // SAFETY: all zeroes is a valid `siginfo_t`, and it is valid for writing.
    eventually("reaping every child", || unsafe {
        let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        libc::waitid(libc::P_ALL, 0, &mut std::mem::zeroed(), flags) == -1
    });
}

macro_rules! sweeps {
    ($($test:ident: $workload:path,)*) => {$(
        #[test]
        fn $test() {
            sweep($workload);
        }
    )*};
}

sweeps! {
    listening_connecting_and_accepting_name_the_shortage_and_recover: workloads::tcp,
    unix_sockets_name_the_shortage_and_recover: workloads::unix,
    passing_a_handle_names_the_shortage_and_recovers: workloads::handles,
    fifos_name_the_shortage_and_recover: workloads::fifo,
    adopting_a_pipe_names_the_shortage_and_recovers: workloads::foreign_pipe,
    udp_names_the_shortage_and_recovers: workloads::udp,
    a_lookup_names_the_shortage_and_recovers: workloads::lookup,
    a_reverse_lookup_names_the_shortage_and_recovers: workloads::reverse_lookup,
    watching_a_signal_names_the_shortage_and_recovers: workloads::signal,
    spawning_names_the_shortage_and_recovers: workloads::child,
    spawning_with_extras_names_the_shortage_and_recovers: workloads::child_with_extras,
    whole_files_name_the_shortage_and_recover: workloads::whole_files,
    an_open_file_names_the_shortage_and_recovers: workloads::open_file,
    sending_a_file_names_the_shortage_and_recovers: workloads::file_to_socket,
    directories_name_the_shortage_and_recover: workloads::directories,
    a_watch_names_the_shortage_and_recovers: workloads::watch,
    a_polled_watch_names_the_shortage_and_recovers: workloads::polled_watch,
    a_sleep_panics_with_the_shortage_and_recovers: sleeps,
}

/// For calls that have no way to return an error.
fn unless_it_panics<T>(call: fn() -> T) -> io::Result<T> {
    panic::set_hook(Box::new(|_| ()));
    let outcome = panic::catch_unwind(call);
    drop(panic::take_hook());
    outcome.map_err(|panic| {
        let (error, message) = (io::Error::from_raw_os_error(libc::EMFILE), panic.downcast());
        let message: Box<String> = message.unwrap();
        assert!(message.contains(&error.to_string()), "{message}");
        error
    })
}

fn sleeps(_: &Path) -> io::Result<()> {
    unless_it_panics(|| workloads::timers(Path::new("")))?
}

#[test]
fn the_standard_streams_panic_with_the_shortage_and_recover() {
    // They stay open, so there is no baseline to regain.
    sweep_first_use_and(standard_streams, |workload| {
        let rooms = Rooms::new(PLENTY);
        warm_up();
        assert!((0..PLENTY).find(|&free| attempt(&rooms, workload, free)).unwrap() > 0);
    });
}

fn standard_streams(_: &Path) -> io::Result<()> {
    let (input, output) = unless_it_panics(|| (uvtask::io::stdin(), uvtask::io::stdout()))?;
    assert_eq!(uvtask::block_on(input.recv())?, None);
    output.send("hello\n").wait()
}

#[test]
fn a_full_udp_socket_is_waited_for_without_a_descriptor_to_spare() {
    intercepting(&[libc::SYS_sendto], || {
        let [from, to] = [(); 2].map(|()| UdpSocket::bind(ANY_PORT).wait().unwrap());
        let _scarcity = Scarcity::leaving(0);
        let fault = Fault::failing(&[libc::SYS_sendto], libc::EAGAIN);
        let sending = from.send_to("late", to.local_addr().unwrap());
        fault.assert_retried_at_leisure();
        fault.lift();
        assert_eq!(sending.wait().unwrap(), 4);
        assert_eq!(uvtask::block_on(to.recv(&mut [0; 8])).unwrap(), 4);
    });
}
