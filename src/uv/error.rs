//! The one place where libuv's negative codes become errors and names.

use std::ffi::{CStr, c_char, c_int};
use std::io;

use libuv_sys2 as libuv;

use crate::error::{code_of, coded};

/// A libuv error code. It is negative, and `-errno` where there is an `errno`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Code(pub(crate) c_int);

impl Code {
    pub(crate) const CANCELLED: Self = Self(libuv::uv_errno_t_UV_ECANCELED);
    pub(crate) const NO_BUFFER_SPACE: Self = Self(libuv::uv_errno_t_UV_ENOBUFS);
    pub(crate) const NO_MEMORY: Self = Self(libuv::uv_errno_t_UV_ENOMEM);
    pub(crate) const RESET: Self = Self(libuv::uv_errno_t_UV_ECONNRESET);
    pub(crate) const BROKEN_PIPE: Self = Self(libuv::uv_errno_t_UV_EPIPE);
    pub(crate) const TIMED_OUT: Self = Self(libuv::uv_errno_t_UV_ETIMEDOUT);
    pub(crate) const NO_ADDRESS_IN_FAMILY: Self = Self(libuv::uv_errno_t_UV_EAI_ADDRFAMILY);

    pub(super) fn check(status: c_int) -> Result<(), Self> {
        if status < 0 { Err(Self(status)) } else { Ok(()) }
    }

    /// For a call that starts a watch, which may be on already.
    pub(super) fn check_start(status: c_int) -> Result<(), Self> {
        if status == libuv::uv_errno_t_UV_EALREADY { Ok(()) } else { Self::check(status) }
    }

    pub(crate) fn of(error: &io::Error) -> Self {
        Self(code_of(error).unwrap_or(libuv::uv_errno_t_UV_UNKNOWN))
    }

    /// The error, with `subject` in its message unless that would hide an `errno`.
    pub(crate) fn about(self, subject: &str) -> io::Error {
        let kind = match self.0 {
            // libuv's own codes start at -3000.
            -2999.. => return io::Error::from_raw_os_error(-self.0),
            libuv::uv_errno_t_UV_EAI_ADDRFAMILY
            | libuv::uv_errno_t_UV_EAI_NODATA
            | libuv::uv_errno_t_UV_EAI_NONAME
            | libuv::uv_errno_t_UV_EAI_SERVICE => io::ErrorKind::NotFound,
            libuv::uv_errno_t_UV_EAI_MEMORY => io::ErrorKind::OutOfMemory,
            _ => io::ErrorKind::Other,
        };
        let message = self.text(libuv::uv_strerror_r);
        coded(kind, self.0, format!("{subject}: {message} ({})", self.name()))
    }

    fn name(self) -> &'static str {
        self.c_name().to_str().unwrap_or("UNKNOWN")
    }

    /// libuv's own calls leak a string for each code that they do not know.
    fn is_known(self) -> bool {
        !self.text(libuv::uv_err_name_r).starts_with("Unknown")
    }

    pub(crate) fn c_name(self) -> &'static CStr {
        match self.0.wrapping_neg() {
            // SAFETY: for a known code the result is a string literal.
            _ if self.is_known() => unsafe { CStr::from_ptr(libuv::uv_err_name(self.0)) },
            // This crate can meet a few that libuv has no name for.
            libc::ECHILD => c"ECHILD",
            libc::EDQUOT => c"EDQUOT",
            libc::ESTALE => c"ESTALE",
            libc::ETOOMANYREFS => c"ETOOMANYREFS",
            _ => c"UNKNOWN",
        }
    }

    #[cfg(feature = "capi")]
    pub(crate) fn c_message(self) -> &'static CStr {
        match self.is_known() {
            // SAFETY: for a known code the result is a string literal.
            true => unsafe { CStr::from_ptr(libuv::uv_strerror(self.0)) },
            false => self.c_name(),
        }
    }

    fn text(self, write: unsafe extern "C" fn(c_int, *mut c_char, usize) -> *mut c_char) -> String {
        let mut buffer = [0; 128];
        // SAFETY: libuv writes a NUL-terminated string that fits the buffer, and returns it.
        let text = unsafe { CStr::from_ptr(write(self.0, buffer.as_mut_ptr(), buffer.len())) };
        text.to_string_lossy().into_owned()
    }
}

impl From<Code> for io::Error {
    fn from(code: Code) -> Self {
        code.about("libuv")
    }
}

/// libuv's name for `error`, such as `"ECONNREFUSED"` or `"EAI_NONAME"`, or else `"UNKNOWN"`.
///
/// It is what Node calls an error's `code`.
///
/// ```
/// let error = uvtask::net::TcpStream::connect("no port").wait().unwrap_err();
/// assert_eq!(uvtask::error_name(&error), "EINVAL");
/// ```
pub fn error_name(error: &io::Error) -> &'static str {
    Code::of(error).name()
}
