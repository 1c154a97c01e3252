//! An HTTP client's requests to the [`Origin`], with every reply compared.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use bytes::Bytes;

use super::timed;
use crate::ecosystem::{Ecosystem, HttpClient, Reply};
use crate::origin::{Origin, Protocol, Resource};
use crate::runtime::Runtime;
use crate::sample::Sample;
use crate::window::{Timing, Window};

/// Tasks that each ask again as soon as they have their reply.
///
/// The reading is the time of one request in milliseconds, without the check that follows it.
#[derive(Clone, Copy)]
pub(crate) struct Fetch {
    pub(crate) protocol: Protocol,
    pub(crate) resource: Resource,
    pub(crate) tasks: usize,
}

impl Fetch {
    pub(crate) fn run<R: Ecosystem>(self, runtime: R, timing: Timing) -> io::Result<Sample> {
        let origin = Origin::start(self.protocol, timing)?;
        let job = Job {
            client: R::HttpClient::open(origin.root.as_deref())?,
            url: format!("{}{}", origin.url, self.resource.path()),
            upload: self.resource.upload(),
            expected: self.resource.reply(self.protocol),
            uncounted: AtomicUsize::new(0),
            is_over: AtomicBool::new(false),
        };
        runtime.in_task(lead(runtime, Arc::new(job), self.tasks, timing))
    }
}

/// What the tasks share.
struct Job<C> {
    client: C,
    url: String,
    upload: Option<Bytes>,
    expected: Reply,
    /// The followers' requests since the leader last looked.
    uncounted: AtomicUsize,
    is_over: AtomicBool,
}

impl<C: HttpClient> Job<C> {
    /// Gives the milliseconds that it took.
    async fn request(&self) -> io::Result<f64> {
        let (reply, millis) = timed(self.client.fetch(&self.url, self.upload.clone())).await?;
        match reply == self.expected {
            true => Ok(millis),
            false => Err(io::Error::other("the origin's reply is wrong")),
        }
    }
}

/// One of the tasks keeps the window, so that the others never stop for it.
async fn lead(
    runtime: impl Runtime,
    job: Arc<Job<impl HttpClient>>,
    tasks: usize,
    timing: Timing,
) -> io::Result<Sample> {
    // Otherwise the tasks would race to make HTTP/2's one connection.
    job.request().await?;
    let followers: Vec<_> = (1..tasks).map(|_| runtime.spawn(follow(job.clone()))).collect();
    let mut window = Window::in_process(timing);
    while window.is_open() {
        let millis = job.request().await?;
        window.record_many(1 + job.uncounted.swap(0, Relaxed), millis);
    }
    let sample = window.finish();
    job.is_over.store(true, Relaxed);
    for follower in followers {
        follower.await?;
    }
    Ok(sample)
}

async fn follow(job: Arc<Job<impl HttpClient>>) -> io::Result<()> {
    while !job.is_over.load(Relaxed) {
        job.request().await?;
        job.uncounted.fetch_add(1, Relaxed);
    }
    Ok(())
}
