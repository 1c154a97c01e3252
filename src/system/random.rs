//! Random bytes from the kernel.

use std::io;

use crate::error::coded;
use crate::uv;

/// Fills `buffer` with random bytes that are fit for keys.
///
/// It runs on the calling thread, and takes a few milliseconds a megabyte. Just after boot it may
/// block until the kernel has gathered enough entropy.
///
/// # Errors
///
/// If the system has no source of randomness. The buffer must not be used then.
pub fn fill_random(buffer: &mut [u8]) -> io::Result<()> {
    Ok(uv::system::fill_random(buffer)?)
}

/// `count` bytes from [`fill_random`].
///
/// # Errors
///
/// As [`fill_random`]; [`OutOfMemory`](io::ErrorKind::OutOfMemory) if they cannot be allocated.
pub fn random_bytes(count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(count).map_err(|_| {
        let message = format!("cannot allocate {count} random bytes");
        coded(io::ErrorKind::OutOfMemory, -libc::ENOMEM, message)
    })?;
    bytes.resize(count, 0);
    fill_random(&mut bytes)?;
    Ok(bytes)
}
