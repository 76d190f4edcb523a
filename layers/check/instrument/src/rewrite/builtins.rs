//! The functions of OpenCL C that reach memory, or that a whole group calls.

use clmux_check_protocol::{Action, Reason};

use super::barriers::is_like_barrier;
use super::body::{Body, Root};
use super::edits::Opening;
use super::expressions::How;
use crate::tree::{Kind, Node, Space, Syntax, Traits};

const SUMS: [&str; 4] = ["_add", "_sub", "_inc", "_dec"];

/// What a `vload` or a `vstore` reaches, in elements.
#[derive(Debug, PartialEq)]
struct Vector {
    count: u32,
    /// From one offset to the next.
    step: u32,
    alignment: u32,
    is_half: bool,
}

impl Vector {
    /// From the `a_half3_rte` of `vstorea_half3_rte`.
    fn named(ending: &str) -> Option<Self> {
        let (is_aligned, ending) =
            ending.strip_prefix('a').map_or((false, ending), |it| (true, it));
        let (is_half, ending) =
            ending.strip_prefix("_half").map_or((false, ending), |it| (true, it));
        let count = match ending.split("_rt").next()? {
            "" => 1,
            count => count.parse::<u32>().ok()?,
        };
        let step = if is_aligned { count.next_power_of_two() } else { count };
        Some(Self { count, step, alignment: if is_aligned { step } else { 1 }, is_half })
    }
}

