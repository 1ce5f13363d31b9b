//! The slots of call results, as far as the scheduler needs them: to fill those of given
//! sessions, and to report the outputs of a run that failed.

use std::collections::HashMap;

use serde_json::Value;

use super::{Awaited, Run};
use crate::effect::EventKind;
use crate::error::{Error, Result};

#[derive(Default)]
pub(super) struct ResultSlots<'a> {
    /// By the `x` of `-> context:x`.
    pub outputs: HashMap<&'static str, &'a dyn Awaited>,
    pub vars: Vec<Var<'a>>,
}

/// A result that later sessions read from `vars`.
pub(super) struct Var<'a> {
    pub session: usize,
    pub name: &'static str,
    pub slot: &'a dyn Awaited,
    pub readers: &'static [usize],
}

impl ResultSlots<'_> {
    /// Fills the slots of the sessions that are given, before any other starts.
    pub(super) fn fill_given(&self, run: &Run) -> Result<()> {
        for (key, slot) in &self.outputs {
            let Some(value) = run.given.get(key) else { continue };
            // Null is also given for a session that was skipped, whose slot stays empty.
            slot.fill_from(value.clone())
                .or_else(|error| if value.is_null() { Ok(()) } else { Err(error) })?;
        }
        for Var { session, name, slot, readers } in
            self.vars.iter().filter(|var| run.given.covers(var.session))
        {
            let Some(&reader) = readers.iter().find(|&&reader| !run.given.covers(reader)) else {
                continue;
            };
            if slot.fill_from(Value::Null).is_err() {
                let [given, reader] = [*session, reader]
                    .map(|it| run.outline().sessions.get(it).map_or("return", |it| it.name));
                let message = format!(
                    "the session `{given}` is given, so `{reader}` would have no `vars.{name}`"
                );
                let hint = format!(
                    "let `{given}` run, with --journal to reuse its calls, or keep the result with `-> context:{name}` and give that too"
                );
                return Err(Error::configuration(message).with_hint(hint));
            }
            run.warn_of_null_var(*session, name);
        }
        Ok(())
    }
}

impl Run {
    /// For a result of a session that is given, and so has made no call.
    pub(super) fn warn_of_null_var(&self, session: usize, name: &str) {
        let message = &format!("`vars.{name}` is null, because this session is given");
        self.site(session).emit(EventKind::Warning { message });
    }
}
