//! Finds the source of the libuv that the crate is built with.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The path of libuv's own `uv.h`.
pub(crate) fn real_header() -> PathBuf {
    let arguments = ["metadata", "--format-version=1", "--locked", "--filter-platform=host-tuple"];
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let libuv = packages.find(|package| package["name"] == "libuv-sys2").unwrap();
    Path::new(libuv["manifest_path"].as_str().unwrap()).with_file_name("libuv/include/uv.h")
}
