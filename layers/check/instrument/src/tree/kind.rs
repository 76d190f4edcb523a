//! The kinds of node that the rewriter tells apart, by clang's names.

use serde::Deserialize;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub(crate) enum Kind {
    ArraySubscriptExpr,
    AsTypeExpr,
    AtomicExpr,
    AttributedStmt,
    BinaryOperator,
    BlockExpr,
    BreakStmt,
    CallExpr,
    CompoundAssignOperator,
    CompoundStmt,
    ConditionalOperator,
    ConstantExpr,
    ContinueStmt,
    DeclRefExpr,
    DeclStmt,
    DoStmt,
    EnumDecl,
    ExtVectorElementExpr,
    FieldDecl,
    ForStmt,
    FunctionDecl,
    GCCAsmStmt,
    GenericSelectionExpr,
    GotoStmt,
    IfStmt,
    ImplicitCastExpr,
    InitListExpr,
    IntegerLiteral,
    MemberExpr,
    ParenExpr,
    ParmVarDecl,
    PredefinedExpr,
    RecordDecl,
    ReturnStmt,
    StaticAssertDecl,
    StringLiteral,
    TypedefDecl,
    UnaryExprOrTypeTraitExpr,
    UnaryOperator,
    VarDecl,
    WhileStmt,
    #[serde(alias = "DeviceKernelAttr")]
    OpenCLKernelAttr,
    /// A part that is left out, as of a `for`.
    #[default]
    #[serde(rename = "null")]
    Null,
    #[serde(other)]
    Other,
}
