//! Following pointers through expressions, and wrapping each access.

use clmux_check_protocol::{Action, Reason};

use super::body::{Body, Root};
use crate::tree::{Callee, Kind, Node, Space, Syntax};

/// The prelude has a constant for each.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum How {
    Read,
    /// Its value follows, for the race check.
    Write,
    Update,
    /// A write whose value cannot be compared.
    Blind,
    Atomic,
}

impl How {
    pub(super) fn constant(self) -> &'static str {
        match self {
            Self::Read => "CLMUX_READ",
            Self::Write => "CLMUX_WRITE",
            Self::Update => "CLMUX_UPDATE",
            Self::Blind => "CLMUX_BLIND",
            Self::Atomic => "CLMUX_ATOMIC",
        }
    }

    pub(super) fn action(self) -> Action {
        match self {
            Self::Read => Action::Read,
            Self::Write | Self::Blind => Action::Write,
            Self::Update | Self::Atomic => Action::Update,
        }
    }
}

impl<'a> Body<'_, 'a> {
    /// Rewrites any node. For a pointer or a place, it gives the object that this leads into.
    pub(super) fn visit(&mut self, node: &'a Node) -> Result<Root<'a>, Reason> {
        if node.is(Kind::Null) || !self.seen.insert(node.id) {
            return Ok(Root::Unknown);
        }
        match (node.form(), node.operator(), &node.inner[..]) {
            (Kind::DeclRefExpr, ..) => Ok(self.named(node)),
            (Kind::StringLiteral | Kind::PredefinedExpr | Kind::ConstantExpr, ..) => {
                Ok(Root::Nothing)
            }
            (_, "NullToPointer", _) => Ok(Root::Nothing),
            (_, "LValueToRValue", [place]) => self.use_of(place, How::Read),
            // Its operand is read with no cast to say so.
            (Kind::AsTypeExpr, _, [place]) if place.is_lvalue() => {
                self.use_of(place, How::Read).map(|_| Root::Unknown)
            }
            (Kind::UnaryOperator, "++" | "--", [place]) => self.use_of(place, How::Update),
            (Kind::ParenExpr | Kind::MemberExpr | Kind::ExtVectorElementExpr, _, [inner])
            | (Kind::UnaryOperator, "*" | "&", [inner])
            | (_, "ArrayToPointerDecay" | "BitCast" | "NoOp" | "AddressSpaceConversion", [inner]) => {
                self.visit(inner)
            }
            (Kind::ArraySubscriptExpr, _, [left, right])
            | (Kind::BinaryOperator, "+" | "-" | ",", [left, right]) => {
                let roots = [self.visit(left)?, self.visit(right)?];
                Ok(roots[usize::from(node.operator() == "," || right.of_type().is_pointer())])
            }
            (Kind::BinaryOperator, "=", [place, value])
            | (Kind::CompoundAssignOperator, _, [place, value]) => {
                self.assignment(node, place, value)
            }
            (Kind::ConditionalOperator, _, [condition, one, other])
                if node.of_type().is_pointer() =>
            {
                self.visit(condition)?;
                let (range, like) = (self.new_range(), self.like(node)?);
                self.bind(one, &like, &format!("&clmux_{range}"))?;
                self.bind(other, &like, &format!("&clmux_{range}"))?;
                Ok(Root::Kept(range))
            }
            (Kind::CallExpr, ..) => self.call(node),
            (Kind::UnaryExprOrTypeTraitExpr, ..) => {
                let mut edits = std::mem::take(&mut self.edits);
                self.keep_valid(node, &mut edits, false)?;
                self.edits = edits;
                Ok(Root::Unknown)
            }
            (Kind::BlockExpr | Kind::GenericSelectionExpr, ..) => Err(Reason::Construct),
            _ => self.statement(node).map(|()| Root::Unknown),
        }
    }

    pub(super) fn visit_all(
        &mut self,
        nodes: impl IntoIterator<Item = &'a Node>,
    ) -> Result<(), Reason> {
        nodes.into_iter().try_for_each(|node| self.visit(node).map(drop))
    }

    fn named(&self, node: &'a Node) -> Root<'a> {
        let Some(variable) = node.variable() else { return Root::Unknown };
        match node.of_type().space() {
            _ if node.of_type().is_open_array() => Root::Nothing,
            Some(Space::Constant) if self.whole.has_open_members => Root::Nothing,
            Some(Space::Local) => Root::Beside(variable.id),
            _ => Root::Variable(variable.id, &variable.name),
        }
    }

    /// Gives the root of the value in that place.
    fn use_of(&mut self, place: &'a Node, how: How) -> Result<Root<'a>, Reason> {
        match self.followed_at(place) {
            Some(pointer) => Ok(Root::Beside(pointer)),
            None => self.access(place, how).map(|_| Root::Unknown),
        }
    }

    /// Gives the number of the site, if it needs a check.
    fn access(&mut self, place: &'a Node, how: How) -> Result<Option<usize>, Reason> {
        let whole = place.without_parentheses();
        let place = without_components(whole);
        if let (Kind::ExtVectorElementExpr, [pointer]) = (place.form(), &place.inner[..])
            && pointer.of_type().is_pointer()
        {
            return self.element(whole, pointer, how).map(|(_, site)| Some(site));
        }
        let space = place.of_type().space();
        if !is_addressable(place) || space != Some(Space::Local) && is_surely_inside(place) {
            return self.visit(place).map(|_| None);
        }
        let opening = self.edits.open(&self.whole.span(place)?);
        let root = self.visit(place)?;
        let shown = self.whole.span(whole)?;
        let site = self.whole.add_site(how.action(), shown)?;
        self.note_sum(root, how, site);
        let part = if std::ptr::eq(place, whole) { "" } else { " | CLMUX_PART" };
        let packed = if self.whole.packs_members && is_in_member(place) { "_PACKED" } else { "" };
        let (like, range, how) = (self.like(place)?, self.range(root, space), how.constant());
        let before = format!("CLMUX_AT{packed}({site}, {how}{part}, {like}, {range}, (");
        self.edits.wrap(opening, &before, "))");
        Ok(Some(site))
    }

    pub(super) fn note_sum(&mut self, root: Root, how: How, site: usize) {
        if let (Root::Beside(pointer), How::Read | How::Update) = (root, how) {
            let (uses, first) = self.sums.entry(pointer).or_default();
            *uses += 1;
            *first = first.or((how == How::Update).then_some(site));
        }
    }

    fn assignment(
        &mut self,
        node: &'a Node,
        place: &'a Node,
        value: &'a Node,
    ) -> Result<Root<'a>, Reason> {
        let is_plain = node.operator() == "=";
        if let Some(pointer) = self.followed_at(place) {
            if is_plain {
                let (like, range) = (self.like(place)?, self.range_beside(pointer));
                self.bind(value, &like, &format!("&clmux_{range}"))?;
            } else {
                self.visit(value)?;
            }
            return Ok(Root::Beside(pointer));
        }
        let whole = place.without_parentheses();
        let space = without_components(whole).of_type().space();
        // Padding would make equal values differ.
        let is_compared = self.whole.checks.races
            && matches!(space, Some(Space::Local | Space::Generic))
            && !whole.is(Kind::ExtVectorElementExpr)
            && std::ptr::eq(without_components(whole), whole)
            && place.of_type().is_number()
            && place.of_type().lanes() != 3;
        let how = match (is_plain, is_compared) {
            (false, _) => How::Update,
            (true, true) => How::Write,
            (true, false) => How::Blind,
        };
        let Some(span) = node.span(self.whole.text) else {
            self.access(place, if is_plain { How::Blind } else { how })?;
            return self.visit(value).map(|_| Root::Unknown);
        };
        let [outer, inner] = [self.edits.open(&span), self.edits.open(&span)];
        let site = self.access(place, how)?;
        self.visit(value)?;
        if how == How::Update && !matches!(node.operator(), "+=" | "-=") {
            self.sums.retain(|_, (_, first)| *first != site);
        }
        if let Some(site) = site {
            if how == How::Write {
                self.edits.wrap(
                    inner,
                    &format!("CLMUX_STORE({site}, {}, (", self.like(place)?),
                    "))",
                );
            }
            if matches!(space, Some(Space::Global | Space::Generic)) {
                self.check_finite(outer, node, site);
            }
        }
        Ok(Root::Unknown)
    }

    /// Has the range of `pointer` put where `to` says, once the pointer has been worked out.
    pub(super) fn bind(&mut self, pointer: &'a Node, like: &str, to: &str) -> Result<(), Reason> {
        let opening = self.edits.open(&self.whole.span(pointer)?);
        let root = self.visit(pointer)?;
        let range = self.range(root, pointer.of_type().target_space());
        let name = if pointer.is_null_pointer() { "CLMUX_BIND_NULL" } else { "CLMUX_BIND" };
        self.edits.wrap(opening, &format!("{name}({like}, {range}, {to}, ("), "))");
        Ok(())
    }

    fn call(&mut self, node: &'a Node) -> Result<Root<'a>, Reason> {
        let program = self.whole.program;
        let callee = match program.callee(node).ok_or(Reason::Construct)? {
            Callee::Own(index) => &program.functions[index],
            Callee::Builtin(name) => return self.builtin(node, name),
        };
        let arguments = &node.inner[1..];
        if arguments.len() != callee.parameters().count() {
            return Err(Reason::Construct);
        }
        let mut hidden = Vec::new();
        for (argument, parameter) in arguments.iter().zip(callee.parameters()) {
            let root = self.visit(argument)?;
            if parameter.of_type().is_pointer() {
                hidden.push(self.range(root, argument.of_type().target_space()));
            }
        }
        let returned = node.of_type().is_pointer().then(|| self.new_range());
        hidden.extend(returned.map(|range| format!("&clmux_{range}")));
        let mut edits = std::mem::take(&mut self.edits);
        self.pass_hidden(node, callee, &hidden, &mut edits)?;
        self.edits = edits;
        Ok(returned.map_or(Root::Unknown, Root::Kept))
    }
}

/// The vector, for a place that is some of its components, since those have no address.
fn without_components(place: &Node) -> &Node {
    match (place.form(), &place.inner[..]) {
        (Kind::ExtVectorElementExpr, [vector]) | (Kind::ArraySubscriptExpr, [vector, _])
            if vector.is_lvalue() =>
        {
            without_components(vector.without_parentheses())
        }
        _ => place,
    }
}

fn is_addressable(place: &Node) -> bool {
    match (place.form(), &place.inner[..]) {
        (Kind::DeclRefExpr | Kind::UnaryOperator, _) => place.is_lvalue(),
        (Kind::MemberExpr, [base]) => {
            place.kind.is_arrow || is_addressable(base.without_parentheses())
        }
        (Kind::ArraySubscriptExpr, [left, right]) => {
            let pointer = if right.of_type().is_pointer() { right } else { left };
            pointer.of_type().is_pointer() && decayed(pointer).is_none_or(is_addressable)
        }
        _ => false,
    }
}

/// The array that a pointer is the start of.
fn decayed(pointer: &Node) -> Option<&Node> {
    let array = pointer.inner.first().filter(|_| pointer.operator() == "ArrayToPointerDecay");
    array.map(Syntax::without_parentheses)
}

/// Whether it is a variable, or a fixed part of one.
fn is_surely_inside(place: &Node) -> bool {
    match (place.form(), &place.inner[..]) {
        (Kind::DeclRefExpr, _) => true,
        (Kind::MemberExpr, [base]) => {
            !place.kind.is_arrow && is_surely_inside(base.without_parentheses())
        }
        (Kind::ArraySubscriptExpr, [base, index]) => decayed(base).is_some_and(|array| {
            let sizes = fixed_index(index).zip(array.of_type().length());
            sizes.is_some_and(|(index, length)| index < length) && is_surely_inside(array)
        }),
        _ => false,
    }
}

/// The value of arithmetic on small numbers. Unrolled hashes have thousands of such indices, whose
/// checks would take a driver minutes to build.
fn fixed_index(index: &Node) -> Option<u64> {
    let index = index.without_parentheses();
    let (Kind::BinaryOperator, [left, right]) = (index.form(), &index.inner[..]) else {
        return index.integer();
    };
    // Within these bounds, `int` and all wider types agree.
    let small = |value: Option<u64>| value.filter(|&it| it <= i32::MAX as u64);
    let (left, right) = (small(fixed_index(left))?, small(fixed_index(right))?);
    small(match index.operator() {
        "+" => Some(left + right),
        "-" => left.checked_sub(right),
        "*" => Some(left * right),
        "/" => left.checked_div(right),
        "%" => left.checked_rem(right),
        "&" => Some(left & right),
        _ => None,
    })
}

fn is_in_member(place: &Node) -> bool {
    place.descendants().any(|node| node.is(Kind::MemberExpr))
}
