//! What is kept while one function's body is rewritten.

use std::collections::{HashMap, HashSet};

use clang_ast::Id;
use clmux_check_protocol::Reason;

use super::edits::Edits;
use super::pointers;
use super::whole::Whole;
use crate::tree::{Callee, Function, Kind, Node, Space, Syntax};

pub(super) struct Body<'w, 'a> {
    pub(super) whole: &'w mut Whole<'a>,
    pub(super) function: &'a Function<'a>,
    pub(super) edits: Edits,
    /// With how often each is named.
    pub(super) followed: HashMap<Id, usize>,
    /// The number of the range that lies beside each parameter, pointer and local variable.
    beside: HashMap<Id, usize>,
    /// The ranges with lower numbers are those of the parameters.
    pub(super) parameters: usize,
    pub(super) ranges: usize,
    /// For each parameter, how often it is read or added to, and a site that adds.
    pub(super) sums: HashMap<Id, (usize, Option<usize>)>,
    /// clang's tree has some nodes twice.
    pub(super) seen: HashSet<Id>,
}

/// The object that a pointer leads into, or that a place lies in.
#[derive(Clone, Copy)]
pub(super) enum Root<'a> {
    Unknown,
    /// NULL, or a string.
    Nothing,
    /// A declared variable.
    Variable(Id, &'a str),
    /// What the range beside this variable says.
    Beside(Id),
    /// What the range with this number says.
    Kept(usize),
}

impl<'w, 'a> Body<'w, 'a> {
    pub(super) fn new(whole: &'w mut Whole<'a>, function: &'a Function<'a>) -> Self {
        let beside = HashMap::from_iter(function.pointers().map(|(_, node)| node.id).zip(0..));
        Self {
            whole,
            function,
            edits: Edits::default(),
            followed: pointers::followed(function),
            parameters: beside.len(),
            ranges: beside.len(),
            beside,
            sums: HashMap::new(),
            seen: HashSet::new(),
        }
    }

    pub(super) fn new_range(&mut self) -> usize {
        self.ranges += 1;
        self.ranges - 1
    }

    pub(super) fn range_beside(&mut self, variable: Id) -> usize {
        if let Some(&range) = self.beside.get(&variable) {
            return range;
        }
        let range = self.new_range();
        self.beside.insert(variable, range);
        range
    }

    /// The variable that `place` names, if it is a pointer that is followed.
    pub(super) fn followed_at(&self, place: &Node) -> Option<Id> {
        place.variable().map(|variable| variable.id).filter(|id| self.followed.contains_key(id))
    }

    /// An expression for the range of a pointer into `space`. It must be evaluated after that pointer.
    pub(super) fn range(&mut self, root: Root, space: Option<Space>) -> String {
        match root {
            Root::Nothing => "CLMUX_UNKNOWN".into(),
            Root::Unknown => {
                self.whole.has_loose_pointers |= space == Some(Space::Global);
                self.whole.has_unseen_accesses |= matches!(space, None | Some(Space::Generic));
                "CLMUX_UNKNOWN".into()
            }
            Root::Variable(id, name) => {
                format!("CLMUX_VARIABLE({name}, {})", self.whole.number_of(id, name))
            }
            Root::Beside(variable) => format!("clmux_{}", self.range_beside(variable)),
            Root::Kept(range) => format!("clmux_{range}"),
        }
    }

    /// An expression with the type of `node`, for `__typeof__`.
    pub(super) fn like(&self, node: &Node) -> Result<String, Reason> {
        let mut edits = Edits::default();
        self.keep_valid(node, &mut edits, true)?;
        Ok(format!("({})", edits.apply(&self.whole.text.code, self.whole.span(node)?)))
    }

    /// Gives the calls in an expression that is never evaluated their hidden arguments. With
    /// `is_brief` it drops each index, or nested accesses would grow with the square of their depth.
    pub(super) fn keep_valid(
        &self,
        node: &Node,
        edits: &mut Edits,
        is_brief: bool,
    ) -> Result<(), Reason> {
        if is_brief
            && let (Kind::ArraySubscriptExpr, [base, index]) = (node.form(), &node.inner[..])
            && !index.of_type().is_pointer()
            && let Some(span) = index.span(self.whole.text)
        {
            edits.replace(span, "0");
            return self.keep_valid(base, edits, is_brief);
        }
        for child in node.children() {
            self.keep_valid(child, edits, is_brief)?;
        }
        if let Some(Callee::Own(index)) = self.whole.program.callee(node) {
            let callee = &self.whole.program.functions[index];
            let mut hidden = vec!["CLMUX_UNKNOWN".into(); callee.pointers().count()];
            hidden.extend(node.of_type().is_pointer().then(|| "0".into()));
            self.pass_hidden(node, callee, &hidden, edits)?;
        }
        Ok(())
    }

    pub(super) fn pass_hidden(
        &self,
        call: &Node,
        callee: &Function,
        hidden: &[String],
        edits: &mut Edits,
    ) -> Result<(), Reason> {
        if callee.is_kernel {
            edits.insert(self.whole.span(call.inner[0].bare())?.start, "clmux_called_");
        }
        let comma = if call.inner.len() > 1 { ", " } else { "" };
        let hidden = String::from_iter(hidden.iter().map(|argument| format!(", {argument}")));
        edits.insert(self.whole.span(call)?.end - 1, format!("{comma}clmux{hidden}"));
        Ok(())
    }
}
