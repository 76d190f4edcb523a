//! One mistake.

use std::fmt::Write;

use clmux_check_protocol::Location;
use clmux_check_rules::{Rule, Severity};
use clmux_kit::cl::cl_int;
use clmux_kit::text::{escaped, push_block};
use clmux_kit::{Call, Function, Object, Site};
use clmux_state::{KernelId, Known};

/// A call of the program's, by its function and its place. It can be kept, so that a finding is
/// reported with the call's stack later, and from any thread.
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
    /// Places in a kernel's source, each with the words that lead to it.
    pub(super) in_kernel: Vec<(String, Location)>,
    /// Other places that matter, each with what happened there.
    pub(super) notes: Vec<(String, Site)>,
    /// A compiler's output, after its title.
    pub(super) log: Option<(String, String)>,
    /// It tells apart the findings of a helper, which launches many kernels from one place.
    pub(super) kernel: Option<KernelId>,
    /// It tells apart those of one kernel.
    pub(super) key: u64,
    /// Whether correct programs get it so often that it is only counted.
    pub(super) is_folded: bool,
    /// If there are any, it holds only when the driver refuses the call with one of these.
    pub(crate) refusals: &'static [cl_int],
}

impl Finding {
    pub(crate) fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self {
            rule,
            message: message.into(),
            detail: None,
            in_kernel: Vec::new(),
            notes: Vec::new(),
            log: None,
            kernel: None,
            key: 0,
            is_folded: matches!(rule, Rule::QueryUnknown | Rule::KernelLimit),
            refusals: &[],
        }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.rule.severity() == Severity::Error
    }

    /// Says where an object came from.
    pub(crate) fn about<T>(&mut self, object: &Object<Known<T>>) -> &mut Self {
        if let Some(kernel) = KernelId::of(object) {
            self.kernel = Some(kernel);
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

    pub(crate) fn in_kernel(&mut self, words: String, location: &Location) -> &mut Self {
        self.in_kernel.push((words, location.clone()));
        self
    }

    pub(crate) fn only_if_refused(&mut self, statuses: &'static [cl_int]) {
        self.refusals = statuses;
    }

    pub(crate) fn of_kernel(&mut self, kernel: Option<KernelId>) -> &mut Self {
        self.kernel = kernel;
        self
    }

    /// Makes it another finding than those of its rule, call and kernel that have another `key`,
    /// such as a line within the kernel.
    pub(crate) fn keyed_by(&mut self, key: u64) -> &mut Self {
        self.key = key;
        self
    }

    /// For one that explains why a launch has failed, which is never noise.
    pub(crate) fn unfolded(self) -> Self {
        Self { is_folded: false, ..self }
    }

    pub(crate) fn log(&mut self, title: String, text: String) -> &mut Self {
        self.log = Some((title, text));
        self
    }

    /// `error[argument-size]`
    pub(super) fn heading(&self) -> String {
        format!("{}[{}]", self.rule.severity().name(), self.rule.name())
    }

    fn kernel_lines(&self) -> String {
        let mut text = String::new();
        for (words, Location { file, line, excerpt }) in &self.in_kernel {
            let file = file.as_ref().map_or("the kernel's source".into(), escaped);
            _ = writeln!(text, "  {words} line {line} of {file}:");
            for line in excerpt {
                _ = writeln!(text, "      {line}");
            }
        }
        text
    }

    pub(super) fn text(&self, Caller { function, site }: Caller) -> String {
        let (heading, message) = (self.heading(), escaped(&self.message));
        let mut text = match self.in_kernel[..] {
            [] => format!("{heading}: {}: {message}\n  at", function.name()),
            _ => {
                let verb = if function.is_command() { "launched" } else { "built" };
                format!("{heading}: {message}\n{}  {verb} at", self.kernel_lines())
            }
        };
        _ = write!(text, " {site}\n{}", site.callers("    "));
        self.detail.iter().for_each(|line| _ = writeln!(text, "  {}", escaped(line)));
        for (what, site) in &self.notes {
            _ = write!(text, "  {} at {site}\n{}", escaped(what), site.callers("    "));
        }
        if let Some((title, log)) = &self.log {
            push_block(&mut text, &escaped(title), log);
        }
        text
    }
}
