//! One exchange with one origin, which is made again if an idle connection turns out to be closed.

use std::error::Error as _;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use hyper::body::Incoming;
use hyper::http::uri::Scheme;
use hyper_util::client::legacy::Error;

use super::Body;
use super::connection::Link;
use super::origins::{Origin, Origins, Pool};
use super::upload::{self, Leash};
use crate::error::invalid_input;

/// A response's body, with what must last as long as it does.
pub(super) struct Download {
    pub(super) leash: Option<Leash>,
    pub(super) body: Incoming,
    /// Held until the body ends, so that its connection does not count as idle.
    pub(super) origin: Option<Arc<Origin>>,
}

#[derive(Clone)]
pub(super) struct Attempts(pub(super) Arc<Origins>);

impl tower_service::Service<hyper::Request<Body>> for Attempts {
    type Response = hyper::Response<Download>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: hyper::Request<Body>) -> Self::Future {
        Box::pin(self.clone().exchange(request))
    }
}

impl Attempts {
    async fn exchange(
        self,
        mut request: hyper::Request<Body>,
    ) -> io::Result<hyper::Response<Download>> {
        // The first URL has been checked, so only a redirect can fail here.
        let origin = match (request.uri().scheme(), request.uri().authority()) {
            (_, Some(host)) if host.as_str().contains('@') => {
                return Err(invalid_input("it redirects to a URL with credentials"));
            }
            (Some(scheme), Some(host)) if [Scheme::HTTP, Scheme::HTTPS].contains(scheme) => {
                self.0.get((scheme.clone(), host.clone()))
            }
            _ => return Err(invalid_input("it redirects to a URL that is not http or https")),
        };
        upload::check_if_empty(&mut request).await?;
        let spare = copy_if_repeatable(&request);
        let (outcome, leash) = match (self.send(&origin.pool, request).await, spare) {
            ((Err(error), _), Some(request)) if found_connection_closed(&error) => {
                Box::pin(self.send(&self.0.unpooled(&origin), request)).await
            }
            (outcome, _) => outcome,
        };
        let mut response = outcome.map_err(|error| upload::blame(leash.as_ref(), &error))?;
        if let Some(Link(link)) = response.extensions_mut().remove() {
            link.has_served.store(true, Relaxed);
        }
        Ok(response.map(|body| Download { leash, body, origin: Some(origin) }))
    }

    fn send(
        &self,
        pool: &Pool,
        request: hyper::Request<Body>,
    ) -> impl Future<Output = (Result<hyper::Response<Incoming>, Error>, Option<Leash>)> + use<>
    {
        let (request, leash) = upload::prepare(request, self.0.is_http2_only);
        let response = pool.request(request);
        async { (response.await, leash) }
    }
}

fn copy_if_repeatable(request: &hyper::Request<Body>) -> Option<hyper::Request<Body>> {
    let body = request.method().is_idempotent().then(|| request.body().try_clone())??;
    let mut copy = hyper::Request::new(body);
    *copy.method_mut() = request.method().clone();
    *copy.uri_mut() = request.uri().clone();
    *copy.headers_mut() = request.headers().clone();
    Some(copy)
}

/// Whether the server may have closed a kept connection just as the request was sent.
fn found_connection_closed(error: &Error) -> bool {
    let was_kept =
        error.connect_info().and_then(Link::of).is_some_and(|link| link.0.has_served.load(Relaxed));
    let cause = error.source().and_then(|cause| cause.downcast_ref::<hyper::Error>());
    was_kept && cause.is_some_and(|cause| !(cause.is_parse() || cause.is_user()))
}
