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
    use super::types::{Output, Params, Finding, FindingConfidence, Plan, Findings};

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
                &ready.plan_2,
                &[],
                |step| async move { plan_2(step, params).await },
            );
        sessions
            .add(
                1,
                &ready.findings,
                &[&ready.plan_2],
                |step| async move { findings(step, ready.plan_2.get()?).await },
            );
        sessions
            .add(
                2,
                &ready.report,
                &[&ready.findings],
                |step| async move { report(step, params, ready.findings.get()?).await },
            );
        sessions
            .join_with(|| output(run, ready.findings.get()?, ready.report.get()?))
            .await
    }

    async fn plan_2(step: fml::Step<'_>, params: &Params) -> fml::Result<Plan> {
        let mut chat = step.chat();
        let prompt = format!(
            "List two questions that a report on {} must answer.", params.topic
        );
        chat.ask(prompt).await
    }

    /// Runs once for each of `context.plan.questions`.
    async fn findings(step: fml::Step<'_>, plan_2: &Plan) -> fml::Result<Vec<Findings>> {
        let results = step
            .each(
                &plan_2.questions,
                |mut chat, it| async move {
                    let arguments = fml::Value::object(vec![("question", it.value())])
                        .at(18)?
                        .to_any()
                        .at(18)?;
                    let dug = &chat
                        .run(0, &super::dig::sessions::PLAN, arguments)
                        .await?;
                    let answer: Findings = Findings {
                        question: it.clone(),
                        sure: fml::View::of(dug)
                            .filter(|element, _| Ok(
                                element.confidence == FindingConfidence::High,
                            ))
                            .at(19)?
                            .iter()
                            .cloned()
                            .collect(),
                    };
                    Ok(answer)
                },
            );
        results.await
    }

    async fn report(
        step: fml::Step<'_>,
        params: &Params,
        findings: &Vec<Findings>,
    ) -> fml::Result<String> {
        let mut chat = step.chat();
        chat.context(fml::Json(findings.value()).to_string());
        let prompt = format!(
            "Write a paragraph on {} from these findings. Say only what you are sure of, in few words.",
            params.topic
        );
        chat.ask(prompt).await
    }

    /// Where each session leaves its answer for those after it.
    #[derive(Default)]
    struct Slots {
        plan_2: fml::Slot<Plan>,
        findings: fml::Slot<Vec<Findings>>,
        report: fml::Slot<String>,
    }

    /// The plan's `return`.
    fn output(
        run: &fml::Run,
        findings: &Vec<Findings>,
        report: &str,
    ) -> fml::Result<Output> {
        let answer: Output = Output {
            report: report.to_string(),
            sources: findings.clone(),
        };
        Ok(answer)
    }

    /// What the plan gives.
    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Answers {
        pub plan: Plan,
        pub findings: Vec<Findings>,
        pub report: String,
    }

    pub(super) static PLAN: fml::Plan<Params, Output> = fml::Plan::new(
        &OUTLINE,
        |run, params| Box::pin(plan(run, params)),
    );

    static OUTLINE: fml::Outline = fml::Outline {
        name: "research",
        file: "research.fml",
        parameters: &[
            fml::Parameter {
                name: "topic",
                required: true,
                ..fml::Parameter::DEFAULT
            },
        ],
        sessions: &[
            fml::Session {
                name: "plan",
                reply: fml::Reply::Json(fml::schema::<Plan>),
                ..fml::Session::DEFAULT
            },
            fml::Session {
                name: "findings",
                after: &[0],
                reply: fml::Reply::Nothing,
                iterates: true,
                plans: &[
                    fml::Inner {
                        plan: &super::dig::sessions::PLAN,
                        arguments: &["question"],
                        output: None,
                    },
                ],
                ..fml::Session::DEFAULT
            },
            fml::Session {
                name: "report",
                after: &[1],
                ..fml::Session::DEFAULT
            },
        ],
        outputs: &[
            fml::OutputKey {
                key: "plan",
                session: Some(0),
                ..fml::OutputKey::DEFAULT
            },
            fml::OutputKey {
                key: "findings",
                session: Some(1),
                ..fml::OutputKey::DEFAULT
            },
            fml::OutputKey {
                key: "report",
                session: Some(2),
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
    pub use super::research::Finding;
    pub use super::research::FindingConfidence;

    /// The plan's parameters.
    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Params {
        /// What to look into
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
    pub struct Plan {
        #[schemars(extend("maxItems" = 4))]
        pub questions: Vec<String>,
    }
    fml::record!(Plan { questions = "questions" });

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Findings {
        pub question: String,
        pub sure: Vec<Finding>,
    }
    fml::record!(Findings { question = "question", sure = "sure" });

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Output {
        pub report: String,
        pub sources: Vec<Findings>,
    }
    fml::record!(Output { report = "report", sources = "sources" });
}

/// Compiled from `shared/research.fml`.
#[allow(unused, unreachable_pub, unused_qualifications, unused_results)]
#[allow(missing_docs, missing_copy_implementations, nonstandard_style, rustdoc::all)]
#[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
mod research {
    pub use self::types::*;
    mod types {
        use ::fml_runtime::generated as fml;
        use ::std::prelude::v1::*;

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
        pub struct Finding {
            pub claim: String,
            /// High if it is settled knowledge
            pub confidence: FindingConfidence,
        }
        fml::record!(Finding { claim = "claim", confidence = "confidence" });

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
        pub enum FindingConfidence {
            #[serde(rename = "high")]
            High,
            #[serde(rename = "low")]
            Low,
        }
        fml::members!(FindingConfidence { High = "high", Low = "low" });
    }
}

/// Compiled from `steps/dig.fml`.
#[allow(unused, unreachable_pub, unused_qualifications, unused_results)]
#[allow(missing_docs, missing_copy_implementations, nonstandard_style, rustdoc::all)]
#[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
pub mod dig {
    pub use self::{
        sessions::{check, run},
        types::*,
    };

    pub(super) mod sessions {
        use ::fml_runtime::generated as fml;
        use ::std::prelude::v1::*;
        use self::fml::{At as _, Data as _};
        use super::types::{Output, Params, Finding, FindingConfidence};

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
            let mut top = run.top();
            top.system(
                "You are a careful researcher. Say only what you are sure of, in few words.",
            );
            let mut slots = Box::<Slots>::default();
            let ready = &*slots;
            let mut sessions = run.schedule();
            sessions
                .add(
                    0,
                    &ready.angles,
                    &[],
                    |step| async move { angles(step, params).await },
                );
            sessions
                .add(
                    1,
                    &ready.read,
                    &[&ready.angles],
                    |step| async move { read(step, params, ready.angles.get()?).await },
                );
            sessions.join_with(|| output(run, ready.read.get()?)).await
        }

        async fn angles(
            step: fml::Step<'_>,
            params: &Params,
        ) -> fml::Result<Vec<String>> {
            let mut chat = step.chat();
            let prompt = format!(
                "Name two angles from which to study this question: {}", params.question
            );
            chat.ask(prompt).await
        }

        /// Runs once for each of `context.angles`.
        async fn read(
            step: fml::Step<'_>,
            params: &Params,
            angles: &Vec<String>,
        ) -> fml::Result<Vec<Finding>> {
            let results = step
                .each(
                    angles,
                    |mut chat, it| async move {
                        let prompt = format!(
                            "What is known about \"{}\" from this angle: {}?", params
                            .question, it
                        );
                        chat.ask(prompt).await
                    },
                );
            results.await
        }

        /// Where each session leaves its answer for those after it.
        #[derive(Default)]
        struct Slots {
            angles: fml::Slot<Vec<String>>,
            read: fml::Slot<Vec<Finding>>,
        }

        /// The plan's `return`.
        fn output(run: &fml::Run, read: &Vec<Finding>) -> fml::Result<Output> {
            let answer: Vec<Finding> = read.clone();
            Ok(answer)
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
        pub struct Answers {
            pub angles: Vec<String>,
            pub read: Vec<Finding>,
        }

        pub(crate) static PLAN: fml::Plan<Params, Output> = fml::Plan::new(
            &OUTLINE,
            |run, params| Box::pin(plan(run, params)),
        );

        static OUTLINE: fml::Outline = fml::Outline {
            name: "dig",
            file: "steps/dig.fml",
            parameters: &[
                fml::Parameter {
                    name: "question",
                    required: true,
                    ..fml::Parameter::DEFAULT
                },
            ],
            sessions: &[
                fml::Session {
                    name: "angles",
                    reply: fml::Reply::Json(|generator| fml::annotated::<
                        Vec<String>,
                    >(generator, &[("maxItems", fml::Any::from(3))], &[])),
                    ..fml::Session::DEFAULT
                },
                fml::Session {
                    name: "read",
                    after: &[0],
                    reply: fml::Reply::Json(fml::schema::<Finding>),
                    iterates: true,
                    ..fml::Session::DEFAULT
                },
            ],
            outputs: &[
                fml::OutputKey {
                    key: "angles",
                    session: Some(0),
                    ..fml::OutputKey::DEFAULT
                },
                fml::OutputKey {
                    key: "read",
                    session: Some(1),
                    ..fml::OutputKey::DEFAULT
                },
            ],
            returns: true,
            sessions_output: Some(fml::schema::<Answers>),
            ..fml::Outline::DEFAULT
        };
    }
    mod types {
        use ::fml_runtime::generated as fml;
        use ::std::prelude::v1::*;
        pub use super::super::research::Finding;
        pub use super::super::research::FindingConfidence;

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
            pub question: String,
        }
        fml::record!(Params { question = "question" });

        impl Params {
            /// Takes the required parameters. The others start at their defaults.
            pub fn new(question: impl Into<String>) -> Self {
                Self { question: question.into() }
            }
        }

        /// What the plan gives.
        pub type Output = Vec<Finding>;
    }
}
