//! For tests: which libuv types the shim has resolved a promise for.

use std::any::type_name;
use std::sync::Mutex;

use crate::lock::lock;

static RESOLVED: Mutex<Vec<&'static str>> = Mutex::new(Vec::new());

pub(super) fn record<Raw>() {
    lock(&RESOLVED).push(type_name::<Raw>());
}

/// How many promises in the `data` of a `Raw` the shim has resolved.
pub(crate) fn resolved<Raw>() -> usize {
    lock(&RESOLVED).iter().filter(|&&name| name == type_name::<Raw>()).count()
}
