//! A template's actions, as a run of writes.

use std::collections::HashMap;

use super::functions::truthy;
use super::guards::{Path, locals_of};
use super::scopes::Scope;
use super::unions::among;
use super::{Body, Bound, Frame, Operand};
use crate::check::unify::unify;
use crate::check::{Symbol, SymbolKind};
use crate::diagnostic::Code;
use crate::syntax::ast::Name;
use crate::syntax::expr::{self as syntax, Binding, Branch, ExprKind, Node};
use crate::syntax::{Span, Text};
use crate::typed::{Define, Expr, Kind, Language, Range, Template, Type, Write};

/// What is being built for one template.
#[derive(Default)]
pub(super) struct State {
    writes: Vec<Write>,
    /// For each variable that is assigned to, by its declaration, the type of all that it holds.
    assigned: HashMap<Span, Type>,
    /// Whether `assigned` has changed, so that what came before was checked with too narrow a type.
    widened: bool,
    in_loop: bool,
    /// The defines that are being filled in.
    inlined: Vec<usize>,
}

/// A template's text and its tree.
#[derive(Clone, Copy)]
struct Source<'t> {
    text: &'t Text,
    defines: &'t [(Name, Vec<Node>)],
}

impl Body<'_, '_> {
    /// The template as a string.
    pub(super) fn template(&mut self, text: &Text) -> Expr {
        /// After this many tries, every variable that is assigned to is `any`.
        const TRIES: usize = 4;
        let (tree, diagnostics) = crate::syntax::template(text);
        self.checker.report.diagnostics.extend(diagnostics);
        self.checker.report.distinct(&tree.defines, |(name, _)| name);
        let source = Source { text, defines: &tree.defines };
        let template = self.in_frame(Frame::new(Language::Template), |body| {
            let mark = body.checker.report.checkpoint();
            let mut tries = 0;
            loop {
                let writes = body.unit(source, &tree.nodes, Operand::Scope(Scope::Root, text.span));
                let defines = tree
                    .defines
                    .iter()
                    .map(|(name, nodes)| body.define(source, name, nodes))
                    .collect();
                if !std::mem::take(&mut body.frame.template.widened) {
                    return Template { writes, defines };
                }
                body.checker.report.roll_back(mark, text.span);
                tries += 1;
                if tries >= TRIES {
                    body.frame.template.assigned.values_mut().for_each(|ty| *ty = Type::Any);
                }
            }
        });
        match template.writes.as_slice() {
            [] => Expr::string("", text.span),
            [Write::Text(only)] => Expr::string(only, text.span),
            _ => Expr::new(Kind::Template(template), Type::String, text.span),
        }
    }

    fn define(&mut self, source: Source, name: &Name, nodes: &[Node]) -> Define {
        let argument = self.local("dot", Type::Any);
        let writes = self.unit(source, nodes, Operand::Value(self.read(argument, name.span)));
        Define { name: name.value.clone(), argument, writes, span: name.span }
    }

    /// A whole template or define, which sees no variable and no loop from outside.
    fn unit(&mut self, source: Source, nodes: &[Node], dot: Operand) -> Vec<Write> {
        let names = std::mem::take(&mut self.frame.names);
        let in_loop = std::mem::take(&mut self.frame.template.in_loop);
        let writes = self.block(|body| {
            let span = dot.span();
            let dot = body.bind_temporary("dot", dot);
            body.frame.dot = Some(dot);
            body.declare_variable(&Name { value: "$".into(), span }, body.bound(dot, span));
            body.nodes(source, nodes);
        });
        self.frame.names = names;
        self.frame.template.in_loop = in_loop;
        writes
    }

    fn block(&mut self, check: impl FnOnce(&mut Self)) -> Vec<Write> {
        let outer = std::mem::take(&mut self.frame.template.writes);
        self.in_block(check);
        std::mem::replace(&mut self.frame.template.writes, outer)
    }

    fn write(&mut self, write: Write) {
        match (self.frame.template.writes.last_mut(), write) {
            (Some(Write::Text(before)), Write::Text(text)) => before.push_str(&text),
            (_, write) => self.frame.template.writes.push(write),
        }
    }

    fn nodes(&mut self, source: Source, nodes: &[Node]) {
        for node in nodes {
            self.nested(source.text.span, |body| body.node(source, node));
        }
    }

