//! The statements of a body, in the order in which they run.

use super::arguments::Receiver;
use super::guards::{Step, locals_of};
use super::scopes::Scope;
use super::unions::among;
use super::vars::{Global, State};
use super::{Body, Phase};
use crate::check::declare::{Parts, key_of};
use crate::diagnostic::Code;
use crate::sources::FileId;
use crate::syntax::Text;
use crate::syntax::ast;
use crate::typed::{
    self, Destination, Expr, Input, Kind, Local, Prelude, Prompt, Statement, ToolCall, Trigger,
    Type, Types, Write,
};

impl<'a> Body<'_, 'a> {
    pub(super) fn prelude(mut self) -> Prelude {
        let declared = self.declared;
        self.declare_vars(&declared.sets, &[], &declared.calls);
        declared.calls.iter().for_each(|call| self.call(call));
        self.evaluate_sets(&declared.sets);
        if let Some(text) = declared.system {
            let text = self.template(text);
            self.statements.push(Statement::System(text));
        }
        let mut vars: Vec<_> = self.vars.drain().collect();
        vars.sort_by_key(|(_, var)| var.name.span);
        let mut exports = Vec::new();
        for (key, var) in vars {
            let State::Ready(local) = var.state else { continue };
            let global = Global {
                place: exports.len(),
                ty: self.locals[local.0].ty.clone(),
                span: var.name.span,
            };
            self.earlier.globals.insert(key, global);
            exports.push(local);
        }
        Prelude { body: self.finish(), exports }
    }

    pub(super) fn session(mut self, number: usize) -> typed::Session {
        let session = &self.declared.sessions[number];
        let parts = &session.parts;
        self.declare_vars(&parts.sets, &parts.resources, &parts.calls);
        let gates = self.gates(&parts.expects);
        let shared = self.facts.iter().filter(|fact| {
            matches!(
                among(fact).map_or(*fact, |it| it.0).first(),
                Some(Step::Session(_) | Step::Input(_))
            ) && locals_of(fact).is_empty()
        });
        self.earlier.guarded.push(shared.cloned().collect());
        let fan_out = parts.iterate.map(|text| self.fan_out(text));
        let rounds = self.begin_loop(session);
        self.body_facts = self.facts.len();

        self.phase = Phase::Preparation;
        parts.resources.iter().for_each(|resource| self.resource(resource));
        parts.calls.iter().for_each(|call| self.call(call));
        self.phase = Phase::Prompts;
        self.context(session.after_names.is_empty(), parts);
        let asked = session.answer.as_ref().and_then(|answer| answer.reply.as_ref());
        let reply = self.prompts(parts, asked.map_or(Type::Invalid, |reply| reply.ty.clone()));
        self.reply = asked.filter(|_| parts.returns.is_some()).map(|_| reply);
        let element = self.returns(session);
        let repeat = self.end_loop(session, rounds, element);
        // A `set` that nothing reads is checked, and never evaluated.
        let needed = self.statements.len();
        self.evaluate_sets(&parts.sets);
        self.statements.truncate(needed);

        typed::Session {
            name: session.name.value.clone(),
            description: session.description.clone(),
            after: session.after.clone(),
            settings: session.settings.clone(),
            gates,
            fan_out,
            repeat,
            uses: session.uses.clone(),
            answer: session.answer.clone(),
            skippable: session.skippable(),
            body: self.finish(),
        }
    }

    pub(super) fn finish(self) -> typed::Body {
        typed::Body {
            locals: self.locals.into_iter().map(|local| local.name).collect(),
            statements: self.statements,
        }
    }

    pub(super) fn declare_vars(
        &mut self,
        sets: &[&'a ast::Set],
        resources: &[&'a ast::Resource],
        calls: &[&'a ast::Call],
    ) {
        for set in sets {
            self.declare_var(
                Destination::var(&set.name.value),
                &set.name,
                State::Unread(&set.value),
            );
        }
        let fetched = resources
            .iter()
            .map(|it| &it.destination)
            .chain(calls.iter().map(|it| &it.destination));
        for destination in fetched.flatten() {
            self.declare_var(key_of(destination), &destination.name, State::Later);
        }
    }

    pub(super) fn evaluate_sets(&mut self, sets: &[&'a ast::Set]) {
        for ast::Set { name, .. } in sets {
            self.own_or_global(&Destination::var(&name.value), name, name.span);
        }
    }

    fn check_destination(&mut self, destination: &ast::Destination, owner: &str, scopes: &[&str]) {
        match &destination.scope {
            Some(scope) if scope.value == "db" => {
                let help = "keep the result with `-> vars:name`, or write it with the `postgres` collection";
                self.report(
                    Code::Unsupported,
                    scope.span,
                    "the `db:` destination is not supported",
                    help,
                );
            }
            Some(scope) if !scopes.contains(&scope.value.as_str()) => {
                self.checker.report.unknown_key(scope, owner, scopes)
            }
            _ => {}
        }
    }

    fn resource(&mut self, resource: &ast::Resource) {
        let (source, statement): (_, fn(_, _) -> _) = match &resource.source {
            ast::ResourceSource::Path(path) => (self.resource_path(path), Statement::Resource),
            ast::ResourceSource::File(file) => {
                (self.resource_file(file, resource.destination.is_some()), Statement::File)
            }
        };
        let local = resource.destination.as_ref().map(|destination| {
            self.check_destination(destination, "a resource's destination", &["vars"]);
            let transformed =
                self.declared.transformers.iter().any(|it| it.trigger == Trigger::Resource);
            let local = self
                .local(&destination.name.value, if transformed { Type::Any } else { Type::String });
            self.provide(&key_of(destination), &destination.name, local);
            local
        });
        self.statements.push(statement(source, local));
    }

    pub(super) fn call(&mut self, call: &ast::Call) {
        let arguments = self.entries(&call.body.entries, call.span, true);
        let signature = self.declared.signatures.of(call);
        if let Some(expected) = &signature.arguments {
            self.check_arguments(call, &arguments, expected);
        }
        let (approve, once) = self.call_guards(call);
        let plan = call.is_run.then(|| self.run(call, &arguments)).flatten();
        let code = (!call.is_run).then(|| self.checker.script(&call.body)).flatten();
        if code.is_none() && !call.is_run {
            self.checker.link_tools(None);
        }
        if !call.is_run {
            self.refuse_files(&arguments);
        }
        if call.name.value.is_empty() && code.is_none() && !call.is_run {
            self.report(
                Code::BadTool,
                call.name.span,
                "this call names no tool",
                "write its name between the quotes",
            );
        }
        let destination = call.destination.as_ref();
        let result = self.local(
            destination.map_or(&call.name.value, |it| &it.name.value),
            self.declared.signatures.result_of(call),
        );
        if let Some(destination) = destination {
            let scopes: &[_] = if self.test.is_some() { &["vars"] } else { &["vars", "context"] };
            self.check_destination(destination, "a call's destination", scopes);
            self.provide(&key_of(destination), &destination.name, result);
        }
        let asks_model = self.session.is_some_and(|number| {
            self.declared.sessions[number].answer.as_ref().is_some_and(|it| it.reply.is_some())
        });
        let shown = asks_model && destination.is_none_or(|it| it.scope.is_none());
        let name = call.name.value.clone();
        self.statements.push(Statement::Call(ToolCall {
            name,
            plan,
            code,
            arguments,
            has_typed_arguments: signature.arguments.is_some_and(|it| it != Type::Any),
            result,
            approve,
            once,
            result_type: signature.result,
            shown,
            kept: destination.map(key_of),
            span: call.span,
        }));
    }

    /// Checks what is particular to a `run`, and gives the file of its plan.
    fn run(&mut self, run: &ast::Call, arguments: &Expr) -> Option<FileId> {
        if let Some(schema) = run.schemas.first() {
            let message =
                "a `run` takes no `schema`: its result has the type of that plan's output";
            self.report(Code::BadArgument, schema.span, message, "remove it");
        }
        if let Some(code) = run.body.code.first() {
            self.report(
                Code::BadArgument,
                code.span,
                "a `run` takes no `code(…)`",
                "put the script in a `call`",
            );
        }
        let inner = self.declared.runs.get(&run.span)?;
        self.check_named(Receiver::Plan(&run.name.value), run, arguments, &inner.arguments, false);
        Some(inner.file)
    }

    fn context(&mut self, comes_first: bool, parts: &Parts) {
        let Some(context) = parts.context else { return };
        let text = match &context.value {
            ast::Context::All(false) => return,
            ast::Context::All(true) if comes_first && !self.ancestors_are_unknown() => self.refuse(
                Code::MissingAfter,
                context.span,
                "`context true` passes on the outputs of earlier sessions, and this one comes after none",
                "add `after=\"NAME\"` to the session's arguments, or remove this line",
            ),
            ast::Context::All(true) => {
                let all = self.whole(Scope::Context, context.span);
                Expr::new(Kind::Json(Box::new(all)), Type::String, context.span)
            }
            ast::Context::Template(text) => self.template(text),
        };
        self.statements.push(Statement::Context(text));
    }

    /// Gives the variable that holds the reply.
    fn prompts(&mut self, parts: &Parts, reply: Type) -> Local {
        for text in parts.pre_prompts.iter().chain(&parts.prompts) {
            self.check_prompt_text(text, parts);
        }
        for text in &parts.pre_prompts {
            let text = self.template(text);
            self.statements.push(Statement::PrePrompt(text));
        }
        let texts: Vec<Expr> = parts.prompts.iter().map(|text| self.template(text)).collect();
        let reply = self.local("reply", reply);
        self.phase = Phase::Assert(reply);
        let assert = |text: &&Text| {
            let value = self.bare_expression(text, "@assert");
            let condition = self.condition(value, "`@assert`");
            self.assume(&condition, true);
            (condition, text.value.clone())
        };
        let asserts = parts.asserts.iter().map(assert).collect();
        if let Some(text) = texts.into_iter().next() {
            self.statements.push(Statement::Prompt(Prompt { text, reply, asserts }));
        }
        reply
    }
}

/// Stops keeping the results that no later session reads, and checking locked ones that nothing does.
pub(super) fn drop_unread_results(
    types: &Types,
    body: &mut typed::Body,
    is_read: impl Fn(&Destination) -> bool,
) {
    for statement in &mut body.statements {
        let Statement::Call(call) = statement else { continue };
        let is_discarded = call.kept.is_none();
        call.kept.take_if(|key| key.as_output().is_none() && !is_read(key));
        call.result_type.take_if(|it| {
            it.is_locked && (is_discarded || types.fields(&it.ty).is_some_and(<[_]>::is_empty))
        });
    }
}

/// Checks for the files that a session is sure to read, and whose paths are known at the start.
pub(super) fn resource_checks(
    number: usize,
    session: &typed::Session,
) -> impl Iterator<Item = Statement> {
    fn known_at_start(value: &Expr) -> bool {
        match &value.kind {
            Kind::Input(input) => matches!(input, Input::Params | Input::Global(_)),
            Kind::Field(of, _) => known_at_start(of),
            Kind::Template(template) => template.writes.iter().all(|write| match write {
                Write::Print(value) => known_at_start(value),
                other => matches!(other, Write::Text(_)),
            }),
            _ => false,
        }
    }
    let is_sure = !session.skippable && session.fan_out.is_none();
    session.body.statements.iter().filter_map(move |statement| match statement {
        Statement::Resource(path, _) if is_sure && known_at_start(path) => {
            Some(Statement::CheckResource(number, path.clone()))
        }
        _ => None,
    })
}
