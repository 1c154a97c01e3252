//! Turns the libraries' chains of errors into one `io::Error` that names the cause.

use std::error::Error;
use std::{io, iter};

use hyper::{Method, Uri};
use tokio_rustls::rustls::{self, CertificateError};

use crate::error::{copy_of, explained};

/// The words of the deepest error, with the kind and the code that suit it.
pub(super) fn flatten(error: &(dyn Error + 'static)) -> io::Error {
    let chain = || iter::successors(Some(error), |&error| error.source());
    if let Some(cause) = chain().find_map(|error| error.downcast_ref::<io::Error>()) {
        return copy_of(cause, libuv_sys2::uv_errno_t_UV_UNKNOWN);
    }
    let kind = match chain().find_map(|error| error.downcast_ref::<hyper::Error>()) {
        Some(it) if it.is_incomplete_message() => io::ErrorKind::UnexpectedEof,
        Some(it) if it.is_canceled() || it.is_closed() => io::ErrorKind::ConnectionAborted,
        Some(it) if it.is_timeout() => io::ErrorKind::TimedOut,
        Some(it) if it.is_user() => io::ErrorKind::InvalidInput,
        _ => io::ErrorKind::InvalidData,
    };
    // The outermost of hyper-util's says only "client error".
    let is_vague = error.is::<hyper_util::client::legacy::Error>() && error.source().is_some();
    let words: Vec<_> = chain().skip(is_vague.into()).map(ToString::to_string).collect();
    io::Error::new(kind, words.join(": "))
}

/// `error`, with its usual cause where rustls gives only a name.
pub(super) fn of_handshake(error: io::Error) -> io::Error {
    let hint = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
            "its authority is neither one of Mozilla's nor one given to add_roots"
        }
        Some(rustls::Error::InvalidCertificate(CertificateError::Other(why)))
            if why.to_string().contains("CaUsedAsEndEntity") =>
        {
            "a server's own certificate must say CA:FALSE"
        }
        Some(rustls::Error::InvalidMessage(_)) => "the server may not speak TLS on this port",
        _ => return error,
    };
    io::Error::new(error.kind(), format!("{error}; {hint}"))
}

/// `error`, with the request in its message.
pub(super) fn of_request(error: io::Error, method: &Method, url: &Uri) -> io::Error {
    explained(error, format_args!("{method} {}", without_query(url)))
}

pub(super) fn of_body(error: io::Error, url: &Uri) -> io::Error {
    explained(error, format_args!("read the body of {}", without_query(url)))
}

/// For messages, which end up in logs. A query may hold a key.
pub(super) fn without_query(url: &Uri) -> String {
    let (scheme, host) = (url.scheme_str(), url.authority().map(|host| host.as_str()));
    format!("{}://{}{}", scheme.unwrap_or_default(), host.unwrap_or_default(), url.path())
}

pub(super) fn out_of_time(limit: std::time::Duration) -> io::Error {
    io::Error::new(
        io::ErrorKind::TimedOut,
        format!("the request's time limit of {limit:?} ran out"),
    )
}
