//! Checks that docs/libuv-parity.md accounts for each function in libuv's own header, once.

#[path = "support/libuv.rs"]
mod libuv;

use std::fs;
use std::sync::LazyLock;

const PAGE: &str = include_str!("../docs/libuv-parity.md");

static FUNCTIONS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let header = fs::read_to_string(libuv::real_header()).unwrap();
    let name = |declaration: &str| {
        let start = declaration.split_once('(').unwrap().0.trim_end();
        let name = start.rsplit([' ', '*', '\n']).next().unwrap();
        assert!(name.starts_with("uv_"), "not a function: {start}");
        name.to_owned()
    };
    header.split("\nUV_EXTERN").skip(1).map(name).collect()
});

fn is_row(line: &str) -> bool {
    line.starts_with("| `")
}

/// What is in backticks in the row's first column.
fn patterns(row: &str) -> impl Iterator<Item = &str> {
    row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2)
}

/// A pattern may have one `*`, which stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}

fn faults(page: &str) -> Vec<String> {
    let patterns: Vec<_> = page.lines().filter(|line| is_row(line)).flat_map(patterns).collect();
    let mut faults = Vec::new();
    for name in FUNCTIONS.iter() {
        match patterns.iter().filter(|pattern| matches(pattern, name)).count() {
            0 => faults.push(format!("{name} is in no row")),
            1 => {}
            _ => faults.push(format!("{name} is listed more than once")),
        }
    }
    for pattern in patterns {
        if !FUNCTIONS.iter().any(|name| matches(pattern, name)) {
            faults.push(format!("{pattern} matches no function"));
        }
    }
    faults
}

#[test]
fn the_page_and_the_header_agree() {
    let faults = faults(PAGE);
    assert!(faults.is_empty(), "docs/libuv-parity.md:\n{}", faults.join("\n"));
}

#[test]
fn any_missing_row_would_be_caught() {
    for row in PAGE.lines().filter(|line| is_row(line)) {
        let faults = faults(&PAGE.replace(row, ""));
        assert!(faults.iter().any(|fault| fault.ends_with("is in no row")), "{row}");
    }
}

#[test]
fn a_stale_or_overlapping_pattern_would_be_caught() {
    let faults = faults(&format!("{PAGE}| `uv_nothing_*`, `uv_ru*` | |\n"));
    for fault in ["uv_nothing_* matches no function", "uv_run is listed more than once"] {
        assert!(faults.iter().any(|found| found == fault), "{faults:?}");
    }
}