impl<'a> Body<'_, 'a> {
    pub(super) fn builtin(&mut self, call: &'a Node, name: &str) -> Result<Root<'a>, Reason> {
        let arguments = &call.inner[1..];
        let vector =
            name.strip_prefix("vload").or(name.strip_prefix("vstore")).and_then(Vector::named);
        match (name, arguments) {
            (_, [.., pointer]) if let Some(vector) = vector => {
                self.vector(call, &vector, pointer)?
            }
            ("async_work_group_copy", [_, _, _, _]) => self.copy(call, "CLMUX_COPY")?,
            ("async_work_group_strided_copy", [to, _, _, _, _]) => {
                let gathers = to.of_type().target_space() == Some(Space::Local);
                self.copy(call, if gathers { "CLMUX_GATHER" } else { "CLMUX_SCATTER" })?;
            }
            ("to_global" | "to_local" | "to_private", [pointer]) => return self.visit(pointer),
            (
                "sincos" | "fract" | "modf" | "frexp" | "remquo" | "lgamma_r",
                [rest @ .., result],
            ) => {
                self.visit_all(rest)?;
                self.element(call, result, How::Blind)?;
            }
            (_, [pointer, rest @ ..])
                if name.starts_with("atom") && pointer.of_type().is_pointer() =>
            {
                let (root, site) = self.element(call, pointer, How::Atomic)?;
                if SUMS.iter().any(|ending| name.ends_with(ending)) {
                    self.note_sum(root, How::Update, site);
                }
                self.visit_all(rest)?;
            }
            ("write_imagef" | "write_imageh", [rest @ .., colour]) if self.whole.checks.nan => {
                self.visit_all(rest)?;
                let site = self.whole.add_site(Action::Write, self.whole.span(call)?)?;
                let opening = self.edits.open(&self.whole.span(colour)?);
                self.visit(colour)?;
                self.check_finite(opening, colour, site);
            }
            _ if name == "enqueue_kernel" => return Err(Reason::Construct),
            _ if Traits::of_builtin(name).barriers > 0 || is_like_barrier(name) => {
                self.barrier(call, name)?
            }
            _ => {
                let has_pointer = arguments.iter().any(|argument| argument.of_type().is_pointer());
                self.whole.has_unseen_accesses |=
                    has_pointer && !matches!(name, "printf" | "prefetch");
                self.visit_all(arguments)?;
            }
        }
        Ok(Root::Unknown)
    }

    /// Has `f(a, b)` become `MACRO(…, f, a, b)`, when the opening is given the macro.
    fn as_macro(&mut self, call: &'a Node) -> Result<Opening, Reason> {
        let opening = self.edits.open(&self.whole.span(call)?);
        let name = self.whole.span(&call.inner[0])?;
        let open = self.whole.text.next_if(name.end, "(").ok_or(Reason::Construct)?;
        self.edits.replace(open..open + 1, ", ");
        // Braces do not keep a comma from parting a macro's arguments.
        for span in call.inner[1..].iter().filter_map(|argument| argument.span(self.whole.text)) {
            self.edits.insert(span.start, "(");
            self.edits.insert(span.end, ")");
        }
        Ok(opening)
    }

    fn vector(&mut self, call: &'a Node, vector: &Vector, pointer: &'a Node) -> Result<(), Reason> {
        let data = Some(&call.inner[1]).filter(|_| call.inner.len() == 4);
        let how = if data.is_some() { How::Blind } else { How::Read };
        let (opening, space) = (self.as_macro(call)?, pointer.of_type().target_space());
        let site = self.whole.add_site(how.action(), self.whole.span(call)?)?;
        if let Some(data) = data
            && matches!(space, Some(Space::Global | Space::Generic))
            && let Some(span) = data.span(self.whole.text)
        {
            let opening = self.edits.open(&span);
            self.visit(data)?;
            self.check_finite(opening, data, site);
        }
        self.visit_all(&call.inner[1..call.inner.len() - 1])?;
        let root = self.visit(pointer)?;
        self.note_sum(root, how, site);
        let (like, range) = (self.like(pointer)?, self.range(root, space));
        let Vector { count, step, alignment, is_half } = *vector;
        let size = if is_half { "2".into() } else { format!("sizeof *{like}") };
        let name = if data.is_some() { "CLMUX_VSTORE" } else { "CLMUX_VLOAD" };
        let before =
            format!("{name}({site}, {count}, {step}, {size}, {alignment}, {like}, {range}, ");
        self.edits.wrap(opening, &before, "");
        Ok(())
    }

    fn copy(&mut self, call: &'a Node, name: &str) -> Result<(), Reason> {
        let (opening, mut before) = (self.as_macro(call)?, format!("{name}("));
        for (pointer, action) in call.inner[1..].iter().zip([Action::Write, Action::Read]) {
            let root = self.visit(pointer)?;
            self.whole.has_unseen_accesses |= matches!(root, Root::Unknown);
            let site = self.whole.add_site(action, self.whole.span(call)?)?;
            before += &format!("{site}, {}, ", self.range(root, pointer.of_type().target_space()));
        }
        self.visit_all(&call.inner[3..])?;
        self.edits.wrap(opening, &before, "");
        Ok(())
    }

    /// For the one element that `pointer` leads to, in a call or in `pointer->x`. Gives its root and its site.
    pub(super) fn element(
        &mut self,
        call: &Node,
        pointer: &'a Node,
        how: How,
    ) -> Result<(Root<'a>, usize), Reason> {
        let opening = self.edits.open(&self.whole.span(pointer)?);
        let root = self.visit(pointer)?;
        let site = self.whole.add_site(how.action(), self.whole.span(call)?)?;
        let (like, range) =
            (self.like(pointer)?, self.range(root, pointer.of_type().target_space()));
        let part = if call.is(Kind::CallExpr) { "" } else { " | CLMUX_PART" };
        let before = format!(
            "CLMUX_ELEMENTS({site}, {}{part}, 1, sizeof *{like}, 1, {like}, {range}, (",
            how.constant()
        );
        self.edits.wrap(opening, &before, "))");
        Ok((root, site))
    }

    /// For a `value` that is stored, if it has a floating type.
    pub(super) fn check_finite(&mut self, opening: Opening, value: &Node, site: usize) {
        if self.whole.checks.nan
            && let Some((scalar, integer)) = value.of_type().floating()
        {
            let lanes = value.of_type().lanes();
            let name = if lanes == 1 { scalar.into() } else { format!("{scalar}{lanes}") };
            self.edits.wrap(
                opening,
                &format!("CLMUX_FINITE({site}, {name}, {integer}, {lanes}, ("),
                "))",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_aligned_form_of_three_steps_by_four() {
        let read =
            |ending| Vector::named(ending).map(|it| (it.count, it.step, it.alignment, it.is_half));
        assert_eq!(read("3"), Some((3, 3, 1, false)));
        assert_eq!(read("_half_rtz"), Some((1, 1, 1, true)));
        assert_eq!(read("a_half3_rte"), Some((3, 4, 4, true)));
        assert_eq!(read("_mine"), None);
    }
}
