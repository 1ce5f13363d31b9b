//! `--temporal`: being a worker, or handing a run to the workers and printing what comes of it.

use std::pin::pin;
use std::sync::Arc;

use clap::Command;
use futures_util::future::{Either, select};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::flags::{self, Action, Flags};
use super::output::Output;
use super::{Program, batch, explain, waiting};
use crate::effect::{Event, EventKind};
use crate::error::{Error, ErrorKind, Result};
use crate::file;
use crate::outline::Outline;
use crate::plan::params::from_text;
use crate::record::stored::RunResult;
use crate::runtime::Builder;
use crate::temporal::{self, Client, ForwardedOptions, Job, Server};

/// The flags that go with a run to the workers, and there win over the workers' own.
const FORWARDED: [&str; 11] = [
    "model",
    "timeout",
    "max-tokens",
    "temperature",
    "seed",
    "reasoning",
    "retries",
    "reasks",
    "token-budget",
    "max-cost",
    "price",
];

impl Program<'_> {
    pub(super) async fn on_temporal(
        &self,
        params: Map<String, Value>,
        output: Output,
    ) -> Result<()> {
        let address = self.flags.temporal().unwrap_or_default();
        let queue = self.flags.text("task-queue").unwrap_or(self.plan.outline().name);
        let connecting = Server::connect(address, queue, self.plan.env(), self.progress.notes());
        let server =
            self.stop.run_until_cancelled(connecting).await.ok_or_else(Error::interrupted)??;
        if let (Action::Worker, Some(storage)) = (self.flags.action(), &self.storage) {
            return temporal::work(server, &self.plan, storage, tune, &self.stop).await;
        }
        let client = Client::new(server, &self.plan, self.storage.clone(), &self.id);
        let (work, stopped) =
            (pin!(self.hand_over(&client, params, output)), pin!(self.stop.cancelled()));
        match select(work, stopped).await {
            Either::Left((result, _)) => result,
            Either::Right(_) => Err(Error::interrupted().with_hint(format!(
                "the workers go on with what they were given; --run-id {} attaches again",
                self.id
            ))),
        }
    }

    async fn hand_over(
        &self,
        client: &Client,
        params: Map<String, Value>,
        output: Output,
    ) -> Result<()> {
        if self.flags.matches.contains_id("tools") {
            self.progress.warn("--tools has no effect here, since the workers use their own");
        }
        match self.flags.action() {
            Action::Pending => waiting::print_questions(&client.pending().await?, output),
            Action::Batch(file) => {
                if let Some(flag) = ["token-budget", "max-cost"]
                    .iter()
                    .find(|it| self.flags.matches.contains_id(it))
                {
                    let message =
                        format!("--{flag} cannot hold over a batch that many workers share");
                    return Err(Error::configuration(message).with_hint("give each worker its own"));
                }
                self.plan.check_partial(&params).map_err(explain)?;
                let source = batch::Source::check(file, self, &params)?;
                let result = batch::run_on_workers(self, client, &params, &source, output).await;
                self.progress.summarize();
                result
            }
            _ => self.print(Box::pin(self.run_on_workers(client, params)), output).await,
        }
    }

    async fn run_on_workers(
        &self,
        client: &Client,
        params: Map<String, Value>,
    ) -> Result<Box<RawValue>> {
        let only_answers = params.is_empty() && !self.flags.answers().is_empty();
        let params = if only_answers {
            Value::Null
        } else {
            self.sendable(params.into()).map_err(explain)?
        };
        let secrets = self.plan.secrets(&params);
        self.follow(client, if only_answers { Job::AsStarted } else { Job::One(params) }).await?;
        let mut results = self.fetch(client, None).await?;
        self.restore(results.pop().ok_or_else(|| client.lacks_results())?, &secrets)
    }

    /// Checks parameters, and makes them whole without this machine's variables and files. A
    /// variable that is not set here is left to the workers.
    pub(super) fn sendable(&self, mut params: Value) -> Result<Value> {
        let (root, mut later) = (self.plan.params_schema(), Vec::new());
        for parameter in self.plan.outline().parameters {
            let (name, schema) = (parameter.name, &root["properties"][parameter.name]);
            if let Some(variable) = parameter.env.filter(|_| params[name].is_null()) {
                match self.plan.env().get(variable).filter(|text| !text.is_empty()) {
                    Some(text) => params[name] = from_text(root, schema, &text),
                    None => later.push(name),
                }
            }
        }
        self.plan.check_without_env(params.clone(), &later)?;
        for (name, value) in params.as_object_mut().into_iter().flatten() {
            if file::holds_files(root, &root["properties"][name]) {
                file::inline(value).map_err(|why| {
                    Error::new(ErrorKind::Parameters, format!("the parameter `{name}` {why}"))
                })?;
            }
        }
        Ok(params)
    }

    /// Starts the job or attaches to it, and gives it answers, until it ends or must wait.
    pub(super) async fn follow(&self, client: &Client, job: Job) -> Result<()> {
        client.start(job, self.forwarded(), self.flags.answers(), || self.tell_id()).await?;
        while client.follow().await? {
            let (pending, mut answers) = (client.pending().await?, Vec::new());
            for question in pending.iter().filter(|_| self.flags.may_ask()) {
                let Some(answer) = self.ask(question.clone()).await? else { break };
                answers.push((question.id.clone(), answer));
            }
            match answers.is_empty() {
                // The store has the answers, and the workflow has not been told.
                true if pending.is_empty() => client.wake(Map::new()).await?,
                true => return Err(Error::waiting().with_pending(pending)),
                false => client.answer(answers).await?,
            }
        }
        Ok(())
    }

    /// The results of these slices, or of the one run. What they have cost is counted.
    pub(super) async fn fetch(
        &self,
        client: &Client,
        slices: Option<std::ops::Range<usize>>,
    ) -> Result<Vec<RunResult>> {
        let (ledger, listener) = (client.results(slices).await?, self.progress.listener());
        for spent in &ledger.spent {
            let kind =
                EventKind::Spent { model: &spent.model, usage: spent.usage, cost: spent.cost };
            let (plan, address, session) =
                (self.plan.outline().name, &spent.at, spent.at.sessions());
            let session = session.as_deref();
            (listener.hear)(&Event {
                plan,
                run: None,
                line: None,
                address,
                session,
                item: None,
                kind,
            });
        }
        Ok(ledger.results)
    }

    pub(super) fn restore(
        &self,
        result: RunResult,
        secrets: &crate::secret::Secrets,
    ) -> Result<Box<RawValue>> {
        let (result, is_whole) = result.restore(secrets);
        if !is_whole {
            self.progress
                .warn("the output holds a secret that only the workers have, and shows its marker");
        }
        result
    }

    fn forwarded(&self) -> ForwardedOptions {
        let matches = self.flags.matches;
        let spell = |name: &'static str| {
            let values = matches.get_raw(name).into_iter().flatten();
            values.map(move |value| format!("--{name}={}", value.display()))
        };
        ForwardedOptions {
            types: Some(temporal::types_of(&self.plan)),
            flags: FORWARDED.into_iter().flat_map(spell).collect(),
            defers: self.flags.defers(),
            concurrency: matches.get_one::<u32>("concurrency").map(|it| *it as usize),
        }
    }
}

/// On a worker, applies the flags that a client has forwarded.
fn tune(builder: Builder, outline: &'static Outline, forwarded: &[String]) -> Result<Builder> {
    let is_known = |arg: &clap::Arg| {
        arg.get_id() == "concurrency" || FORWARDED.contains(&arg.get_id().as_str())
    };
    let command =
        Command::new("").no_binary_name(true).args(flags::common().into_iter().filter(is_known));
    let matches = command.try_get_matches_from(forwarded).map_err(|error| {
        Error::configuration(format!("this worker cannot take the run's flags: {}", error.kind()))
    })?;
    Flags::new(&matches).tune(builder, outline)
}

impl super::Progress {
    fn notes(&self) -> temporal::Notes {
        let progress = self.clone();
        Arc::new(
            move |text, is_warning| {
                if is_warning { progress.warn(text) } else { progress.say(text) }
            },
        )
    }
}
