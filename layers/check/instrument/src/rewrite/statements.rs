//! Declarations, returns, and the other statements.

use clmux_check_protocol::Reason;

use super::body::Body;
use crate::tree::{Kind, Node, Space, Syntax};

impl<'a> Body<'_, 'a> {
    /// For any node that is no access, and leads to no object.
    pub(super) fn statement(&mut self, node: &'a Node) -> Result<(), Reason> {
        match (node.form(), &node.inner[..]) {
            (Kind::DeclStmt, declarations) => {
                self.visit_all(declarations)?;
                self.place_local_variables(node)
            }
            (Kind::VarDecl, _) => self.variable(node),
            (Kind::EnumDecl | Kind::RecordDecl | Kind::TypedefDecl | Kind::StaticAssertDecl, _) => {
                Ok(())
            }
            (Kind::FunctionDecl, _) => Err(Reason::Construct),
            (Kind::ReturnStmt, _) => self.exit(node),
            (Kind::IfStmt, [condition, branches @ ..]) => {
                self.branch(node, condition, branches)?;
                self.visit_all(branches)
            }
            (Kind::WhileStmt, [condition, body]) => {
                self.loop_condition(node, condition)?;
                self.visit_all([body])
            }
            (Kind::DoStmt, [body, condition]) => {
                self.visit(body)?;
                self.loop_condition(node, condition)
            }
            (Kind::ForStmt, [first, _, condition, step, body]) => {
                self.visit(first)?;
                self.loop_condition(node, condition)?;
                self.visit(step)?;
                self.count_next_round(condition, step, body)?;
                self.visit_all([body])
            }
            (Kind::GotoStmt, _)
                if self.whole.habits.needs_plain_loops && self.function.traits.is_collective =>
            {
                Err(Reason::Loop)
            }
            (Kind::AttributedStmt, [.., statement]) => self.visit_all([statement]),
            (kind, _) => {
                self.whole.has_unseen_accesses |=
                    matches!(kind, Kind::GCCAsmStmt | Kind::AtomicExpr)
                        && node.descendants().any(|operand| operand.of_type().is_pointer());
                self.visit_all(node.children())
            }
        }
    }

    fn variable(&mut self, node: &'a Node) -> Result<(), Reason> {
        let Some(value) = node.initialiser() else { return Ok(()) };
        if self.followed.contains_key(&node.id) {
            let range = self.range_beside(node.id);
            self.bind(value, &node.kind.name, &format!("&clmux_{range}"))
        } else if node.of_type().space() == Some(Space::Constant) {
            Ok(())
        } else {
            self.visit_all([value])
        }
    }

    /// Gives each a range, and a place in the group's shadow.
    fn place_local_variables(&mut self, statement: &'a Node) -> Result<(), Reason> {
        let is_local =
            |node: &&Node| node.is(Kind::VarDecl) && node.of_type().space() == Some(Space::Local);
        for variable in statement.inner.iter().filter(is_local) {
            let (range, name) = (self.range_beside(variable.id), &variable.kind.name);
            let number = self.whole.number_of(variable.id, name);
            let text = format!(
                " clmux_{range} = clmux_in_group(clmux, CLMUX_VARIABLE({name}, {number}));"
            );
            self.edits.insert(self.whole.span(statement)?.end, text);
        }
        Ok(())
    }

    fn exit(&mut self, node: &'a Node) -> Result<(), Reason> {
        if self.function.is_kernel {
            let span = self.whole.span(node)?;
            let semicolon = self.whole.text.next_if(span.end, ";").ok_or(Reason::Construct)?;
            self.edits.replace(span.start..span.start + "return".len(), "{");
            self.visit_all(&node.inner)?;
            self.edits.insert(semicolon + 1, " CLMUX_LEAVE; return; }");
            return Ok(());
        }
        match &node.inner[..] {
            [pointer] if pointer.of_type().is_pointer() && !pointer.is_null_pointer() => {
                self.bind(pointer, &format!("&*{}", self.like(pointer)?), "clmux_returned")
            }
            value => self.visit_all(value),
        }
    }
}
