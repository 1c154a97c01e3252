//! A stream or a listener of any kind, for front ends that have one type for them all.

use std::io;
use std::net::SocketAddr;
use std::ops::Deref;

use super::{TcpListener, TcpStream, UnixListener, UnixStream};
use crate::error::invalid_input;
use crate::io::ByteStream;

pub(crate) enum AnyStream {
    Tcp(TcpStream),
    Unix(UnixStream),
    Other(ByteStream),
}

impl AnyStream {
    pub(crate) fn tcp(&self) -> io::Result<&TcpStream> {
        if let Self::Tcp(stream) = self {
            Ok(stream)
        } else {
            Err(invalid_input("the stream is not TCP"))
        }
    }

    pub(crate) fn unix(&self) -> io::Result<&UnixStream> {
        if let Self::Unix(stream) = self {
            Ok(stream)
        } else {
            Err(invalid_input("the stream is not a Unix socket"))
        }
    }
}

impl Deref for AnyStream {
    type Target = ByteStream;

    #[inline]
    fn deref(&self) -> &ByteStream {
        match self {
            Self::Tcp(stream) => stream,
            Self::Unix(stream) => stream,
            Self::Other(stream) => stream,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum AnyListener {
    Tcp(TcpListener),
    Unix(UnixListener),
}

impl AnyListener {
    pub(crate) async fn accept(&self) -> io::Result<AnyStream> {
        Ok(match self {
            Self::Tcp(listener) => AnyStream::Tcp(listener.accept().await?.0),
            Self::Unix(listener) => AnyStream::Unix(listener.accept().await?.0),
        })
    }

    pub(crate) fn local_addr(&self) -> io::Result<SocketAddr> {
        match self {
            Self::Tcp(listener) => listener.local_addr(),
            Self::Unix(_) => Err(invalid_input("the listener is not TCP")),
        }
    }

    pub(crate) fn close(&self) {
        match self {
            Self::Tcp(listener) => listener.close(),
            Self::Unix(listener) => listener.close(),
        }
    }
}
