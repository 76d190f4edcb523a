//! One node of the tree.

use clang_ast::{Id, SourceLocation, SourceRange};
use serde::Deserialize;

use super::kind::Kind;
use super::types::Type;
use crate::text::{MAIN, Span, Text};

pub(crate) type Node = clang_ast::Node<Facts>;

/// The parts that the rewriter reads. Each kind of node has only some.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Facts {
    kind: Kind,
    loc: Token,
    range: Ends,
    pub(crate) name: String,
    pub(crate) mangled_name: Option<String>,
    r#type: Type,
    value_category: String,
    opcode: String,
    cast_kind: String,
    pub(crate) is_arrow: bool,
    pub(crate) storage_class: String,
    /// Whether a variable has an initialiser, and of which style.
    init: Option<String>,
    value: Option<serde_json::Value>,
    pub(crate) referenced_decl: Option<Reference>,
    /// The children of a list that leaves elements out.
    #[serde(rename = "array_filler")]
    array_filler: Vec<Node>,
}

#[derive(Deserialize)]
pub(crate) struct Reference {
    pub(crate) id: Id,
    pub(crate) kind: Kind,
    #[serde(default)]
    pub(crate) name: String,
}

/// Its place in the source, unless only a header has it. What a macro gives lies at that one's name.
#[derive(Default, Deserialize)]
#[serde(from = "SourceLocation")]
struct Token(Option<Span>);

impl From<SourceLocation> for Token {
    fn from(SourceLocation { spelling_loc, expansion_loc }: SourceLocation) -> Self {
        let is_argument = expansion_loc.as_ref().is_some_and(|it| it.is_macro_arg_expansion);
        let place = if is_argument { spelling_loc } else { expansion_loc };
        Self(place.filter(|it| &*it.file == MAIN).map(|it| it.offset..it.offset + it.tok_len))
    }
}

#[derive(Default, Deserialize)]
#[serde(from = "SourceRange")]
struct Ends(Token, Token);

impl From<SourceRange> for Ends {
    fn from(range: SourceRange) -> Self {
        Self(range.begin.into(), range.end.into())
    }
}

pub(crate) trait Syntax {
    fn is(&self, kind: Kind) -> bool;
    fn form(&self) -> Kind;
    fn of_type(&self) -> &Type;
    fn is_lvalue(&self) -> bool;
    /// That of a unary or a binary expression, or the kind of a cast.
    fn operator(&self) -> &str;
    fn changes_operand(&self) -> bool;
    fn children(&self) -> impl Iterator<Item = &Node>;
    /// Itself and all beneath it, each before its children.
    fn descendants(&self) -> impl Iterator<Item = &Node>;
    fn without_parentheses(&self) -> &Node;
    /// Without parentheses and implicit casts.
    fn bare(&self) -> &Node;
    /// The variable or parameter that it names.
    fn variable(&self) -> Option<&Reference>;
    fn initialiser(&self) -> Option<&Node>;
    fn integer(&self) -> Option<u64>;
    fn is_null_pointer(&self) -> bool;
    fn name_span(&self) -> Option<Span>;
    fn span(&self, text: &Text) -> Option<Span>;
}

impl Syntax for Node {
    fn is(&self, kind: Kind) -> bool {
        self.kind.kind == kind
    }

    fn form(&self) -> Kind {
        self.kind.kind
    }

    fn of_type(&self) -> &Type {
        &self.kind.r#type
    }

    fn is_lvalue(&self) -> bool {
        self.kind.value_category == "lvalue"
    }

    fn operator(&self) -> &str {
        if self.kind.opcode.is_empty() { &self.kind.cast_kind } else { &self.kind.opcode }
    }

    fn changes_operand(&self) -> bool {
        self.is(Kind::CompoundAssignOperator) || matches!(self.operator(), "=" | "++" | "--")
    }

    fn children(&self) -> impl Iterator<Item = &Node> {
        self.kind.array_filler.iter().chain(&self.inner)
    }

    fn descendants(&self) -> impl Iterator<Item = &Node> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.kind.array_filler.iter().chain(&node.inner).rev());
            Some(node)
        })
    }

    fn without_parentheses(&self) -> &Node {
        match (self.form(), &self.inner[..]) {
            (Kind::ParenExpr, [inner]) => inner.without_parentheses(),
            _ => self,
        }
    }

    fn bare(&self) -> &Node {
        match (self.form(), &self.inner[..]) {
            (Kind::ParenExpr | Kind::ImplicitCastExpr, [inner]) => inner.bare(),
            _ => self,
        }
    }

    fn variable(&self) -> Option<&Reference> {
        let reference = self.without_parentheses().kind.referenced_decl.as_ref();
        reference.filter(|it| matches!(it.kind, Kind::VarDecl | Kind::ParmVarDecl))
    }

    fn initialiser(&self) -> Option<&Node> {
        self.kind.init.as_ref().and(self.inner.first())
    }

    fn integer(&self) -> Option<u64> {
        let literal = Some(self.bare()).filter(|it| it.is(Kind::IntegerLiteral))?;
        literal.kind.value.as_ref()?.as_str()?.parse().ok()
    }

    fn is_null_pointer(&self) -> bool {
        match (self.form(), &self.inner[..]) {
            _ if self.operator() == "NullToPointer" => true,
            (Kind::ParenExpr | Kind::ImplicitCastExpr, [inner]) => inner.is_null_pointer(),
            _ => false,
        }
    }

    fn name_span(&self) -> Option<Span> {
        self.kind.loc.0.clone()
    }

    fn span(&self, text: &Text) -> Option<Span> {
        let (first, last) = (self.kind.range.0.0.as_ref()?, self.kind.range.1.0.as_ref()?);
        // These are the header's only macros with arguments.
        let call = text.code[last.clone()].starts_with("as_").then(|| text.parentheses(last.end));
        let end = call.flatten().map_or(last.end, |(_, close)| close + 1);
        (first.start < end).then_some(first.start..end)
    }
}
