//! Showing a piece of code in its line, with carets.

use similar::{Algorithm, DiffOp};

use super::words::{self, Span};

/// So much of a long line is shown on each side.
const CONTEXT: usize = 60;
/// Matching takes the square of this.
const MOST_TOKENS: usize = 2000;

/// A line as it was written, and as the preprocessor gave it.
pub(super) struct Line<'a> {
    written: &'a str,
    expanded: &'a str,
    /// The tokens that are in both: first where they are in the expanded line.
    shared: Vec<(Span, Span)>,
}

impl<'a> Line<'a> {
    pub(super) fn new(written: &'a str, expanded: &'a str) -> Self {
        let [old, new] = [expanded, written].map(words::spans);
        let [old_words, new_words] = [expanded, written].map(words::all);
        let mut shared = Vec::new();
        if old_words == new_words || old.len() + new.len() <= MOST_TOKENS {
            for step in similar::capture_diff_slices(Algorithm::Myers, &old_words, &new_words) {
                if let DiffOp::Equal { .. } = step {
                    let (old, new) = (&old[step.old_range()], &new[step.new_range()]);
                    shared.extend(old.iter().cloned().zip(new.iter().cloned()));
                }
            }
        }
        Self { written, expanded, shared }
    }

    /// `span` lies in the expanded line. If a macro gave it, both lines are shown.
    pub(super) fn show(&self, span: Span) -> Vec<String> {
        let first = self.shared.binary_search_by_key(&span.start, |token| token.0.start);
        let last = self.shared.binary_search_by_key(&span.end, |token| token.0.end);
        if let (Ok(first), Ok(last)) = (first, last) {
            return marked(self.written, self.shared[first].1.start..self.shared[last].1.end)
                .into();
        }
        let written = self.written.trim_start();
        let [written, _] = marked(written, 0..written.floor_char_boundary(CONTEXT));
        let [expanded, carets] = marked(self.expanded, span);
        vec![written, format!("as {expanded}"), format!("   {carets}")]
    }
}

fn marked(line: &str, span: Span) -> [String; 2] {
    let end = line.floor_char_boundary(span.end.min(span.start + 2 * CONTEXT));
    let from = line.ceil_char_boundary(span.start.saturating_sub(CONTEXT));
    let to = line.floor_char_boundary(end + CONTEXT);
    let cut = |is_cut| if is_cut { "…" } else { "" };
    let before = format!("{}{}", cut(from > 0), line[from..span.start].trim_start());
    let text = format!("{before}{}{}", line[span.start..to].trim_end(), cut(to < line.len()));
    let carets =
        " ".repeat(before.chars().count()) + &"^".repeat(line[span.start..end].chars().count());
    [text.replace(char::is_control, " "), carets]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn carets_lie_under_what_the_user_wrote() {
        let line = Line::new("\ta[N]  =\tb[ N ]; // é", "a[16] = b[ 16 ];");
        assert_eq!(line.show(8..15), ["a[N]  = b[ N ]; // é", "        ^^^^^^"]);
    }

    #[test]
    fn what_a_macro_gave_is_shown_too() {
        let line = Line::new("x = AT(i);", "x = a[i];");
        assert_eq!(line.show(4..8), ["x = AT(i);", "as x = a[i];", "       ^^^^"]);
    }
}
