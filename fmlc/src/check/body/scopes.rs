//! The names at the root, such as `params` and `it`, and prompt components.

use super::{Body, Operand, Phase};
use crate::check::{Symbol, SymbolKind};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::typed::{Expr, Field, Input, Kind, Local, Parameter, Type};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    /// A template's first `.`, and Expr's `$env`.
    Root,
    Context,
    Vars,
    /// A test's `case`.
    Case,
    Components,
    Prompts,
}

impl Body<'_, '_> {
    pub(super) fn member(&mut self, scope: Scope, name: &Name, span: Span) -> Operand {
        Operand::Value(match scope {
            Scope::Root => return self.root_member(name, span),
            Scope::Context => self.context_member(name, span),
            Scope::Vars => self.var(name, span),
            Scope::Case => self.cell(Some(&name.value), span),
            Scope::Components if matches!(name.value.as_str(), "Prompts" | "prompts") => {
                return Operand::Scope(Scope::Prompts, span);
            }
            Scope::Components => {
                let message = format!("`components` has no `{}`", name.value);
                self.unknown(Code::UnknownName, name, message, "choices", |_| {
                    Symbol::keywords(["Prompts"])
                })
            }
            Scope::Prompts => self.prompt_component(name, span),
        })
    }

    /// The whole scope as one object.
    pub(super) fn whole(&mut self, scope: Scope, span: Span) -> Expr {
        let declared = self.declared;
        let fields = match scope {
            Scope::Context => {
                let visible: Vec<_> =
                    declared.outputs.iter().filter(|it| self.follows(it.typed.session)).collect();
                visible
                    .into_iter()
                    .map(|it| (it.typed.key.clone(), self.output(it, span)))
                    .collect()
            }
            Scope::Vars => self.members(scope, self.var_symbols(), span),
            Scope::Case => return self.cell(None, span),
            Scope::Root => self.members(scope, self.root_symbols(false), span),
            Scope::Components | Scope::Prompts => {
                let help = "insert one, as in `{{ .components.Prompts.tone }}`";
                return self.refuse(Code::Mismatch, span, "the components are not a value", help);
            }
        };
        self.checker.expressions += fields.len();
        self.object(fields, span)
    }

    fn members(&mut self, scope: Scope, symbols: Vec<Symbol>, span: Span) -> Vec<(String, Expr)> {
        let member = |symbol: Symbol| {
            let name = Name { value: symbol.name, span };
            let member = self.member(scope, &name, span);
            (name.value, self.value_of(member))
        };
        symbols.into_iter().map(member).collect()
    }

    /// Reports a name that is none of `choices`.
    pub(super) fn unknown(
        &mut self,
        code: Code,
        name: &Name,
        message: String,
        plural: &str,
        choices: impl FnOnce(&Self) -> Vec<Symbol>,
    ) -> Expr {
        let choices = if self.checker.report.suggests() { choices(self) } else { Vec::new() };
        if !self.report_dashed_name(name, &choices) {
            self.checker.report.unknown(code, name, message, plural, || choices);
        }
        Expr::invalid(name.span)
    }

    fn root_member(&mut self, name: &Name, span: Span) -> Operand {
        let member = match (name.value.as_str(), self.item, self.phase) {
            ("params" | "context" | "output" | "case", ..) if self.test.is_some() => {
                self.test_member(name, span)
            }
            ("params", ..) => Operand::Value(Expr::new(
                Kind::Input(Input::Params),
                Type::Struct(self.checker.params),
                span,
            )),
            ("context", ..) => Operand::Scope(Scope::Context, span),
            ("vars", ..) => Operand::Scope(Scope::Vars, span),
            ("components", ..) => Operand::Scope(Scope::Components, span),
            ("it", Some((it, _)), _) => Operand::Value(self.read(it, span)),
            ("index", Some((_, index)), _) => Operand::Value(self.read(index, span)),
            ("reply", _, Phase::Assert(reply)) => Operand::Value(self.read(reply, span)),
            (word, ..) => match self.late_local(word) {
                Some(local) => {
                    self.earlier.reads_previous |= word == "previous";
                    Operand::Value(self.read(local, span))
                }
                None => return Operand::Value(self.unknown_root(name)),
            },
        };
        let types = &self.checker.types;
        self.checker.report.mention(name, || match &member {
            Operand::Value(value) => {
                Symbol::new(SymbolKind::Scope, &name.value).detailed(types.show(&value.ty))
            }
            Operand::Scope(..) => Symbol::new(SymbolKind::Scope, &name.value),
        });
        member
    }

