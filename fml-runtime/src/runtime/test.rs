//! The scopes that tests run in, and starting a run there.

use std::sync::Arc;

use serde_json::Value;

use super::{Builder, Runtime};
use crate::effect::{Responder, RunOptions, Scope};
use crate::error::Result;
use crate::plan::{Prepared, Run, Signature};
use crate::secret::Secrets;
use crate::tool::Stubbing;

impl Runtime {
    /// Starts a scope that shares this runtime's journal, as no other may, and is given no outputs.
    pub(crate) fn test_scope(&self, stubbing: Stubbing) -> Builder {
        let mut builder = self.scope();
        builder.inherited.settings.stubbing = Some(stubbing);
        builder.inherited.given = None;
        if let Responder::Journal { journal, refresh } = &self.0.scope.responder {
            (builder.own.opened, builder.own.refresh) = (Some(Arc::clone(journal)), *refresh);
        }
        builder
    }

    /// The outputs that its builder was given.
    pub(crate) fn given(&self) -> Option<&Value> {
        self.0.inherited.given.as_deref()
    }

    pub(crate) fn own_scope(&self) -> &Scope {
        &self.0.scope
    }

    pub(crate) async fn prepare_test(&self, plan: &'static Signature) -> Result<Arc<Prepared>> {
        self.prepare(plan, &self.0.scope.keys).await
    }

    /// The journal knows the run by `identity`, as it knows another by its parameters.
    pub(crate) async fn begin_test(
        &self,
        plan: &'static Signature,
        identity: &Value,
        secrets: &Secrets,
        options: RunOptions,
    ) -> Result<Run> {
        let prepared = self.prepare(plan, secrets).await?;
        Run::begin(&self.0.scope, (plan, prepared), identity, secrets.clone(), options).await
    }
}
