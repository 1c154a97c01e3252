//! Holds `src/` to `docs/architecture.md`: paths point down its table of layers, and `unsafe` stays
//! where it says.

#[path = "layers/source.rs"]
mod source;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use source::Source;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const MAY_BE_UNSAFE: [&str; 5] = ["uv/", "sys/", "capi/", "runtime/cell/", "sync/locks.rs"];
/// These two stand above the layers.
const OUTSIDE: [&str; 2] = ["lib.rs", "tests.rs"];

static SOURCES: LazyLock<Vec<Source>> =
    LazyLock::new(|| Source::all_in(&Path::new(ROOT).join("src")));

/// The table's folders, from the top. Within a row, each is above the next.
static FOLDERS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| Layer |"));
    let first_cells = table.map_while(|row| row.strip_prefix('|')?.split('|').next());
    let names = first_cells.flat_map(|cell| cell.split('`'));
    names.filter_map(|name| name.strip_suffix('/')).map(str::to_owned).collect()
});

/// The module behind each name that the crate's root re-exports.
static ORIGINS: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| {
    let root = SOURCES.iter().find(|source| source.file == "lib.rs").unwrap();
    let macros = SOURCES.iter().flat_map(|source| {
        source.exported_macros().into_iter().map(|name| (name, source.top_module()))
    });
    root.re_exports().into_iter().chain(macros).collect()
});

/// Counted from the top. The top-level files share the lowest place.
fn depth(module: &str) -> Option<usize> {
    let file = format!("{module}.rs");
    let is_lowest = || !OUTSIDE.contains(&&*file) && SOURCES.iter().any(|it| it.file == file);
    let row = FOLDERS.iter().position(|folder| folder == module);
    row.or_else(|| is_lowest().then_some(FOLDERS.len()))
}

/// Each goes on from the file's name.
fn violations(source: &Source) -> Vec<String> {
    let (module, mut found) = (source.top_module(), Vec::new());
    if !MAY_BE_UNSAFE.iter().any(|place| source.file.starts_with(place)) {
        found.extend(source.lines_with("unsafe").map(|line| format!(":{line}: `unsafe`")));
    }
    let own_depth = match depth(module) {
        Some(depth) => depth,
        None if OUTSIDE.contains(&&*source.file) => return found,
        None => return vec![format!(": `{module}` is in no layer")],
    };
    for (line, name) in source.names_from_root() {
        let target = ORIGINS.get(name).filter(|_| depth(name).is_none()).unwrap_or(&name);
        match depth(target) {
            Some(depth) if depth >= own_depth => {}
            Some(_) => found.push(format!(":{line}: `{target}` is above `{module}`")),
            None => found.push(format!(":{line}: `{name}` is from no layer")),
        }
    }
    found
}

fn planted(file: &str, text: &str) -> Vec<String> {
    violations(&Source::new(file, text))
}

#[test]
fn the_source_keeps_to_its_layers() {
    let mut report = String::new();
    for source in SOURCES.iter() {
        report.extend(violations(source).iter().map(|it| format!("src/{}{it}\n", source.file)));
    }
    assert!(report.is_empty(), "see docs/architecture.md:\n{report}");
}

#[test]
fn every_folder_in_the_table_exists() {
    assert!(!FOLDERS.is_empty());
    for folder in FOLDERS.iter() {
        let places = [Path::new(ROOT).join("src").join(folder), Path::new(ROOT).join(folder)];
        assert!(places.iter().any(|place| place.is_dir()), "there is no {folder}/");
    }
}

#[test]
fn an_upward_path_is_found_however_it_is_written() {
    for text in [
        "use crate::group::TaskSet;",
        "use crate::{fork, task::{Task, spawn}, group::{self, Scope}};",
        "use crate::{{group as up}};",
        "fn f() { crate::group::scope(body); }",
        "use super::super::group;",
        "use super::{super::{group}};",
        "mod inner { use super::super::super::group; }",
        "use crate::TaskSet;",
        "macro_rules! m { () => { $crate::scope(body) }; }",
        r##"fn f<'a>() { ('"', '\'', "\\", r#""//"#, "/*", crate::scope) }"##,
    ] {
        assert_eq!(planted("time/new.rs", text), [":1: `group` is above `time`"], "{text}");
    }
    assert_eq!(planted("time/new.rs", "\ncrate::select! {}"), [":2: `combine` is above `time`"]);
    assert_eq!(planted("time/mod.rs", "use super::sync;"), [":1: `sync` is above `time`"]);
    assert_eq!(planted("fs/new.rs", "use crate::process;"), [":1: `process` is above `fs`"]);
    assert_eq!(planted("hook.rs", "use crate::sys;"), [":1: `sys` is above `hook`"]);
}

#[test]
fn a_path_that_hides_its_layer_is_refused() {
    assert_eq!(planted("time/new.rs", "use crate::*;"), [":1: `*` is from no layer"]);
    assert_eq!(planted("time/new.rs", "use crate as root;"), [":1: `as` is from no layer"]);
}

#[test]
fn comments_strings_and_downward_paths_pass() {
    let text = r#"
        /// [`scope`](crate::scope) is not unsafe.
        use crate::{Task, fork, runtime::{budget, group}}; /* crate::net /* */ unsafe */
        use super::{queue, super::uv};
        pub(crate) const WORDS: &str = "crate::net is unsafe";
        pub(in crate::time) mod inner { use super::super::net; }
    "#;
    assert_eq!(planted("time/new.rs", text), [""; 0]);
}

#[test]
fn a_folder_that_is_in_no_layer_is_found() {
    assert_eq!(planted("new/mod.rs", ""), [": `new` is in no layer"]);
}

#[test]
fn unsafe_is_found_outside_its_places() {
    let text = "fn f() { unsafe {} }";
    assert_eq!(planted("runtime/new.rs", text), [":1: `unsafe`"]);
    assert_eq!(planted("runtime/cell/new.rs", text), [""; 0]);
}
