//! Running a script in QuickJS, within limits.

use std::rc::Rc;

use rquickjs::context::EvalOptions;
use rquickjs::convert::List;
use rquickjs::{CaughtError, Coerced, Context, Ctx, Exception, Function, Runtime};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use super::host::{Host, MAX_COMPUTING};
use super::{Message, Script};
use crate::tool::{MAX_RESULT_BYTES, ToolError, json, too_large};

const MAX_MEMORY_BYTES: usize = 512 << 20;
const MAX_STACK_BYTES: usize = 4 << 20;
/// With room for what a script calls when it is at its own limit.
pub(super) const THREAD_STACK_BYTES: usize = 2 * MAX_STACK_BYTES;
/// What stack traces call the plan's code.
const FILE: &str = "code";

pub(super) fn evaluate(script: Script, to: &UnboundedSender<Message>) -> Result<Value, ToolError> {
    let host = Rc::new(Host::new(script.began, to.clone()));
    let context = start(Rc::clone(&host)).map_err(|it| ToolError::failed(it.to_string()))?;
    let json = context.with(|ctx| {
        run(&ctx, script, Rc::clone(&host)).map_err(|error| match error {
            _ if host.must_stop() => ToolError::failed(format!(
                "it computed for longer than the limit of {MAX_COMPUTING:?}"
            )),
            error => host.blame(describe(CaughtError::from_error(&ctx, error))),
        })
    })?;
    if json.len() > MAX_RESULT_BYTES {
        return Err(ToolError::failed(too_large("its result")));
    }
    json::parse(&json)
        .map_err(|error| ToolError::failed(format!("its result cannot be JSON: {error}")))
}

fn start(host: Rc<Host>) -> rquickjs::Result<Context> {
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(MAX_MEMORY_BYTES);
    runtime.set_max_stack_size(MAX_STACK_BYTES);
    runtime.set_interrupt_handler(Some(Box::new(move || host.must_stop())));
    Context::full(&runtime)
}

/// The script's result, as JSON.
fn run<'js>(ctx: &Ctx<'js>, script: Script, host: Rc<Host>) -> rquickjs::Result<String> {
    let answer = move |ctx: Ctx<'js>, name: String, arguments: String| {
        host.answer(&name, &arguments).map_err(|message| Exception::throw_message(&ctx, &message))
    };
    let prelude: Function = ctx.eval(include_str!("prelude.js"))?;
    let arguments = (Function::new(ctx.clone(), answer)?, script.input.to_string(), script.source);
    let List((source, write)): List<(String, Function)> = prelude.call(arguments)?;

    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some(FILE.to_owned()));
    let mut result: rquickjs::Value = ctx.eval_with_options(source, options)?;
    if let Some(promise) = result.as_promise() {
        result = promise.finish()?;
    }
    write.call((result,))
}

fn describe(error: CaughtError<'_>) -> ToolError {
    let out_of_memory = || {
        ToolError::failed(format!("it needs more than the limit of {} MiB", MAX_MEMORY_BYTES >> 20))
    };
    let exception = match error {
        CaughtError::Exception(exception) => exception,
        // What QuickJS throws when it has no room even for an error.
        CaughtError::Value(value) if value.is_null() => return out_of_memory(),
        CaughtError::Value(value) => {
            let json = value.ctx().json_stringify(&value).ok().flatten();
            let shown = json.and_then(|json| json.to_string().ok());
            return ToolError::failed(format!(
                "it threw {}",
                shown.as_deref().unwrap_or("a value")
            ));
        }
        CaughtError::Error(rquickjs::Error::WouldBlock) => {
            return ToolError::failed("its result is a promise that never settles");
        }
        CaughtError::Error(error) => return ToolError::failed(error.to_string()),
    };
    let text = exception.as_value().get::<Coerced<String>>().map(|it| it.0).unwrap_or_default();
    let place = line(&exception).map(|line| format!("at line {line} of its code, "));
    let error = ToolError::failed(place.unwrap_or_default() + &text);
    match exception.message().as_deref() {
        Some("out of memory") => out_of_memory(),
        Some("return not in a function") => {
            error.with_hint("leave out `return`: a script's last expression is its result")
        }
        _ => error,
    }
}

/// The innermost line of the plan's code, from frames such as `at f (code:3:10)` and `at code:1:5`.
fn line(exception: &Exception<'_>) -> Option<u32> {
    let stack = exception.stack()?;
    let mut places = stack.split([' ', '(']).filter_map(|word| word.strip_prefix(FILE));
    places.find_map(|place| place.split([':', ')', '\n']).nth(1)?.parse().ok())
}
