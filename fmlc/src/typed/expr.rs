//! The one expression form that templates, Expr and FML's own values all lower to.

use super::{Builtin, Destination, Type};
use crate::syntax::Span;
use crate::syntax::ast::Name;

#[derive(Debug, Clone, PartialEq)]
pub struct Expr {
    pub kind: Kind,
    /// With guards applied, so it may rule out a null that the Rust type allows.
    pub ty: Type,
    pub span: Span,
}

/// A variable of one session, or of what runs before the sessions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Local(pub usize);

/// What a session reads from outside itself.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Input {
    Params,
    /// A top-level `set` or call, by its place in `Prelude::exports`.
    Global(usize),
    /// The answer of the session of this number.
    Answer(usize),
    /// A call result that the session of this number keeps in this destination.
    Kept(usize, Destination),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    /// `null`, or a mistake that has been reported.
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(String),
    List(Vec<Expr>),
    Object(Vec<(String, Expr)>),
    Template(Template),
    Input(Input),
    Local(Local),
    /// A field that the object's type declares.
    Field(Box<Expr>, String),
    /// Go's truth: anything but null, false, zero and empty.
    Truthy(Box<Expr>),
    /// Expr's truth: a bool, or null for false.
    Condition(Box<Expr>),
    /// The operands of these three are `bool` and never null.
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// Go's `or` and `and`: the first operand whose truth is this, else the last.
    First(bool, Vec<Expr>),
    Coalesce(Box<Expr>, Box<Expr>),
    Equal(Box<Expr>, Box<Expr>),
    Compare(Order, Language, Box<Expr>, Box<Expr>),
    Length(Language, Box<Expr>),
    Json(Box<Expr>),
    /// `matches` with a pattern that is known to parse.
    Matches(Box<Expr>, String),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Let(Local, Box<Expr>, Box<Expr>),
    /// Stores into a mutable variable, and gives the value.
    Assign(Local, Box<Expr>),
    Call(Call),
}

