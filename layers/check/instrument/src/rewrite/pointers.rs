//! Which of a function's pointers can be followed.

use std::collections::{HashMap, HashSet};

use clang_ast::Id;

use crate::text::Text;
use crate::tree::{Function, Kind, Node, Program, Space, Syntax};

/// The variables that are pointers and change only in plain sight, with how often each is named.
pub(super) fn followed(function: &Function) -> HashMap<Id, usize> {
    let (mut uses, mut plain) = (HashMap::new(), HashSet::new());
    for node in function.node.descendants() {
        let is_own = matches!(node.of_type().space(), None | Some(Space::Private));
        if matches!(node.form(), Kind::VarDecl | Kind::ParmVarDecl)
            && node.of_type().is_pointer()
            && is_own
            && node.initialiser().is_none_or(|value| !value.is(Kind::InitListExpr))
        {
            uses.insert(node.id, 0);
        }
        let is_plain_use =
            matches!(node.operator(), "LValueToRValue" | "=" | "+=" | "-=" | "++" | "--")
                || node.is(Kind::UnaryExprOrTypeTraitExpr);
        if is_plain_use && let Some(operand) = node.inner.first() {
            plain.insert(operand.without_parentheses().id);
        }
        if node.is(Kind::DeclRefExpr)
            && let Some(variable) = node.variable()
        {
            if !plain.contains(&node.id) {
                uses.remove(&variable.id);
            } else if let Some(count) = uses.get_mut(&variable.id) {
                *count += 1;
            }
        }
    }
    uses
}

/// Whether each pointer in the program stems from a variable or from an argument that is a pointer.
pub(super) fn are_all_its_own(program: &Program, text: &Text) -> bool {
    let may_hold_pointer = |node: &Node| !node.of_type().is_number() && !node.of_type().is_opaque();
    let is_foreign = |node: &Node| match (node.operator(), &node.inner[..]) {
        ("IntegralToPointer", _) => true,
        ("LValueToRValue", [place]) => {
            may_hold_pointer(node) && place.of_type().space() != Some(Space::Private)
        }
        _ => false,
    };
    let mut parameters =
        program.functions.iter().filter(|it| it.is_kernel).flat_map(Function::parameters);
    if text.words().any(|word| word == "union")
        || parameters.any(|node| may_hold_pointer(node) && !node.of_type().is_pointer())
    {
        return false;
    }
    !program.functions.iter().any(|function| function.body.descendants().any(is_foreign))
}
