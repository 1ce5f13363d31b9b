//! Whose answer an entry is, and how much a journal grows.

mod matching;
mod owners;
mod refresh;
mod size;
mod upgrade;

use std::sync::Arc;

use axum::Router;
use axum::http::Method;
use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use tokio::net::TcpListener;
use tokio::process::Command;
use tokio::sync::watch;

/// A model and a web server that never give the same answer twice, and a folder to run in.
pub struct World {
    pub model: ModelServer,
    pub url: String,
    /// Every prompt, and the method and body of every web request.
    log: Arc<watch::Sender<Vec<String>>>,
    pub folder: Folder,
}

impl World {
    pub async fn new() -> Self {
        let log = Arc::new(watch::Sender::new(Vec::new()));
        let shared = Arc::clone(&log);
        let note = move |request: String| {
            let mut number = 0;
            shared.send_modify(|log| {
                log.push(request);
                number = log.len();
            });
            number
        };
        let for_model = note.clone();
        let model = ModelServer::start(move |seen| {
            let prompt = &seen.prompt[..seen.prompt.floor_char_boundary(80)];
            Reply::text(format!("answer {} to {prompt}", for_model(prompt.to_owned())))
        });
        let web = move |method: Method, body: String| {
            std::future::ready(note(format!("{method} {body}")).to_string())
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(web)).into_future());
        let folder = Folder::new();
        folder.write("tools.json", r#"{"collections": {"http": {}, "fs": {}}}"#);
        Self { model: model.await, url, log, folder }
    }

    fn program(&self, name: &str) -> Command {
        let mut command = crate::support::plan(&self.folder, &format!("journal/{name}"));
        command.envs(self.model.env());
        command
    }

    pub fn count(&self) -> usize {
        self.log.borrow().len()
    }

    pub fn since(&self, count: usize) -> Vec<String> {
        self.log.borrow()[count..].to_vec()
    }

    fn journal_size(&self) -> u64 {
        self.folder.path().join("j").metadata().unwrap().len()
    }
}