/// Templates and Expr differ in details, such as whether `len` counts bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Template,
    Expr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// A function of the runtime, which may fail.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub function: Builtin,
    pub arguments: Vec<Argument>,
    /// Whether it gives a Rust `bool` rather than a dynamic value.
    pub is_test: bool,
    /// The field that it reads from an `any`, its first argument. The run warns if that is missing.
    pub expects_field: Option<Box<Name>>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Argument {
    Required(Expr),
    Optional(Option<Expr>),
    Rest(Vec<Expr>),
    Pairs(Vec<(Expr, Expr)>),
    /// The name of a field or method.
    Name(String),
    /// When the run began.
    Now,
    Predicate(Predicate),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Predicate {
    pub accumulator: Option<Local>,
    pub element: Local,
    pub index: Local,
    pub body: Expr,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Template {
    pub writes: Vec<Write>,
    pub defines: Vec<Define>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Define {
    pub name: String,
    pub argument: Local,
    pub writes: Vec<Write>,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Write {
    Text(String),
    Print(Expr),
    Let(Local, Expr),
    /// A variable that is assigned to later.
    LetMutable(Local, Expr),
    Assign(Local, Expr),
    If(Expr, Vec<Write>, Vec<Write>),
    Range(Range),
    /// Runs the define at this place in `Template::defines`.
    Include(usize, Expr),
    Break,
    Continue,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Range {
    pub subject: Expr,
    pub key: Option<Local>,
    pub element: Local,
    pub body: Vec<Write>,
    pub otherwise: Vec<Write>,
}

impl Expr {
    pub fn new(kind: Kind, ty: Type, span: Span) -> Self {
        Self { kind, ty, span }
    }

    pub fn invalid(span: Span) -> Self {
        Self::new(Kind::Null, Type::Invalid, span)
    }

    pub fn null(span: Span) -> Self {
        Self::new(Kind::Null, Type::null(), span)
    }

    pub fn string(text: impl Into<String>, span: Span) -> Self {
        Self::new(Kind::String(text.into()), Type::String, span)
    }

    pub fn test(kind: Kind, span: Span) -> Self {
        Self::new(kind, Type::Bool, span)
    }

    /// A call of the runtime that gives a dynamic value.
    pub fn call(function: Builtin, arguments: Vec<Argument>, ty: Type, span: Span) -> Self {
        Self::new(
            Kind::Call(Call { function, arguments, is_test: false, expects_field: None }),
            ty,
            span,
        )
    }

    /// A call of the runtime that gives a `bool`.
    pub fn call_test(function: Builtin, arguments: Vec<Argument>, span: Span) -> Self {
        Self::test(
            Kind::Call(Call { function, arguments, is_test: true, expects_field: None }),
            span,
        )
    }

    #[must_use]
    pub fn negated(self) -> Self {
        let span = self.span;
        Self::test(Kind::Not(Box::new(self)), span)
    }

    /// Marks this call as a read of an `any` object's field.
    #[must_use]
    pub fn expecting_field(mut self, name: Option<&Name>) -> Self {
        if let Kind::Call(call) = &mut self.kind {
            call.expects_field = name.cloned().map(Box::new);
        }
        self
    }

    /// The same value where the plan only tests for it, so that a missing field is no surprise.
    #[must_use]
    pub fn tested(mut self) -> Self {
        self.expect_no_fields();
        self
    }

    fn expect_no_fields(&mut self) {
        match &mut self.kind {
            Kind::Call(call)
                if matches!(call.function, Builtin::Field | Builtin::Index | Builtin::GoIndex) =>
            {
                call.expects_field = None;
                if let Some(Argument::Required(of)) = call.arguments.first_mut() {
                    of.expect_no_fields();
                }
            }
            Kind::Coalesce(_, last) => last.expect_no_fields(),
            Kind::First(_, values) => values.iter_mut().for_each(Self::expect_no_fields),
            _ => {}
        }
    }

    /// The value, if it is made of literals alone.
    pub fn constant(&self) -> Option<serde_json::Value> {
        Some(match &self.kind {
            Kind::Null if self.ty != Type::Invalid => serde_json::Value::Null,
            Kind::Bool(truth) => (*truth).into(),
            Kind::Int(number) => (*number).into(),
            Kind::Float(number) => (*number).into(),
            Kind::String(text) => text.as_str().into(),
            Kind::List(items) => items.iter().map(Self::constant).collect::<Option<_>>()?,
            Kind::Object(fields) => {
                let fields =
                    fields.iter().map(|(key, value)| Some((key.clone(), value.constant()?)));
                serde_json::Value::Object(fields.collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// The text, if this is a string literal.
    pub fn literal(&self) -> Option<&str> {
        match &self.kind {
            Kind::String(text) => Some(text),
            _ => None,
        }
    }

    /// The variables that it reads and does not bind itself, outside any template.
    pub fn free_locals(&self) -> Vec<Local> {
        let mut bound = Vec::new();
        let operands: Vec<&Self> = match &self.kind {
            Kind::Local(local) => return vec![*local],
            Kind::Null
            | Kind::Bool(_)
            | Kind::Int(_)
            | Kind::Float(_)
            | Kind::String(_)
            | Kind::Template(_)
            | Kind::Input(_) => Vec::new(),
            Kind::List(all) | Kind::And(all) | Kind::Or(all) | Kind::First(_, all) => {
                all.iter().collect()
            }
            Kind::Object(fields) => fields.iter().map(|(_, value)| value).collect(),
            Kind::Field(of, _)
            | Kind::Truthy(of)
            | Kind::Condition(of)
            | Kind::Not(of)
            | Kind::Length(_, of)
            | Kind::Json(of)
            | Kind::Matches(of, _)
            | Kind::Assign(_, of) => vec![of],
            Kind::Coalesce(a, b) | Kind::Equal(a, b) | Kind::Compare(_, _, a, b) => vec![a, b],
            Kind::If(condition, a, b) => vec![condition, a, b],
            Kind::Let(local, value, body) => {
                bound.push(*local);
                vec![value, body]
            }
            Kind::Call(call) => {
                call.arguments.iter().flat_map(|it| it.operands(&mut bound)).collect()
            }
        };
        operands.into_iter().flat_map(Self::free_locals).filter(|it| !bound.contains(it)).collect()
    }
}

impl Argument {
    /// Adds the variables that it binds to `bound`.
    fn operands(&self, bound: &mut Vec<Local>) -> Vec<&Expr> {
        match self {
            Self::Required(value) => vec![value],
            Self::Optional(value) => value.iter().collect(),
            Self::Rest(values) => values.iter().collect(),
            Self::Pairs(pairs) => pairs.iter().flat_map(|(key, value)| [key, value]).collect(),
            Self::Name(_) | Self::Now => Vec::new(),
            Self::Predicate(it) => {
                bound.extend(it.accumulator.into_iter().chain([it.element, it.index]));
                vec![&it.body]
            }
        }
    }
}
