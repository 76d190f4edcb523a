//! The conditions of loops.

use clmux_check_protocol::Reason;

use super::body::Body;
use crate::tree::{Callee, Kind, Node, Syntax};

impl<'a> Body<'_, 'a> {
    pub(super) fn loop_condition(
        &mut self,
        node: &'a Node,
        condition: &'a Node,
    ) -> Result<(), Reason> {
        let span = condition.span(self.whole.text);
        if self.whole.program.traits_of(node).is_collective {
            return self.shared_condition(node, condition);
        }
        // A loop that only counts ends by itself, and can be unrolled as it is.
        let tested = if node.is(Kind::ForStmt) && span.is_some() { condition } else { node };
        match span {
            _ if !tested.descendants().any(is_indirect) || condition.integer() == Some(0) => {
                self.visit_all([condition])
            }
            Some(span) => {
                let opening = self.edits.open(&span);
                self.visit(condition)?;
                self.edits.wrap(opening, "!!(", ") & CLMUX_GOES_ON");
                Ok(())
            }
            None if condition.is(Kind::Null) => {
                let start = self.whole.span(node)?.start;
                let semicolon = self.whole.text.tokens_from(start).find(|token| token.0 == ";");
                self.edits.insert(semicolon.ok_or(Reason::Construct)?.1.end, "CLMUX_GOES_ON");
                Ok(())
            }
            None => self.visit_all([condition]),
        }
    }

    /// For a loop that a whole group goes through together. PoCL 3.1 gets one wrong unless LLVM has
    /// moved its test to the end, which that does only with a short test.
    fn shared_condition(&mut self, node: &Node, condition: &'a Node) -> Result<(), Reason> {
        let is_endless = condition.is(Kind::Null) || condition.integer().is_some_and(|it| it != 0);
        if !self.whole.habits.needs_plain_loops || node.is(Kind::DoStmt) && !is_endless {
            return self.visit_all([condition]);
        }
        let needs_rewriting = |node: &Node| {
            matches!(self.whole.program.callee(node), Some(Callee::Own(_)))
                || node.is(Kind::CallExpr) && self.whole.program.traits_of(node).is_collective
                || node.changes_operand()
                    && (node.of_type().is_pointer() || is_indirect(&node.inner[0]))
        };
        if is_endless || condition.descendants().any(needs_rewriting) {
            Err(Reason::Loop)
        } else {
            Ok(())
        }
    }
}

pub(super) fn is_indirect(node: &Node) -> bool {
    node.is(Kind::ArraySubscriptExpr)
        || node.is(Kind::UnaryOperator) && node.operator() == "*"
        || node.kind.is_arrow
}
