//! Lints: text that is legal but very likely not what its author meant.

use super::{Body, Phase};
use crate::check::Symbol;
use crate::check::declare::Parts;
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::ast::Name;
use crate::syntax::{Span, Text};
use crate::typed::{Expr, Kind, Statement, Write};

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Body<'_, '_> {
    /// Reports `a.b-c` where `b-c` is one of the choices, and tells whether it did.
    pub(super) fn report_dashed_name(&mut self, name: &Name, choices: &[Symbol]) -> bool {
        let rest = self.checker.report.rest(name.span.start).trim_start_matches('.');
        let is_written = |choice: &&str| {
            choice.strip_prefix(&name.value).is_some_and(|tail| tail.starts_with('-'))
                && rest
                    .strip_prefix(choice)
                    .is_some_and(|tail| !tail.starts_with(is_word_character))
        };
        let Some(meant) =
            choices.iter().map(|it| it.name.as_str()).filter(is_written).max_by_key(|it| it.len())
        else {
            return false;
        };
        let start = name.span.end.saturating_sub(name.value.len());
        let span = Span::new(start, start + meant.len());
        let message = format!("the dash in `{meant}` is read as a subtraction");
        let diagnostic = Diagnostic::new(Code::UnknownName, span, message)
            .help(format!("write `['{meant}']` in place of `.{meant}`"))
            .fix(Span::new(start.saturating_sub(1), span.end), format!("['{meant}']"));
        self.checker.report.push_final(diagnostic);
        true
    }

    /// Refuses `$(params.x)` in a piece of a template's text, which starts at `offset`.
    pub(super) fn refuse_expr_in_text(&mut self, whole: &Text, piece: &str, offset: usize) {
        for (at, opening) in piece.match_indices("$(") {
            let inside = piece[at + opening.len()..].trim_start();
            let word = &inside[..inside.find(|c| !is_word_character(c)).unwrap_or(inside.len())];
            if !matches!(word, "params" | "vars" | "context" | "it")
                && !self.late_names().contains(&word)
            {
                continue;
            }
            let path = &inside
                [..inside.find(|c| !is_word_character(c) && c != '.').unwrap_or(inside.len())];
            let end = piece.len() - inside.len() + path.len();
            let end = end + usize::from(piece[end..].starts_with(')'));
            let help = if self.phase == Phase::Prompts {
                format!(
                    "write `{{{{ .{path} }}}}`, or `{{{{ json .{path} }}}}` for a list or an object"
                )
            } else {
                format!(
                    "take the quotes off to pass the value itself, or write `{{{{ json .{path} }}}}` for it as text"
                )
            };
            self.report(
                Code::WrongLanguage,
                whole.locate(offset + at, offset + end),
                "`$(…)` is not evaluated inside text",
                help,
            );
        }
    }

    /// The error for a bare expression that does not parse because of a wrapper.
    pub(super) fn wrapper_error(&self, text: &Text, place: &str) -> Option<Diagnostic> {
        let (at, opening) =
            ["$(", "{{"].into_iter().filter_map(|it| Some((text.value.find(it)?, it))).min()?;
        let message = format!("`{place}` takes a bare expression, with no `{opening}` around it");
        let diagnostic =
            Diagnostic::new(Code::WrongLanguage, text.locate(at, at + opening.len()), message);
        let whole = text.value.trim();
        let inner = whole
            .strip_prefix(opening)
            .and_then(|it| it.strip_suffix(if opening == "$(" { ")" } else { "}}" }));
        Some(
            match inner
                .map(|it| it.trim().trim_start_matches('.'))
                .filter(|it| !it.contains(opening))
            {
                Some(inner) if !inner.contains('"') => diagnostic
                    .help(format!("write just `{inner}`"))
                    .fix(text.locate(0, text.value.len()), inner),
                _ => diagnostic
                    .help("write the names as they are, as in `len(context.load.items) > 0`"),
            },
        )
    }

    /// Refuses a call's argument that is nothing but a printed list or object.
    pub(super) fn refuse_structure_as_text(&mut self, argument: &Expr) {
        let Kind::Template(template) = &argument.kind else { return };
        let [Write::Print(value)] = template.writes.as_slice() else { return };
        if !value.ty.is_structure() {
            return;
        }
        self.checker
            .report
            .diagnostics
            .pop_if(|it| it.code == Code::PrintedStructure && it.span == value.span);
        let message = format!(
            "this argument would be text, where {} is `{}`",
            self.quote(value.span),
            self.show(&value.ty)
        );
        let diagnostic = Diagnostic::new(Code::StructureAsText, argument.span, message);
        let path = self.checker.report.text(value.span).strip_prefix('.');
        self.checker
            .report
            .push(match path.filter(|path| path.chars().all(|c| is_word_character(c) || c == '.')) {
            Some(path) => diagnostic
                .help(format!(
                    "write `$({path})` to pass the value itself, or add `| json` to pass it as text"
                ))
                .fix(argument.span, format!("$({path})")),
            None => diagnostic
                .help("use `$(…)` to pass the value itself, or add `| json` to pass it as text"),
        });
    }

    /// Warns where a prompt prints a call's result that the model is shown anyway.
    pub(super) fn check_shown_twice(&mut self, printed: &Expr) {
        let value = match &printed.kind {
            Kind::Json(inner) => inner,
            _ => printed,
        };
        let Kind::Local(local) = value.kind else { return };
        let shows_it = |it: &Statement| matches!(it, Statement::Call(call) if call.shown && call.result == local);
        if self.phase == Phase::Prompts && self.statements.iter().any(shows_it) {
            let name = &self.locals[local.0].name;
            let message = format!("the model gets `{name}` twice: from its call, and here");
            let help =
                format!("write `-> vars:{name}` on the call, so that only this text shows it");
            self.report(Code::ShownTwice, value.span, message, help);
        }
    }

    /// Reports an empty prompt, and statements that a prompt has taken in as its text.
    pub(super) fn check_prompt_text(&mut self, prompt: &Text, parts: &Parts) {
        if prompt.value.is_empty() {
            let help = "write its text after the marker, or on the lines below, indented deeper";
            return self.report(Code::PromptCount, prompt.span, "this prompt is empty", help);
        }
        let mut offset = 0;
        for line in prompt.value.split_inclusive('\n') {
            let start = match line.find("schema {") {
                Some(at) if offset == 0 && line.trim_end().ends_with(['{', '}', ']']) => at,
                _ => line.len() - line.trim_start().len(),
            };
            let keyword =
                statement_keyword(line[start..].trim_end()).filter(|_| offset + start > 0);
            if let Some(keyword) = keyword.filter(|&it| it != "schema" || parts.schemas.is_empty())
            {
                self.report(
                    Code::SwallowedStatement,
                    prompt.locate(offset + start, offset + start + keyword.len()),
                    format!("this `{keyword}` is part of the prompt's text"),
                    "put it on a line of its own, indented no deeper than the prompt's `-` or `+`",
                );
            }
            offset += line.len();
        }
    }
}

