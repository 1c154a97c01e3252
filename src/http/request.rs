//! Preparing a request, and starting it.

use std::time::Duration;
use std::{fmt, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{HeaderMap, Method, Uri};
use percent_encoding::percent_decode_str;
use tower_http::follow_redirect::FollowRedirect;
use tower_service::Service;
use url::{Url, form_urlencoded};

use super::attempt::Attempts;
use super::redirect::Redirects;
use super::{Body, Client, Response, error};
use crate::error::invalid_input;
use crate::runtime;
use crate::task::{Task, spawn};
use crate::time::{TimeoutExt, sleep};

/// The longest that hyper takes.
const LONGEST_URL: usize = 65_534;

/// A request that has not started; see [`Client::request`]. A bad URL or header is reported by
/// [`send`](Self::send).
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    client: Client,
    method: Method,
    url: io::Result<Url>,
    headers: HeaderMap,
    body: Body,
}

impl Request {
    pub(super) fn new(client: Client, method: Method, url: &str) -> Self {
        Self { client, method, url: parse(url), headers: HeaderMap::new(), body: Body::default() }
    }

    /// Adds a header, beside any of the same name. A line break in it is an error.
    pub fn header(mut self, name: impl AsRef<str>, value: impl AsRef<[u8]>) -> Self {
        let name = name.as_ref();
        let why = match (HeaderName::try_from(name), HeaderValue::from_bytes(value.as_ref())) {
            (Ok(name), Ok(mut value)) => {
                value.set_sensitive(name == header::AUTHORIZATION || name == header::COOKIE);
                match self.headers.try_append(name, value) {
                    Ok(_) => return self,
                    Err(_) => "is one too many",
                }
            }
            (Err(_), _) => "is not a valid name",
            (_, Err(_)) => "has a line break or another control character in its value",
        };
        self.url = self.url.and(Err(invalid_input(format!("the header {name:?} {why}"))));
        self
    }

    /// Adds all of `headers`, as [`header`](Self::header) does.
    pub fn headers(self, headers: &HeaderMap) -> Self {
        headers.iter().fold(self, |request, (name, value)| request.header(name, value))
    }

    /// Adds `name=value` to the URL's query. Both may be any text.
    pub fn query(mut self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        if let Ok(url) = &mut self.url {
            url.query_pairs_mut().append_pair(name.as_ref(), value.as_ref());
        }
        self
    }

    /// Adds an `Authorization` header of the basic kind, as `user:password@` in the URL does.
    pub fn basic_auth(mut self, user: &str, password: &str) -> Self {
        if user.contains(':') {
            self.url = self.url.and(Err(invalid_input("a user's name cannot have a colon")));
        }
        self.header(header::AUTHORIZATION, basic(format!("{user}:{password}").as_bytes()))
    }

    /// Adds an `Authorization` header with a bearer token.
    pub fn bearer_auth(self, token: &str) -> Self {
        self.header(header::AUTHORIZATION, format!("Bearer {token}"))
    }

    /// Sets the body. It has no `Content-Type` unless one is added.
    pub fn body(mut self, body: impl Into<Body>) -> Self {
        self.body = body.into();
        self
    }

    /// Sets the body and its `Content-Type` to those of an HTML form.
    pub fn form(
        mut self,
        fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        self.headers.remove(header::CONTENT_TYPE);
        self.header(header::CONTENT_TYPE, mime::APPLICATION_WWW_FORM_URLENCODED.as_ref())
            .body(form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish())
    }

