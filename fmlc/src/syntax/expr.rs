//! The one tree that Expr expressions and template pipelines both parse to, and a template's actions.
#![allow(missing_docs)]

use super::ast::Name;
use super::{Span, Spanned};

pub type Expr = Spanned<ExprKind>;

#[derive(Debug, Clone, PartialEq)]
pub enum ExprKind {
    /// `nil` or `null`.
    Null,
    Bool(bool),
    Int(i64),
    /// Always finite.
    Float(f64),
    String(String),
    List(Vec<Expr>),
    /// A bare or numeric key is a `String`; one in parentheses is whatever it holds.
    Object(Vec<(Expr, Expr)>),
    /// `params`, a `let` name, `$env`, `#index` or `#acc`; in a template `$` or `$x`. Sigils are kept.
    Name(String),
    /// A template's `.` or a predicate's `#`. Both `.a` and `#.a` are a `Field` of this.
    Dot,
    /// `of.name` or `of?.name`.
    Field(Box<Expr>, Name),
    /// `of[index]` or `of?.[index]`.
    Index(Box<Expr>, Box<Expr>),
    /// `of[from:to]`.
    Slice(Box<Expr>, Option<Box<Expr>>, Option<Box<Expr>>),
    /// A function, with a piped value already in its place: first in Expr, last in a template.
    /// A predicate argument is its body, without any braces. In a template a lone word is a call.
    Call(Name, Vec<Expr>),
    /// `of.Name(arguments)`, or in a template `.of.Name argument…` with at least one argument.
    Method(Box<Expr>, Name, Vec<Expr>),
    Unary(Unary, Box<Expr>),
    /// `a not in b` is `Not` of `In`, and `a < b < c` is `a < b && b < c`.
    Binary(Spanned<Binary>, Box<Expr>, Box<Expr>),
    /// `a ? b : c` or `if a { b } else { c }`; `a ?: c` is `a ? a : c`.
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// `let name = value; body`. `a; b` binds `a` to the empty name.
    Let(Name, Box<Expr>, Box<Expr>),
    /// A template's `($x := value)`, or the same heading a `with` or `if`: binds, and gives the value.
    Bind(Binding, Box<Expr>),
    /// A syntax error, already reported.
    Invalid,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Not,
    Negate,
    Plus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Or,
    And,
    Coalesce,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Matches,
    Contains,
    StartsWith,
    EndsWith,
    Range,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

/// `$name :=` or `$name =`.
#[derive(Debug, Clone, PartialEq)]
pub struct Binding {
    pub name: Name,
    /// `:=` rather than `=`.
    pub declares: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Template {
    pub nodes: Vec<Node>,
    /// Every `define` and `block`; a `block` also leaves a `Node::Include` where it stood.
    pub defines: Vec<(Name, Vec<Node>)>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Node {
    /// Already trimmed for `{{-` and `-}}`. `offset` is where it starts in the decoded `Text`.
    Text {
        text: String,
        offset: usize,
    },
    /// `{{ pipeline }}`; one that is a `Bind` prints nothing.
    Action(Expr),
    /// `else if` is an `If` alone in `otherwise`.
    If(Branch),
    /// `else with` is a `With` alone in `otherwise`.
    With(Branch),
    /// The bindings are none, the element, or the key and the element.
    Range(Vec<Binding>, Branch),
    /// `{{ template "name" argument }}`.
    Include(Name, Option<Expr>),
    Break(Span),
    Continue(Span),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Branch {
    pub subject: Expr,
    pub body: Vec<Node>,
    pub otherwise: Vec<Node>,
}
