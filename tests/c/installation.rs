//! What `make install` leaves behind.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use crate::library::{PREFIX, assignment, install, output, pkg_config, shared_library};

#[test]
fn both_libraries_export_the_headers_functions_and_nothing_else() {
    let header = fs::read_to_string(PREFIX.join("include/uvtask.h")).unwrap();
    let declared: BTreeSet<_> = header
        .lines()
        .filter(|line| line.starts_with(char::is_alphabetic) && !line.starts_with("typedef"))
        .filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next())
        .collect();
    assert!(declared.contains("uvt_task_wait"));
    for (table, file) in [("--dynamic", "libuvtask.so"), ("--extern-only", "libuvtask.a")] {
        let mut nm = Command::new("nm");
        let listing = output(nm.args([table, "--defined-only"]).arg(PREFIX.join("lib").join(file)));
        let exported = listing.lines().filter_map(|line| line.split(' ').nth(2));
        assert_eq!(exported.collect::<BTreeSet<_>>(), declared, "{file}");
    }
}

#[test]
fn it_has_a_soname_and_a_version() {
    let headers = output(Command::new("readelf").arg("--dynamic").arg(shared_library()));
    assert!(headers.contains("[libuvtask.so.0]"), "{headers}");
    assert_eq!(pkg_config(&["--modversion", "uvtask"]), [env!("CARGO_PKG_VERSION")]);
}

#[test]
fn the_header_is_strict_c99_by_itself() {
    let flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xc"];
    output(Command::new("cc").args(flags).arg(PREFIX.join("include/uvtask.h")));
}

#[test]
fn a_staged_install_names_the_real_prefix() {
    // Two installs at once would build the same archive.
    std::sync::LazyLock::force(&PREFIX);
    let stage = tempfile::Builder::new().prefix("stage é ").tempdir().unwrap();
    install(&[assignment("DESTDIR", stage.path()), "PREFIX=/opt/uvtask".into()]);
    let prefix = stage.path().join("opt/uvtask");
    for file in ["include/uvtask.h", "lib/libuvtask.a", "lib/libuvtask.so", "lib/libuvtask.so.0"] {
        assert!(prefix.join(file).is_file(), "{file}");
    }
    let description = fs::read_to_string(prefix.join("lib/pkgconfig/uvtask.pc")).unwrap();
    assert!(description.starts_with("prefix=/opt/uvtask\nlibdir=/opt/uvtask/lib\n"));
}
