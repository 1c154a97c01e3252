//! Compiles the C shim and generates its Rust declarations.

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=uv-shim");
    println!("cargo::rerun-if-env-changed=UVTASK_WERROR");

    if !matches!(env::var("CARGO_CFG_TARGET_OS")?.as_str(), "linux" | "macos") {
        let target = env::var("TARGET")?;
        println!("cargo::error=uvtask supports Linux and macOS only, and the target is {target}");
        return Ok(());
    }

    let mut sources = Vec::new();
    for entry in fs::read_dir("uv-shim")? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "c") {
            sources.push(path);
        }
    }
    sources.sort();
    cc::Build::new()
        .files(sources)
        .std("c11")
        .flag("-fvisibility=hidden")
        .warnings(true)
        .extra_warnings(true)
        .warnings_into_errors(env::var_os("UVTASK_WERROR").is_some())
        .try_compile("uvtask_shim")?;

    bindgen::Builder::default()
        .header("uv-shim/shim.h")
        .allowlist_item("shim_.*")
        // libuv-sys2 and libc have the real definitions of these.
        .blocklist_type("uv_.*|sockaddr|addrinfo")
        .generate()?
        .write_to_file(PathBuf::from(env::var("OUT_DIR")?).join("shim.rs"))?;
    Ok(())
}
