//! Where a party's future runs.

use std::panic::resume_unwind;
use std::thread::{self, JoinHandle};

use fastrand::Rng;
use uvtask::Task;

#[derive(Clone, Copy)]
pub(crate) enum Executor {
    Workers,
    BlockOn,
    Futures,
    Tokio,
}

pub(crate) enum Running {
    Task(Task<()>),
    Thread(JoinHandle<()>),
}

impl Executor {
    pub(crate) fn pick(random: &mut Rng, among: &[Self]) -> Self {
        among[random.usize(..among.len())]
    }

    pub(crate) fn start(self, party: impl Future<Output = ()> + Send + 'static) -> Running {
        match self {
            Self::Workers => Running::Task(uvtask::spawn(party)),
            Self::BlockOn => Running::thread(|| uvtask::block_on(party)),
            Self::Futures => Running::thread(|| futures::executor::block_on(party)),
            Self::Tokio => Running::thread(|| {
                tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(party)
            }),
        }
    }
}

impl Running {
    pub(crate) fn thread(party: impl FnOnce() + Send + 'static) -> Self {
        Self::Thread(thread::spawn(party))
    }

    pub(crate) fn join(self) {
        match self {
            Self::Task(task) => task.wait(),
            Self::Thread(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
        }
    }
}
