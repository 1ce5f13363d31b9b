//! A scope for each tenant.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use fml_runtime::{Abort, Builder, Error, Event, Runtime, ToolContext};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support;

const KEPT_EVENTS: usize = 100;

#[derive(Clone, Deserialize)]
pub struct Account {
    pub name: String,
    /// What it calls this service with.
    pub token: String,
    /// What its requests are billed to.
    pub api_key: String,
    pub token_budget: u64,
    pub seats: u32,
}

pub struct Tenant {
    pub token: String,
    pub scope: Runtime,
    events: Arc<Mutex<VecDeque<Value>>>,
}

/// Tools are added once, and learn from their context whose call it is.
pub fn with_tools(builder: Builder) -> Builder {
    builder.tool_with(
        "account",
        "The caller's account",
        |context: ToolContext, (): ()| async move {
            let account =
                context.get::<Account>().ok_or_else(|| Abort::new("nobody is signed in"))?;
            Ok(json!({ "name": account.name, "seats": account.seats }))
        },
    )
}

impl Tenant {
    pub async fn new(runtime: &Runtime, account: Account, journals: &Path) -> Result<Self, Error> {
        let events = Arc::new(Mutex::new(VecDeque::new()));
        let log = Arc::clone(&events);
        let listener = move |event: &Event<'_>| {
            let mut log = log.lock().unwrap_or_else(PoisonError::into_inner);
            log.push_front(json!({ "run": event.run, "event": event }));
            log.truncate(KEPT_EVENTS);
        };
        let token = account.token.clone();
        let scope = (runtime.scope())
            .env("OPENAI_API_KEY", &account.api_key)
            .token_budget(account.token_budget)
            .journal(journals.join(format!("{}.jsonl", account.name)))
            .on_event(listener)
            .context(account)
            .build()?;
        // A missing key or tool stops the service from starting, and fails no caller later.
        support::check(&scope).await?;
        Ok(Self { token, scope, events })
    }

    /// The latest first.
    pub fn events(&self) -> Vec<Value> {
        self.events.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }
}
