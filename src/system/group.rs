//! Entries of the group database.

use std::ffi::OsString;
use std::io;

use crate::uv;

/// A group of users; see [`group`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Group {
    /// The group's name.
    pub name: OsString,
    /// The group's id.
    pub id: u32,
    /// The users that the entry lists. Those whose primary group it is are usually not listed.
    pub members: Vec<OsString>,
}

/// The process's effective group id.
pub fn group_id() -> u32 {
    uv::system::group_id()
}

/// The group with this `id`, if there is one. It blocks if the database is on the network.
///
/// # Errors
///
/// If the database cannot be read.
pub fn group(id: u32) -> io::Result<Option<Group>> {
    Ok(uv::system::group(id)?.map(|entry| Group { name: entry.name, id, members: entry.members }))
}
