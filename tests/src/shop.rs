//! A real MCP server, whose tools behave well and badly in the ways that tests need.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, DiscoverRequestMethod,
    DiscoverResult, ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities,
    ServerConfig, Tool,
};
use rmcp::service::{RequestContext, RoleServer};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, ServerHandler};
use serde_json::{Value, json};
use tokio::sync::Barrier;

/// The cursor of each page of tools. An empty one is a cursor like any other.
const CURSORS: [Option<&str>; 3] = [None, Some(""), Some("last")];
const PAGE: usize = 4;

/// The server.
#[derive(Clone)]
pub struct Shop {
    /// Gains a line for each call, and for each that is cancelled.
    log: PathBuf,
    /// Whether it knows only the era of the handshake.
    old: bool,
    meeting: Arc<Barrier>,
}

impl Shop {
    /// A server that writes to `log`, and if `old` needs the handshake.
    pub fn new(log: PathBuf, old: bool) -> Self {
        Self { log, old, meeting: Arc::new(Barrier::new(3)) }
    }

    /// Adds a line to the log.
    pub fn note(&self, line: &str) {
        let mut log = OpenOptions::new().create(true).append(true).open(&self.log).unwrap();
        log.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Streamable HTTP at `/mcp`.
    pub fn router(self) -> Router {
        let sessions = Arc::new(LocalSessionManager::default());
        let config = StreamableHttpServerConfig::default();
        let service = StreamableHttpService::new(move || Ok(self.clone()), sessions, config);
        Router::new().nest_service("/mcp", service)
    }
}

fn tools() -> Vec<Tool> {
    let object = |properties: Value| {
        let required: Vec<_> = properties.as_object().unwrap().keys().cloned().collect();
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        Arc::new(schema.as_object().unwrap().clone())
    };
    let (integer, string) = (json!({ "type": "integer" }), json!({ "type": "string" }));
    let sum = object(json!({ "sum": integer }));
    let plain = |name: &'static str| Tool::new(name, name, object(json!({})));
    vec![
        Tool::new("add", "Adds two numbers.", object(json!({ "a": integer, "b": integer })))
            .with_raw_output_schema(Arc::clone(&sum)),
        Tool::new("echo", "Gives its text back.", object(json!({ "text": string }))),
        Tool::new("variable", "Reads its environment.", object(json!({ "name": string }))),
        plain("disk_full").with_raw_output_schema(Arc::clone(&sum)),
        plain("off_schema").with_raw_output_schema(sum),
        plain("parts"),
        plain("era"),
        plain("meet"),
        plain("flood"),
        plain("hang"),
        plain("die"),
        plain("stock.list"),
    ]
}

impl ServerHandler for Shop {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn discover(&self, _: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        if self.old {
            return Err(ErrorData::method_not_found::<DiscoverRequestMethod>());
        }
        Ok(DiscoverResult::from_server_info(vec![ProtocolVersion::V_2026_07_28], self.get_info()))
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let cursor = request.and_then(|request| request.cursor);
        let page = CURSORS.iter().position(|each| *each == cursor.as_deref()).unwrap();
        let mut result = ListToolsResult::with_all_items(tools()[page * PAGE..][..PAGE].to_vec());
        result.next_cursor = CURSORS.get(page + 1).copied().flatten().map(str::to_owned);
        Ok(result)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.note(&request.name);
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let number = |name: &str| arguments[name].as_i64().unwrap();
        let string = |name: &str| arguments[name].as_str().unwrap();
        let text = |text: &str| CallToolResult::success(vec![ContentBlock::text(text)]);
        let result = match &*request.name {
            "add" => CallToolResult::structured(json!({ "sum": number("a") + number("b") })),
            "echo" => text(string("text")),
            "variable" => text(&std::env::var(string("name")).unwrap_or_default()),
            "disk_full" => {
                let mut result = CallToolResult::error(vec![ContentBlock::text("disk full")]);
                result.structured_content = Some(json!({ "rows": 0 }));
                result
            }
            "off_schema" => CallToolResult::structured(json!({ "sum": "many" })),
            "parts" => CallToolResult::success(["one", "[2]"].map(ContentBlock::text).into()),
            "era" => text(&context.protocol_version().unwrap().to_string()),
            // Answers once three calls are in progress.
            "meet" => {
                self.meeting.wait().await;
                text("met")
            }
            "flood" => text(&"x".repeat(33 << 20)),
            "hang" => {
                eprintln!("waiting for a lock");
                context.ct.cancelled().await;
                self.note("cancelled");
                text("too late")
            }
            "die" => {
                eprintln!("the ledger is corrupt");
                std::process::exit(7)
            }
            _ => text(r#"[{"sku": "A", "left": 2}, {"sku": "B", "left": 0}]"#),
        };
        Ok(result.into())
    }
}
