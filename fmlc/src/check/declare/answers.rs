//! What a session asks the model for, and what it gives.

use super::Session;
use super::annotations::{self, Place};
use super::schemas::{Schemas, attach};
use crate::check::Checker;
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::Span;
use crate::syntax::ast::{self, TypeKind};
use crate::typed::{Answer, Keywords, Origin, Reply, Type};

impl<'a> Session<'a> {
    /// The type of a `return` with no `schema` of its own is `Invalid` until its body is checked.
    pub(super) fn declare_answer(&mut self, checker: &mut Checker, schemas: &mut Schemas<'a>) {
        let parts = &self.parts;
        let asks_nothing =
            parts.prompts.is_empty() && parts.pre_prompts.is_empty() && parts.context.is_none();
        if self.broken {
            return self.set_answer(Some(Reply { ty: Type::Invalid, schema: None }), Type::Invalid);
        }
        if asks_nothing && parts.returns.is_some() {
            if let Some(assert) = parts.asserts.first() {
                let message = "`@assert` checks a model's reply, and this session asks no model";
                checker.report.add(
                    Code::BadArgument,
                    assert.span,
                    message,
                    "remove it; a `schema` can bound what is returned",
                );
            }
            self.returned = parts.schemas.first().map(|first| self.schema(checker, schemas, first));
            return self
                .set_answer(None, self.returned.as_ref().map_or(Type::Invalid, |it| it.0.clone()));
        }
        if asks_nothing && !parts.calls.is_empty() && parts.schemas.is_empty() {
            if let Some(text) = parts.target.or(parts.asserts.first().copied()) {
                let help = "remove this; `-> context:name` puts a call's result in the output";
                checker.report.add(
                    Code::BadArgument,
                    text.span,
                    "a session of calls alone has no answer",
                    help,
                );
            }
            return;
        }
        self.check_prompt_count(checker);
        let reply = match parts.schemas.first().map(|first| self.schema(checker, schemas, first)) {
            Some((ty, keywords)) => Reply { ty, schema: Some(keywords) },
            None => Reply { ty: Type::String, schema: None },
        };
        let element = if parts.returns.is_some() { Type::Invalid } else { reply.ty.clone() };
        self.set_answer(Some(reply), element);
    }

    /// `element` is what one run of the body gives.
    pub fn set_answer(&mut self, reply: Option<Reply>, element: Type) {
        let output = match self.parts.iterate {
            Some(_) if element != Type::Invalid => {
                element.clone().optional_if(self.settings.skip_on_error).list()
            }
            _ => element.clone(),
        };
        self.answer = Some(Answer { reply, element, output });
    }

    /// Whether the type of its answer is that of the value of its `return`.
    pub fn infers_answer(&self) -> bool {
        self.parts.returns.is_some() && self.returned.is_none() && !self.broken
    }

    fn check_prompt_count(&self, checker: &mut Checker) {
        let name = &self.name.value;
        match self.parts.prompts.as_slice() {
            [] => checker.report.add(
                Code::PromptCount,
                self.name.span,
                format!("the session `{name}` has no `-` prompt"),
                "add the prompt that asks for the answer, on a line that starts with `- ` and is indented no deeper than any `+` above it",
            ),
            [first, others @ ..] => {
                for other in others {
                    let message = format!("the session `{name}` has a second `-` prompt");
                    checker.report.push(
                        Diagnostic::new(Code::PromptCount, other.span, message)
                            .related(first.span, "the first is here")
                            .help("start all but the last with `+`, or indent this line if it is a bullet of the one above"),
                    );
                }
            }
        }
    }

    /// What the `schema` says of one run of the body.
    fn schema(
        &self,
        checker: &mut Checker,
        schemas: &mut Schemas<'a>,
        first: &'a ast::Schema,
    ) -> (Type, Keywords) {
        let is_only_reply = self.parts.returns.is_some() && !self.parts.prompts.is_empty();
        let suffix = if is_only_reply { " reply" } else { "" };
        let origin = Origin::Session(format!("{}{suffix}", self.key.value));
        let all = &self.parts.schemas;
        let mut ty = match merged_fields(checker, all) {
            Some((fields, lists)) => {
                (0..lists).fold(schemas.merge(checker, fields, origin), |ty, _| ty.list())
            }
            None => schemas.read(checker, &first.ty, origin),
        };
        let mut written = &first.ty;
        if let Some(iterate) = self.parts.iterate {
            match ty.element() {
                Some(element) => ty = element.clone(),
                None if ty == Type::Invalid || is_only_reply => {}
                None => checker.report.push(
                    Diagnostic::new(
                        Code::WrappedSchema,
                        first.span,
                        "the session gives a list, and its schema is not one",
                    )
                    .related(iterate.span, "it runs once for each of these")
                    .help("put `[]` after the schema; each run is asked for one element")
                    .fix(Span::new(written.span.end, written.span.end), "[]"),
                ),
            }
            if let TypeKind::List(element) = &written.value {
                written = element;
            }
        }
        let notes = ast::Notes {
            description: all.iter().find_map(|schema| schema.notes.description.clone()),
            annotations: all.iter().flat_map(|schema| schema.notes.annotations.clone()).collect(),
            mentions: all.iter().flat_map(|schema| schema.notes.mentions.clone()).collect(),
        };
        let mut keywords = annotations::keywords(checker, &notes, &ty, Place::Schema);
        schemas.inherit(written, &mut keywords);
        let keywords = attach(checker, written, &ty, keywords);
        (ty.optional_if(all.iter().any(|schema| schema.nullable)), keywords)
    }
}

/// The fields of several schemas of one shape, and how many lists are around them.
fn merged_fields<'a>(
    checker: &mut Checker,
    schemas: &[&'a ast::Schema],
) -> Option<(Vec<&'a ast::Field>, usize)> {
    fn shape(ty: &ast::Type) -> Option<(&[ast::Field], usize)> {
        match &ty.value {
            TypeKind::Object(fields) => Some((fields, 0)),
            TypeKind::List(element) => shape(element).map(|(fields, lists)| (fields, lists + 1)),
            _ => None,
        }
    }
    let (first, others) = schemas.split_first().filter(|(_, others)| !others.is_empty())?;
    let mut merged = shape(&first.ty).map(|(fields, lists)| (Vec::from_iter(fields), lists));
    for other in others {
        match (&mut merged, shape(&other.ty)) {
            (Some((all, lists)), Some((fields, same))) if *lists == same => all.extend(fields),
            _ => checker.report.duplicate(
                "`schema`",
                first.span,
                other.span,
                "only two objects can be merged; remove one",
            ),
        }
    }
    merged
}
