//! [`Client`] and its settings.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};

use super::origins::Origins;
use super::{Body, Method, Request, Response};
use crate::error::invalid_input;
use crate::sys::process::descriptor_limit;
use crate::task::Task;

/// Settings, and a pool of connections. Clones share it.
///
/// ```no_run
/// use std::time::Duration;
/// use uvtask::http::{Client, Method};
///
/// # uvtask::block_on(async {
/// let client = Client::builder().timeout(Duration::from_secs(5)).build();
/// let request = client.request(Method::PUT, "https://example.com/notes/1");
/// let response = request.header("Content-Type", "application/json").body("{}").send().await?;
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Client {
    pub(super) limits: Limits,
    pub(super) origins: Arc<Origins>,
}

/// What a request may set for itself.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) timeout: Duration,
    pub(super) max_body: usize,
    pub(super) max_redirects: usize,
}

impl Client {
    /// A client with [default settings](ClientBuilder).
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// For other settings.
    pub fn builder() -> ClientBuilder {
        ClientBuilder {
            limits: Limits {
                timeout: Duration::from_secs(30),
                max_body: 64 << 20,
                max_redirects: 10,
            },
            roots: webpki_roots::TLS_SERVER_ROOTS.iter().cloned().collect(),
            max_idle: None,
            is_http2_only: false,
        }
    }

    /// Starts a `GET` of `url`. Dropping the task aborts it.
    ///
    /// # Errors
    ///
    /// As [`Request::send`].
    pub fn get(&self, url: impl AsRef<str>) -> Task<io::Result<Response>> {
        self.request(Method::GET, url).send()
    }

    /// Starts a `POST` of `body` to `url`. Dropping the task aborts it.
    ///
    /// # Errors
    ///
    /// As [`Request::send`].
    pub fn post(&self, url: impl AsRef<str>, body: impl Into<Body>) -> Task<io::Result<Response>> {
        self.request(Method::POST, url).body(body).send()
    }

    /// Prepares a request of any kind.
    ///
    /// `url` is read as a browser would: space around it is ignored, `..` and `%2e%2e` in its path
    /// are resolved, `\` is `/`, and what must be escaped is.
    pub fn request(&self, method: Method, url: impl AsRef<str>) -> Request {
        Request::new(self.clone(), method, url.as_ref())
    }
}

impl Default for Client {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("limits", &self.limits).finish_non_exhaustive()
    }
}

/// A [`Client`]'s settings. A [`Request`] can change the first three for itself.
#[derive(Clone, Debug)]
#[must_use = "call `build` for the client"]
pub struct ClientBuilder {
    limits: Limits,
    roots: RootCertStore,
    max_idle: Option<usize>,
    is_http2_only: bool,
}

impl ClientBuilder {
    /// The time for a whole request, from its start to the end of the response's body: 30 s by
    /// default. `Duration::MAX` is no limit. Whatever it is, connecting and the TLS handshake get
    /// at most 60 s.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.limits.timeout = limit;
        self
    }

    /// The most that [`Response::bytes`] and [`Response::text`] collect: 64 MiB by default. It does
    /// not apply to a body that is read in chunks.
    pub fn max_body(mut self, bytes: usize) -> Self {
        self.limits.max_body = bytes;
        self
    }

    /// How many redirects a request follows: 10 by default. One more is an error, except that with
    /// 0 a redirect is the response.
    pub fn max_redirects(mut self, count: usize) -> Self {
        self.limits.max_redirects = count;
        self
    }

    /// How many unused connections may stay open when a new one is needed. Beyond that, those of
    /// the origins that were used longest ago are closed. The default is a quarter of the process's
    /// limit on descriptors, and at most 1,024. In any case they are closed after one to two idle
    /// minutes.
    pub fn max_idle_connections(mut self, count: usize) -> Self {
        self.max_idle = Some(count);
        self
    }

    /// Speaks only HTTP/2, also without TLS. By default it is used where a TLS server offers it.
    pub fn http2_prior_knowledge(mut self) -> Self {
        self.is_http2_only = true;
        self
    }

    /// Also trusts the certificate authorities in `pem`. Mozilla's are compiled in, and the
    /// system's are not read.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if it holds no certificate, or one that is
    /// malformed.
    pub fn add_roots(mut self, pem: impl AsRef<[u8]>) -> io::Result<Self> {
        let bad = |why: &dyn fmt::Display| invalid_input(format!("cannot add the roots: {why}"));
        let before = self.roots.len();
        for certificate in CertificateDer::pem_slice_iter(pem.as_ref()) {
            self.roots.add(certificate.map_err(|why| bad(&why))?).map_err(|why| bad(&why))?;
        }
        if self.roots.len() == before {
            return Err(bad(&"there is no certificate in PEM form"));
        }
        Ok(self)
    }

    /// Makes the client.
    pub fn build(self) -> Client {
        let mut tls =
            ClientConfig::builder_with_provider(crypto::aws_lc_rs::default_provider().into())
                .with_safe_default_protocol_versions()
                .expect("the provider has suites for the default versions")
                .with_root_certificates(self.roots)
                .with_no_client_auth();
        tls.alpn_protocols.push(b"h2".into());
        tls.alpn_protocols.extend((!self.is_http2_only).then(|| b"http/1.1".into()));
        let max_idle = self.max_idle.unwrap_or_else(|| (descriptor_limit() / 4).min(1024));
        let origins = Origins::new(Arc::new(tls), self.is_http2_only, max_idle);
        Client { limits: self.limits, origins: Arc::new(origins) }
    }
}
