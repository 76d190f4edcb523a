//! The program's functions, and what each does or has done by those that it calls.

use std::collections::{HashMap, HashSet};

use clang_ast::Id;

use super::kind::Kind;
use super::node::{Node, Syntax};
use super::types::Space;

pub(crate) struct Program<'a> {
    pub(crate) root: &'a Node,
    /// Those that it defines, in their order.
    pub(crate) functions: Vec<Function<'a>>,
    /// The index of the function, for each of its declarations.
    by_declaration: HashMap<Id, usize>,
}

pub(crate) struct Function<'a> {
    pub(crate) node: &'a Node,
    pub(crate) body: &'a Node,
    pub(crate) is_kernel: bool,
    pub(crate) is_called: bool,
    pub(crate) traits: Traits,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Traits {
    /// How many there are once all calls are inlined.
    pub(crate) barriers: u32,
    /// The same for places in local memory, and for pointers to it.
    pub(crate) local_uses: u32,
    /// It calls what all work-items of a group or a sub-group must call.
    pub(crate) is_collective: bool,
    /// It orders accesses by locks, by fences or by counting on work-items to run in step.
    pub(crate) orders_by_hand: bool,
}

pub(crate) enum Callee<'a> {
    /// With its index.
    Own(usize),
    Builtin(&'a str),
}

impl<'a> Program<'a> {
    pub(crate) fn new(root: &'a Node) -> Self {
        let symbol = |node: &'a Node| node.kind.mangled_name.as_ref().unwrap_or(&node.kind.name);
        let declarations = || root.inner.iter().filter(|node| node.is(Kind::FunctionDecl));
        let (mut functions, mut by_symbol) = (Vec::new(), HashMap::new());
        for node in declarations().filter(|node| node.name_span().is_some()) {
            let Some(body) = node.inner.iter().find(|it| it.is(Kind::CompoundStmt)) else {
                continue;
            };
            let is_kernel = node.inner.iter().any(|it| it.is(Kind::OpenCLKernelAttr));
            by_symbol.insert(symbol(node), functions.len());
            functions.push(Function {
                node,
                body,
                is_kernel,
                is_called: false,
                traits: Traits::default(),
            });
        }
        let index = |node: &'a Node| Some((node.id, *by_symbol.get(symbol(node))?));
        let by_declaration = declarations().filter_map(index).collect();
        let mut program = Self { root, functions, by_declaration };
        let mut seen = HashSet::new();
        for index in 0..program.functions.len() {
            program.learn(index, &mut seen);
        }
        program
    }

    /// After those that it calls.
    fn learn(&mut self, index: usize, seen: &mut HashSet<usize>) {
        if !seen.insert(index) {
            return;
        }
        let node = self.functions[index].body;
        for call in node.descendants() {
            if let Some(Callee::Own(callee)) = self.callee(call) {
                self.functions[callee].is_called = true;
                self.learn(callee, seen);
            }
        }
        self.functions[index].traits = self.traits_of(node);
    }

    pub(crate) fn declared_by(&self, declaration: &Node) -> Option<usize> {
        self.by_declaration.get(&declaration.id).copied()
    }

    /// `None` for a node that is no call.
    pub(crate) fn callee<'n>(&self, call: &'n Node) -> Option<Callee<'n>> {
        let name = call.inner.first().filter(|_| call.is(Kind::CallExpr))?;
        let reference = name.bare().kind.referenced_decl.as_ref()?;
        Some(match self.by_declaration.get(&reference.id) {
            Some(&index) => Callee::Own(index),
            None => Callee::Builtin(&reference.name),
        })
    }

    pub(crate) fn traits_of(&self, node: &Node) -> Traits {
        let mut traits = Traits::default();
        for node in node.descendants() {
            traits = traits.with(match self.callee(node) {
                Some(Callee::Own(index)) => self.functions[index].traits,
                Some(Callee::Builtin(name)) => Traits::of_builtin(name),
                None => Traits::of_node(node),
            });
        }
        traits
    }
}

impl Function<'_> {
    pub(crate) fn parameters(&self) -> impl Iterator<Item = &Node> {
        self.node.inner.iter().filter(|node| node.is(Kind::ParmVarDecl))
    }

    /// Its type's text may hide that behind a `typedef`, but no `return` can.
    pub(crate) fn returns_pointer(&self) -> bool {
        let mut exits = self.body.descendants().filter(|node| node.is(Kind::ReturnStmt));
        exits.any(|exit| exit.inner.iter().any(|value| value.of_type().is_pointer()))
    }

    pub(crate) fn pointers(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.parameters().enumerate().filter(|(_, node)| node.of_type().is_pointer())
    }
}

impl Traits {
    pub(crate) fn of_builtin(name: &str) -> Self {
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let is_c11 =
            has(&["atomic_load", "atomic_store", "atomic_flag", "atomic_fetch", "exchange"]);
        Self {
            local_uses: 0,
            barriers: matches!(name, "barrier" | "work_group_barrier").into(),
            is_collective: has(&["barrier", "group_"]) && !name.starts_with("get_"),
            orders_by_hand: is_c11
                || has(&["fence", "xchg", "__builtin_amdgcn", "__nvvm"])
                || has(&["sub_group"]) && !name.starts_with("get_"),
        }
    }

    fn of_node(node: &Node) -> Self {
        let is_shared =
            |node: &Node| matches!(node.of_type().space(), Some(Space::Local | Space::Generic));
        let is_volatile_read = node.operator() == "LValueToRValue"
            && node.inner.iter().any(|place| is_shared(place) && place.of_type().is_volatile());
        let is_assembly = node.is(Kind::GCCAsmStmt);
        let spaces = [node.of_type().space(), node.of_type().target_space()];
        Self {
            local_uses: (node.is_lvalue() && spaces.contains(&Some(Space::Local))).into(),
            barriers: 0,
            is_collective: is_assembly,
            orders_by_hand: is_volatile_read || is_assembly,
        }
    }

    fn with(self, other: Self) -> Self {
        Self {
            local_uses: self.local_uses.saturating_add(other.local_uses),
            barriers: self.barriers.saturating_add(other.barriers),
            is_collective: self.is_collective || other.is_collective,
            orders_by_hand: self.orders_by_hand || other.orders_by_hand,
        }
    }
}
