//! Valid plans, made at random from a seed, with awkward names, nested types and nested expressions.
//!
//! Nothing that is made here can fail at run time, whatever the data: there is no bare index, no
//! unguarded null and no arithmetic that grows.

mod calls;
mod compose;
mod expressions;
mod files;
mod plan;
mod templates;
mod tests;
mod types;
mod words;

use fastrand::Rng;
use serde_json::{Map, Value, json};

pub use plan::plan;
use types::Type;

/// A value that can be read, in both languages' spelling.
#[derive(Clone)]
struct Place {
    /// Empty where the language cannot reach it.
    expr: String,
    template: String,
    ty: Type,
    may_be_null: bool,
}

struct Generator {
    rng: Rng,
    /// What is in scope.
    places: Vec<Place>,
    /// The fields of each schema component.
    components: Vec<(String, Type)>,
    /// Counts variables, to keep their names apart.
    variables: usize,
    /// The fields that the plan's output must have.
    outputs: Map<String, Value>,
    tools: calls::Tools,
    /// Whether the plan has the parameters of `files.rs`.
    takes_files: bool,
    /// The other files, by their paths from the plan.
    files: Map<String, Value>,
    /// The `import` that gives the components, unless they stand in the plan.
    shared: Option<String>,
    /// The vars that the calls of the current session give, with their types and whether they may be null.
    results: Vec<(String, Type, bool)>,
}

impl Generator {
    fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            places: Vec::new(),
            components: Vec::new(),
            variables: 0,
            outputs: Map::new(),
            tools: calls::Tools::default(),
            takes_files: false,
            files: Map::new(),
            shared: None,
            results: Vec::new(),
        }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.rng.usize(..odds) == 0
    }

    /// Adds a value and its nested fields.
    fn add_to_scope(&mut self, place: Place, depth: usize) {
        for field in self.fields(&place.ty).into_iter().filter(|_| depth > 0) {
            let inner = place.field(&field.name, field.ty, field.optional);
            self.add_to_scope(inner, depth - 1);
        }
        self.places.push(place);
    }

    /// Makes something with one more value in scope.
    fn with<T>(&mut self, place: Place, make: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.places.len();
        self.add_to_scope(place, 2);
        let made = make(self);
        self.places.truncate(before);
        made
    }

    /// One of the places that fit, biased to the nearest.
    fn place(&mut self, fits: impl Fn(&Place) -> bool) -> Option<Place> {
        let fitting: Vec<Place> = self.places.iter().filter(|it| fits(it)).cloned().collect();
        let nearest = if self.rng.bool() { fitting.len().saturating_sub(3) } else { 0 };
        (!fitting.is_empty()).then(|| self.pick(&fitting[nearest..]))
    }
}

impl Place {
    fn named(name: &str, ty: Type) -> Self {
        Self { expr: name.into(), template: format!("$.{name}"), ty, may_be_null: false }
    }

    /// A variable of either language.
    fn variable(name: &str, ty: Type) -> Self {
        Self { expr: name.into(), template: name.into(), ty, may_be_null: false }
    }

    fn field(&self, name: &str, ty: Type, optional: bool) -> Self {
        let (of, key) = (self, json!(name));
        let (expr, template) = match words::is_plain(name) {
            true => (format!("{}.{name}", of.expr), format!("{}.{name}", of.template)),
            false => (format!("{}[{key}]", of.expr), format!("(index {} {key})", of.template)),
        };
        Self { expr, template, ty, may_be_null: of.may_be_null || optional }
    }
}

/// Templates and expressions over the parameters of `cases/scope.fml`.
pub fn cases(seed: u64) -> Vec<Value> {
    let mut generator = Generator::new(seed);
    generator.add_to_scope(Place::named("params", types::of_scope()), 3);
    generator.places.pop();
    let mut case = |number| match number % 2 {
        0 => json!({ "expr": generator.any_expression(4) }),
        _ => json!({ "template": generator.template(3) }),
    };
    (0..8).map(&mut case).collect()
}
