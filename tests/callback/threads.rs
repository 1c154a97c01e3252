//! Each thread's own callbacks, and what becomes of them when it or the process ends.

use std::cell::RefCell;
use std::io::Read;
use std::rc::Rc;
use std::sync::{Arc, Barrier};
use std::thread;

use uvtask::block_on;
use uvtask::callback::*;

use crate::kit::*;
use crate::support::{isolated, ms, watched};

#[test]
fn two_threads_run_their_own_callbacks_at_once() {
    let meeting = Arc::new(Barrier::new(2));
    let host = move || {
        let (log, home) = (Log::default(), thread::current().id());
        let meet =
            with!(log => move || (meeting.wait(), log.add(thread::current().id() == home)).1);
        set_timeout(ms(1), meet.clone());
        set_immediate(meet.clone());
        connection().0.on_close(move |_, _| meet());
        run().unwrap();
        log.take()
    };
    let logs =
        watched(|| [host.clone(), host].map(thread::spawn).map(|thread| thread.join().unwrap()));
    assert_eq!(logs, ["true true true"; 2]);
}

#[test]
fn a_thread_that_ends_drops_its_work_unrun() {
    // Which thread-local is used first decides which is destroyed first.
    for blocks_first in [false, true] {
        let held = Arc::new(());
        let mut peer = watched(with!(held => move || {
            blocks_first.then(|| block_on(async {}));
            let requeue = OnDrop(with!(held => move || _ = next_tick(holding(held.clone()))));
            set_timeout(HOUR, holding(requeue));
            next_tick(with!(held => move || panic!("{held:?} ran")));
            let (socket, peer) = connection();
            socket.on_close(move |_, _| panic!("{held:?} ran"));
            peer
        }));
        assert_eq!((Arc::strong_count(&held), peer.read(&mut [0]).unwrap()), (1, 0));
    }
}

#[test]
fn a_thread_that_ends_frees_a_piped_socket_and_a_child() {
    let held = [(); 2].map(|()| Arc::new(()));
    watched(with!(held => move || {
        let ([first, second], (socket, _peer)) = (held, connection());
        socket.pipe(&socket).on_close(move |_, _| drop(first));
        shell("true").on_exit(move |_, _| drop(second));
    }));
    assert_eq!(held.each_ref().map(Arc::strong_count), [1, 1]);
}

#[test]
fn a_destructors_panic_as_the_thread_ends_reaches_the_hook() {
    isolated(|| {
        let heard = listen_to_hook();
        for blocks_first in [false, true] {
            watched(move || {
                blocks_first.then(|| block_on(async {}));
                set_timeout(HOUR, holding(OnDrop(|| panic!("bomb"))));
            });
            assert!(heard.try_recv().unwrap().ends_with("bomb"));
        }
    });
}

#[test]
fn run_returns_on_a_thread_that_is_ending() {
    isolated(|| {
        let (sender, returned) = std::sync::mpsc::channel();
        watched(move || {
            let flush = OnDrop(move || sender.send(run().is_ok()).unwrap());
            set_timeout(HOUR, || ()).clear();
            uvtask::spawn_local(async move { drop(flush) }).detach();
        });
        assert_eq!(returned.try_recv(), Ok(true));
    });
}

#[test]
fn exit_inside_a_callback_runs_no_destructor_under_it() {
    isolated(|| {
        let state = Rc::new(RefCell::new(0));
        set_timeout(HOUR, holding(OnDrop(with!(state => move || *state.borrow_mut() += 1))));
        set_immediate(move || {
            let code = state.borrow_mut();
            std::process::exit(*code);
        });
        panic!("it went on: {:?}", run());
    });
}

/// The wait status of a forked child that calls `body`, which must not return.
fn status_of_fork(body: impl FnOnce()) -> i32 {
    let mut status = -1;
    // SAFETY: the child only runs `body` and exits, and `status` is valid to write to.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            body();
            libc::_exit(99);
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    status
}

#[test]
fn a_forked_child_refuses_callbacks_and_leaves_the_parents_alone() {
    isolated(|| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let path = file.path().to_owned();
        block_on(uvtask::time::sleep(ms(1)));
        set_timeout(HOUR, holding(file));
        let status = status_of_fork(|| {
            let refuses = std::panic::catch_unwind(|| set_immediate(|| ())).is_err();
            std::process::exit(i32::from(!(refuses && run().is_err())));
        });
        assert_eq!(status, 0);
        assert!(path.exists(), "the child dropped the parent's closure");
    });
}