    fn node(&mut self, source: Source, node: &Node) {
        match node {
            Node::Text { text, offset } => {
                self.refuse_expr_in_text(source.text, text, *offset);
                self.write(Write::Text(text.clone()));
            }
            Node::Action(action) if matches!(action.value, ExprKind::Bind(..)) => {
                if let Operand::Value(Expr { kind: Kind::Assign(local, value), .. }) =
                    self.operand(action)
                {
                    self.write(Write::Assign(local, *value));
                }
            }
            Node::Action(action) => self.print(action),
            Node::If(branch) => self.branch(source, branch, false),
            Node::With(branch) => self.branch(source, branch, true),
            Node::Range(bindings, branch) => {
                self.in_block(|body| body.range(source, bindings, branch))
            }
            Node::Include(name, argument) => self.include(source, name, argument.as_ref()),
            Node::Break(_) if self.frame.template.in_loop => self.write(Write::Break),
            Node::Continue(_) if self.frame.template.in_loop => self.write(Write::Continue),
            Node::Break(span) | Node::Continue(span) => {
                let help = "it belongs between a `{{ range }}` and its `{{ end }}`";
                self.report(
                    Code::TemplateSyntax,
                    *span,
                    format!("{} is not inside a `range`", self.quote(*span)),
                    help,
                );
            }
        }
    }

    fn print(&mut self, action: &syntax::Expr) {
        let value = self.expression(action);
        if self.checker.types.is_file(value.ty.innermost()) {
            let message = format!("{} prints no file's content", self.quote(value.span));
            let help = "show a file to the model with `resource $(…)`, or print its `.name`";
            self.report(Code::PrintedStructure, value.span, message, help);
        } else if value.ty.is_structure() {
            let message = format!(
                "{} is `{}`, which prints as Go does, not as JSON",
                self.quote(value.span),
                self.show(&value.ty)
            );
            let diagnostic =
                crate::diagnostic::Diagnostic::new(Code::PrintedStructure, value.span, message);
            let end = Span::new(action.span.end, action.span.end);
            self.checker.report.push(
                diagnostic.help("add `| json`, or go through it with `range`").fix(end, " | json"),
            );
        } else {
            self.warn_of_null(&value, "and then `<no value>` is printed");
        }
        self.check_shown_twice(&value);
        match value.kind {
            Kind::String(text) => self.write(Write::Text(text)),
            _ => self.write(Write::Print(value)),
        }
    }

    /// Stores the operand in a variable, so that it is evaluated once.
    fn bind_temporary(&mut self, name: &str, operand: Operand) -> Bound {
        match operand {
            Operand::Scope(scope, _) => Bound::Scope(scope),
            Operand::Value(value) => {
                let local = self.local_for(name, &value);
                self.write(Write::Let(local, value));
                Bound::Local(local)
            }
        }
    }

    /// `$name := value` or `$name = value`, which give the value.
    pub(super) fn bind(&mut self, binding: &Binding, operand: Operand) -> Operand {
        let (name, span) = (&binding.name, operand.span());
        if binding.declares {
            let bound = self.declare_variable(name, operand);
            return self.bound(bound, span);
        }
        let value = self.value_of(operand);
        let Some((declaration, bound)) = self.lookup(name) else {
            return Operand::Value(self.unknown_variable(name));
        };
        self.widen(declaration, &value.ty);
        Operand::Value(match bound {
            Bound::Local(local) => {
                // Emptied and not removed, since the number of facts marks each scope.
                let is_stale =
                    |it: &&mut Path| among(it).is_some() && locals_of(it).contains(&local);
                self.facts.iter_mut().filter(is_stale).for_each(Vec::clear);
                Expr { ty: value.ty.clone(), span, kind: Kind::Assign(local, Box::new(value)) }
            }
            Bound::Scope(_) => value,
        })
    }

    /// The variable's type once it can hold this one too.
    fn widen(&mut self, declaration: Span, ty: &Type) -> Type {
        let state = &mut self.frame.template;
        let known = state.assigned.get(&declaration);
        let wider = match known {
            Some(Type::Any) => Type::Any,
            // Widening to `Invalid` would suppress the error on the next pass.
            _ if *ty == Type::Invalid => known.cloned().unwrap_or(Type::Never),
            _ => unify(known.unwrap_or(&Type::Never), ty),
        };
        state.widened |= known != Some(&wider);
        state.assigned.insert(declaration, wider.clone());
        wider
    }

    fn declare_variable(&mut self, name: &Name, operand: Operand) -> Bound {
        let word = name.value.trim_start_matches('$');
        let bound = match operand {
            _ if self.frame.template.assigned.contains_key(&name.span) => {
                let value = self.value_of(operand);
                let ty = self.widen(name.span, &value.ty);
                let local = self.local(word, ty);
                self.write(Write::LetMutable(local, value));
                Bound::Local(local)
            }
            _ => self.bind_temporary(word, operand),
        };
        self.declare(name, bound);
        bound
    }

    /// The subject of an `if` or a `with`.
    fn tested_operand(&mut self, written: &syntax::Expr) -> Operand {
        if let ExprKind::Bind(binding, value) = &written.value {
            let value = self.tested_operand(value);
            return self.bind(binding, value);
        }
        match self.operand(written) {
            Operand::Value(value) => Operand::Value(value.tested()),
            scope => scope,
        }
    }

