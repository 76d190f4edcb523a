//! The lists in which drivers and devices are chosen.

use wildmatch::WildMatch;

/// One item of a comma-separated list.
#[derive(Clone, Debug)]
pub(super) struct Term<T> {
    pub(super) text: String,
    pub(super) excludes: bool,
    pub(super) selector: T,
}

/// Splits `list` into terms. `selector` gets each in lower case, without `!` or spaces around it.
pub(super) fn parse_terms<T>(
    list: &str,
    selector: impl Fn(&str) -> Result<T, &'static str>,
) -> Result<Vec<Term<T>>, &'static str> {
    let terms = items(list).map(|text| {
        let body = text.strip_prefix('!').unwrap_or(text).trim_start();
        if body.is_empty() {
            return Err("a pattern after each `!`");
        }
        let selector = selector(&body.to_lowercase())?;
        Ok(Term { text: text.to_owned(), excludes: text.starts_with('!'), selector })
    });
    terms.collect()
}

/// A comma in parentheses parts nothing, since names have them: `llvmpipe (LLVM 15, 256 bits)`.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let parts = list.split(move |character| {
        match character {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    });
    parts.map(str::trim).filter(|item| !item.is_empty())
}

/// The place in the list of the first term that takes an item, or `None` if it is left out.
/// An excluding term always wins; a list of nothing else takes all the rest.
pub(super) fn rank<T>(terms: &[Term<T>], matches: impl Fn(&T) -> bool) -> Option<usize> {
    if terms.iter().any(|term| term.excludes && matches(&term.selector)) {
        None
    } else if terms.iter().all(|term| term.excludes) {
        Some(0)
    } else {
        terms.iter().position(|term| !term.excludes && matches(&term.selector))
    }
}

/// A case-blind pattern with `*` and `?`, over a whole name.
#[derive(Clone, Debug)]
pub(crate) struct Pattern(WildMatch);

impl Pattern {
    pub(crate) fn new(lower_case: &str) -> Self {
        Self(WildMatch::new(lower_case))
    }

    /// Whether it is this very name, with no wildcard.
    pub(crate) fn is(&self, name: &str) -> bool {
        self.0.pattern_chars().iter().copied().eq(name.chars())
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.0.matches(&name.trim().to_lowercase())
    }
}
