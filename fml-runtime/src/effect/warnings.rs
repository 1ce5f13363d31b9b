//! The warnings that a plan's templates and expressions give as they run.

use std::fmt::Display;

use super::{EventKind, Responder, Site};
use crate::lock;
use crate::value::{Value, expr};

/// How many of an object's fields a warning names.
const MAX_LISTED: usize = 30;

/// What is warned of once, by its line and column in the plan.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Place {
    Field(u32, u32),
    Value(u32),
    Session(u32),
}

/// Gives the warnings of one session, or of the top level.
#[derive(Clone, Copy)]
pub struct Warnings<'a>(Site<'a>);

/// What stands for a value that a dry run cannot compute.
pub trait Blank {
    /// Null, or the nearest that the type has.
    const BLANK: Self;
}

impl Blank for () {
    const BLANK: Self = ();
}

impl Blank for bool {
    const BLANK: Self = false;
}

/// As a placeholder's numbers are.
impl Blank for i64 {
    const BLANK: Self = 1;
}

impl<T> Blank for Option<T> {
    const BLANK: Self = None;
}

impl Blank for serde_json::Value {
    const BLANK: Self = Self::Null;
}

impl Blank for Value<'_> {
    const BLANK: Self = Self::Null;
}

impl<'a> Warnings<'a> {
    pub(crate) fn new(site: Site<'a>) -> Self {
        Self(site)
    }

    /// Gives `of` back, with a warning if it is an object that lacks the field.
    pub fn expect_field<'v>(
        self,
        of: Value<'v>,
        name: &str,
        (line, column): (u32, u32),
    ) -> Value<'v> {
        if matches!(of, Value::Object(_)) && expr::is_in(name.into(), of.clone()) == Ok(false) {
            self.once(Place::Field(line, column), || {
                format!("the object has no field `{name}`, so that is null; {}", fields(&of))
            });
        }
        of
    }

    /// In a dry run, turns the failure of something that needs a call's result into a warning.
    pub fn recover<T: Blank, E: Display>(self, result: Result<T, E>, line: u32) -> Result<T, E> {
        match result {
            Err(cause) if self.makes_no_calls() => {
                self.once(Place::Value(line), || {
                    let cause = cause.to_string();
                    format!(
                        "a dry run makes no call, so it cannot show this value: {}",
                        cause.lines().next().unwrap_or_default()
                    )
                });
                Ok(T::BLANK)
            }
            result => result,
        }
    }

    /// In a dry run, says that an `expect` or `iterate` which needs a call's result left nothing to do.
    pub fn session_not_shown(self, line: u32) {
        // In a test, the result may have been a stub's.
        if self.makes_no_calls() && !self.0.run.scope.settings.is_test() {
            let message = "a dry run makes no call, so it cannot show this session, which runs only on a call's result";
            self.once(Place::Session(line), || message.to_owned());
        }
    }

    fn makes_no_calls(self) -> bool {
        matches!(self.0.run.scope.responder, Responder::Dry)
    }

    fn once(self, place: Place, message: impl FnOnce() -> String) {
        let (Place::Field(line, _) | Place::Value(line) | Place::Session(line)) = place;
        if lock(&self.0.run.setup.warned).insert(place) {
            let message = &format!("{}:{line}: {}", self.0.run.outline.file, message());
            self.0.emit(EventKind::Warning { message });
        }
    }
}

fn fields(object: &Value<'_>) -> String {
    let keys = expr::keys(object.clone()).and_then(|keys| keys.to_any()).unwrap_or_default();
    let keys = keys.as_array().map_or(&[][..], Vec::as_slice);
    let listed: Vec<String> = keys
        .iter()
        .take(MAX_LISTED)
        .filter_map(|key| Some(format!("`{}`", key.as_str()?)))
        .collect();
    match keys.len() {
        0 => "it has no fields".to_owned(),
        1..=MAX_LISTED => format!("its fields are {}", listed.join(", ")),
        all => format!("its fields are {} and {} more", listed.join(", "), all - MAX_LISTED),
    }
}
