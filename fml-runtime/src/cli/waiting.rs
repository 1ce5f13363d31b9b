//! A program whose run may wait: `--pending`, `--answer`, and going on after an answer.

use serde_json::{Value, json};

use super::output::Output;
use super::{Program, terminal};
use crate::effect::Exchange;
use crate::error::{Error, ErrorKind, Result};
use crate::record::Pending;
use crate::runtime::Runtime;
use crate::value::parse_json;

/// How many questions the closing message lists.
const LISTED: usize = 10;

/// `--pending`.
pub(super) fn print_pending(journal: &std::path::Path, output: Output) -> Result<()> {
    print_questions(&Runtime::builder().isolated().replay(journal).build()?.pending()?, output)
}

pub(super) fn print_questions(questions: &[Pending], mut output: Output) -> Result<()> {
    questions.iter().try_for_each(|question| output.write(&json!(question).to_string()))?;
    output.commit()
}

/// The value of an `--answer`.
pub(super) fn parse_answer(text: &str) -> Result<(String, Value), String> {
    let (id, json) = text.split_once('=').ok_or("expected ID=JSON, such as 3f2a…=true")?;
    let value = match json.trim() {
        // A shell takes the quotes off.
        "retry" => Ok("retry".into()),
        json => parse_json(json),
    };
    let explain =
        |error| format!("the answer is not JSON ({error}); text needs quotes, as in ID='\"yes\"'");
    Ok((id.trim().to_owned(), value.map_err(explain)?))
}

impl Program<'_> {
    /// Journals the answers of the command line, and warns of those that would be overlooked.
    pub(super) fn take_answers(&self) -> Result<()> {
        if self.plan.scope().ignores_open_batches() {
            self.progress.warn("the journal names a batch whose results it lacks; without --deferred they are paid for again");
        }
        let answers = self.flags.answers();
        if answers.is_empty() { Ok(()) } else { self.plan.scope().answer(answers) }
    }

    /// After a pass that has left the run waiting: gets what answers it can. False if there are none.
    pub(super) async fn resume(&self) -> Result<bool> {
        self.progress.close();
        let progress = self.progress;
        let (tell, warn) = (|it: &str| progress.say(it), |it: &str| progress.warn(it));
        if self.plan.scope().exchange_batches(true, &tell, &warn).await? != Exchange::Nothing {
            self.progress.next_pass();
            return Ok(true);
        }
        let mut has_answers = false;
        let questions =
            if self.flags.may_ask() { self.plan.scope().pending()? } else { Vec::new() };
        for question in questions {
            let id = question.id.clone();
            let Some(answer) = self.ask(question).await? else { break };
            self.plan.scope().answer(vec![(id, answer)])?;
            has_answers = true;
        }
        if has_answers {
            self.progress.next_pass();
        }
        Ok(has_answers)
    }

    /// The answer of the person at the terminal; `None` once the input has ended.
    pub(super) async fn ask(&self, question: Pending) -> Result<Option<Value>> {
        let asking = tokio::task::spawn_blocking(move || terminal::ask(&question));
        let asking = self.stop.run_until_cancelled(self.progress.silently(asking)).await;
        Ok(asking.ok_or_else(Error::interrupted)?.ok().flatten())
    }

    /// Says what the run waits for, and how it goes on.
    pub(super) fn explain_wait(&self, wait: &Error) -> Result<()> {
        let pending = match self.flags.temporal() {
            Some(_) => wait.pending().to_vec(),
            None => self.plan.scope().pending()?,
        };
        if !self.flags.keeps_answers() {
            let error = Error::new(ErrorKind::Interrupted, "the questions were not answered");
            return Err(error.with_hint("with --journal FILE, they can be answered later"));
        }
        self.events.inspect(|events| events.waiting(&pending));
        let mut lines = vec![match pending.len() {
            1 => "waiting for an answer:".to_owned(),
            count => format!("waiting for {count} answers:"),
        }];
        for question in pending.iter().take(LISTED) {
            let text = terminal::describe(question).replace('\n', " ");
            let cut = if text.chars().nth(200).is_some() { "…" } else { "" };
            lines.push(format!("  {}  {text:.200}{cut}", question.id));
        }
        let is_unnamed = self.flags.journal().is_none() && self.flags.run_id().is_none();
        let id = if is_unnamed { format!("--run-id {} ", self.id) } else { String::new() };
        lines.push(format!(
            "--pending prints each in full; to go on, run this again with {id}--answer ID=JSON"
        ));
        self.progress.say(&lines.join("\n"));
        Ok(())
    }
}
