//! The server's state, and which handler each message goes to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::rc::Rc;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use super::document::Document;
use super::protocol::Reply;
use super::uri::path_of;
use super::workspace::Workspace;
use super::{requests, symbols};

const WATCHED_FILES: &str = "workspace/didChangeWatchedFiles";
/// The `TextDocumentSyncKind` that sends whole texts.
const FULL_SYNC: u8 = 1;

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
            Message::Notification(it) if it.method == "exit" => return ControlFlow::Break(()),
            // The protocol has no reply to a notification, so a malformed one is dropped.
            Message::Notification(it) if self.stage == Stage::Running => {
                self.note(&it, outbox);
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
            let all = all.filter_map(|it| requests::diagnostic(document, it)).collect();
            outbox.push(published(&document.uri, Some(document.version), all));
        }
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.stage == Stage::ShutDown { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }

    /// `None` if it is malformed.
    fn note(&mut self, notification: &Notification, outbox: &mut Vec<Message>) -> Option<()> {
        let about = &notification.params["textDocument"];
        let (uri, version) = (about["uri"].as_str(), about["version"].as_i64());
        match notification.method.as_str() {
            "textDocument/didOpen" => self.store(uri?, version?, about["text"].as_str()?),
            "textDocument/didChange" => {
                // The server asks for whole texts, so only the last change counts.
                let changes = notification.params["contentChanges"].as_array()?;
                let change = changes.iter().rfind(|it| it["range"].is_null())?;
                self.store(uri?, version?, change["text"].as_str()?);
            }
            "initialized" if self.watches_files => outbox.push(watch_files()),
            WATCHED_FILES | "textDocument/didSave" => {
                self.documents.values_mut().for_each(Document::reload);
                self.changed.extend(self.documents.keys().cloned());
            }
            "textDocument/didClose" => {
                self.documents.remove(uri?);
                self.share(uri?, None);
                outbox.push(published(uri?, None, json!([])));
            }
            _ => {}
        }
        Some(())
    }

    /// Lets the other documents see the editor's text of a file, or with `None` the saved one.
    fn share(&mut self, uri: &str, text: Option<&str>) {
        self.workspace.set(uri, text);
        for (uri, document) in self.documents.iter_mut().filter(|it| it.1.reads_others()) {
            document.reload();
            self.changed.insert(uri.clone());
        }
    }

    fn store(&mut self, uri: &str, version: i64, text: &str) {
        self.share(uri, Some(text));
        self.changed.insert(uri.into());
        let document = Document::new(uri.into(), version, text.into(), &self.workspace);
        self.documents.insert(uri.into(), document);
    }

    fn answer(&mut self, request: &Request) -> Reply {
        match (&self.stage, request.method.as_str()) {
            (Stage::Starting, "initialize") => {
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
            (Stage::ShutDown, _) | (_, "initialize") => {
                Err((ErrorCode::InvalidRequest, format!("it is too late for `{}`", request.method)))
            }
            (_, "shutdown") => {
                self.stage = Stage::ShutDown;
                Ok(Value::Null)
            }
            (_, method) => self.run(method, &request.params),
        }
    }

    /// Runs a method's handler on the document that the request is about.
    fn run(&self, method: &str, params: &Value) -> Reply {
        let handler = match method {
            "textDocument/completion" => requests::completion,
            "textDocument/hover" => requests::hover,
            "textDocument/definition" => requests::definition,
            "textDocument/references" => requests::references,
            "textDocument/prepareRename" => requests::prepare_rename,
            "textDocument/rename" => requests::rename,
            "textDocument/codeAction" => requests::fixes,
            "textDocument/formatting" => requests::formatting,
            "textDocument/documentSymbol" => symbols::outline,
            "textDocument/semanticTokens/full" => symbols::tokens,
            _ => return Err((ErrorCode::MethodNotFound, format!("`{method}` is not supported"))),
        };
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        let document = self.documents.get(uri);
        let document =
            document.ok_or_else(|| (ErrorCode::InvalidParams, format!("`{uri}` is not open")))?;
        handler(document, params)
    }
}

fn published(uri: &str, version: Option<i64>, diagnostics: Value) -> Message {
    let mut params = json!({ "uri": uri, "diagnostics": diagnostics });
    if let Some(version) = version {
        params["version"] = version.into();
    }
    Notification { method: "textDocument/publishDiagnostics".to_owned(), params }.into()
}

/// Asks the editor to say when a plan or a lock file changes.
fn watch_files() -> Message {
    let options =
        json!({ "watchers": [{ "globPattern": "**/*.fml.lock" }, { "globPattern": "**/*.fml" }] });
    let watch = json!({ "id": "locks", "method": WATCHED_FILES, "registerOptions": options });
    let params = json!({ "registrations": [watch] });
    Request::new("locks".to_owned().into(), "client/registerCapability".to_owned(), params).into()
}

fn capabilities() -> Value {
    json!({
        "serverInfo": { "name": "fmlc", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "textDocumentSync": { "openClose": true, "save": true, "change": FULL_SYNC },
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
