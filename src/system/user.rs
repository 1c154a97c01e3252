//! Entries of the user database.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use crate::error::coded;
use crate::uv;

/// A user's account; see [`user`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct User {
    /// The login name.
    pub name: OsString,
    /// The user's id.
    pub id: u32,
    /// The id of the user's primary group.
    pub group_id: u32,
    /// The home directory in the database, whatever `HOME` says.
    pub home: PathBuf,
    /// The login shell, if the entry names one.
    pub shell: Option<PathBuf>,
}

/// The process's effective user id.
pub fn user_id() -> u32 {
    uv::system::user_id()
}

/// The user with this `id`, if there is one. It blocks if the database is on the network.
///
/// # Errors
///
/// If the database cannot be read.
pub fn user(id: u32) -> io::Result<Option<User>> {
    Ok(uv::system::passwd(id)?.map(|entry| User {
        name: entry.name,
        id,
        group_id: entry.group_id,
        home: entry.home.into(),
        shell: (!entry.shell.is_empty()).then(|| entry.shell.into()),
    }))
}

/// The [`user`] whose id is [`user_id`].
///
/// # Errors
///
/// As [`user`]; [`NotFound`](io::ErrorKind::NotFound) if the id has no entry, as is common in
/// containers.
pub fn current_user() -> io::Result<User> {
    let id = user_id();
    user(id)?.ok_or_else(|| {
        coded(io::ErrorKind::NotFound, -libc::ENOENT, format!("no user has the id {id}"))
    })
}