    /// The variable of a name that only a loop or a `return` brings.
    fn late_local(&self, name: &str) -> Option<Local> {
        match name {
            "previous" => self.round.map(|it| it.0),
            "iteration" => self.round.map(|it| it.1),
            "reply" => self.reply,
            "answer" => self.answer,
            _ => None,
        }
    }

    /// Those of such names that can be read here.
    pub(super) fn late_names(&self) -> Vec<&'static str> {
        let names = ["previous", "iteration", "reply", "answer"].into_iter();
        names.filter(|name| self.late_local(name).is_some()).collect()
    }

    fn root_symbols(&self, with_components: bool) -> Vec<Symbol> {
        let mut names = match &self.test {
            Some(test) => test.names(),
            None => vec!["params", "context", "vars"],
        };
        names.extend(self.item.map(|_| ["it", "index"]).into_iter().flatten());
        names.extend(matches!(self.phase, Phase::Assert(_)).then_some("reply"));
        names.extend(self.late_names());
        names.extend(with_components.then_some("components"));
        names.into_iter().map(|name| Symbol::new(SymbolKind::Scope, name)).collect()
    }

    fn unknown_root(&mut self, name: &Name) -> Expr {
        let word = name.value.as_str();
        let message = format!("there is no `{word}` here");
        let session = self.session.map(|number| &self.declared.sessions[number]);
        let loops = session.is_some_and(|it| it.loops());
        let help = match (word, self.phase) {
            ("it" | "index", Phase::Header(header))
                if session.is_some_and(|it| it.parts.iterate.is_some()) =>
            {
                let message = format!("`{header}` is evaluated once, before there is any `{word}`");
                let help = "to leave out some items, write `iterate=\"filter(LIST, .field > 0)\"`";
                return self.refuse(Code::NotYetAvailable, name.span, message, help);
            }
            ("it" | "index", _) if !self.ancestors_are_unknown() => {
                "only a session with `iterate=\"LIST\"` has a current element"
            }
            ("it" | "index", _) => return Expr::invalid(name.span),
            ("reply", _) if self.answer.is_some() => "`until` reads the round's answer as `answer`",
            ("reply", _) => {
                "only an `@assert`, or a `return` beside a `-` prompt, can read the reply; later sessions read it from `context`"
            }
            ("previous" | "iteration" | "answer", Phase::Header(header)) if loops => {
                let message = format!("`{header}` is evaluated once, before there is any `{word}`");
                return self.refuse(
                    Code::NotYetAvailable,
                    name.span,
                    message,
                    "`until` is evaluated after each round",
                );
            }
            ("answer", _) if loops => {
                "only `until` reads a round's `answer`; the body reads the one before as `previous`"
            }
            ("previous" | "iteration", _) if self.scope_that_has(word).is_none() => {
                if self.ancestors_are_unknown() {
                    return Expr::invalid(name.span);
                }
                "only a session with `until` and `rounds` has rounds"
            }
            ("True" | "False" | "None", _) => "write `true`, `false` or `null`",
            _ if self.scope_that_has(word).is_none() && self.checker.types.has_member(word) => {
                "to mean the enum's value, put it in quotes"
            }
            ("db", _) => {
                let help = "keep the result with `-> vars:name`, and read it as `vars.name`";
                return self.refuse(
                    Code::Unsupported,
                    name.span,
                    "the `db` scope is not supported",
                    help,
                );
            }
            _ => {
                let Some(scope) = self.scope_that_has(word) else {
                    let choices = |body: &Self| {
                        let bound = body.frame.names.iter().filter(|_| !body.in_template());
                        let bound =
                            bound.map(|(name, _)| Symbol::new(SymbolKind::Variable, &name.value));
                        body.root_symbols(body.in_template()).into_iter().chain(bound).collect()
                    };
                    return self.unknown(Code::UnknownName, name, message, "names", choices);
                };
                let dot = if self.in_template() { "." } else { "" };
                let diagnostic = Diagnostic::new(Code::UnknownName, name.span, message);
                let diagnostic =
                    self.checker.report.replace(diagnostic, name, &format!("{scope}.{word}"));
                self.checker
                    .report
                    .push(diagnostic.help(format!("did you mean `{dot}{scope}.{word}`?")));
                return Expr::invalid(name.span);
            }
        };
        self.refuse(Code::UnknownName, name.span, message, help)
    }

    pub(super) fn scope_that_has(&self, word: &str) -> Option<&'static str> {
        let has = |ty: &Type| {
            let types = &self.checker.types;
            match ty.non_null() {
                Type::Union(_, members) => {
                    members.iter().any(|&it| types.field(it, word).is_some())
                }
                _ => types.fields(ty).is_some_and(|all| all.iter().any(|it| it.name == word)),
            }
        };
        let holders = [
            ("it", self.item.is_some_and(|(it, _)| has(&self.locals[it.0].ty))),
            ("reply", matches!(self.phase, Phase::Assert(reply) if has(&self.locals[reply.0].ty))),
            ("answer", self.answer.is_some_and(|it| has(&self.locals[it.0].ty))),
            ("reply", self.reply.is_some_and(|it| has(&self.locals[it.0].ty))),
            ("params", has(&Type::Struct(self.checker.params))),
            ("context", self.declared.output_places.contains_key(word)),
            ("vars", self.has_var(word)),
        ];
        holders.into_iter().find_map(|(scope, has)| has.then_some(scope))
    }

    /// Declares a parameter by its use, in a plan that declares none.
    pub(super) fn imply_parameter(&mut self, name: &Name) {
        self.checker.types[self.checker.params].fields.push(Field::new(
            &name.value,
            Type::String,
            None,
        ));
        self.checker.parameters.push(Parameter::default());
        self.report(
            Code::UndeclaredParameter,
            name.span,
            format!("the parameter `{}` is not declared, so it is a required string", name.value),
            format!("add `parameter({:?}, type=string)` at the top level", name.value),
        );
    }

    fn prompt_component(&mut self, name: &Name, span: Span) -> Expr {
        let declared = self.declared;
        let symbol = |name: &Name| Symbol::new(SymbolKind::Component, &name.value).at(name.span);
        let Some(&place) = declared.prompt_places.get(name.value.as_str()) else {
            if declared.broken.components {
                return Expr::invalid(span);
            }
            let message = format!("there is no prompt component `{}`", name.value);
            let choices =
                |_: &Self| declared.prompts.iter().map(|(name, _)| symbol(name)).collect();
            return self.unknown(Code::UnknownName, name, message, "prompt components", choices);
        };
        let (declaration, text) = declared.prompts[place];
        for mention in [name, declaration] {
            self.checker
                .report
                .mention(mention, || symbol(declaration).described(&Some(text.value.clone())));
        }
        if self.components.contains(&place) {
            let message = format!("the prompt component `{}` inserts itself", name.value);
            return self.refuse(
                Code::Cycle,
                name.span,
                message,
                "remove one of the insertions that lead back to it",
            );
        }
        self.count_inserted(text.span);
        let reported = self.checker.report.diagnostics.len();
        self.components.push(place);
        let filled = self.template(text);
        self.components.pop();
        for diagnostic in self.checker.report.diagnostics.iter_mut().skip(reported) {
            if self.components.is_empty() && text.span.to(diagnostic.span) == text.span {
                diagnostic.related.push((span, "the component is inserted here".into()));
            }
        }
        Expr { span, ..filled }
    }
}
