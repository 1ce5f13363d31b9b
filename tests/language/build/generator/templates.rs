//! Templates, on one line.

use serde_json::json;

use super::types::Type;
use super::{Generator, Place};

impl Generator {
    pub(super) fn template(&mut self, depth: usize) -> String {
        let mut template = self.actions(depth, false);
        if self.one_in(4) {
            let name = json!(self.names(1, |_| true)[0]);
            let outer = std::mem::replace(&mut self.places, vec![Place::variable("$", Type::Any)]);
            let body = self.actions(1, false);
            self.places = outer;
            let argument = self.operand(1);
            template += &format!("{{{{ block {name} {argument} }}}}{body}{{{{ end }}}}");
        }
        template
    }

    fn actions(&mut self, depth: usize, in_loop: bool) -> String {
        let count = self.rng.usize(1..4);
        (0..count).map(|_| self.action(depth, in_loop)).collect()
    }

    fn action(&mut self, depth: usize, in_loop: bool) -> String {
        let (value, name) = (self.operand(2), format!("${}", self.variable()));
        let inner = depth.saturating_sub(1);
        match self.rng.usize(..if depth == 0 { 4 } else { 10 }) {
            0 => format!("{}.", self.text()),
            1 if let Some((tag, word, field)) = self.narrowing().filter(|_| self.rng.bool()) => {
                format!(
                    "{{{{ if eq {} {word} }}}}{{{{ json {} }}}}{{{{ end }}}}",
                    tag.template, field.template
                )
            }
            1 => format!("{{{{ json {value} }}}}"),
            2 if in_loop => {
                let exit = self.pick(&["break", "continue"]);
                format!("{{{{ if {value} }}}}{{{{ {exit} }}}}{{{{ end }}}}")
            }
            2 | 3 => format!("{{{{ {value} }}}}"),
            4 => {
                let (then, otherwise) =
                    (self.actions(inner, in_loop), self.otherwise(inner, in_loop));
                format!("{{{{ if {value} }}}}{then}{otherwise}{{{{ end }}}}")
            }
            5 => {
                let held = Place::variable(&name, Type::Any);
                let (other, rest) =
                    self.with(held, |it| (it.operand(1), it.actions(inner, in_loop)));
                format!(
                    "{{{{ {name} := {value} }}}}{rest}{{{{ {name} = {other} }}}}{{{{ json {name} }}}}"
                )
            }
            choice => {
                let is_loop = choice > 7;
                let Some(place) = self.place(|it| !is_loop || it.ty.element().is_some()) else {
                    return format!("{{{{ range 2 }}}}{}{{{{ end }}}}", self.actions(inner, true));
                };
                let (head, ty) = match place.ty.element().filter(|_| is_loop) {
                    Some(element) => (self.pick(&["range", "range $i,"]), element.clone()),
                    None => ("with", place.ty),
                };
                let in_body = in_loop || is_loop;
                let body = self.with(Place::variable(&name, ty), |it| it.actions(inner, in_body));
                let (subject, otherwise) = (place.template, self.otherwise(inner, false));
                format!("{{{{ {head} {name} := {subject} }}}}{body}{otherwise}{{{{ end }}}}")
            }
        }
    }

    fn otherwise(&mut self, depth: usize, in_loop: bool) -> String {
        match self.rng.bool() {
            true => format!("{{{{ else }}}}{}", self.actions(depth, in_loop)),
            false => String::new(),
        }
    }

    fn operand(&mut self, depth: usize) -> String {
        let Some(place) = self.place(|_| true).filter(|_| !self.one_in(8)) else {
            return self.pick(&["1", "-2.5", "true", "\"{}\"", "\"\"", "'a'"]).into();
        };
        let subject = place.template;
        let Some(depth) = depth.checked_sub(1).filter(|_| self.rng.bool()) else { return subject };
        let like = self.place(|it| it.ty == place.ty).map_or(subject.clone(), |it| it.template);
        match (self.rng.usize(..8), &place.ty) {
            (0, _) => format!("(or {subject} {})", self.operand(depth)),
            (1, _) => format!("(and {} {subject})", self.operand(depth)),
            (2, _) => format!("(not {})", self.operand(depth)),
            (3, _) => format!("({} | printf \"%v:%v\" {subject})", self.operand(depth)),
            (4, Type::String | Type::List(_)) => format!("(gt (len {subject}) 0)"),
            (_, Type::List(_) | Type::Object(_) | Type::Component(_) | Type::Union(_)) => {
                format!("(len {subject})")
            }
            (5, Type::Int | Type::Float | Type::String) => format!("(le {subject} {like})"),
            (6, Type::Enum(members)) => format!("(ne {subject} {})", json!(self.pick(members))),
            (_, Type::Any) => format!("(eq {subject} nil)"),
            _ => format!("(eq {subject} {like})"),
        }
    }
}
