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
    use super::types::{Output, Params};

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
            .add(0, &ready.essay, &[], |step| async move { essay(step, params).await });
        sessions.join_with(|| output(run, ready.essay.get()?)).await
    }

    /// Repeats until `answer.judge.pass`, for at most `3` rounds.
    async fn essay(
        step: fml::Step<'_>,
        params: &Params,
    ) -> fml::Result<super::round::Output> {
        let mut chat = step.chat();
        let rounds = fml::rounds(3).at(4)?;
        let mut last: Option<super::round::Output> = None;
        let mut iteration: i64 = 0;
        loop {
            last = {
                let previous = &last;
                let mut chat = chat.round(iteration);
                let notes = &({
                    let budget = &fml::Budget::new();
                    let mut out = String::new();
                    if let Some(dot) = previous
                        .as_ref()
                        .filter(|&it| it.value().truthy())
                    {
                        out.push_str(" Improve on: ");
                        budget.append(&mut out, dot.write.as_str()).at(5)?;
                        out.push_str(" Notes: ");
                        budget.append(&mut out, dot.judge.notes.as_str()).at(5)?;
                    }
                    out
                });
                let arguments = fml::Value::object(
                        vec![
                            ("brief", fml::expr::add(fml::expr::add(params.topic.value(),
                            fml::Value::from(".")).at(6) ?, notes.value()).at(6) ?)
                        ],
                    )
                    .at(6)?
                    .to_any()
                    .at(6)?;
                let round = &chat
                    .run(0, &super::round::sessions::PLAN, arguments)
                    .await?;
                let answer: super::round::Output = round.clone();
                if iteration + 1 == rounds || answer.judge.pass {
                    break Ok(answer);
                }
                Some(answer)
            };
            iteration += 1;
        }
    }

    /// Where each session leaves its answer for those after it.
    #[derive(Default)]
    struct Slots {
        essay: fml::Slot<super::round::Output>,
    }

    /// The plan's `return`.
    fn output(run: &fml::Run, essay: &super::round::Output) -> fml::Result<Output> {
        let answer: Output = Output {
            essay: essay.write.clone(),
            passed: essay.judge.pass,
        };
        Ok(answer)
    }

    /// What the plan gives.
    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Answers {
        pub essay: super::round::Output,
    }

    pub(super) static PLAN: fml::Plan<Params, Output> = fml::Plan::new(
        &OUTLINE,
        |run, params| Box::pin(plan(run, params)),
    );

    static OUTLINE: fml::Outline = fml::Outline {
        name: "revise",
        file: "revise.fml",
        parameters: &[
            fml::Parameter {
                name: "topic",
                required: true,
                ..fml::Parameter::DEFAULT
            },
        ],
        sessions: &[
            fml::Session {
                name: "essay",
                reply: fml::Reply::Nothing,
                plans: &[
                    fml::Inner {
                        plan: &super::round::sessions::PLAN,
                        arguments: &["brief"],
                        output: None,
                    },
                ],
                loops: true,
                ..fml::Session::DEFAULT
            },
        ],
        outputs: &[
            fml::OutputKey {
                key: "essay",
                session: Some(0),
                ..fml::OutputKey::DEFAULT
            },
        ],
        returns: true,
        sessions_output: Some(fml::schema::<Answers>),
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
        /// Writes, critiques and revises until the critic is content, three times at most.
        pub topic: String,
    }
    fml::record!(Params { topic = "topic" });

    impl Params {
        /// Takes the required parameters. The others start at their defaults.
        pub fn new(topic: impl Into<String>) -> Self {
            Self { topic: topic.into() }
        }
    }

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Output {
        pub essay: String,
        pub passed: bool,
    }
    fml::record!(Output { essay = "essay", passed = "passed" });
}

/// Compiled from `steps/round.fml`.
#[allow(unused, unreachable_pub, unused_qualifications, unused_results)]
#[allow(missing_docs, missing_copy_implementations, nonstandard_style, rustdoc::all)]
#[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
pub mod round {
    pub use self::{
        sessions::{check, run},
        types::*,
    };

