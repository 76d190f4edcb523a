//! Counting the work-items that reach each barrier, there and at the conditions that decide it.

use clmux_check_protocol::log::MOST_BARRIERS;
use clmux_check_protocol::{Action, Reason};

use super::body::Body;
use super::loops::is_indirect;
use crate::tree::{Callee, Function, Kind, Node, Syntax, Traits};

impl<'a> Body<'_, 'a> {
    pub(super) fn barrier(&mut self, call: &'a Node, name: &str) -> Result<(), Reason> {
        let opening = self.edits.open(&self.whole.span(call)?);
        self.visit_all(&call.inner[1..])?;
        let count = if is_like_barrier(name) { None } else { self.count_arrivals(call, false)? };
        let count = count.map(|count| format!("{count}true), ")).unwrap_or_default();
        self.edits.wrap(opening, &format!("({count}clmux->barriers++, "), ")");
        Ok(())
    }

    /// The start of a call that counts the work-items which reach `barrier`.
    fn count_arrivals(&mut self, barrier: &Node, is_once: bool) -> Result<Option<String>, Reason> {
        if !self.whole.checks.barriers || self.whole.barriers == MOST_BARRIERS {
            return Ok(None);
        }
        let site = self.whole.add_site(Action::Barrier, self.whole.span(barrier)?)?;
        self.whole.barriers += 1;
        let function = if is_once { "clmux_decides" } else { "clmux_arrives" };
        Ok(Some(format!("{function}(clmux, {}, {site}, ", self.whole.barriers - 1)))
    }

    /// Rewrites the condition of an `if`.
    pub(super) fn branch(
        &mut self,
        node: &'a Node,
        condition: &'a Node,
        branches: &'a [Node],
    ) -> Result<(), Reason> {
        let first =
            |index| branches.get(index).and_then(|it| self.first_barrier(statements_of(it)));
        let (barrier, negation) =
            match (first(0), first(1).or_else(|| self.barrier_after_exit(node, branches))) {
                (Some(barrier), _) => (barrier, ""),
                (None, Some(barrier)) => (barrier, "!"),
                (None, None) => return self.visit_all([condition]),
            };
        let opening = self.edits.open(&self.whole.span(condition)?);
        self.visit(condition)?;
        let Function { body, is_kernel, is_called, .. } = *self.function;
        let is_once = is_kernel
            && !is_called
            && body.inner.iter().any(|statement| statement.id == node.id)
            && !body.descendants().any(|node| node.is(Kind::GotoStmt));
        if let Some(count) = self.count_arrivals(barrier, is_once)? {
            self.edits.wrap(opening, &format!("{negation}{count}{negation}("), "))");
        }
        Ok(())
    }

    /// Has the step of a `for` count those who go on. Its condition stays as it is: see `loops.rs`.
    pub(super) fn count_next_round(
        &mut self,
        condition: &Node,
        step: &Node,
        body: &'a Node,
    ) -> Result<(), Reason> {
        let (text, program) = (self.whole.text, self.whole.program);
        let is_plain = |node: &Node| match program.callee(node) {
            Some(Callee::Builtin(name)) => name.starts_with("get_"),
            Some(Callee::Own(_)) => false,
            None => !is_indirect(node) && !node.changes_operand(),
        };
        if let Some((test, step)) = condition.span(text).zip(step.span(text))
            && condition.descendants().all(is_plain)
            && let Some(barrier) = self.first_barrier(statements_of(body))
            && let Some(count) = self.count_arrivals(barrier, false)?
        {
            self.edits.insert(step.end, format!(", {count}({}))", &text.code[test]));
        }
        Ok(())
    }

    /// The barrier that a work-item which begins these statements cannot miss.
    fn first_barrier(&self, statements: &'a [Node]) -> Option<&'a Node> {
        let jumps = |node: &Node| {
            matches!(
                node.form(),
                Kind::ReturnStmt | Kind::BreakStmt | Kind::ContinueStmt | Kind::GotoStmt
            )
        };
        let is_barrier = |node: &&Node| match self.whole.program.callee(node) {
            Some(Callee::Builtin(name)) => Traits::of_builtin(name).barriers > 0,
            _ => false,
        };
        statements
            .iter()
            .take_while(|statement| !statement.descendants().any(jumps))
            .find(is_barrier)
    }

    /// The barrier that is missed by the `return` of an `if` in a kernel's outermost block.
    fn barrier_after_exit(&self, node: &Node, branches: &'a [Node]) -> Option<&'a Node> {
        let [branch] = branches else { return None };
        let returns = statements_of(branch).last()?.is(Kind::ReturnStmt);
        let statements = &self.function.body.inner;
        let index = statements.iter().position(|statement| statement.id == node.id)?;
        self.first_barrier(&statements[index + 1..]).filter(|_| returns && self.function.is_kernel)
    }
}

fn statements_of(node: &Node) -> &[Node] {
    if node.is(Kind::CompoundStmt) { &node.inner } else { std::slice::from_ref(node) }
}

/// Drivers make a barrier of these, so accesses on either side are not called a race.
pub(super) fn is_like_barrier(name: &str) -> bool {
    name == "wait_group_events" || name.starts_with("work_group_") && name != "work_group_barrier"
}
