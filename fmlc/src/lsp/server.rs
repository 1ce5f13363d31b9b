//! The server's state, and which handler each message goes to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::rc::Rc;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument, DidOpenTextDocument,
    DidSaveTextDocument, Exit, Initialized, Notification as _, PublishDiagnostics,
};
use lsp_types::request::{self as method, Request as Method};
use lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    PublishDiagnosticsParams, Uri,
};
use serde_json::{Value, from_value, json};

use super::document::Document;
use super::workspace::{Workspace, path_of};
use super::{requests, symbols};

/// Why a request has no result.
pub type RequestError = (ErrorCode, String);

#[derive(Default, PartialEq)]
enum Stage {
    #[default]
    Starting,
    Running,
    ShutDown,
}

#[derive(Default)]
pub struct Server {
    stage: Stage,
    /// By URI.
    documents: BTreeMap<String, Document>,
    /// The documents whose diagnostics the editor has not been sent yet.
    changed: BTreeSet<String>,
    /// Whether the editor can be asked to watch files.
    watches_files: bool,
    workspace: Rc<Workspace>,
}

impl Server {
    pub fn handle(&mut self, message: Message, outbox: &mut Vec<Message>) -> ControlFlow<()> {
        match message {
            Message::Request(request) => {
                outbox.push(Message::Response(match self.answer(&request) {
                    Ok(result) => Response::new_ok(request.id, result),
                    Err((code, message)) => Response::new_err(request.id, code as i32, message),
                }))
            }
            Message::Notification(it) if it.method == Exit::METHOD => return ControlFlow::Break(()),
            // The protocol has no reply to a notification, so a malformed one is dropped.
            Message::Notification(it) if self.stage == Stage::Running => {
                drop(self.note(it, outbox))
            }
            Message::Notification(_) | Message::Response(_) => {}
        }
        ControlFlow::Continue(())
    }

