//! Reading a resource.

use serde_json::{Value, json};

use super::sequence::{Deadline, before};
use super::tool::with_transformers;
use super::{Effect, Receipt, Site};
use crate::error::Result;
use crate::journal::Kind;
use crate::model::Part;

/// For a model.
pub(super) struct Show<'a> {
    pub path: &'a str,
    pub deadline: Option<Deadline>,
}

/// For a variable.
pub(super) struct Read<'a> {
    pub path: &'a str,
    pub deadline: Option<Deadline>,
}

impl Effect for Show<'_> {
    type Outcome = Part;

    fn kind(&self) -> Kind {
        Kind::File
    }

    fn describe(&self, site: Site<'_>) -> Value {
        describe(site, self.path, "model")
    }

    async fn happen(self, site: Site<'_>, _: &mut Receipt) -> Result<Part> {
        before(self.deadline, site.tools().resource(self.path, site.is_computed(self.path))).await
    }
}

impl Effect for Read<'_> {
    type Outcome = Value;

    fn kind(&self) -> Kind {
        Kind::File
    }

    fn describe(&self, site: Site<'_>) -> Value {
        describe(site, self.path, "vars")
    }

    async fn happen(self, site: Site<'_>, _: &mut Receipt) -> Result<Value> {
        before(self.deadline, site.tools().read(self.path, site.is_computed(self.path))).await
    }
}

fn describe(site: Site<'_>, path: &str, reader: &str) -> Value {
    with_transformers(json!({ "path": path, "for": reader }), site.tools().transformers_on(path))
}
