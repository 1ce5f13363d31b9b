//! One run of a session's body, as generated code drives it.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::block::{block, caption};
use super::conversation::{Check, Conversation};
use super::{Plan, ResultSchema, Step, decode};
use crate::effect::{Arguments, Site};
use crate::error::{Error, ErrorKind, Result};
use crate::file::File;
use crate::lock;
use crate::model::Part;
use crate::value::Fault;

/// A conversation with a model, and the calls and resources that lead up to it.
pub struct Chat<'a> {
    pub(super) step: Step<'a>,
    pub(super) item: Option<usize>,
    /// Boxed, because every future of the plan holds a chat.
    conversation: Box<Conversation<'a>>,
}

impl<'a> Chat<'a> {
    pub(super) fn new(step: Step<'a>, site: Site<'a>) -> Self {
        Self { step, item: site.item, conversation: Box::new(Conversation::new(step, site)) }
    }

    /// The item's position, from 0.
    pub fn index(&self) -> i64 {
        self.item.and_then(|item| item.try_into().ok()).unwrap_or(0)
    }

    /// A new conversation for the same session or item, in this round of its loop.
    pub fn round(&self, iteration: i64) -> Self {
        let round = u32::try_from(iteration).unwrap_or(u32::MAX);
        lock(&self.step.run.sessions[self.step.number].rounds).insert(self.item, round);
        Self::new(self.step, self.conversation.effects.site().in_round(Some(round)))
    }

    /// Runs the plan of this body's `run` with this number.
    pub fn run<P, O>(
        &mut self,
        number: usize,
        plan: &'static Plan<P, O>,
        arguments: impl Into<Arguments>,
    ) -> BoxFuture<'_, Result<O>>
    where
        P: Serialize + DeserializeOwned + JsonSchema + Send + Sync,
        O: Serialize + JsonSchema + Send,
    {
        plan.run_within(self.step.run, &mut self.conversation.effects, number, arguments.into())
    }

    /// Reads a file and shows it to the model.
    pub fn resource<'c>(&'c mut self, path: &'c str) -> BoxFuture<'c, Result<()>> {
        Box::pin(async move {
            let part = self.conversation.effects.resource(path).await?;
            self.show_resource(path, part);
            Ok(())
        })
    }

    /// Shows the model a value of the type `file`, or each of a list.
    pub fn files(&mut self, files: Value) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            for json in files.as_array().map_or(std::slice::from_ref(&files), Vec::as_slice) {
                let file = as_file(json)?;
                let part = self.conversation.effects.show_file(&file).await?;
                self.show_resource(&file.name, part);
            }
            Ok(())
        })
    }

    /// Reads a value of the type `file` for a variable.
    pub fn read_file(&mut self, file: Value) -> BoxFuture<'_, Result<Value>> {
        Box::pin(async move { self.conversation.effects.read_file(&as_file(&file)?).await })
    }

    fn show_resource(&mut self, name: &str, part: Part) {
        match part {
            Part::Text(text) => {
                self.conversation.show(Part::Text(block("resource", Some(name), text)))
            }
            file => {
                self.conversation.show(Part::Text(caption(name)));
                self.conversation.show(file);
            }
        }
    }

    /// Reads a file for a variable.
    pub fn read<'c>(&'c mut self, path: &'c str) -> BoxFuture<'c, Result<Value>> {
        Box::pin(self.conversation.effects.read(path))
    }

    /// Calls a tool.
    pub fn call(
        &mut self,
        name: &'static str,
        arguments: impl Into<Arguments>,
    ) -> BoxFuture<'_, Result<Value>> {
        let calling = self.conversation.effects.call(name, arguments.into(), None);
        self.conversation.await_call(calling)
    }

    /// Runs the JavaScript of a `code(…)`.
    pub fn script(
        &mut self,
        label: &'static str,
        code: &'static str,
        arguments: impl Into<Arguments>,
    ) -> BoxFuture<'_, Result<Value>> {
        let calling = self.conversation.effects.script(label, code, arguments.into(), None);
        self.conversation.await_call(calling)
    }

    /// [`call`](Self::call), for a result that the caller will decode with `result`.
    pub fn typed_call(
        &mut self,
        name: &'static str,
        arguments: impl Into<Arguments>,
        result: &'static ResultSchema,
    ) -> BoxFuture<'_, Result<Value>> {
        let calling =
            self.conversation.effects.call(name, arguments.into(), Some(result.document()));
        self.conversation.await_call(calling)
    }

    /// The same for a script.
    pub fn typed_script(
        &mut self,
        label: &'static str,
        code: &'static str,
        arguments: impl Into<Arguments>,
        result: &'static ResultSchema,
    ) -> BoxFuture<'_, Result<Value>> {
        let calling = self.conversation.effects.script(
            label,
            code,
            arguments.into(),
            Some(result.document()),
        );
        self.conversation.await_call(calling)
    }

    /// Shows the latest call's result to the model.
    pub fn show(&mut self, name: &str, result: &Value) {
        self.conversation.show_result(name, result);
    }

    /// Shows the session's `context` to the model.
    pub fn context(&mut self, text: impl Into<String>) {
        self.show_context(text.into());
    }

    fn show_context(&mut self, text: String) {
        if !text.is_empty() {
            self.conversation.show(Part::Text(block("context", None, text)));
        }
    }

    /// Sends a `+` prompt, and runs the model's tool calls until it makes no more.
    pub fn prepare(&mut self, prompt: impl Into<String>) -> BoxFuture<'_, Result<()>> {
        self.conversation.prepare(prompt.into())
    }

    /// Sends the `-` prompt, and asks again while the answer does not fit the schema.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        prompt: impl Into<String>,
    ) -> impl Future<Output = Result<T>> + Send {
        self.conversation.conclude(prompt.into(), None).map(typed as fn(_) -> _)
    }

    /// The same with assertions: `check` gives the source of the first that the answer fails.
    pub fn ask_checked<'c, T: DeserializeOwned>(
        &'c mut self,
        prompt: impl Into<String>,
        check: impl Fn(&T) -> Result<Option<&'static str>, Fault> + Send + Sync + 'c,
    ) -> impl Future<Output = Result<T>> + Send {
        let check: Check<'c> = Box::new(move |answer| Ok(check(&decode(answer)?)));
        self.conversation.conclude(prompt.into(), Some(check)).map(typed as fn(_) -> _)
    }
}

/// The value of a session's `rounds`, if a loop can have so many.
pub fn rounds(count: i64) -> Result<i64, Fault> {
    match count {
        1.. => Ok(count),
        _ => Err(Fault::new(format!("`rounds` must be at least 1, and is {count}"))),
    }
}

fn typed<T: DeserializeOwned>(answer: Result<Value>) -> Result<T> {
    decode(answer?)
}

fn as_file(json: &Value) -> Result<File> {
    File::from_json(json).map_err(|why| {
        let why = if json.is_null() { "is null" } else { why };
        Error::new(ErrorKind::Evaluation, format!("the value of a `resource` {why}"))
    })
}
