//! `test` blocks. Each has two bodies: one makes the plan's inputs, and one checks what came of them.

use super::scopes::Scope;
use super::{Body, Earlier, Operand};
use crate::check::Checker;
use crate::check::declare::{Declared, TestHeader};
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::syntax::ast::{self, Item, Name, TestStatement};
use crate::typed::{self, Cell, Field, Plan, Statement, Test, Type};

/// What a body of a test can read, besides its own vars.
pub(super) struct TestScope {
    /// The readings of `case` so far. `None` if the test has no cases.
    pub cells: Option<Vec<Cell>>,
    /// Whether the plan has run, so that there are `params`, `context` and `output`.
    has_run: bool,
}

/// The plan, as its tests see it.
pub(super) struct Subject<'p> {
    pub plan: &'p Plan,
    /// The keys of `context`. `None` if a syntax error may hide some.
    pub outputs: Option<Vec<Field>>,
}

pub(in crate::check) fn check_tests<'a>(
    checker: &mut Checker<'a>,
    declared: &mut Declared<'a>,
    plan: &Plan,
    file: &'a ast::File,
) -> Vec<Test> {
    // A test adds no parameter to its plan.
    declared.implicit_parameters = false;
    let is_broken = |item: &Item| matches!(item, Item::Broken(it) if it.keyword != "test");
    let outputs = (!file.items.iter().any(is_broken)).then(|| {
        let outputs = declared.outputs.iter();
        outputs.map(|it| Field::new(&it.typed.key, plan.output_type(&it.typed), Some(it.span)))
    });
    let subject = Subject { plan, outputs: outputs.map(Iterator::collect) };
    let tests: Vec<_> = file.tests().collect();
    let tests = checker.report.distinct(&tests, |test| &test.name);
    tests.into_iter().map(|test| check_test(checker, declared, &subject, test)).collect()
}

fn check_test<'a>(
    checker: &mut Checker<'a>,
    declared: &Declared<'a>,
    subject: &Subject,
    test: &'a ast::Test,
) -> Test {
    let TestHeader { cases, pass, is_live } = TestHeader::read(checker, test);
    // The plan's own vars are not a test's to read.
    let earlier = &mut Earlier::default();

    let mut body = Body::new(checker, declared, earlier, None);
    let cells = cases.is_some().then(Vec::new);
    body.enter_test(subject, test, TestScope { cells, has_run: false });
    let inputs = body.test_inputs(subject, test);
    let (preparation, cells) = body.leave_test();

    let mut body = Body::new(checker, declared, earlier, None);
    body.enter_test(subject, test, TestScope { cells, has_run: true });
    body.test_checks(test);
    let (checks, cells) = body.leave_test();
    Test {
        name: test.name.value.clone(),
        cases,
        pass,
        is_live,
        cells: cells.unwrap_or_default(),
        params: inputs.params,
        stubs: inputs.stubs,
        preparation,
        inputs: inputs.value,
        checks,
        span: test.span,
    }
}

fn sets(test: &ast::Test) -> Vec<&ast::Set> {
    let statements = test.body.iter();
    statements
        .filter_map(|it| if let TestStatement::Set(set) = it { Some(set) } else { None })
        .collect()
}

impl TestScope {
    pub(super) fn names(&self) -> Vec<&'static str> {
        let results = ["output", "context", "params"].into_iter().filter(|_| self.has_run);
        results.chain(self.cells.as_ref().map(|_| "case")).chain(["vars"]).collect()
    }
}

impl<'a> Body<'_, 'a> {
    fn enter_test(&mut self, subject: &Subject, test: &'a ast::Test, scope: TestScope) {
        let context = subject.outputs.as_deref().map(|fields| Type::Object(fields.into()));
        let output = match (&context, &subject.plan.epilogue) {
            (Some(_), Some((_, ty))) => Some(ty.clone()),
            _ => context.clone(),
        };
        // In the order of `Test::CASE` and the rest.
        self.local("case", Type::Any);
        self.local("params", Type::Struct(subject.plan.params));
        self.local("context", context.unwrap_or(Type::Invalid));
        self.local("output", output.unwrap_or(Type::Invalid));
        self.declare_vars(&sets(test), &[], &test.runs().collect::<Vec<_>>());
        self.test = Some(scope);
    }

    fn leave_test(mut self) -> (typed::Body, Option<Vec<Cell>>) {
        let cells = self.test.take().and_then(|scope| scope.cells);
        (self.finish(), cells)
    }

    fn test_checks(&mut self, test: &'a ast::Test) {
        for statement in &test.body {
            match statement {
                TestStatement::Run(run) => self.call(run),
                TestStatement::Assert(text) => {
                    let value = self.bare_expression(text, "$(…)");
                    let condition = self.condition(value, "`assert`");
                    // What follows matters only where this holds.
                    self.assume(&condition, true);
                    self.body_facts = self.facts.len();
                    self.statements.push(Statement::Assert(condition, text.span));
                }
                _ => {}
            }
        }
        // A `set` that nothing reads is checked, and never evaluated.
        let needed = self.statements.len();
        self.evaluate_sets(&sets(test));
        self.statements.truncate(needed);
    }

    /// `case`, `params`, `context` or `output`.
    pub(super) fn test_member(&mut self, name: &Name, span: Span) -> Operand {
        let word = name.value.as_str();
        let is_there = self.test.as_ref().is_some_and(|test| test.names().contains(&word));
        Operand::Value(match (word, is_there) {
            ("case", true) => return Operand::Scope(Scope::Case, span),
            ("params", true) => self.read(Test::PARAMS, span),
            ("context", true) => self.read(Test::CONTEXT, span),
            (_, true) => self.read(Test::OUTPUT, span),
            ("case", false) => self.refuse(
                Code::UnknownName,
                name.span,
                "there is no `case` here",
                "name a table after the test's name, as in `cases=\"tickets.csv\"`",
            ),
            (_, false) => self.refuse(
                Code::NotYetAvailable,
                name.span,
                format!("`params`, `given` and stubs are evaluated before there is any `{word}`"),
                "they can read `case` and the test's `set`s",
            ),
        })
    }
}