/// The keyword, if the line is written just as one of a session's statements is.
fn statement_keyword(line: &str) -> Option<&str> {
    let (keyword, rest) = line.split_at(line.find(|c| !is_word_character(c))?);
    let rest = rest.trim_start();
    let words: Vec<&str> = rest.split_whitespace().take(4).collect();
    let fits = match (keyword, words.as_slice()) {
        ("schema", _) => {
            let ty = rest.trim_start_matches(['?', ' ']);
            ty.starts_with(['{', '$'])
                || matches!(
                    ty.trim_end_matches(['[', ']']),
                    "string" | "int" | "float" | "bool" | "any"
                )
        }
        ("context", ["true" | "false"]) => true,
        ("resource", _) if rest.starts_with("$(") && rest.ends_with(')') => true,
        ("context" | "resource", _) => {
            rest.len() > 1 && rest.starts_with('"') && rest.ends_with('"')
        }
        (
            "use",
            ["search"]
            | ["mcp" | "collection" | "function", _]
            | ["mcp" | "collection", _, "{", ..],
        ) => true,
        ("call", _) => rest.starts_with("(\""),
        ("set", [_, "=", ..]) => true,
        ("run", _) => rest.starts_with("(\"") && rest.contains(".fml\""),
        ("return", _) => rest.starts_with(['$', '{']) && rest.contains("$(reply"),
        _ => false,
    };
    fits.then_some(keyword)
}
