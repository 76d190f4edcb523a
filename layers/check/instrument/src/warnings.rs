//! What a source shows with no need to run it.

use clmux_check_protocol::{Options, Warning, WarningKind};

use crate::text::{MAIN, Span, Text};
use crate::tree::{Callee, Kind, Node, Program, Space, Syntax};

const TESTS: [&str; 5] = ["isnan", "isinf", "isfinite", "isordered", "isunordered"];

/// `diagnostics` are clang's.
pub(crate) fn all(
    text: &Text,
    program: &Program,
    diagnostics: &str,
    options: &Options,
) -> Vec<Warning> {
    let mut found =
        Vec::from_iter(diagnostics.lines().filter_map(|line| unset_variable(text, program, line)));
    if let Some(option) = options.assuming_finite() {
        let nodes = program.functions.iter().flat_map(|function| function.body.descendants());
        for node in nodes.filter(|node| tests_for_nan(text, program, node)) {
            let message =
                format!("tests for NaN or infinity, but {option} lets the compiler drop the test");
            found.extend(node.span(text).map(|span| (WarningKind::NanTest, message, span)));
        }
    }
    if found.is_empty() {
        return Vec::new();
    }
    let locator = text.locator();
    let warning = |(kind, message, span): (WarningKind, String, Span)| {
        let has_it = |node: &&Node| node.span(text).is_some_and(|it| it.contains(&span.start));
        let function = program.functions.iter().map(|it| it.node).find(has_it)?.kind.name.clone();
        Some(Warning { kind, function, message, location: locator.locate(span) })
    };
    found.into_iter().filter_map(warning).collect()
}

/// `<stdin>:4:17: warning: variable 'k' is uninitialized when used here [-Wuninitialized]`
fn unset_variable(
    text: &Text,
    program: &Program,
    line: &str,
) -> Option<(WarningKind, String, Span)> {
    let (place, warning) = line.strip_prefix(MAIN)?.split_once(": warning: variable '")?;
    let (line, column) = place.strip_prefix(':')?.split_once(':')?;
    let (name, rest) = warning.split_once('\'')?;
    let (_, span) =
        text.tokens_from(text.offset_at(line.parse().ok()?, column.parse().ok()?)?).next()?;
    // Another work-item may set it.
    let is_shared =
        |node: &Node| node.kind.name == name && node.of_type().space() == Some(Space::Local);
    let has_it = |body: &&Node| body.span(text).is_some_and(|it| it.contains(&span.start));
    if program.functions.iter().map(|it| it.body).find(has_it)?.descendants().any(is_shared) {
        return None;
    }
    let condition = rest.split_once(" whenever ").and_then(|(_, rest)| rest.split(" [-W").next());
    let message = match condition {
        Some(condition) => format!("uses `{name}` uninitialized whenever this {condition}"),
        None => format!("uses `{name}`, which is uninitialized here"),
    };
    Some((WarningKind::UnsetVariable, message, span))
}

fn tests_for_nan(text: &Text, program: &Program, node: &Node) -> bool {
    if let Some(Callee::Builtin(name)) = program.callee(node) {
        return TESTS.contains(&name);
    }
    let (Kind::BinaryOperator, "==" | "!=", [left, right]) =
        (node.form(), node.operator(), &node.inner[..])
    else {
        return false;
    };
    let [one, other] = [left, right].map(|side| side.span(text).map(|span| &text.code[span]));
    left.of_type().floating().is_some() && one.is_some() && one == other
}