    fn branch(&mut self, source: Source, branch: &Branch, moves_dot: bool) {
        let (condition, ends) = self.in_block(|body| {
            let mut subject = body.tested_operand(&branch.subject);
            let mut dot = body.frame.dot;
            if moves_dot {
                let held = body.bind_temporary("dot", subject);
                (dot, subject) = (Some(held), body.bound(held, branch.subject.span));
            }
            let condition = truthy(body.value_of(subject));
            let [then, otherwise] =
                [(&branch.body, true), (&branch.otherwise, false)].map(|(nodes, truth)| {
                    body.block(|body| {
                        body.assume(&condition, truth);
                        body.frame.dot = if truth { dot } else { body.frame.dot };
                        body.nodes(source, nodes);
                    })
                });
            let ends = [&then, &otherwise]
                .map(|it| it.iter().any(|write| matches!(write, Write::Break | Write::Continue)));
            body.write(Write::If(condition.clone(), then, otherwise));
            (condition, ends)
        });
        if ends[0] != ends[1] {
            self.assume(&condition, ends[1]);
        }
    }

    fn range(&mut self, source: Source, bindings: &[Binding], branch: &Branch) {
        let subject = match self.operand(&branch.subject) {
            // Looping over a list uses no field of its elements yet.
            Operand::Value(list) if list.ty.element().is_some() => list,
            other => self.value_of(other),
        };
        let (key_type, element_type) = match subject.ty.non_null() {
            Type::List(element) => (Type::Int, Type::clone(element)),
            Type::Int if bindings.len() < 2 => (Type::Int, Type::Int),
            Type::Any | Type::Never => (Type::Any, Type::Any),
            Type::Invalid => (Type::Invalid, Type::Invalid),
            Type::Map(key, value) => (Type::clone(key), Type::clone(value)),
            ty if ty.is_object() => (Type::String, self.common_field_type(ty)),
            _ => {
                let rule = "`range` takes a list, an object, or with at most one variable an int";
                (
                    Type::Invalid,
                    self.mismatch(&subject, rule, "to test one value, use `if` or `with`").ty,
                )
            }
        };
        let key = (bindings.len() > 1).then(|| self.local("key", key_type));
        let element = self.local("item", element_type);
        let in_loop = std::mem::replace(&mut self.frame.template.in_loop, true);
        let body = self.block(|body| {
            body.assume(&subject, true);
            body.frame.dot = Some(Bound::Local(element));
            for (binding, local) in bindings.iter().zip(key.into_iter().chain([element])) {
                let value = Operand::Value(body.read(local, binding.name.span));
                if let Operand::Value(Expr { kind: Kind::Assign(local, value), .. }) =
                    body.bind(binding, value)
                {
                    body.write(Write::Assign(local, *value));
                }
            }
            body.nodes(source, &branch.body);
        });
        self.frame.template.in_loop = in_loop;
        let otherwise = self.block(|body| body.nodes(source, &branch.otherwise));
        self.write(Write::Range(Range { subject, key, element, body, otherwise }));
    }

    fn include(&mut self, source: Source, name: &Name, argument: Option<&syntax::Expr>) {
        let argument =
            argument.map_or(Operand::Value(Expr::null(name.span)), |it| self.operand(it));
        let symbol = |name: &Name| Symbol::new(SymbolKind::Component, &name.value).at(name.span);
        let Some((place, (declaration, nodes))) =
            source.defines.iter().enumerate().find(|it| it.1.0.value == name.value)
        else {
            let message = format!("this text defines no template `{}`", name.value);
            if self.declared.prompt_places.contains_key(name.value.as_str()) {
                let help = format!(
                    "insert the prompt component with `{{{{ .components.Prompts.{} }}}}`",
                    name.value
                );
                return self.report(Code::UnknownName, name.span, message, help);
            }
            let choices = |_: &Self| source.defines.iter().map(|(name, _)| symbol(name)).collect();
            return drop(self.unknown(
                Code::UnknownName,
                name,
                message,
                "defined templates",
                choices,
            ));
        };
        for mention in [name, declaration] {
            self.checker.report.mention(mention, || symbol(declaration));
        }
        // Inlining a define that is given a scope lets the names that it reads be checked.
        if matches!(argument, Operand::Scope(..)) && !self.frame.template.inlined.contains(&place) {
            self.count_inserted(source.text.span);
            self.frame.template.inlined.push(place);
            let writes = self.unit(source, nodes, argument);
            self.frame.template.inlined.pop();
            return writes.into_iter().for_each(|write| self.write(write));
        }
        let argument = self.value_of(argument);
        self.write(Write::Include(place, argument));
    }
}
