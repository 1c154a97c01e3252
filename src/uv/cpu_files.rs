//! Linux's files about the processors. `uv_cpu_info` aborts on one that opens but is not in form.

use std::fs::File;
use std::io;

/// Fails where libuv would abort, as in a sandbox that masks those files.
pub(super) fn check() -> io::Result<()> {
    if !cfg!(target_os = "linux") {
        return Ok(());
    }
    let times = read_if_in_form("/proc/stat", |text| text.ends_with('\n'))?;
    for cpu in times.split_whitespace().filter(|word| word.starts_with("cpu") && *word != "cpu") {
        let path = format!("/sys/devices/system/cpu/{cpu}/cpufreq/scaling_max_freq");
        read_if_in_form(&path, |text| text.trim().parse::<u64>().is_ok())?;
    }
    Ok(())
}

/// A file that does not open counts as empty, since libuv copes with that.
fn read_if_in_form(path: &str, is_in_form: fn(&str) -> bool) -> io::Result<String> {
    let Ok(file) = File::open(path) else { return Ok(String::new()) };
    io::read_to_string(file).ok().filter(|text| is_in_form(text)).ok_or_else(|| {
        io::Error::new(io::ErrorKind::InvalidData, format!("{path} is empty or malformed"))
    })
}
