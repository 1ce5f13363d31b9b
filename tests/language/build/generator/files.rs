//! Parameters of the type `file`, and the resources that read them.

use serde_json::{Map, Value, json};

use super::types::Type;
use super::{Generator, Place};

const FILES: [&str; 5] = [
    "params.one_file",
    "params.all_files",
    "reverse(params.all_files)",
    "filter(params.all_files, #.name != 'a.txt')",
    "first(params.all_files) ?? params.one_file",
];

impl Generator {
    /// Declares them in some plans, and gives their values.
    pub(super) fn file_parameters(&mut self, plan: &mut String) -> Map<String, Value> {
        self.takes_files = self.rng.bool();
        if !self.takes_files {
            return Map::new();
        }
        *plan += "parameter(\"one_file\", type=file)\n";
        *plan += self.pick(&["", "# @secret\n"]);
        *plan += "parameter(\"all_files\", type=file[], default=[])\n";
        let file = Place::named("params", Type::Any).field("one_file", Type::Any, false);
        self.add_to_scope(file.field("name", Type::String, false), 0);
        let file = |name| json!({ "name": name, "data": "aGk=" });
        let all = json!([file("a.txt"), file("b.md")]);
        Map::from_iter([("one_file".into(), file("é.txt")), ("all_files".into(), all)])
    }

    /// Sometimes a statement that shows files, or reads one.
    pub(super) fn file_resource(&mut self) -> String {
        match self.rng.usize(..3) {
            0 if self.takes_files => format!("resource $({})\n", self.pick(&FILES)),
            1 if self.takes_files => {
                self.variables += 1;
                let name = format!("file_text_{}", self.variables);
                let var = Place::named("vars", Type::Any).field(&name, Type::String, false);
                self.add_to_scope(var, 0);
                format!("resource $(params.one_file) -> vars:{name}\n")
            }
            _ => String::new(),
        }
    }
}
