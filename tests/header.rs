//! Checks that `include/uvtask.h` is what cbindgen makes of `src/capi`.

use std::path::Path;
use std::{env, fs};

#[test]
fn the_header_has_not_drifted() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder =
        cbindgen::Builder::new().with_config(config).with_src(root.join("src/capi/mod.rs"));
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);

    let header = root.join("include/uvtask.h");
    if env::var_os("UVTASK_WRITE_HEADER").is_some() {
        fs::write(&header, &generated).unwrap();
    }
    assert!(
        fs::read(header).unwrap() == generated,
        "include/uvtask.h is out of date: run `make header`"
    );
}
