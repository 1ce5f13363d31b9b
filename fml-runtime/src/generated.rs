//! Everything that generated code names, which imports this module as `fml`. Not for other use.
//!
//! Users keep the modules that `fmlc emit` wrote, so what a release's generator named must stay.

pub use schemars::{self, JsonSchema};
pub use serde::{self, Deserialize, Serialize};
pub use serde_json::{self, Value as Any, json};

#[cfg(feature = "test")]
pub use crate::cli::test::run_tests;
#[cfg(all(feature = "cli", feature = "postgres"))]
pub use crate::durable::exporter::export_run;
pub use crate::effect::{Arguments, Blank, Warnings, constant, guarded};
pub use crate::error::{Error, Result};
pub use crate::file::File;
pub use crate::outline::*;
pub use crate::plan::{
    Awaited, Chat, Element, PerItem, Plan, ResultSchema, Run, Schedule, Slot, Step, Top, decode,
    rounds, typed,
};
#[cfg(feature = "test")]
pub use crate::plan::{Cell, Checks, FailedAssertion, Subject, Suite, Test};
#[cfg(any(feature = "cli", feature = "tools"))]
pub use crate::runtime::lister::list_tools;
pub use crate::schema::annotate::{annotated, for_items, schema};

#[cfg(feature = "test")]
pub use crate::tool::KnownTool;
pub use crate::tool::{ToolFuture, ToolOutput, typed_tool};

pub mod features;
pub use crate::__needs as needs;

#[cfg(feature = "regex")]
pub use crate::value::Pattern;
pub use crate::value::{
    Approval, At, Budget, Data, Fault, Json, Record, Value, View, expr, go, items, tagged,
};
pub use crate::{__members as members, __record as record, __union as union};
