//! Reading a resource.

use serde::Serialize;
use serde_json::Value;

use super::sequence::{Deadline, before};
use super::tool::hash_of_transformers;
use super::{Effect, Receipt, Site};
use crate::error::Result;
use crate::model::Part;
use crate::record::EffectKind;
use crate::record::payload::{FileRequest, Reader};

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

    fn kind(&self) -> EffectKind {
        EffectKind::File
    }

    fn request(&self, site: Site<'_>) -> impl Serialize {
        request(site, self.path, Reader::Model)
    }

    async fn run_live(self, site: Site<'_>, _: &mut Receipt) -> Result<Part> {
        before(self.deadline, site.tools().resource(self.path, site.is_computed(self.path))).await
    }
}

impl Effect for Read<'_> {
    type Outcome = Value;

    fn kind(&self) -> EffectKind {
        EffectKind::File
    }

    fn request(&self, site: Site<'_>) -> impl Serialize {
        request(site, self.path, Reader::Vars)
    }

    async fn run_live(self, site: Site<'_>, _: &mut Receipt) -> Result<Value> {
        before(self.deadline, site.tools().read(self.path, site.is_computed(self.path))).await
    }
}

fn request<'a>(site: Site<'_>, path: &'a str, reader: Reader) -> FileRequest<'a> {
    let transformers = hash_of_transformers(site.tools().transformers_on(path));
    FileRequest { path: path.into(), reader, transformers }
}
