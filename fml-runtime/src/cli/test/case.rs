//! The inputs of each case, from the command line, the test and its row. All are checked here.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::flags::Chosen;
use crate::cli::files::Files;
use crate::effect::RunOptions;
use crate::error::{Audience, Error, Result};
use crate::file::holds_files;
use crate::outline::Outline;
use crate::plan::params::{Missing, settle};
use crate::plan::{Checks, Run, Subject};
use crate::runtime::Runtime;
use crate::schema::document;
use crate::secret::Secrets;
use crate::table::{self, CaseRow, Field, Wanted, read_cases};
use crate::tool::Stubs;

pub(super) struct Case {
    /// As in `row 3`; empty for a test with no `cases`.
    pub place: String,
    /// Its row as written, without secrets.
    pub shown: Map<String, Value>,
    /// What the test reads as `case`.
    pub cells: Value,
    /// With their defaults.
    pub params: Value,
    pub given: Value,
    pub stubs: Stubs,
    /// Those among its parameters, and the keys.
    pub secrets: Secrets,
    /// How many cases of the test have the same parameters, and come before it.
    pub rank: usize,
}

/// Makes the cases of any test.
pub(super) struct CaseReader<'a> {
    runtime: &'a Runtime,
    files: &'a Files,
    /// What inputs are evaluated in. It has no journal, and asks for nothing.
    run: Run,
}

impl<'a> CaseReader<'a> {
    pub(super) async fn new(runtime: &'a Runtime, files: &'a Files) -> Result<Self> {
        static NOTHING: Checks =
            Checks::new(&Outline::DEFAULT, |_, _, _| Box::pin(async { Ok(()) }));
        let bare = Runtime::builder().isolated().build()?;
        let (secrets, options) = (Secrets::default(), RunOptions::default());
        let run = bare.begin_test(&NOTHING.signature, &Value::Null, &secrets, options).await?;
        Ok(Self { runtime, files, run })
    }

    /// `flagged` are the parameters of the command line, which the test's own win over.
    pub(super) fn cases(&self, chosen: &Chosen, flagged: &Map<String, Value>) -> Result<Vec<Case>> {
        let rows = match chosen.cases() {
            Some(file) => rows(chosen, &file, flagged)?,
            None => vec![CaseRow::default()],
        };
        let (mut cases, mut ranks) = (Vec::new(), HashMap::new());
        for row in rows {
            let place = row.place.clone();
            let mut case =
                self.case(chosen, row, flagged).map_err(|it| chosen.blame(&place, it))?;
            let count = ranks.entry(case.params.clone()).or_insert(0);
            case.rank = std::mem::replace(count, *count + 1);
            cases.push(case);
        }
        Ok(cases)
    }

