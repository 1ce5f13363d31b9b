//! A `test` block.

use serde_json::{Map, Value, json};

use super::types::{SCALARS, Type};
use super::{Generator, Place};

impl Generator {
    /// A test over what is in scope at the end of the plan.
    pub(super) fn test(&mut self, params: &Map<String, Value>) -> String {
        self.places.retain(|place| !place.expr.starts_with("vars"));
        let params = params.iter().map(|(name, value)| match name.as_str() {
            "one_file" | "all_files" => format!("{name} = \"a path\"\n"),
            _ => format!("{} = {value}\n", json!(name)),
        });
        let mut body = format!("params {{\n{}}}\n", params.collect::<String>());
        let stub = self.pick(&SCALARS);
        body += &format!("stub(\"never called\", [{}, $(case.stub)])\n", self.value(&stub, 1));
        for column in ["expected", "case", "assert"] {
            let ty = self.pick(&SCALARS);
            body += &format!("assert $({} == case.{column})\n", self.expression(&ty, 0));
            self.add_to_scope(Place::named("case", Type::Any).field(column, ty, false), 0);
            body += &format!("assert $({})\n", self.expression(&Type::Bool, 2));
        }
        if let Some(shared) = self.shared.clone() {
            let (run, ty) = self.run(&shared, "-> vars:verdict");
            self.add_to_scope(Place::named("vars", Type::Any).field("verdict", ty, false), 1);
            body += &format!("{run}\nassert $({})\n", self.expression(&Type::Bool, 2));
        }
        format!("\ntest(\"random\", cases=\"cases.csv\", pass=0.5) {{\n{body}}}\n")
    }
}
