//! Reads a Rust file just well enough to find its paths.

use std::fs;
use std::path::Path;

pub(crate) struct Source {
    /// Its path below `src/`.
    pub(crate) file: String,
    /// Words, `::` and single marks, without comments and literals.
    tokens: Vec<String>,
    /// The line of each token.
    lines: Vec<usize>,
}

impl Source {
    pub(crate) fn all_in(root: &Path) -> Vec<Self> {
        let (mut unvisited, mut sources) = (vec![root.to_owned()], Vec::new());
        while let Some(path) = unvisited.pop() {
            if path.is_dir() {
                unvisited.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let file = path.strip_prefix(root).unwrap().to_str().unwrap();
                sources.push(Self::new(file, &fs::read_to_string(&path).unwrap()));
            }
        }
        sources
    }

    pub(crate) fn new(file: &str, mut text: &str) -> Self {
        let (mut tokens, mut lines, mut line) = (Vec::new(), Vec::new(), 1);
        while !text.is_empty() {
            let skipped = comment_length(text).or_else(|| literal_length(text));
            let piece;
            (piece, text) = text.split_at(skipped.unwrap_or_else(|| token_length(text)));
            if skipped.is_none() && !piece.trim().is_empty() {
                tokens.push(piece.to_owned());
                lines.push(line);
            }
            line += piece.matches('\n').count();
        }
        Self { file: file.to_owned(), tokens, lines }
    }

    pub(crate) fn top_module(&self) -> &str {
        self.file.split(['/', '.']).next().unwrap()
    }

    pub(crate) fn lines_with(&self, word: &str) -> impl Iterator<Item = usize> {
        self.starts_of(&[word]).into_iter().map(|index| self.lines[index])
    }

    pub(crate) fn exported_macros(&self) -> Vec<&str> {
        let starts = self.starts_of(&["macro_export", "]", "macro_rules", "!"]);
        starts.into_iter().map(|index| self.at(index + 4)).collect()
    }

    /// Each name in a `pub use`, with the module that its path starts from.
    pub(crate) fn re_exports(&self) -> Vec<(&str, &str)> {
        let mut names = Vec::new();
        for start in self.starts_of(&["pub", "use"]) {
            let module = self.at(start + if self.at(start + 2) == "crate" { 4 } else { 2 });
            let statement = (start..self.tokens.len()).take_while(|&index| self.at(index) != ";");
            let last = statement.filter(|&index| [",", "}", ";"].contains(&self.at(index + 1)));
            names.extend(last.map(|index| (self.at(index), module)));
        }
        names
    }

    /// What its paths name in the crate's root, each with its line.
    pub(crate) fn names_from_root(&self) -> Vec<(usize, &str)> {
        let file_depth = self.file.trim_end_matches("/mod.rs").split('/').count();
        // For each open brace, whether it is a module's.
        let (mut braces, mut found) = (Vec::new(), Vec::new());
        let mut index = 0;
        while index < self.tokens.len() {
            match self.at(index) {
                "{" => braces.push(index >= 2 && self.at(index - 2) == "mod"),
                "}" => _ = braces.pop(),
                "crate" | "super" if ["::", "as"].contains(&self.at(index + 1)) => {
                    let depth = file_depth + braces.iter().filter(|&&is_module| is_module).count();
                    index = self.follow(index, Some(depth), &mut found);
                    continue;
                }
                _ => {}
            }
            index += 1;
        }
        found.into_iter().map(|index| (self.lines[index], self.at(index))).collect()
    }

    /// Walks the path or group at `index`, and gives the index after it. `depth` is the distance
    /// from the root, until the path has named something.
    fn follow(&self, mut index: usize, depth: Option<usize>, found: &mut Vec<usize>) -> usize {
        let depth = match self.at(index) {
            "{" => {
                index += 1;
                while self.at(index) != "}" {
                    index = self.follow(index, depth, found);
                    index += usize::from(self.at(index) == ",");
                }
                return index + 1;
            }
            "crate" => Some(0),
            "super" => depth.map(|depth| depth - 1),
            _ => {
                found.extend((depth == Some(0)).then_some(index));
                None
            }
        };
        match self.at(index + 1) {
            "::" if self.at(index + 2) != "<" => self.follow(index + 2, depth, found),
            "as" => {
                found.extend((depth == Some(0)).then_some(index + 1));
                index + 3
            }
            _ => index + 1,
        }
    }

    fn at(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", String::as_str)
    }

    fn starts_of(&self, run: &[&str]) -> Vec<usize> {
        let windows = self.tokens.windows(run.len()).enumerate();
        windows.filter(|(_, window)| *window == run).map(|(index, _)| index).collect()
    }
}

fn token_length(text: &str) -> usize {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    match text.len() - text.trim_start_matches(is_in_word).len() {
        0 if text.starts_with("::") => 2,
        0 => text.chars().next().unwrap().len_utf8(),
        word => word,
    }
}

fn comment_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return text.lines().next().map(str::len);
    }
    let mut rest = text.strip_prefix("/*")?;
    while !rest.starts_with("*/") {
        let inner = rest.starts_with("/*").then(|| comment_length(rest)).flatten();
        rest = &rest[inner.unwrap_or(rest.chars().next()?.len_utf8())..];
    }
    Some(text.len() - rest.len() + 2)
}

fn literal_length(text: &str) -> Option<usize> {
    if let Some(after_r) = text.strip_prefix(['b', 'c']).unwrap_or(text).strip_prefix('r') {
        let body = after_r.trim_start_matches('#').strip_prefix('"')?;
        let ending = format!("\"{}", "#".repeat(after_r.len() - body.len() - 1));
        return Some(text.len() - body.len() + body.find(&ending)? + ending.len());
    }
    let mut letters = text.char_indices();
    let (_, quote) = letters.next().filter(|(_, first)| ['"', '\''].contains(first))?;
    let is_lifetime =
        quote == '\'' && !text.starts_with("'\\") && text.chars().nth(2) != Some('\'');
    while let Some((index, letter)) = letters.next().filter(|_| !is_lifetime) {
        match letter {
            '\\' => _ = letters.next(),
            _ if letter == quote => return Some(index + 1),
            _ => {}
        }
    }
    None
}
