//! The options that every kind of socket has.

use std::io;

use socket2::SockRef;

use super::ByteStream;

/// The kernel's buffers, of a stream that is a socket.
impl ByteStream {
    /// Asks for a send buffer of `bytes`, instead of one that sizes itself.
    ///
    /// # Errors
    ///
    /// If the stream is closed, or is not a socket.
    pub fn set_send_buffer_size(&self, bytes: usize) -> io::Result<()> {
        SockRef::from(&self.open_fd()?).set_send_buffer_size(bytes.min(i32::MAX as usize))
    }

    /// Asks for a receive buffer of `bytes`, instead of one that sizes itself.
    ///
    /// # Errors
    ///
    /// If the stream is closed, or is not a socket.
    pub fn set_recv_buffer_size(&self, bytes: usize) -> io::Result<()> {
        SockRef::from(&self.open_fd()?).set_recv_buffer_size(bytes.min(i32::MAX as usize))
    }

    /// The size of the send buffer. Linux doubles what was asked for.
    ///
    /// # Errors
    ///
    /// If the stream is closed, or is not a socket.
    pub fn send_buffer_size(&self) -> io::Result<usize> {
        SockRef::from(&self.open_fd()?).send_buffer_size()
    }

    /// The size of the receive buffer. Linux doubles what was asked for.
    ///
    /// # Errors
    ///
    /// If the stream is closed, or is not a socket.
    pub fn recv_buffer_size(&self) -> io::Result<usize> {
        SockRef::from(&self.open_fd()?).recv_buffer_size()
    }
}
