//! Why a value does not fit its schema, in words that a person or a model can act on.

use std::fmt::{self, Write};

use serde_json::Value;

/// More problems than this are counted and not listed.
const LISTED: usize = 10;
/// How many characters of a wrong value are quoted.
const QUOTED: usize = 60;

/// Every place where a value does not fit.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Mismatch {
    problems: Vec<Problem>,
    unlisted: usize,
}

#[derive(Debug, PartialEq)]
struct Problem {
    path: String,
    complaint: String,
    found: Option<String>,
    /// The tag and its value, within a member of a union.
    member: Option<String>,
}

/// A place in a value, linked through the stack so that a value that fits allocates nothing.
#[derive(Clone, Copy)]
pub(super) enum Path<'a> {
    Root(&'a str),
    Field(&'a Path<'a>, &'a str),
    Element(&'a Path<'a>, usize),
}

impl Mismatch {
    pub(super) fn add(&mut self, path: Path<'_>, complaint: String, found: Option<&Value>) {
        if self.problems.len() == LISTED {
            self.unlisted += 1;
        } else {
            let found = found.map(quote);
            self.problems.push(Problem { path: path.to_string(), complaint, found, member: None });
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count() == 0
    }

    pub(super) fn count(&self) -> usize {
        self.problems.len() + self.unlisted
    }

    /// Says which member of a union the problems from the one numbered `first` on are about.
    pub(super) fn name_member(&mut self, first: usize, tag: &str, word: &Value) {
        for problem in self.problems.iter_mut().skip(first) {
            problem.member.get_or_insert_with(|| format!("`{tag}` is {word}"));
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        let total = self.count() + other.count();
        self.problems.extend(other.problems);
        self.problems.truncate(LISTED);
        self.unlisted = total - self.problems.len();
    }

    /// The same problems without the values, for a secret.
    pub(crate) fn without_values(mut self) -> Self {
        self.problems.iter_mut().for_each(|problem| problem.found = None);
        self
    }
}

fn quote(value: &Value) -> String {
    match value {
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        // Never a part of a text: a secret that is cut in two can no longer be recognised.
        Value::String(text) if text.len() > QUOTED => {
            format!("a string of {} characters", text.chars().count())
        }
        scalar => scalar.to_string(),
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root(name) => f.write_str(name),
            Self::Field(Self::Root(""), name) => f.write_str(name),
            Self::Field(parent, name) => write!(f, "{parent}.{name}"),
            Self::Element(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, Problem { path, complaint, found, member }) in
            self.problems.iter().enumerate()
        {
            if position > 0 {
                f.write_str("; ")?;
            }
            match path.as_str() {
                "" => f.write_str("the value")?,
                path => write!(f, "`{path}`")?,
            }
            f.write_char(' ')?;
            f.write_str(complaint)?;
            if let Some(found) = found {
                write!(f, ", but is {found}")?;
            }
            if let Some(member) = member {
                write!(f, " (where {member})")?;
            }
        }
        match self.unlisted {
            0 => Ok(()),
            more => write!(f, "; and {more} more"),
        }
    }
}

impl std::error::Error for Mismatch {}