    /// Replaces the client's [time limit](super::ClientBuilder::timeout). It counts from `send`.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.client.limits.timeout = limit;
        self
    }

    /// Replaces the client's [limit on a collected body](super::ClientBuilder::max_body).
    pub fn max_body(mut self, bytes: usize) -> Self {
        self.client.limits.max_body = bytes;
        self
    }

    /// Replaces the client's [limit on redirects](super::ClientBuilder::max_redirects).
    pub fn max_redirects(mut self, count: usize) -> Self {
        self.client.limits.max_redirects = count;
        self
    }

    /// Starts the request. The task ends when the response's head has come, whatever its status.
    /// Dropping the task, or the response, aborts the request.
    ///
    /// Redirects are followed. Once one has led to another origin, only headers that cannot be
    /// credentials go along: `Accept*`, `Content-*`, `If-*`, `Cache-Control`, `Range` and
    /// `User-Agent`.
    ///
    /// If a kept connection breaks before the response, an idempotent request with a whole body is
    /// sent once more, on a new one. No other request is ever sent again, unless a redirect asks
    /// for it: 307 and 308 do, and so do 301 and 302 for any method but `POST`.
    ///
    /// # Errors
    ///
    /// The message names the URL, without its credentials and query.
    ///
    /// - [`InvalidInput`](io::ErrorKind::InvalidInput) for a bad URL or header, a URL over 65,534
    ///   bytes, or a body that does not match its `Content-Length`.
    /// - The error of a streamed body.
    /// - As [`TcpStream::connect`](crate::net::TcpStream::connect), or the error that broke the
    ///   connection.
    /// - [`InvalidData`](io::ErrorKind::InvalidData) for a refused certificate, with the reason;
    ///   for a response that is not HTTP; and for too many redirects.
    /// - [`TimedOut`](io::ErrorKind::TimedOut) when its time runs out.
    pub fn send(self) -> Task<io::Result<Response>> {
        let Client { limits, origins } = self.client;
        let request = runtime::event_loop()
            .and(self.url)
            .and_then(|url| assemble(self.method, url, self.headers, self.body));
        let request = match request {
            Ok(request) => request,
            Err(error) => return Task::ready(Err(error)),
        };
        let deadline = sleep(limits.timeout).deadline();
        spawn(async move {
            let (method, url) = (request.method().clone(), request.uri().clone());
            let redirects = Redirects::at_most(limits.max_redirects);
            let exchange = FollowRedirect::with_policy(Attempts(origins), redirects).call(request);
            match exchange.timeout_at(deadline).await {
                Ok(Ok(response)) => Ok(Response::new(response, deadline, limits)),
                Ok(Err(error)) => Err(error::of_request(error, &method, &url)),
                Err(_) => Err(error::of_request(error::out_of_time(limits.timeout), &method, &url)),
            }
        })
        .cancel_on_drop()
    }
}

/// The errors do not repeat `text`, which may hold a password.
fn parse(text: &str) -> io::Result<Url> {
    let bad = |why: &str| Err(invalid_input(format!("the URL {why}")));
    let text = text.trim();
    if text.len() > LONGEST_URL {
        return bad(&format!("is longer than the limit of {LONGEST_URL} bytes"));
    } else if text.contains(['\r', '\n', '\t']) {
        // The parser would drop them, and so make another URL.
        return bad("has a line break or a tab in it");
    }
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            bad("must begin with http:// or https://")
        }
        Err(why) => bad(&format!("is not valid: {why}")),
    }
}

fn basic(credentials: &[u8]) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(credentials))
}

fn assemble(
    method: Method,
    mut url: Url,
    mut headers: HeaderMap,
    body: Body,
) -> io::Result<hyper::Request<Body>> {
    let too_many = |_| invalid_input("the request has too many headers");
    headers.try_reserve(5).map_err(too_many)?;
    if !url.username().is_empty() || url.password().is_some() {
        let encoded = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let credentials = basic(&percent_decode_str(&encoded).collect::<Vec<_>>());
        let mut value = HeaderValue::try_from(credentials).map_err(io::Error::other)?;
        value.set_sensitive(true);
        headers.entry(header::AUTHORIZATION).or_insert(value);
        let _ = (url.set_username(""), url.set_password(None));
    }
    let agent = const { HeaderValue::from_static(concat!("uvtask/", env!("CARGO_PKG_VERSION"))) };
    headers.entry(header::USER_AGENT).or_insert(agent);
    headers.entry(header::ACCEPT).or_insert(const { HeaderValue::from_static("*/*") });
    describe_length(&method, &mut headers, &body)?;
    let uri = Uri::try_from(String::from(url))
        .map_err(|why| invalid_input(format!("the URL is not valid: {why}")))?;
    let mut request = hyper::Request::new(body);
    (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) = (method, uri, headers);
    Ok(request)
}

/// Leaves the headers with one true account of where the body ends.
fn describe_length(method: &Method, headers: &mut HeaderMap, body: &Body) -> io::Result<()> {
    let mut declared = headers.get_all(header::CONTENT_LENGTH).into_iter();
    let length = declared.next().map(|text| text.to_str().ok()?.trim().parse::<u64>().ok());
    let whole = body.whole().map(|bytes| bytes.len() as u64);
    if declared.next().is_some() || length.is_some_and(|it| it.is_none() || it != whole.or(it)) {
        return Err(invalid_input("the Content-Length is not the length of the body"));
    }
    headers.remove(header::TRANSFER_ENCODING);
    match length.flatten().or(whole) {
        // hyper would send a `GET` without its stream.
        None => headers.insert(header::TRANSFER_ENCODING, HeaderValue::from_static("chunked")),
        // Some servers refuse these without a length.
        Some(0) if ![Method::POST, Method::PUT, Method::PATCH].contains(method) => None,
        Some(length) => headers.insert(header::CONTENT_LENGTH, length.into()),
    };
    Ok(())
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = self.url.as_ref().map(Url::host_str);
        f.debug_struct("Request")
            .field("method", &self.method)
            .field("host", &host)
            .finish_non_exhaustive()
    }
}
