//! Giving each function its hidden parameters, and each kernel its forms.

use std::fmt::Write;

use clmux_check_protocol::log::FIRST_VARIABLE;
use clmux_check_protocol::{Kernel, Reason};

use super::body::Body;
use super::edits::Edits;
use super::whole::Whole;
use crate::text::{Span, Text};
use crate::tree::{Callee, Function, Kind, Node, Space, Syntax};

/// Beyond so many uses of local memory, a compiler that inlines the race checks takes minutes.
const MOST_INLINED: u32 = 48;

/// A function's body with its checks, in the parts that its forms need.
pub(super) struct Checked {
    /// Its brace, and the pragmas that must come first.
    opening: String,
    /// It declares the ranges, but for those of the parameters. It has no closing brace.
    rest: String,
    has_sites: bool,
    sums: Vec<(u32, u32)>,
}

/// The parts of a declaration.
struct Header {
    span: Span,
    name: Span,
    /// Between the parentheses.
    parameters: Span,
}

pub(super) fn checked<'a>(
    whole: &mut Whole<'a>,
    function: &'a Function<'a>,
) -> Result<Checked, Reason> {
    let (text, span, sites) = (whole.text, whole.span(function.body)?, whole.table.sites.len());
    let mut body = Body::new(whole, function);
    body.visit(function.body)?;
    let mut sums = Vec::new();
    for (index, parameter) in function.pointers() {
        if let Some(&(uses, Some(site))) = body.sums.get(&parameter.id)
            && body.followed.get(&parameter.id) == Some(&uses)
        {
            sums.push((index as u32, site as u32));
        }
    }
    let first = text.tokens_from(span.start + 1).next().ok_or(Reason::Construct)?.1.start;
    let pragmas = text.code[span.start..first].split_inclusive('\n');
    let pragmas = pragmas.take_while(|line| {
        line.ends_with('\n') && !line.contains("unroll") && !line.contains("loop")
    });
    let start = span.start + pragmas.map(str::len).sum::<usize>().max(1);
    let ranges = (body.parameters..body.ranges)
        .map(|range| format!("clmux_range clmux_{range} = CLMUX_UNKNOWN; "));
    let rest =
        String::from_iter(ranges) + "\n" + &body.edits.apply(&text.code, start..span.end - 1);
    let has_sites = whole.table.sites.len() > sites;
    Ok(Checked { opening: text.code[span.start..start].into(), rest, has_sites, sums })
}

impl Header {
    fn of(whole: &Whole, node: &Node) -> Result<Self, Reason> {
        let name = node.name_span().ok_or(Reason::Construct)?;
        let (open, close) = whole.text.parentheses(name.end).ok_or(Reason::Construct)?;
        Ok(Self { span: whole.span(node)?, name, parameters: open + 1..close })
    }

    fn parameters_with(&self, text: &Text, function: &Function, hidden: &str) -> String {
        match function.parameters().next() {
            Some(_) => format!("{}, {hidden}", &text.code[self.parameters.clone()]),
            None => hidden.into(),
        }
    }
}

/// Rewrites one declaration of the function with this index.
pub(super) fn declare(
    whole: &mut Whole,
    node: &Node,
    index: usize,
    bodies: &[Checked],
    searches: bool,
    edits: &mut Edits,
) -> Result<(), Reason> {
    let (text, function, body) = (whole.text, &whole.program.functions[index], &bodies[index]);
    let header = Header::of(whole, node)?;
    let block = (node.id == function.node.id).then(|| whole.span(function.body)).transpose()?;
    if !function.is_kernel {
        // Its checks would keep it from being inlined, and a work-item's state from the registers.
        if !text.code[header.span.start..header.name.start].contains("noinline") {
            edits.insert(header.span.start, " __attribute__((always_inline)) ");
        }
        let hidden = helper_parameters(function);
        edits.replace(header.parameters.clone(), header.parameters_with(text, function, &hidden));
        if let Some(block) = block {
            let reset =
                if function.returns_pointer() { "*clmux_returned = CLMUX_UNKNOWN; " } else { "" };
            edits.replace(block, format!("{} {reset}{}}}", body.opening, body.rest));
        }
        return Ok(());
    }

    let count = function.pointers().count();
    let hidden = format!("__global clmux_log *clmux_reports, clmux_launch_{count} clmux_launch");
    if function.is_called {
        edits.insert(
            header.span.start,
            called_form(text, function, &header, block.is_some().then_some(body))?,
        );
    }
    edits.replace(header.parameters.clone(), header.parameters_with(text, function, &hidden));
    let Some(block) = block else { return Ok(()) };
    let kernel = describe(whole, index, bodies)?;
    let mut forms = kernel_block(function, body, searches, None);
    if let Some(watching) = &kernel.watching {
        let hidden = format!("{hidden}, __global uint *clmux_shadow");
        forms.extend([
            "\n",
            &text.code[header.span.start..header.name.start],
            watching,
            &format!("({}", header.parameters_with(text, function, &hidden)),
            &text.code[header.parameters.end..block.start],
            &kernel_block(function, body, searches, Some(!function.traits.orders_by_hand)),
        ]);
    }
    edits.replace(block, forms);
    whole.table.kernels.push(kernel);
    Ok(())
}

