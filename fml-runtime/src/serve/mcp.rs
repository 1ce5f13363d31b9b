//! `--mcp`: the plan as the one tool of an MCP server on stdio.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{Either, select};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig, Tool,
};
use rmcp::service::{RequestContext, RoleServer, ServerInitializeError};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::io::stdio_pipes;
use rmcp::{ErrorData, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{MAX_REQUEST_BYTES, Service};
use crate::effect::{Event, EventKind, Listener};
use crate::error::{Error, Result};
use crate::runtime::JsonPlan;
use crate::schema::for_mcp;

/// The longest name that the protocol allows a tool.
const MAX_NAME: usize = 128;

struct Handler {
    service: Service,
    tool: Tool,
}

/// Serves until stdin ends, or until `drain` is set and the calls in progress are answered.
pub(crate) async fn serve(service: Service, drain: CancellationToken) -> Result<()> {
    let tool = describe(&service.plan);
    let (input, output) = stdio_pipes();
    let transport = AsyncRwTransport::new(input, output).with_max_line_length(MAX_REQUEST_BYTES);
    let greeting = Handler { service: service.clone(), tool }.serve(transport);
    let running = match select(pin!(greeting), pin!(drain.cancelled())).await {
        Either::Left((Ok(running), _)) => running,
        Either::Left((Err(ServerInitializeError::ConnectionClosed(_)), _)) | Either::Right(_) => {
            return Ok(());
        }
        Either::Left((Err(_), _)) => {
            return Err(Error::configuration("what came on stdin did not open an MCP session")
                .with_hint("name this program, with `--mcp`, as a stdio server of an MCP client"));
        }
    };
    let ending = running.cancellation_token();
    let draining = tokio::spawn(async move {
        drain.cancelled().await;
        service.finish_runs().await;
        ending.cancel();
    });
    drop(running.waiting().await);
    draining.abort();
    Ok(())
}

fn describe(plan: &JsonPlan) -> Tool {
    let outline = plan.outline();
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let name: String = outline.name.chars().map(allowed).take(MAX_NAME).collect();
    let keys: Vec<&str> = outline.outputs.iter().map(|output| output.key).collect();
    let gives =
        if outline.returns { String::new() } else { format!(", which gives: {}", keys.join(", ")) };
    let description = format!("Runs the plan {}{gives}.", outline.name);
    let tool = Tool::new(name, description, for_mcp(plan.params_schema().clone(), true));
    // Clients take only an object as structured content.
    match plan.output_schema() {
        schema if schema["type"] == "object" => {
            tool.with_raw_output_schema(Arc::new(for_mcp(schema, false)))
        }
        _ => tool,
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(&*self.tool.name, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![self.tool.clone()]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name != self.tool.name {
            let message = format!("there is no tool `{}`, only `{}`", request.name, self.tool.name);
            return Err(ErrorData::invalid_params(message, None));
        }
        let params = Value::Object(request.arguments.unwrap_or_default());
        let result = context.ct.run_until_cancelled(self.run(params, &context)).await;
        Ok(match result.unwrap_or_else(|| Err("the call was cancelled".to_owned())) {
            Ok(output @ Value::Object(_)) => CallToolResult::structured(output),
            Ok(Value::String(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Ok(output) => CallToolResult::success(vec![ContentBlock::text(output.to_string())]),
            Err(message) => CallToolResult::error(vec![ContentBlock::text(message)]),
        }
        .into())
    }
}

impl Handler {
    /// Past the limit on runs, a call waits its turn: a client has no way to be told to come back.
    async fn run(
        &self,
        params: Value,
        context: &RequestContext<RoleServer>,
    ) -> Result<Value, String> {
        let place = Arc::clone(&self.service.places).acquire_owned().await;
        let place = place.map_err(|_| "the server is shutting down")?;
        let (steps, progress) = watch::channel(0_u32);
        let listener = Listener::progress(move |event: &Event<'_>| {
            if matches!(event.kind, EventKind::SessionEnded { .. } | EventKind::ItemEnded { .. }) {
                steps.send_modify(|done| *done = done.saturating_add(1));
            }
        });
        let running = self.service.clone().run(place, params, Some(listener));
        let output = match select(pin!(running), pin!(report(progress, context))).await {
            Either::Left((output, _)) => output,
            Either::Right(((), running)) => running.await,
        };
        let output = output.map_err(|error| error.to_string())?;
        serde_json::from_str(output.get()).map_err(|error| error.to_string())
    }
}

/// Tells a client that asked how many sessions and items are over. Many extend their time-out then.
async fn report(mut progress: watch::Receiver<u32>, context: &RequestContext<RoleServer>) {
    let Some(token) = context.meta.get_progress_token() else { return };
    while progress.changed().await.is_ok() {
        let done = f64::from(*progress.borrow_and_update());
        drop(
            context.peer.notify_progress(ProgressNotificationParam::new(token.clone(), done)).await,
        );
    }
}
