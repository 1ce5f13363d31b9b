//! A call's script. Each of its `runFunction`s is an effect of its own, so a script that is run
//! again repeats no call that it had finished.

use std::future::pending;
use std::pin::pin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either, select};
use serde_json::Value;
use tokio::sync::SetOnce;

use super::tool::{Arguments, Call, Callee};
use super::{Effect, Receipt, Site};
use crate::error::{Error, ErrorKind, Result};
use crate::journal::hash;
use crate::lock;
use crate::record::InnerCall;
use crate::tool::ToolError;

/// Notes its calls on the `receipt`. Boxed, because a script is an effect that has effects.
pub(super) fn run<'a>(
    site: Site<'a>,
    step: u32,
    label: &'a str,
    code: &'static str,
    Arguments { value: input, is_constant, .. }: Arguments,
    receipt: &'a mut Receipt,
) -> BoxFuture<'a, Result<Value>> {
    Box::pin(async move {
        let (calls, ending) = (AtomicU32::new(0), &SetOnce::new());
        let (repeats, finished) = (&AtomicBool::new(false), &Mutex::new(Vec::new()));
        let call = |name: String, value: Value| {
            let callee = Callee::Scripted(calls.fetch_add(1, Ordering::Relaxed));
            async move {
                let is_repeatable = site.tools().is_repeatable(None, &name, &value).await;
                repeats.fetch_or(is_repeatable, Ordering::Relaxed);
                let arguments = Arguments::from(value).or_constant(is_constant);
                let call =
                    Call { callee, name: &name, arguments, step, expected: None, deadline: None };
                let noted = site.run.ledger.as_ref().map(|_| InnerCall {
                    hash: hash(&call.request(site)),
                    constant: call.arguments.is_constant,
                });
                match call.perform(site).await {
                    // The run is ending, or a server is down. A script that caught this would give a wrong result.
                    Err(error) if !error.is_for_model() => {
                        drop(ending.set(error));
                        pending().await
                    }
                    result => {
                        lock(finished).extend(noted);
                        result.map(|output| output.value).map_err(|error| to_throw(&error))
                    }
                }
            }
            .boxed()
        };
        let script = pin!(site.tools().script(label, code, input, &call));
        let result = match select(script, pin!(ending.wait())).await {
            Either::Left((result, _)) => result.map_err(Error::from),
            Either::Right((error, _)) => Err(error.clone()),
        };
        receipt.repeatable = repeats.load(Ordering::Relaxed);
        receipt.calls = std::mem::take(&mut lock(finished));
        result
    })
}

fn to_throw(error: &Error) -> ToolError {
    let thrown = match error.kind() {
        ErrorKind::Configuration => ToolError::configuration(error.message()),
        _ => ToolError::failed(error.message()),
    };
    let thrown = error.shared_source().into_iter().fold(thrown, ToolError::with_source);
    error.hint().into_iter().fold(thrown, ToolError::with_hint)
}
