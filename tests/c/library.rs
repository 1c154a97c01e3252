//! Installs the C library, and builds and runs programs against it as a user would.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

pub(crate) const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// More compiler flags for every program, such as `-fsanitize=address`.
const EXTRA_FLAGS: &str = "UVTASK_TEST_CFLAGS";

pub(crate) static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("c-library");
    install(&[assignment("PREFIX", &prefix)]);
    prefix
});

pub(crate) fn assignment(name: &str, path: &Path) -> OsString {
    [format!("{name}=").as_ref(), path.as_os_str()].into_iter().collect()
}

pub(crate) fn install(assignments: &[OsString]) {
    output(Command::new("make").args(["-C", ROOT, "install", "PROFILE=dev"]).args(assignments));
}

pub(crate) fn shared_library() -> PathBuf {
    PREFIX.join("lib/libuvtask.so")
}

/// What `command` printed. It must succeed.
#[track_caller]
pub(crate) fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {}\n{out}{err}", output.status);
    out.into_owned()
}

pub(crate) fn pkg_config(arguments: &[&str]) -> Vec<String> {
    let mut command = Command::new("pkg-config");
    command.env("PKG_CONFIG_PATH", PREFIX.join("lib/pkgconfig")).args(arguments);
    shlex::split(&output(&mut command)).unwrap()
}

#[derive(Clone, Copy)]
pub(crate) enum Linkage {
    Shared,
    Static,
    /// The program loads the library itself.
    None,
}

impl Linkage {
    fn flags(self) -> Vec<String> {
        let only_the_archive = |flag: String| flag.replace("-luvtask", "-l:libuvtask.a");
        match self {
            Self::Shared => {
                let mut flags = pkg_config(&["--libs", "uvtask"]);
                flags.push(format!("-Wl,-rpath,{}/lib", PREFIX.display()));
                flags
            }
            Self::Static => {
                let flags = pkg_config(&["--static", "--libs", "uvtask"]);
                flags.into_iter().map(only_the_archive).collect()
            }
            Self::None => vec!["-ldl".into()],
        }
    }
}

/// An executable, alone in the directory that it runs in.
pub(crate) struct Program(TempDir);

impl Program {
    /// `source` is relative to the repository.
    pub(crate) fn build(source: impl AsRef<Path>, linkage: Linkage, flags: &[String]) -> Self {
        let source = Path::new(ROOT).join(source);
        let (compiler, standard) = match source.extension().unwrap().to_str() {
            Some("cpp") => ("c++", "-std=c++17"),
            _ => ("cc", "-std=c99"),
        };
        let directory = TempDir::new().unwrap();
        output(
            Command::new(compiler)
                .args([standard, "-D_GNU_SOURCE", "-Wall", "-Wextra", "-g", "-pthread"])
                .args(env::var_os("UVTASK_WERROR").map(|_| "-Werror"))
                .args(env::var(EXTRA_FLAGS).unwrap_or_default().split_whitespace())
                .args(pkg_config(&["--cflags", "uvtask"]))
                .arg(source)
                .arg("-o")
                .arg(directory.path().join("program"))
                .args(linkage.flags())
                .args(flags),
        );
        Self(directory)
    }

    /// It is killed if it hangs. Other signals are passed on to it.
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new("timeout");
        command.args(["--foreground", "--signal=KILL", "60", "./program"]).current_dir(&self.0);
        command
    }
}
