//! Selects, races, joins, scopes, task sets and contexts, tested through the public API.

#[allow(dead_code)]
#[path = "../runtime/kit.rs"]
mod kit;
#[path = "../support/mod.rs"]
mod support;

mod choosing;
mod compiling;
mod context;
mod joining;
mod probes;
mod racing;
mod scope;
mod sources;
mod starvation;
mod syntax;
mod task_set;
