//! A whole plan.

use serde_json::{Map, Value, json};

use super::types::{SCALARS, Type};
use super::{Generator, Place, words};

/// A plan, and for the manifest its `lock`, its other `files`, the values of its `params` and the type of its `output`.
pub fn plan(seed: u64) -> (String, Value) {
    let mut generator = Generator::new(seed);
    generator.tools.locked = (seed % 2 == 1).then(Map::new);
    let mut plan = generator.components();
    if !seed.is_multiple_of(4) {
        let shared = format!("shared_{seed}.fml");
        let components = std::mem::replace(&mut plan, format!("import \"{shared}\"\n"));
        generator.files.insert(shared.clone(), components.into());
        generator.shared = Some(shared);
    }
    let mut params = generator.parameters(&mut plan);
    params.extend(generator.file_parameters(&mut plan));
    let mut vars = generator.names(12, words::is_identifier);
    for name in vars.split_off(9) {
        plan += &generator.var(&name, "-> ");
    }
    plan += &format!("system({})\n", json!(generator.template(1)));
    let voice = json!(generator.template(1));
    plan += &format!("components {{ prompt(\"voice\") {{ {voice} }} }}\n");
    plan += &generator.output_call(|ty, may_be_null| (ty, may_be_null));
    let mut after = String::new();
    for name in generator.names(3, |_| true) {
        plan += &generator.session(&name, &after, vars.split_off(vars.len() - 3));
        after = format!(", after={}", json!(name));
    }
    let components: Vec<Value> = generator.components.iter().map(|it| it.1.describe()).collect();
    let mut output = json!({ "fields": generator.outputs });
    if seed.is_multiple_of(3) {
        let (value, ty) = generator.typed_value();
        plan += &format!("return {{ all: $(context), one: $({value}) }}\n");
        output =
            json!({ "fields": { "all": { "type": output }, "one": { "type": ty.describe() } } });
    }
    plan += &generator.test(&params);
    match generator.shared.as_ref().filter(|_| seed.is_multiple_of(5)) {
        Some(shared) => {
            generator.files[shared] = format!(
                "{}{}",
                generator.files[shared].as_str().unwrap_or_default(),
                generator.tools.blocks
            )
            .into()
        }
        None => plan += &generator.tools.blocks,
    }
    (
        plan,
        json!({ "lock": generator.tools.lock(), "files": generator.files, "params": params, "components": components, "output": output }),
    )
}

fn scope(name: &str) -> Place {
    Place::named(name, Type::Any)
}

impl Generator {
    fn components(&mut self) -> String {
        let names = self.names(2, words::is_plain);
        self.components = names.into_iter().map(|name| (name, Type::Any)).collect();
        let declare = |place: usize| {
            let ty = self.object(2, place);
            let (name, fields) = (json!(self.components[place].0), self.spell(&ty));
            self.components[place].1 = ty;
            format!("schema({name}) {fields}\n")
        };
        format!("components {{\n{}}}\n", (0..2).map(declare).collect::<String>())
    }

    fn parameters(&mut self, plan: &mut String) -> Map<String, Value> {
        let mut params = Map::new();
        for name in self.names(5, |_| true) {
            let ty = self.ty(2, self.components.len());
            let value = self.value(&ty, 3);
            *plan += &self.notes(&ty);
            *plan += self.pick(&["", "", "", "# @secret\n", "# @env = FML_TEST_UNSET\n"]);
            let default = if self.one_in(3) { format!(", default={value}") } else { String::new() };
            *plan += &format!("parameter({}, type={}{default})\n", json!(name), self.spell(&ty));
            self.add_to_scope(scope("params").field(&name, ty, false), 2);
            if default.is_empty() {
                params.insert(name, value);
            }
        }
        params
    }

    /// A `set`, a call or a `run`, which is in scope from here on.
    fn var(&mut self, name: &str, arrow: &str) -> String {
        let scalar = self.pick(&SCALARS);
        let (statement, ty, may_be_null) = match (self.rng.usize(..6), self.place(|_| true)) {
            (0, Some(it)) => (format!("set {name} = $({})", it.expr), it.ty, it.may_be_null),
            (1, _) => (format!("set {name} = {}", json!(self.template(1))), Type::String, false),
            (2, _) => {
                let ty = scalar.list();
                (format!("set {name} = $({})", self.expression(&ty, 2)), ty, false)
            }
            (3, _) => (format!("set {name} = $({})", self.expression(&scalar, 2)), scalar, false),
            (4, _) if let Some(shared) = self.shared.clone() => {
                let (run, ty) = self.run(&shared, &format!("{arrow}{name}"));
                self.results.push((name.into(), ty.clone(), false));
                (run, ty, false)
            }
            _ => {
                let (call, ty, may_be_null) = self.call(name, &format!("{arrow}{name}"));
                self.results.push((name.into(), ty.clone(), may_be_null));
                (call, ty, may_be_null)
            }
        };
        self.add_to_scope(scope("vars").field(name, ty, may_be_null), 1);
        statement + "\n"
    }

