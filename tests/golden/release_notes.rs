#[allow(unused_imports, unreachable_pub)]
pub use self::{
    sessions::{check, run},
    types::*,
};

#[allow(unused, unreachable_pub, unused_qualifications, unused_results)]
#[allow(missing_docs, missing_copy_implementations, nonstandard_style, rustdoc::all)]
#[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
mod sessions {
    use ::fml_runtime::generated as fml;
    use ::std::prelude::v1::*;
    use self::fml::{At as _, Data as _};
    use super::types::{Output, Params, Notes, Review, ParamsReaders};

    /// Runs the plan. Dropping the future cancels the run.
    pub async fn run(
        runtime: &::fml_runtime::Runtime,
        params: Params,
    ) -> Result<Output, ::fml_runtime::Error> {
        PLAN.run(runtime, params).await
    }

    /// Finds the plan's models, tools and files, as a run does before its first request.
    pub async fn check(
        runtime: &::fml_runtime::Runtime,
    ) -> Result<(), ::fml_runtime::Error> {
        PLAN.check(runtime).await
    }

    async fn plan(run: &fml::Run, params: &Params) -> fml::Result<Output> {
        let mut slots = Box::<Slots>::default();
        let ready = &*slots;
        let mut sessions = run.schedule();
        sessions
            .add(0, &ready.draft, &[], |step| async move { draft(step, params).await });
        sessions
            .add(
                1,
                &ready.facts,
                &[&ready.draft],
                |step| async move { facts(step, params, ready.draft.get()?).await },
            );
        sessions
            .add(
                2,
                &ready.style,
                &[&ready.draft],
                |step| async move { style(step, params, ready.draft.get()?).await },
            );
        sessions
            .add_skippable(
                3,
                &ready.rewrite,
                &[&ready.facts, &ready.style],
                |step| async move {
                    rewrite(
                            step,
                            ready.draft.get()?,
                            ready.facts.get()?,
                            ready.style.get()?,
                        )
                        .await
                },
            );
        sessions.join().await?;
        slots.take_output()
    }

    async fn draft(step: fml::Step<'_>, params: &Params) -> fml::Result<Notes> {
        let mut chat = step.chat();
        chat.context({
            let mut out = String::new();
            out.push_str("The changes:");
            for item in &params.changes {
                out.push_str("\n* ");
                out.push_str(item.as_str());
            }
            out
        });
        let prompt = format!("Write release notes for {}.", params.readers);
        chat.ask(prompt).await
    }

    async fn facts(
        step: fml::Step<'_>,
        params: &Params,
        draft: &Notes,
    ) -> fml::Result<Review> {
        let mut chat = step.chat();
        chat.context({
            let mut out = String::new();
            out.push_str("The changes:");
            for item in &params.changes {
                out.push_str("\n* ");
                out.push_str(item.as_str());
            }
            out.push_str("\n\nThe notes:\n");
            out.push_str(draft.body.as_str());
            out
        });
        chat.ask(
                "List each claim in the notes that the changes do not support, and each change that they omit.",
            )
            .await
    }

    async fn style(
        step: fml::Step<'_>,
        params: &Params,
        draft: &Notes,
    ) -> fml::Result<Review> {
        let mut chat = step.chat();
        chat.context(draft.body.as_str());
        let prompt = format!(
            "List each sentence that {} would have to read twice.", params.readers
        );
        chat.ask(prompt).await
    }

    async fn rewrite(
        step: fml::Step<'_>,
        draft: &Notes,
        facts: &Review,
        style: &Review,
    ) -> fml::Result<Option<Notes>> {
        if !fml::expr::greater(
                fml::expr::add(
                        fml::Value::Int(facts.faults.len() as i64),
                        fml::Value::Int(style.faults.len() as i64),
                    )
                    .at(39)?,
                fml::Value::Int(0),
            )
            .at(39)?
        {
            return step.skip();
        }
        let mut chat = step.chat();
        chat.context(
            fml::go::json(
                    fml::Value::object(
                            vec![
                                ("draft", draft.value()), ("facts", facts.value()),
                                ("style", style.value())
                            ],
                        )
                        .at(40)?,
                )
                .at(40)?
                .to_string(),
        );
        chat.ask("Rewrite the draft so that it has none of these faults.")
            .await
            .map(Some)
    }

