//! Putting the checked source together.

use std::collections::BTreeSet;
use std::fmt::Write;

use clmux_check_protocol::{Reason, Request, Rewritten, UNLIKE};

use super::edits::Edits;
use super::functions::{checked, declare};
use super::pointers;
use super::whole::Whole;
use crate::text::Text;
use crate::tree::{Kind, Node, Program, Space, Syntax};

const PRELUDE: [&str; 4] = [
    include_str!("../prelude/state.cl"),
    include_str!("../prelude/groups.cl"),
    include_str!("../prelude/accesses.cl"),
    include_str!("../prelude/kernel.cl"),
];

/// `guard` is a condition under which the result would be wrong.
pub(crate) fn program(
    text: &Text,
    program: &Program,
    request: &Request,
    guard: &str,
) -> Result<Rewritten, Reason> {
    admit(text, program, request)?;
    let mut whole = Whole::new(text, program, request);
    let bodies = program.functions.iter().map(|function| checked(&mut whole, function));
    let bodies = bodies.collect::<Result<Vec<_>, _>>()?;
    let searches = whole.has_loose_pointers && pointers::are_all_its_own(program, text);
    // Only an access through a global pointer searches.
    whole.table.is_exact = request.checks.bounds
        && !whole.has_unseen_accesses
        && (!whole.has_loose_pointers || searches && !whole.has_generic);
    whole.table.searches = searches;

    let mut edits = Edits::default();
    for node in program.root.inner.iter().filter(|node| node.name_span().is_some()) {
        if let Some(index) = program.declared_by(node) {
            declare(&mut whole, node, index, &bodies, searches, &mut edits)?;
        }
    }
    let mut source = format!("#if {guard}\nkernel void {UNLIKE}(int unused) {{}}\n#else\n");
    source += &settings(&whole, searches);
    source.extend(PRELUDE);
    source += &edits.apply(&text.code, 0..text.code.len());
    Ok(Rewritten { source: source + "#endif\n", table: whole.table })
}

fn admit(text: &Text, program: &Program, request: &Request) -> Result<(), Reason> {
    let nodes = || program.root.descendants();
    let is_global =
        |node: &Node| node.is(Kind::VarDecl) && node.of_type().space() == Some(Space::Global);
    let is_floating = |node: &Node| node.of_type().floating().is_some();
    if nodes().any(is_global) {
        // The checked program would have copies of its own.
        Err(Reason::Variables)
    } else if text.words().any(|word| word == "clmux" || word.starts_with("CLMUX_")) {
        Err(Reason::Construct)
    } else if request.options.reorder_arithmetic()
        && !request.checks.nan
        && program.functions.iter().any(|function| function.body.descendants().any(is_floating))
    {
        Err(Reason::Reordered)
    } else {
        Ok(())
    }
}

/// What the prelude needs to know.
fn settings(whole: &Whole, searches: bool) -> String {
    let counts =
        BTreeSet::from_iter(whole.table.kernels.iter().map(|kernel| kernel.pointers.len()));
    let checks = whole.checks;
    let mut text = String::new();
    for (name, value) in [
        ("BOUNDS", checks.bounds.into()),
        ("ALIGNMENT", checks.alignment.into()),
        ("GENERIC", whole.has_generic.into()),
        ("RACES", checks.races.into()),
        ("TAKEN", if whole.habits.takes_misaligned { 8 } else { 1 }),
        ("ENDS_WITH_LAST", whole.habits.ends_with_last_item.into()),
        ("BARRIERS", whole.barriers),
        ("BUFFERS", counts.last().copied().filter(|_| searches).unwrap_or(0)),
    ] {
        _ = writeln!(text, "#define CLMUX_{name} {value}");
    }
    for count in counts {
        let extents = if count == 0 { String::new() } else { format!(", extents[{}]", 2 * count) };
        _ = writeln!(
            text,
            "typedef struct {{ ulong serial, capacity, is_alone{extents}; }} clmux_launch_{count};"
        );
    }
    text
}
