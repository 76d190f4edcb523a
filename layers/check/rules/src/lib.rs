//! The rules of `clmux check`. Users store their names in scripts, so a name never changes.

#![forbid(unsafe_code)]

mod closing;
mod note;
mod rule;
mod suppressions;

pub use closing::{Closing, Letter};
pub use note::Note;
pub use rule::{Rule, RuleSet, Severity};
pub use suppressions::{Subject, Suppression, SuspectFrame};

/// How the file of `--json` begins. The findings follow, and then two closing brackets.
pub const JSON_HEAD: &str = r#"{"format":"clmux check","version":1,"findings":["#;

/// Whether the checker's text can begin with this line.
pub fn begins_text(line: &str) -> bool {
    let is_heading = |rule: Rule| {
        let heading = format!("[{}]: ", rule.name());
        line.split_once(&heading).is_some_and(|(start, _)| matches!(start, "error" | "warning"))
    };
    let is_last_word = line.starts_with("note: process ") && line.contains(" ended ")
        || line.starts_with(Closing::PREFIX) && line.contains(" in process ");
    Rule::all().any(is_heading) || Note::is_one(line) || is_last_word
}