fn helper_parameters(function: &Function) -> String {
    let mut hidden = String::from("clmux_self clmux");
    for range in 0..function.pointers().count() {
        _ = write!(hidden, ", clmux_range clmux_{range}");
    }
    if function.returns_pointer() {
        hidden += ", __private clmux_range *clmux_returned";
    }
    hidden
}

/// A kernel as an ordinary function, for others to call.
fn called_form(
    text: &Text,
    function: &Function,
    header: &Header,
    body: Option<&Checked>,
) -> Result<String, Reason> {
    let is_shared = |node: &Node| {
        node.is(Kind::VarDecl)
            && matches!(node.of_type().space(), Some(Space::Local | Space::Constant))
    };
    if function.body.descendants().any(is_shared) || names_itself(text) {
        return Err(Reason::Construct);
    }
    let parameters = header.parameters_with(text, function, &helper_parameters(function));
    let block = body.map_or(";".into(), |body| {
        format!("{} {}}}", body.opening, body.rest.replace("CLMUX_LEAVE", ""))
    });
    Ok(format!("void clmux_called_{}({parameters}) {block}\n", function.node.kind.name))
}

/// Another form of a kernel would print another name.
fn names_itself(text: &Text) -> bool {
    text.code.contains("__func__") || text.code.contains("FUNCTION__")
}

/// With `races`, it is the form that watches groups, and that says whether it looks for those.
fn kernel_block(
    function: &Function,
    body: &Checked,
    searches: bool,
    races: Option<bool>,
) -> String {
    let mut block = body.opening.clone();
    block += if function.traits.local_uses > 0 {
        " __local uchar clmux_local_sink[128] __attribute__((aligned(16))); CLMUX_ENTER(clmux_local_sink)\n"
    } else {
        " CLMUX_ENTER(0)\n"
    };
    if let Some(races) = races {
        _ = writeln!(
            block,
            "clmux_join_group(clmux, clmux_shadow, clmux_launch.capacity, {races});"
        );
    }
    for (range, (_, parameter)) in function.pointers().enumerate() {
        let (name, space) = (&parameter.kind.name, parameter.of_type().target_space());
        let own = format!("CLMUX_PARAMETER({name}, {range})");
        _ = match space {
            _ if name.is_empty() => continue,
            Some(Space::Local) => {
                writeln!(block, "clmux_range clmux_{range} = clmux_in_group(clmux, {own});")
            }
            _ if searches => {
                writeln!(block, "clmux_range clmux_{range} = clmux->buffers[{range}] = {own};")
            }
            _ => writeln!(block, "clmux_range clmux_{range} = {own};"),
        };
    }
    block + &body.rest.replace("CLMUX_LEAVE", "clmux_leave(clmux)") + " clmux_leave(clmux); }"
}

fn describe(whole: &Whole, index: usize, bodies: &[Checked]) -> Result<Kernel, Reason> {
    let (function, checks) = (&whole.program.functions[index], whole.checks);
    let pointers =
        Vec::from_iter(function.pointers().map(|(index, it)| (index as u32, it.kind.name.clone())));
    if pointers.len() >= FIRST_VARIABLE as usize {
        return Err(Reason::TooLarge);
    }
    let calls = function
        .body
        .descendants()
        .any(|it| matches!(whole.program.callee(it), Some(Callee::Own(_))));
    let traits = function.traits;
    let watches = checks.barriers && traits.barriers > 0
        || checks.races && traits.local_uses > 0 && !traits.orders_by_hand;
    let is_too_long = whole.habits.inlines_slowly && traits.local_uses > MOST_INLINED;
    let name = function.node.kind.name.clone();
    Ok(Kernel {
        parameters: function.parameters().count() as u32,
        pointers,
        barriers: traits.barriers,
        has_checks: bodies[index].has_sites || calls,
        watching: (watches && !is_too_long && !names_itself(whole.text))
            .then(|| format!("clmux_watching_{index}")),
        sums: bodies[index].sums.clone(),
        name,
    })
}
