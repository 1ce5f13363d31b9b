//! Models: the [`Model`] trait for bringing your own or scripting one, and what passes through it.

mod account;
mod builtin;
mod cache;
mod client;
mod error;
mod message;
mod pace;
mod pool;
mod price;
mod provider;
mod queue;
mod read;
mod request;
mod route;
mod schema;
mod sink;
mod size;
mod spending;

use std::sync::Arc;

use futures_util::future::BoxFuture;

pub(crate) use self::account::Budgets;
pub use self::builtin::ProviderModel;
pub(crate) use self::cache::{Peers, SessionPrefixes};
#[cfg(feature = "cli")]
pub(crate) use self::client::deferred::{Delivery, Unsent};
#[cfg(feature = "cli")]
pub(crate) use self::client::retry::wait_before_retry;
pub(crate) use self::client::{Asker, Client, DEFAULT_TIMEOUT, Notice, Settings};
pub use self::error::{ModelError, ModelErrorKind};
pub(crate) use self::message::Native;
pub use self::message::{File, Message, Part, ToolCall, ToolResult, Turn};
pub(crate) use self::price::OwnPrice;
#[cfg(feature = "cli")]
pub(crate) use self::price::prices_date;
#[cfg(feature = "cli")]
pub(crate) use self::provider::batch::{BatchApi, Results};
#[cfg(feature = "cli")]
pub(crate) use self::provider::is_provider;
#[cfg(feature = "mcp")]
pub(crate) use self::provider::key_variables;
pub(crate) use self::provider::{HOW_TO_CHOOSE, WITHOUT_PDFS, bearer_token, credential_variables};
pub(crate) use self::read::{PartialReader, Unfinished, read_json};
pub use self::request::{Request, Response, ToolSpec};
pub(crate) use self::route::{ModelNames, Route};
pub(crate) use self::schema::ReplySchema;
pub use self::sink::TextSink;
pub use self::spending::Spending;
pub use crate::record::{Generation, Reasoning, Usage};

/// Something that answers requests. The runtime adds the concurrency limit, time-outs, retries and
/// the token budget, and checks every answer against its schema.
///
/// A function of a [`Request`] is a model already, which suits tests.
///
/// ```
/// use fml_runtime::model::{Model, ModelError, Request, Response};
///
/// struct Shouter;
///
/// impl Model for Shouter {
///     async fn respond(&self, request: &Request) -> Result<Response, ModelError> {
///         Ok(Response::text(request.prompt().to_uppercase()))
///     }
/// }
/// ```
pub trait Model: Send + Sync + 'static {
    /// Makes one attempt at the next turn of the conversation.
    fn respond(
        &self,
        request: &Request,
    ) -> impl Future<Output = Result<Response, ModelError>> + Send;

    /// Called in place of [`respond`](Self::respond) for the answer of a `@stream` session that has
    /// a listener. It gives the sink each piece of the text as that is written, and still returns
    /// the whole. By default it gives no pieces.
    fn respond_streaming(
        &self,
        request: &Request,
        _sink: &TextSink,
    ) -> impl Future<Output = Result<Response, ModelError>> + Send {
        self.respond(request)
    }
}

impl<F> Model for F
where
    F: Fn(&Request) -> Result<Response, ModelError> + Send + Sync + 'static,
{
    async fn respond(&self, request: &Request) -> Result<Response, ModelError> {
        self(request)
    }
}

/// So that a program can keep a handle on its model, or give one to several runtimes.
impl<M: Model> Model for Arc<M> {
    fn respond(
        &self,
        request: &Request,
    ) -> impl Future<Output = Result<Response, ModelError>> + Send {
        M::respond(self, request)
    }

    fn respond_streaming(
        &self,
        request: &Request,
        sink: &TextSink,
    ) -> impl Future<Output = Result<Response, ModelError>> + Send {
        M::respond_streaming(self, request, sink)
    }
}

/// A [`Model`] of any type.
#[derive(Clone)]
pub(crate) struct OwnModel(Arc<dyn BoxedModel>);

impl OwnModel {
    pub(crate) fn new(model: impl Model) -> Self {
        Self(Arc::new(model))
    }
}

type Responding<'a> = BoxFuture<'a, Result<Response, ModelError>>;

trait BoxedModel: Send + Sync {
    fn respond<'a>(&'a self, request: &'a Request, sink: Option<&'a TextSink>) -> Responding<'a>;
}

impl<M: Model> BoxedModel for M {
    fn respond<'a>(&'a self, request: &'a Request, sink: Option<&'a TextSink>) -> Responding<'a> {
        match sink {
            Some(sink) => Box::pin(self.respond_streaming(request, sink)),
            None => Box::pin(Model::respond(self, request)),
        }
    }
}
