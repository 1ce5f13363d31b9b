//! Outputs that are given, so that their sessions need not run.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::Signature;
use crate::error::{Error, Result};
use crate::schema::{Rules, conform_part};
use crate::secret::Secrets;
use crate::suggest::nearest;

/// Outputs by key, each of which fits its type.
#[derive(Default)]
pub(super) struct Given {
    outputs: Map<String, Value>,
    sessions: Vec<bool>,
}

impl Given {
    pub(super) fn check(plan: &Signature, given: &Value) -> Result<Self> {
        let Value::Object(mut outputs) = given.clone() else {
            return Err(Error::configuration("the given outputs must be a JSON object, by key"));
        };
        let (keys, schema) = (plan.outline.outputs, plan.sessions_schema());
        let mut sessions = vec![false; plan.outline.sessions.len()];
        for (key, value) in &mut outputs {
            let output = keys.iter().find(|output| output.key == key);
            let output = output.ok_or_else(|| unknown(plan, key))?;
            conform_part(&schema, &schema["properties"][key], key, value, Rules::Input).map_err(
                |why| Error::configuration(format!("a given output does not fit: {why}")),
            )?;
            if let Some(given) = output.session.and_then(|number| sessions.get_mut(number)) {
                *given = true;
            }
        }
        let given = Self { outputs, sessions };
        for output in keys.iter().filter(|output| given.get(output.key).is_none()) {
            if let Some(session) = output.session.filter(|number| given.covers(*number)) {
                let (key, name) = (output.key, plan.outline.sessions[session].name);
                let message = format!("only some outputs of the session `{name}` are given");
                return Err(Error::configuration(message).with_hint(format!("give `{key}` too")));
            }
        }
        Ok(given)
    }

    /// With secrets put back, since a failed run shows its finished outputs without them.
    pub(super) fn unmasked(self: &Arc<Self>, secrets: &Secrets) -> Arc<Self> {
        if secrets.is_empty() {
            return Arc::clone(self);
        }
        let mut outputs = self.outputs.clone();
        outputs.values_mut().for_each(|output| secrets.unmask_json(output));
        Arc::new(Self { outputs, sessions: self.sessions.clone() })
    }

    pub(super) fn get(&self, key: &str) -> Option<&Value> {
        self.outputs.get(key)
    }

    /// Whether a call or `run` in this session, or at the top with this output, is left out.
    pub(super) fn replaces(&self, session: Option<usize>, output: Option<&str>) -> bool {
        match session {
            Some(session) => self.covers(session),
            None => output.is_some_and(|key| self.get(key).is_some()),
        }
    }

    /// Whether the session does not run.
    pub(super) fn covers(&self, session: usize) -> bool {
        self.sessions.get(session) == Some(&true)
    }
}

fn unknown(plan: &Signature, key: &str) -> Error {
    let keys = || plan.outline.outputs.iter().map(|output| output.key);
    let hint = match nearest(key, keys()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("its outputs are: {}", keys().collect::<Vec<_>>().join(", ")),
    };
    Error::configuration(format!("`{key}` is given, but the plan has no such output"))
        .with_hint(hint)
}