    pub fn publish(&mut self, outbox: &mut Vec<Message>) {
        for document in
            std::mem::take(&mut self.changed).iter().filter_map(|it| self.documents.get(it))
        {
            let all = document.analysis().diagnostics.iter();
            outbox.push(published(PublishDiagnosticsParams {
                uri: document.uri.clone(),
                diagnostics: all.filter_map(|it| requests::diagnostic(document, it)).collect(),
                version: Some(document.version),
            }));
        }
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.stage == Stage::ShutDown { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }

    fn note(
        &mut self,
        notification: Notification,
        outbox: &mut Vec<Message>,
    ) -> serde_json::Result<()> {
        match notification.method.as_str() {
            DidOpenTextDocument::METHOD => {
                let DidOpenTextDocumentParams { text_document: it } =
                    from_value(notification.params)?;
                self.store(Document::new(it.uri, it.version, it.text, &self.workspace));
            }
            DidChangeTextDocument::METHOD => {
                let DidChangeTextDocumentParams { text_document: it, content_changes } =
                    from_value(notification.params)?;
                // The server asks for whole texts, so only the last change counts.
                if let Some(change) = content_changes.into_iter().rfind(|it| it.range.is_none()) {
                    self.store(Document::new(it.uri, it.version, change.text, &self.workspace));
                }
            }
            Initialized::METHOD if self.watches_files => outbox.push(watch_files()),
            DidChangeWatchedFiles::METHOD | DidSaveTextDocument::METHOD => {
                self.documents.values_mut().for_each(Document::reload);
                self.changed.extend(self.documents.keys().cloned());
            }
            DidCloseTextDocument::METHOD => {
                let DidCloseTextDocumentParams { text_document: it } =
                    from_value(notification.params)?;
                self.documents.remove(it.uri.as_str());
                self.share(&it.uri, None);
                outbox.push(published(PublishDiagnosticsParams::new(it.uri, Vec::new(), None)));
            }
            _ => {}
        }
        Ok(())
    }

    /// Lets the other documents see the editor's text of a file, or with `None` the saved one.
    fn share(&mut self, uri: &Uri, text: Option<&str>) {
        self.workspace.set(uri, text);
        for (uri, document) in self.documents.iter_mut().filter(|it| it.1.reads_others()) {
            document.reload();
            self.changed.insert(uri.clone());
        }
    }

    fn store(&mut self, document: Document) {
        self.share(&document.uri, Some(&document.text));
        let uri = document.uri.as_str().to_owned();
        self.changed.insert(uri.clone());
        self.documents.insert(uri, document);
    }

    fn answer(&mut self, request: &Request) -> Result<Value, RequestError> {
        use method::*;
        match (&self.stage, request.method.as_str()) {
            (Stage::Starting, Initialize::METHOD) => {
                self.stage = Stage::Running;
                let watching =
                    &request.params["capabilities"]["workspace"]["didChangeWatchedFiles"];
                self.watches_files = watching["dynamicRegistration"] == true;
                let folders = request.params["workspaceFolders"].as_array().into_iter().flatten();
                let uris = folders.map(|folder| &folder["uri"]).chain([&request.params["rootUri"]]);
                let mut folders: Vec<_> = uris.filter_map(|uri| path_of(uri.as_str()?)).collect();
                folders.dedup();
                self.workspace.folders.replace(folders);
                Ok(capabilities())
            }
            (Stage::Starting, _) => {
                Err((ErrorCode::ServerNotInitialized, "`initialize` comes first".to_owned()))
            }
            (Stage::ShutDown, _) | (_, Initialize::METHOD) => {
                Err((ErrorCode::InvalidRequest, format!("it is too late for `{}`", request.method)))
            }
            (_, Shutdown::METHOD) => {
                self.stage = Stage::ShutDown;
                Ok(Value::Null)
            }
            (_, Completion::METHOD) => self.run::<Completion>(request, requests::completion),
            (_, HoverRequest::METHOD) => self.run::<HoverRequest>(request, requests::hover),
            (_, GotoDefinition::METHOD) => {
                self.run::<GotoDefinition>(request, requests::definition)
            }
            (_, References::METHOD) => self.run::<References>(request, requests::references),
            (_, PrepareRenameRequest::METHOD) => {
                self.run::<PrepareRenameRequest>(request, requests::prepare_rename)
            }
            (_, Rename::METHOD) => self.run::<Rename>(request, requests::rename),
            (_, CodeActionRequest::METHOD) => {
                self.run::<CodeActionRequest>(request, requests::fixes)
            }
            (_, Formatting::METHOD) => self.run::<Formatting>(request, requests::formatting),
            (_, DocumentSymbolRequest::METHOD) => {
                self.run::<DocumentSymbolRequest>(request, symbols::outline)
            }
            (_, SemanticTokensFullRequest::METHOD) => {
                self.run::<SemanticTokensFullRequest>(request, symbols::tokens)
            }
            (_, other) => Err((ErrorCode::MethodNotFound, format!("`{other}` is not supported"))),
        }
    }

    /// Runs a handler on the document that the request is about.
    fn run<M: Method>(
        &self,
        request: &Request,
        handler: fn(&Document, M::Params) -> Result<M::Result, RequestError>,
    ) -> Result<Value, RequestError> {
        let params = from_value(request.params.clone())
            .map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
        let uri = request.params["textDocument"]["uri"].as_str().unwrap_or_default();
        let document = self.documents.get(uri);
        let document =
            document.ok_or_else(|| (ErrorCode::InvalidParams, format!("`{uri}` is not open")))?;
        Ok(json!(handler(document, params)?))
    }
}

fn published(params: PublishDiagnosticsParams) -> Message {
    Notification::new(PublishDiagnostics::METHOD.to_owned(), params).into()
}

/// Asks the editor to say when a plan or a lock file changes.
fn watch_files() -> Message {
    let options =
        json!({ "watchers": [{ "globPattern": "**/*.fml.lock" }, { "globPattern": "**/*.fml" }] });
    let watch = json!({ "id": "locks", "method": DidChangeWatchedFiles::METHOD, "registerOptions": options });
    let params = json!({ "registrations": [watch] });
    Request::new("locks".to_owned().into(), method::RegisterCapability::METHOD.to_owned(), params)
        .into()
}

fn capabilities() -> Value {
    json!({
        "serverInfo": { "name": "fmlc", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "textDocumentSync": { "openClose": true, "save": true, "change": lsp_types::TextDocumentSyncKind::FULL },
            "completionProvider": { "triggerCharacters": [".", "\"", "'", "$", "@"] },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "renameProvider": { "prepareProvider": true },
            "codeActionProvider": { "codeActionKinds": ["quickfix"] },
            "documentSymbolProvider": true,
            "documentFormattingProvider": true,
            "semanticTokensProvider": {
                "legend": { "tokenTypes": symbols::TOKEN_TYPES, "tokenModifiers": [] },
                "full": true,
            },
        },
    })
}
