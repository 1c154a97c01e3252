//! An HTTP and HTTPS client, behind the feature `http`: hyper-util's pool, rustls, and tower-http's
//! redirects.
//!
//! ```no_run
//! # uvtask::block_on(async {
//! // Both start at once.
//! let (page, reply) = (
//!     uvtask::http::get("https://example.com/"),
//!     uvtask::http::post("https://example.com/notes", "hello"),
//! );
//! println!("{}", page.await?.error_for_status()?.text().await?);
//! println!("{}", reply.await?.status());
//! # std::io::Result::Ok(()) }).unwrap();
//! ```
//!
//! [`Request::send`] says what a request does, and [`ClientBuilder`] has the limits.

mod attempt;
mod body;
mod client;
mod connection;
mod error;
mod origins;
mod redirect;
mod request;
mod response;
mod upload;

use std::io;
use std::sync::LazyLock;

pub use body::Body;
pub use client::{Client, ClientBuilder};
pub use hyper::{HeaderMap, Method, StatusCode, Version, header};
pub use request::Request;
pub use response::Response;

use crate::task::Task;

static SHARED: LazyLock<Client> = LazyLock::new(Client::new);

/// Starts a `GET` of `url`, on a client with default settings that the whole process shares.
/// Dropping the task aborts it.
///
/// # Errors
///
/// As [`Request::send`].
pub fn get(url: impl AsRef<str>) -> Task<io::Result<Response>> {
    SHARED.get(url)
}

/// Like [`get`], for a `POST` of `body`.
///
/// # Errors
///
/// As [`Request::send`].
pub fn post(url: impl AsRef<str>, body: impl Into<Body>) -> Task<io::Result<Response>> {
    SHARED.post(url, body)
}
