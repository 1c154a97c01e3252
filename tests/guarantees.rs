//! Checks that each test that docs/guarantees.md names is in the file that it says.

use std::fs;
use std::path::Path;

const PAGE: &str = include_str!("../docs/guarantees.md");

fn quoted(cell: &str) -> impl Iterator<Item = &str> {
    cell.split('`').skip(1).step_by(2)
}

/// Each file and test, from the table rows that have a Rust file and then its tests.
fn citations(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let rows = text.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
    rows.filter(|(file, _)| file.ends_with(".rs"))
        .flat_map(|(file, tests)| quoted(tests).map(move |test| (file, test)))
}

/// Whether `file` has a test of that name, which is not ignored.
fn has_test(file: &str, test: &str) -> bool {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(file);
    let (source, start) = (fs::read_to_string(path).unwrap_or_default(), format!("fn {test}("));
    let Some((before, _)) = source.split_once(&start) else { return false };
    let lines = before.trim_end().lines().rev().map(str::trim);
    let attributes: Vec<_> = lines.take_while(|line| line.starts_with("#[")).collect();
    attributes.contains(&"#[test]") && !attributes.iter().any(|line| line.starts_with("#[ignore"))
}

fn missing(text: &str) -> Vec<(&str, &str)> {
    citations(text).filter(|(file, test)| !has_test(file, test)).collect()
}

#[test]
fn every_test_that_the_page_names_is_in_its_file() {
    assert_eq!(missing(PAGE), []);
}

#[test]
fn each_of_the_seven_promises_names_tests() {
    for number in 1..=7 {
        let section = PAGE.split("\n## ").find(|text| text.starts_with(&format!("{number}. ")));
        assert!(section.is_some_and(|text| citations(text).count() > 0), "promise {number}");
    }
}

#[test]
fn a_wrong_name_a_wrong_file_or_a_plain_function_would_be_caught() {
    let real = "each_of_the_seven_promises_names_tests";
    let page = format!(
        "| `guarantees.rs` | `{real}`, `each_of_the`, `quoted` |\n\
         | `parity.rs` | `{real}` |\n\
         | `gone.rs` | `{real}` |"
    );
    let own = "guarantees.rs";
    let expected = [(own, "each_of_the"), (own, "quoted"), ("parity.rs", real), ("gone.rs", real)];
    assert_eq!(missing(&page), expected);
}