    /// Sometimes a call whose result is a key of the output.
    fn output_call(&mut self, outside: impl Fn(Type, bool) -> (Type, bool)) -> String {
        if self.rng.bool() {
            return String::new();
        }
        let key = format!("fetched {}", self.outputs.len());
        let (call, ty, may_be_null) = self.call(&key, &format!("-> context:{}", json!(key)));
        let (ty, optional) = outside(ty, may_be_null);
        self.outputs.insert(key, json!({ "type": ty.describe(), "optional": optional }));
        call + "\n"
    }

    fn session(&mut self, name: &str, after: &str, vars: Vec<String>) -> String {
        let before = self.places.len();
        self.results.clear();
        let (mut arguments, mut notes) = (after.to_owned(), self.notes(&Type::Any));
        let is_gated = self.one_in(3);
        if is_gated {
            arguments += &format!(", expect={}", json!(self.expression(&Type::Bool, 2)));
        }
        let list = self.place(|it| it.ty.element().is_some()).filter(|_| self.rng.bool());
        if let Some(Place { expr, ty: Type::List(element), .. }) = &list {
            let items =
                if self.rng.bool() { expr.clone() } else { format!("reverse({expr} ?? [])") };
            arguments += &format!(", iterate={}", json!(items));
            self.add_to_scope(Place::named("index", Type::Int), 0);
            self.add_to_scope(Place::named("it", Type::clone(element)), 2);
        }
        let mut answer = self.ty(3, self.components.len());
        let (mut is_nullable, skips) = (list.is_none() && self.one_in(4), self.one_in(4));
        let (loops, returns) = (self.one_in(3), self.one_in(3));
        if loops {
            let rounds = match self.rng.bool() {
                true => "2".into(),
                false => format!("1 + abs({}) % 3", self.expression(&Type::Int, 1)),
            };
            arguments += &format!(", rounds={}", json!(rounds));
            self.add_to_scope(Place::named("iteration", Type::Int), 0);
        }
        if loops && !returns {
            self.add_to_scope(
                Place { may_be_null: true, ..Place::named("previous", answer.clone()) },
                2,
            );
        }
        let arrow = self.pick(&["-> ", "-> vars:"]);
        let mut body: String = vars.iter().map(|var| self.var(var, arrow)).collect();
        let schema = |this: &mut Self, ty: &Type, is_nullable| {
            let ty = if list.is_some() { ty.clone().list() } else { ty.clone() };
            format!("schema{} {}\n", if is_nullable { "?" } else { "" }, this.spell(&ty))
        };
        let reply = Place { may_be_null: is_nullable, ..Place::named("reply", answer.clone()) };
        let asks = !returns || self.rng.bool();
        if asks {
            body += &self.file_resource();
            body += &match self.rng.usize(..3) {
                0 if !after.is_empty() => "context true\n".into(),
                1 => format!("context {}\n", json!(self.template(1))),
                _ => format!("+ {{{{ .components.Prompts.voice }}}} {}\n", self.template(1)),
            };
            body += &format!("- Go. {}\n{}", self.template(2), schema(self, &answer, is_nullable));
        }
        if asks {
            notes += self.pick(&["", "# @stream\n"]);
            notes += self.pick(&[
                "",
                "",
                "# @temperature = 1\n# @seed = -7\n",
                "# @top_p = 0.25\n# @reasoning = none\n",
            ]);
        }
        if asks && self.one_in(3) {
            let condition = self.with(reply.clone(), |it| it.expression(&Type::Bool, 2));
            notes += &format!("# @assert = {condition} || true\n");
        }
        if returns {
            let statement;
            (statement, answer) =
                if asks { self.with(reply, Self::returns) } else { self.returns() };
            is_nullable = false;
            body += &statement;
            if !asks && self.rng.bool() {
                body += &schema(self, &answer, false);
            }
        }
        if loops {
            let last = Place { may_be_null: is_nullable, ..Place::named("answer", answer.clone()) };
            arguments +=
                &format!(", until={}", json!(self.with(last, |it| it.expression(&Type::Bool, 2))));
        }
        let output = if list.is_some() { answer.list() } else { answer };
        notes += if skips { "# @on_error = skip\n" } else { "" };

        // How later sessions see the result of a call. `Type` cannot say that an element may be null.
        let outside = |ty: Type, may_be_null: bool| match &list {
            Some(_) if skips || may_be_null => (Type::Any, is_gated),
            Some(_) => (ty.list(), is_gated),
            None => (ty, may_be_null || is_gated || skips),
        };
        body += &self.output_call(outside);
        self.places.truncate(before);
        for (name, ty, may_be_null) in std::mem::take(&mut self.results) {
            let (ty, may_be_null) = outside(ty, may_be_null);
            self.add_to_scope(scope("vars").field(&name, ty, may_be_null), 1);
        }
        // A dry run has no failure for `@on_error = skip` to skip.
        let expected = json!({ "type": output.describe(), "optional": is_gated || is_nullable });
        self.outputs.insert(name.into(), expected);
        // An item that was skipped is null in its list, which `Type` cannot say.
        let output = if skips && list.is_some() { Type::Any } else { output };
        self.add_to_scope(
            scope("context").field(name, output, is_gated || is_nullable || skips),
            2,
        );
        format!("\n{notes}session({}{arguments}) {{\n{body}}}\n", json!(name))
    }
}
