//! Declarations, returns, and the conditions of branches and loops.

use clmux_check_protocol::Reason;

use super::body::Body;
use crate::tree::{Callee, Function, Kind, Node, Space, Syntax, Traits};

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
                self.loop_condition(node, condition, body)?;
                self.visit_all([body])
            }
            (Kind::DoStmt, [body, condition]) => {
                self.visit(body)?;
                self.loop_condition(node, condition, body)
            }
            (Kind::ForStmt, [first, _, condition, step, body]) => {
                self.visit(first)?;
                self.loop_condition(node, condition, body)?;
                self.visit_all([step, body])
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

    fn branch(
        &mut self,
        node: &'a Node,
        condition: &'a Node,
        branches: &'a [Node],
    ) -> Result<(), Reason> {
        let first =
            |index| branches.get(index).and_then(|it| self.first_barrier(statements_of(it)));
        match (first(0), first(1).or_else(|| self.barrier_after_exit(node, branches))) {
            (Some(barrier), _) => self.deciding(node, condition, barrier, ""),
            (None, Some(barrier)) => self.deciding(node, condition, barrier, "!"),
            (None, None) => self.visit_all([condition]),
        }
    }

    /// For a condition that, with `negation` before it, surely leads to `barrier`.
    fn deciding(
        &mut self,
        node: &Node,
        condition: &'a Node,
        barrier: &Node,
        negation: &str,
    ) -> Result<(), Reason> {
        let opening = self.edits.open(&self.whole.span(condition)?);
        self.visit(condition)?;
        let Function { body, is_kernel, is_called, .. } = *self.function;
        let is_once = node.is(Kind::IfStmt)
            && is_kernel
            && !is_called
            && body.inner.iter().any(|statement| statement.id == node.id)
            && !body.descendants().any(|node| node.is(Kind::GotoStmt));
        if let Some(count) = self.count_arrivals(barrier, is_once)? {
            self.edits.wrap(opening, &format!("{negation}{count}{negation}("), "))");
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
        let is_barrier = |node: &&Node| matches!(self.whole.program.callee(node), Some(Callee::Builtin(name)) if Traits::of_builtin(name).has_barrier);
        statements
            .iter()
            .take_while(|statement| !statement.descendants().any(jumps))
            .find(is_barrier)
    }

    /// The barrier that is missed by the `return` of an `if` in a kernel's outermost block.
    fn barrier_after_exit(&self, node: &Node, branches: &'a [Node]) -> Option<&'a Node> {
        let [branch] = branches else { return None };
        statements_of(branch)
            .last()
            .filter(|last| last.is(Kind::ReturnStmt) && self.function.is_kernel)?;
        let statements = &self.function.body.inner;
        let index = statements.iter().position(|statement| statement.id == node.id)?;
        self.first_barrier(&statements[index + 1..])
    }

    fn loop_condition(
        &mut self,
        node: &'a Node,
        condition: &'a Node,
        body: &'a Node,
    ) -> Result<(), Reason> {
        let span = condition.span(self.whole.text);
        if self.whole.program.traits_of(node).is_collective {
            return match self.first_barrier(statements_of(body)).filter(|_| span.is_some()) {
                Some(barrier) => self.deciding(node, condition, barrier, ""),
                None => self.visit_all([condition]),
            };
        }
        // A loop that only counts ends by itself, and can be unrolled as it is.
        let reads = |node: &Node| node.descendants().any(is_indirect);
        let is_search =
            if node.is(Kind::ForStmt) && span.is_some() { reads(condition) } else { reads(node) };
        match span {
            _ if !is_search || condition.integer() == Some(0) => self.visit_all([condition]),
            Some(span) => {
                let opening = self.edits.open(&span);
                self.visit(condition)?;
                self.edits.wrap(opening, "!!(", ") & CLMUX_GOES_ON");
                Ok(())
            }
            None if node.is(Kind::ForStmt) && condition.is(Kind::Null) => {
                let start = self.whole.span(node)?.start;
                let semicolon = self.whole.text.tokens_from(start).find(|token| token.0 == ";");
                self.edits.insert(semicolon.ok_or(Reason::Construct)?.1.end, "CLMUX_GOES_ON");
                Ok(())
            }
            None => self.visit_all([condition]),
        }
    }
}

fn statements_of(node: &Node) -> &[Node] {
    if node.is(Kind::CompoundStmt) { &node.inner } else { std::slice::from_ref(node) }
}

fn is_indirect(node: &Node) -> bool {
    node.is(Kind::ArraySubscriptExpr)
        || node.is(Kind::UnaryOperator) && node.operator() == "*"
        || node.kind.is_arrow
}
