//! Inner plans, and what a session or a plan returns.

use serde_json::json;

use super::types::{Field, SCALARS, Type};
use super::{Generator, Place, words};

impl Generator {
    /// A `run` of a new plan, and the type of its output. `shared` is the file of the components.
    pub(super) fn run(&mut self, shared: &str, destination: &str) -> (String, Type) {
        let path = format!(
            "{shared}.steps/{} {}.fml",
            self.names(1, words::is_plain)[0],
            self.files.len()
        );
        let mut plan = format!("import \"../{shared}\"\n");
        let (mut arguments, mut parameters) = (String::new(), Vec::new());
        for name in self.names(2, |_| true) {
            let (value, ty) = self.typed_value();
            arguments += &format!("{} = $({value})\n", json!(name));
            plan += &format!("parameter({}, type={})\n", json!(name), self.spell(&ty));
            parameters.push(Place::named("params", Type::Any).field(&name, ty, false));
        }
        let outer = std::mem::take(&mut self.places);
        parameters.into_iter().for_each(|place| self.add_to_scope(place, 2));
        let (name, answer) = (self.names(1, |_| true).remove(0), self.ty(2, self.components.len()));
        plan += &format!(
            "session({}) {{\n- Go. {}\nschema {}\n}}\n",
            json!(name),
            self.template(1),
            self.spell(&answer)
        );
        self.add_to_scope(
            Place::named("context", Type::Any).field(&name, answer.clone(), false),
            2,
        );
        let mut output = Type::Object(vec![Field { name, ty: answer, optional: false }]);
        if self.rng.bool() {
            let statement;
            (statement, output) = self.returns();
            plan += &statement;
        }
        self.places = outer;
        self.files.insert(path.clone(), plan.into());
        (format!("run({}) {destination} {{\n{arguments}}}", json!(path)), output)
    }

    /// An expression that is never null, and its type.
    pub(super) fn typed_value(&mut self) -> (String, Type) {
        let scalar = self.pick(&SCALARS);
        match self.place(|it| !it.may_be_null && it.ty != Type::Any).filter(|_| self.rng.bool()) {
            Some(place) => (place.expr, place.ty),
            None => (self.expression(&scalar, 2), scalar),
        }
    }

    /// A `return`, and the type that is inferred for it.
    pub(super) fn returns(&mut self) -> (String, Type) {
        if self.one_in(3) {
            let (value, ty) = self.typed_value();
            return (format!("return $({value})\n"), ty);
        }
        let (mut entries, mut fields) = (String::new(), Vec::new());
        for name in self.names(3, |_| true) {
            let (value, ty, optional) = match self.place(|_| true).filter(|_| self.rng.bool()) {
                Some(Place { expr, ty: Type::List(element), may_be_null: false, .. }) => {
                    (format!("filter({expr}, #index < 9)"), element.list(), false)
                }
                Some(place) => (place.expr, place.ty, true),
                None => {
                    let (value, ty) = self.typed_value();
                    (value, ty, false)
                }
            };
            entries += &format!("{}: $({value})\n", json!(name));
            fields.push(Field { name, ty, optional });
        }
        (format!("return {{\n{entries}}}\n"), Type::Object(fields))
    }
}