    /// Where each session leaves its answer for those after it.
    #[derive(Default)]
    struct Slots {
        draft: fml::Slot<Notes>,
        facts: fml::Slot<Review>,
        style: fml::Slot<Review>,
        rewrite: fml::Slot<Option<Notes>>,
    }

    impl Slots {
        fn take_output(&mut self) -> fml::Result<Output> {
            let draft = self.draft.take()?;
            let facts = self.facts.take()?;
            let style = self.style.take()?;
            let rewrite = self.rewrite.take()?;
            Ok(Output {
                draft,
                facts,
                style,
                rewrite,
            })
        }
    }

    pub(super) static PLAN: fml::Plan<Params, Output> = fml::Plan::new(
        &OUTLINE,
        |run, params| Box::pin(plan(run, params)),
    );

    static OUTLINE: fml::Outline = fml::Outline {
        name: "release_notes",
        file: "release_notes.fml",
        parameters: &[
            fml::Parameter {
                name: "changes",
                required: true,
                ..fml::Parameter::DEFAULT
            },
            fml::Parameter {
                name: "readers",
                ..fml::Parameter::DEFAULT
            },
        ],
        sessions: &[
            fml::Session {
                name: "draft",
                reply: fml::Reply::Json(fml::schema::<Notes>),
                ..fml::Session::DEFAULT
            },
            fml::Session {
                name: "facts",
                after: &[0],
                reply: fml::Reply::Json(fml::schema::<Review>),
                ..fml::Session::DEFAULT
            },
            fml::Session {
                name: "style",
                after: &[0],
                reply: fml::Reply::Json(fml::schema::<Review>),
                ..fml::Session::DEFAULT
            },
            fml::Session {
                name: "rewrite",
                after: &[1, 2],
                reply: fml::Reply::Json(fml::schema::<Notes>),
                ..fml::Session::DEFAULT
            },
        ],
        outputs: &[
            fml::OutputKey {
                key: "draft",
                session: Some(0),
                ..fml::OutputKey::DEFAULT
            },
            fml::OutputKey {
                key: "facts",
                session: Some(1),
                ..fml::OutputKey::DEFAULT
            },
            fml::OutputKey {
                key: "style",
                session: Some(2),
                ..fml::OutputKey::DEFAULT
            },
            fml::OutputKey {
                key: "rewrite",
                session: Some(3),
                ..fml::OutputKey::DEFAULT
            },
        ],
        ..fml::Outline::DEFAULT
    };
}

#[allow(unused, unreachable_pub, unused_qualifications, unused_results)]
#[allow(missing_docs, missing_copy_implementations, nonstandard_style, rustdoc::all)]
#[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
mod types {
    use ::fml_runtime::generated as fml;
    use ::std::prelude::v1::*;

    /// The plan's parameters.
    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Params {
        /// Commit subjects
        pub changes: Vec<String>,
        /// Whom the notes are for
        #[serde(default = "Params::default_readers")]
        pub readers: ParamsReaders,
    }
    fml::record!(Params { changes = "changes", readers = "readers" });

    impl Params {
        /// Takes the required parameters. The others start at their defaults.
        pub fn new(changes: Vec<String>) -> Self {
            Self {
                changes,
                readers: Self::default_readers(),
            }
        }

        fn default_readers() -> ParamsReaders {
            ParamsReaders::Users
        }
    }

    /// What the plan gives.
    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Output {
        pub draft: Notes,
        pub facts: Review,
        pub style: Review,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub rewrite: Option<Notes>,
    }

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Notes {
        #[schemars(extend("maxLength" = 80))]
        pub headline: String,
        /// Markdown
        pub body: String,
    }
    fml::record!(Notes { headline = "headline", body = "body" });

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Review {
        /// Empty if there is none
        pub faults: Vec<String>,
    }
    fml::record!(Review { faults = "faults" });

    #[derive(
        Debug,
        Copy,
        Eq,
        Hash,
        Clone,
        PartialEq,
        fml::Serialize,
        fml::Deserialize,
        fml::JsonSchema
    )]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub enum ParamsReaders {
        #[serde(rename = "users")]
        Users,
        #[serde(rename = "developers")]
        Developers,
    }
    fml::members!(ParamsReaders { Users = "users", Developers = "developers" });
}
