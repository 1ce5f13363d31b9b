//! The second pass: what the top level and each session do, in the order in which they do it.

mod access;
mod arguments;
mod cases;
mod context;
mod expression;
mod files;
mod functions;
mod guards;
mod header;
mod lints;
mod loops;
mod operators;
mod requirements;
mod returns;
mod scopes;
mod statements;
mod template;
mod test_blocks;
mod test_inputs;
mod unions;
mod values;
mod vars;
mod waiting;

use std::collections::{HashMap, HashSet};

use guards::Path;
use scopes::Scope;
use test_blocks::TestScope;
pub(super) use test_blocks::check_tests;
use vars::{Global, Var};

use super::declare::Declared;
use super::{Checker, limits};
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::typed::{self, Destination, Expr, Kind, Language, Local, Prelude, Statement, Type};

pub(super) fn check<'a>(
    checker: &mut Checker<'a>,
    declared: &mut Declared<'a>,
) -> (Prelude, Vec<typed::Session>, Option<(typed::Body, Type)>) {
    let mut earlier = Earlier::default();
    let mut prelude = Body::new(checker, declared, &mut earlier, None).prelude();
    let mut sessions = Vec::new();
    for number in 0..declared.sessions.len() {
        let session = returns::check_session(checker, declared, &mut earlier, number);
        prelude.body.statements.extend(statements::resource_checks(number, &session));
        sessions.push(session);
    }
    let epilogue = declared
        .returns
        .map(|written| Body::new(checker, declared, &mut earlier, None).epilogue(written));
    returns::show_inferred_types(checker, declared);
    checker.used_fields.remove_unused(&mut checker.types, checker.params);
    let bodies = sessions.iter_mut().enumerate().map(|(number, it)| (Some(number), &mut it.body));
    for (session, body) in bodies.chain([(None, &mut prelude.body)]) {
        statements::drop_unread_results(&checker.types, body, |key| {
            session.is_some_and(|it| earlier.read_results.contains(&(it, key.clone())))
        });
    }
    (prelude, sessions, epilogue)
}

/// What later bodies need to know of those already checked.
#[derive(Default)]
struct Earlier {
    /// The top level's vars and outputs.
    globals: HashMap<Destination, Global>,
    /// For each session, what is known not to be null if it ran.
    guarded: Vec<Vec<Path>>,
    /// The call results that later sessions read, by session and key.
    read_results: HashSet<(usize, Destination)>,
    /// Whether the session that was checked last reads `previous`.
    reads_previous: bool,
}

/// Checks one session, or the top level.
struct Body<'c, 'a> {
    checker: &'c mut Checker<'a>,
    declared: &'c Declared<'a>,
    earlier: &'c mut Earlier,
    session: Option<usize>,
    phase: Phase,
    locals: Vec<Variable>,
    statements: Vec<Statement>,
    /// Its own `set`s, resources and calls.
    vars: HashMap<Destination, Var<'a>>,
    /// `it` and `index`.
    item: Option<(Local, Local)>,
    /// `previous` and `iteration`.
    round: Option<(Local, Local)>,
    /// `reply`, once the prompt has run, for a `return` or an `until`.
    reply: Option<Local>,
    /// For `until`.
    answer: Option<Local>,
    /// Whether this is the top-level `return`, which comes after every session.
    is_last: bool,
    /// The names of a test, if this is a part of one.
    test: Option<TestScope>,
    frame: Frame,
    /// What is known not to be null here.
    facts: Vec<Path>,
    /// How many of `facts` hold for the whole body.
    body_facts: usize,
    /// The prompt components that are being filled in.
    components: Vec<usize>,
    depth: usize,
}

/// Which part of a body is being checked.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// `expect`, `iterate` or `rounds`, which run before there is a body.
    Header(&'static str),
    Preparation,
    /// Text that the model is sent.
    Prompts,
    /// With the variable that holds `reply`.
    Assert(Local),
}

struct Variable {
    name: String,
    ty: Type,
    /// The path that it aliases, so that a guard on one covers both.
    alias: Option<Path>,
}

/// The names that one template or expression has bound.
struct Frame {
    language: Language,
    names: Vec<(Name, Bound)>,
    /// `.` or `#`.
    dot: Option<Bound>,
    template: template::State,
}

