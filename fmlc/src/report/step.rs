//! One effect, with its payloads read.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::record::payload::{CallRequest, FileRequest, ModelRequest, Reader, Reply};
use super::record::{Effect, EffectKind, Failure};
use super::run::Span;

pub struct Step {
    pub entry: Effect,
    pub span: Option<Span>,
    pub error: Option<Failure>,
    pub content: Content,
}

pub enum Content {
    Exchange(Box<ModelRequest<'static>>, Reply),
    /// Of a tool or a script, or the reading of a file.
    Call {
        subject: String,
        arguments: Option<Value>,
        result: Option<Value>,
    },
}

impl Step {
    pub fn new(mut entry: Effect) -> Self {
        let (request, result) = (entry.request.take(), entry.result.take());
        let error = read(entry.error.take());
        let value = |result| error.is_none().then(|| read(result).unwrap_or_default());
        let content = match entry.kind {
            EffectKind::Model => Content::Exchange(
                read(request).unwrap_or_default(),
                read(result).unwrap_or_default(),
            ),
            EffectKind::File => {
                let request: Option<FileRequest> = read(request);
                // A file for the model is in the prompt.
                let is_shown = request.as_ref().is_some_and(|it| it.reader == Reader::Model);
                let subject = request.map(|it| it.path.into_owned()).unwrap_or_default();
                let result = if is_shown { None } else { value(result) };
                Content::Call { subject, arguments: None, result }
            }
            _ => {
                let CallRequest { name, arguments, .. } = read(request).unwrap_or_default();
                let (subject, arguments) = (name.into_owned(), Some(arguments.into_owned()));
                Content::Call { subject, arguments, result: value(result) }
            }
        };
        Self { span: Span::new(entry.started, entry.ended), entry, error, content }
    }

    pub fn kind(&self) -> EffectKind {
        self.entry.kind
    }
}

fn read<T: DeserializeOwned>(payload: Option<Box<RawValue>>) -> Option<T> {
    serde_json::from_str(payload?.get()).ok()
}
