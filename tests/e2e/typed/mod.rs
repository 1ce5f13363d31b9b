//! Typed tools: checks at the start and on arrival, and what plans with no signatures get.

mod results;
mod start;
mod untyped;

use std::sync::{Arc, Mutex};

use fml_runtime::model::{Request, Response};
use fml_runtime::{Builder, EventKind, Runtime};

/// What a run has sent and said.
#[derive(Clone, Default)]
struct Seen {
    prompts: Arc<Mutex<Vec<String>>>,
    warnings: Arc<Mutex<Vec<String>>>,
}

impl Seen {
    /// A runtime whose model says "done".
    fn builder(&self) -> Builder {
        let seen = self.clone();
        let builder = Runtime::builder().model(|_: &Request| Ok(Response::text("done")));
        builder.on_event(move |event| match event.kind {
            EventKind::Prompt { text, .. } => seen.prompts.lock().unwrap().push(text.into()),
            EventKind::Warning { message, .. } => {
                seen.warnings.lock().unwrap().push(message.into())
            }
            _ => {}
        })
    }

    fn prompts(&self) -> String {
        self.prompts.lock().unwrap().join("\n")
    }

    /// Each warning holds one of the texts, and each text is in one warning.
    #[track_caller]
    fn assert_warned(&self, texts: &[&str]) {
        let warnings = self.warnings.lock().unwrap();
        let is_said_once =
            |text: &&str| warnings.iter().filter(|it| it.contains(text)).count() == 1;
        assert!(warnings.len() == texts.len() && texts.iter().all(is_said_once), "{warnings:#?}");
    }
}
