//! What all functions of one source share while they are rewritten.

use std::collections::HashMap;

use clang_ast::Id;
use clmux_check_protocol::log::{FIRST_VARIABLE, LAST_VARIABLE, MOST_SITES};
use clmux_check_protocol::{Action, Checks, Habits, Reason, Request, Site, Table};

use crate::text::{Locator, Span, Text};
use crate::tree::{Kind, Node, Program, Space, Syntax};

pub(super) struct Whole<'a> {
    pub(super) text: &'a Text,
    pub(super) program: &'a Program<'a>,
    pub(super) checks: Checks,
    pub(super) habits: Habits,
    pub(super) table: Table,
    locator: Locator<'a>,
    variables: HashMap<Id, u32>,
    /// How many counts of arrivals a group needs.
    pub(super) barriers: usize,
    /// A member's type then says nothing of its alignment.
    pub(super) packs_members: bool,
    /// A structure may then be larger than its type.
    pub(super) has_open_members: bool,
    /// A pointer may lead into any space.
    pub(super) has_generic: bool,
    /// A pointer whose origin is not known may lead into a buffer.
    pub(super) has_loose_pointers: bool,
    /// Something reaches memory in a way that is not checked.
    pub(super) has_unseen_accesses: bool,
}

impl<'a> Whole<'a> {
    pub(super) fn new(text: &'a Text, program: &'a Program<'a>, request: &Request) -> Self {
        let is_open = |node: &Node| node.is(Kind::FieldDecl) && node.of_type().is_open_array();
        // clang may declare a built-in function with such pointers in any version of the language.
        let is_generic = |node: &Node| {
            let is_implicit = matches!(node.form(), Kind::ImplicitCastExpr | Kind::DeclRefExpr);
            !is_implicit && node.of_type().target_space() == Some(Space::Generic)
        };
        Self {
            text,
            program,
            checks: request.checks,
            habits: request.habits,
            table: Table::default(),
            locator: text.locator(),
            variables: HashMap::new(),
            barriers: 0,
            packs_members: packs_members(text),
            has_open_members: program.root.descendants().any(is_open),
            has_generic: program
                .functions
                .iter()
                .flat_map(|it| it.node.descendants())
                .any(is_generic),
            has_loose_pointers: false,
            has_unseen_accesses: false,
        }
    }

    pub(super) fn span(&self, node: &Node) -> Result<Span, Reason> {
        node.span(self.text).ok_or(Reason::Construct)
    }

    /// Gives its number.
    pub(super) fn add_site(&mut self, action: Action, span: Span) -> Result<usize, Reason> {
        if self.table.sites.len() == MOST_SITES {
            return Err(Reason::TooLarge);
        }
        self.table.sites.push(Site { action, location: self.locator.locate(span) });
        Ok(self.table.sites.len())
    }

    pub(super) fn number_of(&mut self, variable: Id, name: &str) -> u32 {
        let names = &mut self.table.variables;
        *self.variables.entry(variable).or_insert_with(|| {
            let number = FIRST_VARIABLE + names.len() as u32;
            names.extend((number < LAST_VARIABLE).then(|| name.into()));
            number
        })
    }
}

/// A `typedef` can lower an alignment too.
fn packs_members(text: &Text) -> bool {
    let words = Vec::from_iter(text.words().map(|word| word.trim_matches('_')));
    let packs =
        |words: &[&str]| matches!(words, ["packed", ..] | ["aligned", "(", "1" | "2" | "4"]);
    text.code.contains("pragma pack") || words.windows(3).any(packs)
}
