//! Which redirects are followed, and what goes along.

use std::io;

use hyper::header::{self, HeaderName};
use tower_http::follow_redirect::policy::{Action, Attempt, Policy};

use super::Body;
use crate::error::coded;

/// The headers that go on to another origin. Any other may be a credential, as `X-Api-Key` is.
static HARMLESS: [HeaderName; 16] = [
    header::ACCEPT,
    header::ACCEPT_ENCODING,
    header::ACCEPT_LANGUAGE,
    header::CACHE_CONTROL,
    header::CONTENT_ENCODING,
    header::CONTENT_LANGUAGE,
    header::CONTENT_LENGTH,
    header::CONTENT_TYPE,
    header::IF_MATCH,
    header::IF_MODIFIED_SINCE,
    header::IF_NONE_MATCH,
    header::IF_RANGE,
    header::IF_UNMODIFIED_SINCE,
    header::RANGE,
    header::TRANSFER_ENCODING,
    header::USER_AGENT,
];

#[derive(Clone)]
pub(super) struct Redirects {
    limit: usize,
    followed: usize,
    has_left_origin: bool,
}

impl Redirects {
    pub(super) fn at_most(limit: usize) -> Self {
        Self { limit, followed: 0, has_left_origin: false }
    }
}

impl Policy<Body, io::Error> for Redirects {
    fn redirect(&mut self, attempt: &Attempt<'_>) -> io::Result<Action> {
        if self.limit == 0 {
            return Ok(Action::Stop);
        } else if self.followed == self.limit {
            let message = format!("it redirects more than the limit of {} times", self.limit);
            return Err(coded(io::ErrorKind::InvalidData, -libc::ELOOP, message));
        }
        self.followed += 1;
        // The url crate has written both, so equal origins are spelt alike.
        let (from, to) = (attempt.previous(), attempt.location());
        self.has_left_origin |= (from.scheme(), from.authority()) != (to.scheme(), to.authority());
        Ok(Action::Follow)
    }

    fn on_request(&mut self, request: &mut hyper::Request<Body>) {
        if self.has_left_origin {
            let harmless = request.headers().iter().filter(|(name, _)| HARMLESS.contains(name));
            *request.headers_mut() =
                harmless.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
    }

    fn clone_body(&self, body: &Body) -> Option<Body> {
        body.try_clone()
    }
}
