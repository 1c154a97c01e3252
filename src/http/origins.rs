//! A pool of connections for each origin. hyper-util's own limit is for each host, so one pool for
//! all of them would run a crawler out of descriptors.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hyper::http::uri::{Authority, Scheme};
use hyper_util::client::legacy::Builder;
use tokio_rustls::rustls::ClientConfig;

use super::connection::Connector;
use super::upload::{Executor, Upload};
use crate::compat::Timer;
use crate::lock::lock;

const IDLE_LIFE: Duration = Duration::from_secs(60);

/// An HTTP/2 connection that has been silent this long, with requests on it, is pinged. Otherwise a
/// dead one would get every later request.
const PING_AFTER: Duration = Duration::from_secs(20);

pub(super) type Pool = hyper_util::client::legacy::Client<Connector, Upload>;

pub(super) struct Origins {
    builder: Builder,
    tls: Arc<ClientConfig>,
    pub(super) is_http2_only: bool,
    max_idle: usize,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    /// Each with the `requests` at its last use.
    origins: HashMap<(Scheme, Authority), (Arc<Origin>, u64)>,
    requests: u64,
    /// How many more new connections until the next count of idle ones.
    until_sweep: usize,
}

/// Each request holds its origin until the response has ended. Dropping the last closes the
/// connections.
pub(super) struct Origin {
    pub(super) pool: Pool,
    connector: Connector,
}

impl Origin {
    /// With HTTP/2 it is an underestimate, of at most one.
    fn idle(self: &Arc<Self>) -> usize {
        self.connector.open().saturating_sub(Arc::strong_count(self) - 1)
    }
}

impl Origins {
    pub(super) fn new(tls: Arc<ClientConfig>, is_http2_only: bool, max_idle: usize) -> Self {
        let mut builder = Builder::new(Executor);
        builder.timer(Timer).pool_timer(Timer).pool_idle_timeout(IDLE_LIFE);
        builder.http2_only(is_http2_only).http2_keep_alive_interval(PING_AFTER);
        Self { builder, tls, is_http2_only, max_idle, table: Mutex::default() }
    }

    pub(super) fn get(self: &Arc<Self>, key: (Scheme, Authority)) -> Arc<Origin> {
        let mut table = lock(&self.table);
        table.requests += 1;
        let now = table.requests;
        let (origin, last_use) = table.origins.entry(key).or_insert_with(|| {
            let connector = Connector::new(Arc::clone(&self.tls), Arc::downgrade(self));
            (Arc::new(Origin { pool: self.builder.build(connector.clone()), connector }), now)
        });
        *last_use = now;
        Arc::clone(origin)
    }

    /// A pool that makes a new connection for each request.
    pub(super) fn unpooled(&self, origin: &Origin) -> Pool {
        self.builder.clone().pool_max_idle_per_host(0).build(origin.connector.clone())
    }

    /// Before a new connection: forgets the origins that have too many idle ones between them, or
    /// none at all.
    pub(super) fn make_room(&self) {
        let mut table = lock(&self.table);
        if let Some(left) = table.until_sweep.checked_sub(1) {
            table.until_sweep = left;
            return;
        }
        let mut idle: Vec<_> =
            table.origins.values().map(|(it, used)| (*used, it.idle())).collect();
        idle.sort_unstable();
        let mut room = Some(self.max_idle);
        let newest_to_go = idle.iter().rev().find_map(|&(used, count)| {
            room = room?.checked_sub(count);
            room.is_none().then_some(used)
        });
        let must_go = |_: &_, (origin, used): &mut (Arc<Origin>, u64)| match origin.idle() {
            0 => Arc::strong_count(origin) == 1,
            _ => Some(*used) <= newest_to_go,
        };
        let _forgotten: Vec<_> = table.origins.extract_if(must_go).collect();
        table.until_sweep = table.origins.len() / 16;
        drop(table);
    }
}
