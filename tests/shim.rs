//! Checks what the shim and the Rust side assume about libuv against libuv's own header.

#[path = "support/libuv.rs"]
mod libuv;

use std::path::Path;
use std::process::{Command, Output};
use std::{env, fs};

use libuv::real_header;
use libuv_sys2::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn compile_with(header: &Path, source: &Path) -> Output {
    Command::new(env::var_os("CC").unwrap_or("cc".into()))
        .args(["-std=c11", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-I"])
        .arg(header.parent().unwrap())
        .arg("-include")
        .args([header, source])
        .output()
        .unwrap()
}

#[test]
fn the_shims_prototypes_match_the_real_header() {
    let header = real_header();
    let files =
        fs::read_dir(Path::new(ROOT).join("uv-shim")).unwrap().map(|file| file.unwrap().path());
    let sources: Vec<_> = files.filter(|path| path.extension().unwrap() == "c").collect();
    assert!(!sources.is_empty());
    for source in sources {
        let output = compile_with(&header, &source);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn a_wrong_prototype_would_be_caught() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("wrong.c");
    fs::write(&source, "int uv_poll_init(uv_loop_t *, uv_poll_t *, long);\n").unwrap();
    let output = compile_with(&real_header(), &source);
    assert!(String::from_utf8_lossy(&output.stderr).contains("conflicting types"));
}

#[test]
fn rust_allocates_the_sizes_that_libuv_was_compiled_with() {
    // SAFETY: these only return constants.
    unsafe {
        assert_eq!(size_of::<uv_loop_t>(), uv_loop_size());
        assert_eq!(size_of::<uv_async_t>(), uv_handle_size(uv_handle_type_UV_ASYNC));
        assert_eq!(size_of::<uv_poll_t>(), uv_handle_size(uv_handle_type_UV_POLL));
        assert_eq!(size_of::<uv_tcp_t>(), uv_handle_size(uv_handle_type_UV_TCP));
        assert_eq!(size_of::<uv_pipe_t>(), uv_handle_size(uv_handle_type_UV_NAMED_PIPE));
        assert_eq!(size_of::<uv_udp_t>(), uv_handle_size(uv_handle_type_UV_UDP));
        assert_eq!(size_of::<uv_signal_t>(), uv_handle_size(uv_handle_type_UV_SIGNAL));
        assert_eq!(size_of::<uv_timer_t>(), uv_handle_size(uv_handle_type_UV_TIMER));
        assert_eq!(size_of::<uv_connect_t>(), uv_req_size(uv_req_type_UV_CONNECT));
        assert_eq!(size_of::<uv_write_t>(), uv_req_size(uv_req_type_UV_WRITE));
        assert_eq!(size_of::<uv_fs_t>(), uv_req_size(uv_req_type_UV_FS));
        assert_eq!(size_of::<uv_getaddrinfo_t>(), uv_req_size(uv_req_type_UV_GETADDRINFO));
        assert_eq!(size_of::<uv_getnameinfo_t>(), uv_req_size(uv_req_type_UV_GETNAMEINFO));
    }
}