    pub(super) mod sessions {
        use ::fml_runtime::generated as fml;
        use ::std::prelude::v1::*;
        use self::fml::{At as _, Data as _};
        use super::types::{Output, Params, Judge};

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
                .add(
                    0,
                    &ready.write,
                    &[],
                    |step| async move { write(step, params).await },
                );
            sessions
                .add(
                    1,
                    &ready.judge,
                    &[&ready.write],
                    |step| async move { judge(step, ready.write.get()?).await },
                );
            sessions.join().await?;
            slots.take_output()
        }

        async fn write(step: fml::Step<'_>, params: &Params) -> fml::Result<String> {
            let mut chat = step.chat();
            let prompt = format!("Write a paragraph on {}", params.brief);
            chat.ask(prompt).await
        }

        async fn judge(step: fml::Step<'_>, write: &str) -> fml::Result<Judge> {
            let mut chat = step.chat();
            let prompt = format!("Is this clear and correct? {}", write);
            chat.ask(prompt).await
        }

        /// Where each session leaves its answer for those after it.
        #[derive(Default)]
        struct Slots {
            write: fml::Slot<String>,
            judge: fml::Slot<Judge>,
        }

        impl Slots {
            fn take_output(&mut self) -> fml::Result<Output> {
                let write = self.write.take()?;
                let judge = self.judge.take()?;
                Ok(Output { write, judge })
            }
        }

        pub(crate) static PLAN: fml::Plan<Params, Output> = fml::Plan::new(
            &OUTLINE,
            |run, params| Box::pin(plan(run, params)),
        );

        static OUTLINE: fml::Outline = fml::Outline {
            name: "round",
            file: "steps/round.fml",
            parameters: &[
                fml::Parameter {
                    name: "brief",
                    required: true,
                    ..fml::Parameter::DEFAULT
                },
            ],
            sessions: &[
                fml::Session {
                    name: "write",
                    ..fml::Session::DEFAULT
                },
                fml::Session {
                    name: "judge",
                    after: &[0],
                    reply: fml::Reply::Json(fml::schema::<Judge>),
                    ..fml::Session::DEFAULT
                },
            ],
            outputs: &[
                fml::OutputKey {
                    key: "write",
                    session: Some(0),
                    ..fml::OutputKey::DEFAULT
                },
                fml::OutputKey {
                    key: "judge",
                    session: Some(1),
                    ..fml::OutputKey::DEFAULT
                },
            ],
            ..fml::Outline::DEFAULT
        };
    }
    mod types {
        use ::fml_runtime::generated as fml;
        use ::std::prelude::v1::*;

        /// The plan's parameters.
        #[derive(
            Debug,
            Clone,
            PartialEq,
            fml::Serialize,
            fml::Deserialize,
            fml::JsonSchema
        )]
        #[serde(crate = "fml::serde")]
        #[schemars(crate = "fml::schemars")]
        pub struct Params {
            pub brief: String,
        }
        fml::record!(Params { brief = "brief" });

        impl Params {
            /// Takes the required parameters. The others start at their defaults.
            pub fn new(brief: impl Into<String>) -> Self {
                Self { brief: brief.into() }
            }
        }

        /// What the plan gives.
        #[derive(
            Debug,
            Clone,
            PartialEq,
            fml::Serialize,
            fml::Deserialize,
            fml::JsonSchema
        )]
        #[serde(crate = "fml::serde")]
        #[schemars(crate = "fml::schemars")]
        pub struct Output {
            pub write: String,
            pub judge: Judge,
        }
        fml::record!(Output { write = "write", judge = "judge" });

        #[derive(
            Debug,
            Clone,
            PartialEq,
            fml::Serialize,
            fml::Deserialize,
            fml::JsonSchema
        )]
        #[serde(crate = "fml::serde")]
        #[schemars(crate = "fml::schemars")]
        pub struct Judge {
            pub notes: String,
            pub pass: bool,
        }
        fml::record!(Judge { notes = "notes", pass = "pass" });
    }
}
