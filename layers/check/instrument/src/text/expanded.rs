//! The source after the preprocessor.

use std::cell::RefCell;
use std::collections::HashMap;

use clmux_check_protocol::Location;

use super::excerpt::Line;
use super::files::{Files, MAIN, Marker};
use super::unused;
use super::words::{self, Span, is_name};

pub(crate) struct Text {
    /// Without line markers, and without the functions that no kernel reaches.
    pub(crate) code: String,
    /// Without those of pragmas.
    tokens: Vec<Span>,
    lines: Vec<Origin>,
    files: Files,
}

/// Where a line of the code begins, and where it came from.
struct Origin {
    start: usize,
    file: String,
    line: u32,
}

/// Gives the user's own lines for pieces of a [`Text`].
pub(crate) struct Locator<'a> {
    text: &'a Text,
    written: HashMap<&'a str, Vec<&'a str>>,
    /// A source may be one line, with thousands of accesses.
    matched: RefCell<HashMap<usize, Line<'a>>>,
}

impl Text {
    pub(crate) fn new(expanded: &str, files: Files) -> Self {
        let (mut code, mut tokens, mut lines) = (String::new(), Vec::new(), Vec::new());
        let (mut file, mut number) = (MAIN.to_owned(), 1);
        for line in expanded.lines() {
            if let Some(marker) = Marker::parse(line) {
                (file, number) = (marker.file, marker.line);
                continue;
            }
            if !line.trim().is_empty() && !is_unrolling_by_macro(line) {
                let start = code.len();
                if !line.trim_start().starts_with('#') {
                    let spans = words::spans(line).into_iter();
                    tokens.extend(spans.map(|span| start + span.start..start + span.end));
                }
                lines.push(Origin { start, file: file.clone(), line: number });
                code.extend([line, "\n"]);
            }
            number = number.saturating_add(1);
        }
        let mut text = Self { code, tokens, lines, files };
        text.blank_unused();
        text
    }

    fn blank_unused(&mut self) {
        let words = Vec::from_iter(self.words());
        let unused = unused::functions(&words);
        let mut bytes = std::mem::take(&mut self.code).into_bytes();
        for function in unused {
            let span = self.tokens[function.start].start..self.tokens[function.end - 1].end;
            bytes[span].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        self.tokens.retain(|token| bytes[token.start] != b' ');
        self.code = String::from_utf8(bytes).expect("whole tokens were blanked");
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = &str> {
        self.tokens.iter().map(|token| &self.code[token.clone()])
    }

    /// Each token that begins at `offset` or later.
    pub(crate) fn tokens_from(&self, offset: usize) -> impl Iterator<Item = (&str, Span)> {
        let first = self.tokens.partition_point(|token| token.start < offset);
        self.tokens[first..].iter().map(|token| (&self.code[token.clone()], token.clone()))
    }

    /// The place of the next token, if that is `word`.
    pub(crate) fn next_if(&self, offset: usize, word: &str) -> Option<usize> {
        self.tokens_from(offset).next().filter(|next| next.0 == word).map(|next| next.1.start)
    }

    /// The places of the `(` that comes next, and of its `)`.
    pub(crate) fn parentheses(&self, offset: usize) -> Option<(usize, usize)> {
        let (open, mut depth) = (self.next_if(offset, "(")?, 0);
        let (_, close) = self.tokens_from(open).find(|&(word, _)| {
            depth += i32::from(word == "(") - i32::from(word == ")");
            depth == 0
        })?;
        Some((open, close.start))
    }

    /// For a line and a column of clang's, which count from 1.
    pub(crate) fn offset_at(&self, line: usize, column: usize) -> Option<usize> {
        Some(self.lines.get(line.checked_sub(1)?)?.start + column.checked_sub(1)?)
    }

    pub(crate) fn locator(&self) -> Locator<'_> {
        // After a `#line`, a number no longer leads to its text.
        let is_renumbered = |text| {
            let is_marker = |word: &str| word == "line" || !is_name(word);
            words::directives(text).iter().any(|line| line.first().is_some_and(|it| is_marker(it)))
        };
        let files = self.files.0.iter().filter(|(_, text)| !is_renumbered(text));
        let written = files.map(|(name, text)| (&**name, text.lines().collect())).collect();
        Locator { text: self, written, matched: RefCell::default() }
    }
}

impl Locator<'_> {
    pub(crate) fn locate(&self, span: Span) -> Location {
        let index = self.text.lines.partition_point(|line| line.start <= span.start) - 1;
        let Origin { start, file, line } = &self.text.lines[index];
        let end =
            self.text.lines.get(index + 1).map_or(self.text.code.len(), |next| next.start) - 1;
        let matched = || {
            let expanded = &self.text.code[*start..end];
            let written =
                self.written.get(&**file).and_then(|it| it.get(line.checked_sub(1)? as usize));
            Line::new(written.unwrap_or(&expanded), expanded)
        };
        let span = span.start - start..span.end.min(end) - start;
        let excerpt = self.matched.borrow_mut().entry(index).or_insert_with(matched).show(span);
        let file = (file != MAIN).then(|| file.trim_start_matches("./").to_owned());
        Location { file, line: *line, excerpt }
    }
}

/// The preprocessor leaves the macro in it, and the hint can go.
fn is_unrolling_by_macro(line: &str) -> bool {
    line.trim_start().starts_with('#')
        && match words::all(line)[..] {
            ["#", "pragma", "unroll", ref count @ ..] => count.iter().any(|word| is_name(word)),
            _ => false,
        }
}
