//! What a `resource` reads: a path, or a value of the type `file`.

use std::collections::HashSet;

use super::Body;
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::Text;
use crate::typed::{Expr, Kind, Type, Write};

impl Body<'_, '_> {
    pub(super) fn resource_path(&mut self, written: &Text) -> Expr {
        let path = self.template(written);
        if path.literal().is_some_and(|path| path.trim().is_empty()) {
            let help = "name a file between the quotes";
            self.report(Code::BadArgument, written.span, "this path is empty", help);
        }
        if let Kind::Template(template) = &path.kind
            && let [Write::Print(value)] = template.writes.as_slice()
            && self.checker.types.is_file(value.ty.innermost())
        {
            let is_of_this =
                |it: &mut Diagnostic| it.code == Code::PrintedStructure && it.span == value.span;
            self.checker.report.diagnostics.pop_if(is_of_this);
            let name = self.checker.report.text(value.span).trim_start_matches(['$', '.']);
            let message = format!("{} is a file, not a path", self.quote(value.span));
            self.report(
                Code::Mismatch,
                written.span,
                message,
                format!("write `resource $({name})`"),
            );
        }
        path
    }

    /// A model can be shown several files, but a variable `is_kept` for only one.
    pub(super) fn resource_file(&mut self, written: &Text, is_kept: bool) -> Expr {
        let file = self.bare_expression(written, "$(…)");
        let types = &self.checker.types;
        let is_list = file.ty.element().is_some_and(|it| types.is_file(it));
        let help = match &file.ty {
            Type::Invalid => return file,
            _ if is_list && is_kept => "read each in a session that iterates over them",
            ty if is_list || types.is_file(ty) => {
                if ty.is_optional() {
                    let message = format!(
                        "{} may be null, and `resource` needs a file",
                        self.quote(file.span)
                    );
                    let help = "guard it with an `expect`, or give a fallback with `??`";
                    self.report(Code::MaybeNull, file.span, message, help);
                }
                return file;
            }
            ty if ty.is_text() => {
                "for a path, write a template in quotes, as in `resource \"{{ .it }}\"`"
            }
            _ => "give the parameter `type=file` or `type=file[]`",
        };
        let message = format!(
            "`resource` takes a `file` here, and {} is `{}`",
            self.quote(file.span),
            self.show(&file.ty)
        );
        self.report(Code::Mismatch, file.span, message, help);
        file
    }

    /// A tool or a script would get nothing that it could read.
    pub(super) fn refuse_files(&mut self, arguments: &Expr) {
        let Kind::Object(fields) = &arguments.kind else { return };
        for (_, value) in fields {
            if self.holds_file(&value.ty) {
                let message = format!(
                    "a call cannot take a file, and {} is `{}`",
                    self.quote(value.span),
                    self.show(&value.ty)
                );
                let help =
                    "pass its `.name`, or its text: read that with `resource $(…) -> vars:text`";
                self.report(Code::ToolArgument, value.span, message, help);
            }
        }
    }

    fn holds_file(&self, ty: &Type) -> bool {
        let (types, mut pending, mut seen) = (&self.checker.types, vec![ty], HashSet::new());
        while let Some(ty) = pending.pop().map(Type::innermost) {
            match ty {
                _ if types.is_file(ty) => return true,
                Type::Map(_, value) => pending.push(value),
                Type::Struct(id) if !seen.insert(*id) => {}
                _ => pending.extend(types.fields(ty).into_iter().flatten().map(|it| &it.ty)),
            }
        }
        false
    }
}
