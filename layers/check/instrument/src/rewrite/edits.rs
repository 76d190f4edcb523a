//! Changes to a text, which are gathered first and then made at once.

use crate::text::Span;

/// Those at one place are made in the order in which they were added.
#[derive(Default)]
pub(super) struct Edits(Vec<(Span, String)>);

/// The place before an expression, kept until its inner parts have been seen.
pub(super) struct Opening {
    index: usize,
    end: usize,
}

impl Edits {
    pub(super) fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    pub(super) fn replace(&mut self, span: Span, text: impl Into<String>) {
        self.0.push((span, text.into()));
    }

    pub(super) fn open(&mut self, span: &Span) -> Opening {
        self.insert(span.start, "");
        Opening { index: self.0.len() - 1, end: span.end }
    }

    pub(super) fn wrap(&mut self, opening: Opening, before: &str, after: &str) {
        // Or it would join the `return` of `return*p`.
        self.0[opening.index].1 = format!(" {before}");
        self.insert(opening.end, after);
    }

    /// `span` of `code`, which all of them lie in.
    pub(super) fn apply(mut self, code: &str, span: Span) -> String {
        self.0.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut changed, mut at) = (String::new(), span.start);
        for (span, text) in &self.0 {
            changed.extend([&code[at..span.start], text]);
            at = span.end;
        }
        changed + &code[at..span.end]
    }
}