#[derive(Clone, Copy)]
enum Bound {
    Scope(Scope),
    Local(Local),
}

/// A scope stays symbolic until it is used whole, so `context.a` depends on `a` alone.
enum Operand {
    Scope(Scope, Span),
    Value(Expr),
}

impl Operand {
    fn span(&self) -> Span {
        match self {
            Self::Scope(_, span) => *span,
            Self::Value(value) => value.span,
        }
    }
}

impl Frame {
    fn new(language: Language) -> Self {
        Self { language, names: Vec::new(), dot: None, template: template::State::default() }
    }
}

impl<'c, 'a> Body<'c, 'a> {
    fn new(
        checker: &'c mut Checker<'a>,
        declared: &'c Declared<'a>,
        earlier: &'c mut Earlier,
        session: Option<usize>,
    ) -> Self {
        Self {
            checker,
            declared,
            earlier,
            session,
            phase: Phase::Preparation,
            locals: Vec::new(),
            statements: Vec::new(),
            vars: HashMap::new(),
            item: None,
            round: None,
            reply: None,
            answer: None,
            is_last: false,
            test: None,
            frame: Frame::new(Language::Expr),
            facts: Vec::new(),
            body_facts: 0,
            components: Vec::new(),
            depth: 0,
        }
    }

    fn local(&mut self, name: &str, ty: Type) -> Local {
        self.locals.push(Variable { name: name.into(), ty, alias: None });
        Local(self.locals.len() - 1)
    }

    /// An immutable variable for this value.
    fn local_for(&mut self, name: &str, value: &Expr) -> Local {
        let local = self.local(name, value.ty.clone());
        self.locals[local.0].alias = self.path(value);
        local
    }

    fn read(&self, local: Local, span: Span) -> Expr {
        self.narrowed(Expr::new(Kind::Local(local), self.locals[local.0].ty.clone(), span))
    }

    fn bound(&self, bound: Bound, span: Span) -> Operand {
        match bound {
            Bound::Scope(scope) => Operand::Scope(scope, span),
            Bound::Local(local) => Operand::Value(self.read(local, span)),
        }
    }

    fn in_frame<T>(&mut self, frame: Frame, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, frame);
        let checked = check(self);
        self.frame = outer;
        checked
    }

    /// Runs `check` in a nested scope, for both bindings and null facts.
    fn in_block<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let (names, dot, facts) = (self.frame.names.len(), self.frame.dot, self.facts.len());
        let checked = check(self);
        self.frame.names.truncate(names);
        self.frame.dot = dot;
        self.facts.truncate(facts);
        checked
    }

    /// Counts a part of the source that is filled in, perhaps many times, towards the plan's size.
    fn count_inserted(&mut self, source: Span) {
        let bytes = source.end.saturating_sub(source.start);
        self.checker.expressions +=
            limits::COST_OF_INSERTION + bytes / limits::BYTES_PER_EXPRESSION;
    }

    /// Goes one level deeper, unless that passes a limit.
    fn nested<T>(&mut self, span: Span, check: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.checker.expressions += 1;
        if self.checker.expressions > limits::EXPRESSIONS || self.depth == limits::DEPTH {
            if !std::mem::replace(&mut self.checker.too_large, true) {
                let message = format!(
                    "with its components and `set`s filled in, the plan has more than {} expressions or {} MB of text, or nests them more than {} deep",
                    limits::EXPRESSIONS,
                    limits::EXPRESSIONS * limits::BYTES_PER_EXPRESSION / 1_000_000,
                    limits::DEPTH
                );
                self.report(
                    Code::TooLarge,
                    span,
                    message,
                    "use fewer components or `set`s inside each other",
                );
            }
            return None;
        }
        self.depth += 1;
        let checked = check(self);
        self.depth -= 1;
        Some(checked)
    }

    fn report(
        &mut self,
        code: Code,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.checker.report.add(code, span, message, help);
    }

    /// Reports an error, and gives the value that stands in for it.
    fn refuse(
        &mut self,
        code: Code,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Expr {
        self.report(code, span, message, help);
        Expr::invalid(span)
    }

    fn show(&self, ty: &Type) -> String {
        self.checker.types.show(ty)
    }

    fn quote(&self, span: Span) -> String {
        self.checker.report.quote(span)
    }

    fn in_template(&self) -> bool {
        self.frame.language == Language::Template
    }
}
