//! What a child's standard streams can be.

use std::io;
use std::process::Stdio;

use crate::io::sharing::for_child;
use crate::io::{ByteStream, Tty};
use crate::net::{TcpStream, UnixStream};

/// A standard stream for a child: a [`Stdio`], whatever converts into one, or one of this crate's
/// streams or files, such as another child's `stdout`.
///
/// One of this crate's streams is [shared](ByteStream::share) from then on, and made blocking for
/// the child. Its other clones go on working. The trait is sealed.
pub trait IntoStdio: Sealed {
    /// Converts it.
    ///
    /// # Errors
    ///
    /// If descriptors have run out, or it is a pipe that has to be flushed first.
    fn into_stdio(self) -> io::Result<Stdio>;
}

mod sealed {
    pub trait Sealed {}
}
use sealed::Sealed;

impl<T: Into<Stdio>> Sealed for T {}

impl<T: Into<Stdio>> IntoStdio for T {
    fn into_stdio(self) -> io::Result<Stdio> {
        Ok(self.into())
    }
}

macro_rules! by_descriptor {
    ($($handle:ty),*) => {$(
        impl Sealed for $handle {}
        impl Sealed for &$handle {}

        impl IntoStdio for $handle {
            fn into_stdio(self) -> io::Result<Stdio> {
                for_child(self).map(Stdio::from)
            }
        }

        impl IntoStdio for &$handle {
            fn into_stdio(self) -> io::Result<Stdio> {
                for_child(self).map(Stdio::from)
            }
        }
    )*};
}

by_descriptor!(ByteStream, TcpStream, UnixStream, Tty, crate::fs::File);
