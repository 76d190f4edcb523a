//! One mistake.

use std::fmt::Write;
use std::sync::Arc;

use clmux_check_rules::{Rule, Severity};
use clmux_kit::text::{escaped, push_block};
use clmux_kit::{Call, Facts, Function, Kind, Site};

/// A call of the program's, by its function and its place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Caller {
    pub(crate) function: Function,
    pub(crate) site: Site,
}

impl Caller {
    pub(crate) fn of(call: &Call) -> Self {
        Self { function: call.function(), site: call.site() }
    }
}

pub(crate) struct Finding {
    pub(crate) rule: Rule,
    pub(super) message: String,
    /// A line that belongs to the place.
    pub(super) detail: Option<String>,
    /// Other places that matter, each with what happened there.
    pub(super) notes: Vec<(String, Site)>,
    /// A compiler's output, after its title.
    pub(super) log: Option<(String, String)>,
    /// It tells apart the findings of a binding, which makes all its calls from one place.
    pub(super) kernel: Option<Arc<str>>,
    /// It is a mistake only if the driver refuses the call.
    pub(crate) needs_refusal: bool,
}

impl Finding {
    pub(crate) fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self {
            rule,
            message: message.into(),
            detail: None,
            notes: Vec::new(),
            log: None,
            kernel: None,
            needs_refusal: false,
        }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.rule.severity() == Severity::Error
    }

    /// Says where an object came from.
    pub(crate) fn about(&mut self, object: &Facts) -> &mut Self {
        if object.kind == Kind::Kernel {
            self.kernel = object.label.clone();
        }
        self.note(format!("{object} was created"), object.site)
    }

    pub(crate) fn note(
        &mut self,
        what: impl Into<String>,
        site: impl Into<Option<Site>>,
    ) -> &mut Self {
        let note = site.into().map(|site| (what.into(), site));
        self.notes.extend(note.filter(|note| !self.notes.contains(note)));
        self
    }

    pub(crate) fn detail(&mut self, line: String) {
        self.detail = Some(line);
    }

    pub(crate) fn only_if_refused(&mut self) {
        self.needs_refusal = true;
    }

    pub(crate) fn of_kernel(&mut self, name: Option<Arc<str>>) -> &mut Self {
        self.kernel = name;
        self
    }

    pub(crate) fn log(&mut self, title: String, text: String) -> &mut Self {
        self.log = Some((title, text));
        self
    }

    /// `error[argument-size]`
    pub(super) fn heading(&self) -> String {
        format!("{}[{}]", self.rule.severity().name(), self.rule.name())
    }

    pub(super) fn text(&self, Caller { function, site }: Caller) -> String {
        let mut text = format!(
            "{}: {}: {}\n  at {site}\n",
            self.heading(),
            function.name(),
            escaped(&self.message)
        );
        self.detail.iter().for_each(|line| _ = writeln!(text, "  {}", escaped(line)));
        for (what, site) in &self.notes {
            _ = writeln!(text, "  {} at {site}", escaped(what));
        }
        if let Some((title, log)) = &self.log {
            push_block(&mut text, &escaped(title), log);
        }
        text
    }
}