    fn case(&self, chosen: &Chosen, row: CaseRow, flagged: &Map<String, Value>) -> Result<Case> {
        let (test, plan, scope) = (chosen.test, chosen.plan(), self.runtime.own_scope());
        let CaseRow { place, mut shown, written, params: filled, cells } = row;
        let mut secrets = scope.keys.clone();
        for parameter in plan.outline.parameters.iter().filter(|it| it.secret) {
            filled.get(parameter.name).inspect(|value| secrets.add(parameter.name, value));
        }
        let publish = |error: Error, secrets: &Secrets| {
            error.published(plan.outline.file, secrets, Audience::CommandLine)
        };

        let mut cells = cells.into_iter();
        let cells = test.cells.iter().map(|cell| match cell.column {
            Some(_) => (cell.key, cells.next().unwrap_or_default()),
            None => (cell.key, written.clone().into()),
        });
        let subject = Subject { case: cells.collect(), ..Subject::default() };
        let mut inputs = (test.inputs)(&self.run, &subject).map_err(|it| publish(it, &secrets))?;
        let [mut own, own_given, stubs] = ["params", "given", "stubs"]
            .map(|key| inputs[key].as_object_mut().map(std::mem::take).unwrap_or_default());

        own.retain(|_, value| !value.is_null());
        own.extend(filled);
        let root = plan.params_schema();
        for (_, paths) in own.iter_mut().filter(|it| holds_files(root, &root["properties"][it.0])) {
            chosen.locate(paths);
        }
        let mut params = flagged.clone();
        params.extend(own);
        Files::add_variables(plan, &scope.env, &mut params);
        self.files.resolve(root, &mut params)?;
        let (mut params, more) = settle(plan, &scope.env, params.into(), Missing::Refused)
            .map_err(|error| publish(explain(error), &secrets))?;
        secrets.extend(&more);
        for parameter in plan.outline.parameters {
            if let Some(default) = root["properties"][parameter.name].get("default")
                && let Some(params) = params.as_object_mut()
            {
                params.entry(parameter.name).or_insert_with(|| default.clone());
            }
        }

        let mut given =
            self.runtime.given().and_then(Value::as_object).cloned().unwrap_or_default();
        given.extend(own_given);
        let given = given.into();
        plan.check_given(&given).map_err(|error| publish(error, &secrets))?;
        shown.values_mut().for_each(|value| secrets.mask_json(value));
        let stubs = Stubs { results: Arc::new(stubs), is_live: test.is_live };
        Ok(Case { place, shown, cells: subject.case, params, given, stubs, secrets, rank: 0 })
    }
}

fn rows(
    chosen: &Chosen,
    file: &std::path::Path,
    flagged: &Map<String, Value>,
) -> Result<Vec<CaseRow>> {
    let (test, plan, path) = (chosen.test, chosen.plan(), json!({ "type": "string" }));
    let (root, mut fields) = (plan.params_schema(), Vec::new());
    for field in table::fields(root, root) {
        let name = field.path[0];
        let own = test.params.iter().find(|it| it.0 == name);
        let is_file = holds_files(root, &root["properties"][name]);
        // What the test computes, it may compute from that very column.
        if own.is_some_and(|(_, is_computed)| *is_computed) || is_file && field.path.len() > 1 {
            continue;
        }
        fields.push(Field {
            is_required: field.is_required && own.is_none() && !flagged.contains_key(name),
            is_secret: plan.outline.parameters.iter().any(|it| it.name == name && it.secret),
            is_leaf: field.is_leaf || is_file,
            schemas: if is_file { vec![&path] } else { field.schemas },
            path: field.path,
        });
    }
    let wanted = test.cells.iter().filter_map(|cell| {
        Some(Wanted { column: cell.column?, schema: cell.schema.map(document) })
    });
    read_cases(file, root, &fields, &wanted.collect::<Vec<_>>()).map_err(|it| chosen.blame("", it))
}

fn explain(error: Error) -> Error {
    match error.hint() {
        Some(_) => error,
        None => error.with_hint(
            "a parameter comes from the test's `params { … }`, or from a column of its cases",
        ),
    }
}

impl Chosen {
    /// Says which test, and which of its cases, an error is about.
    pub(super) fn blame(&self, place: &str, error: Error) -> Error {
        let cases = self.cases().filter(|_| !place.is_empty());
        let case = cases.map(|file| format!("{}, {place}: ", file.display())).unwrap_or_default();
        let (path, line, name) = (self.path.display(), self.test.line, self.test.name);
        let message = format!("{path}:{line}: test `{name}`: {case}{}", error.headline());
        error.hint().into_iter().fold(Error::new(error.kind(), message), Error::with_hint)
    }

    /// Makes the paths of a parameter's files start from the plan's folder.
    fn locate(&self, paths: &mut Value) {
        match paths {
            Value::String(path) => *path = self.beside(path).to_string_lossy().into_owned(),
            Value::Array(all) => all.iter_mut().for_each(|path| self.locate(path)),
            _ => {}
        }
    }
}
