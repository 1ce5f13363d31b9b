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
    use super::types::{Output, Params, Translations};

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
                &ready.translations,
                &[],
                |step| async move { translations(step, params).await },
            );
        sessions.join().await?;
        slots.take_output()
    }

    /// Runs once for each of `params.messages`.
    async fn translations(
        step: fml::Step<'_>,
        params: &Params,
    ) -> fml::Result<Vec<Option<Translations>>> {
        let results = step
            .each_or_skip(
                &params.messages,
                |mut chat, it| async move {
                    chat.context(it.as_str());
                    let prompt = format!(
                        "Translate this message of a program into {}. Keep each %s as it is.",
                        params.language
                    );
                    chat.ask_checked(
                            prompt,
                            |reply: &Translations| {
                                if fml::expr::len(
                                        fml::expr::split(
                                                reply.text.value(),
                                                fml::Value::from("%s"),
                                                None,
                                            )
                                            .at(9)?,
                                    )
                                    .at(9)?
                                    != fml::expr::len(
                                            fml::expr::split(it.value(), fml::Value::from("%s"), None)
                                                .at(9)?,
                                        )
                                        .at(9)?
                                {
                                    return Ok(
                                        Some(
                                            "len(split(reply.text, \"%s\")) == len(split(it, \"%s\"))",
                                        ),
                                    );
                                }
                                Ok(None)
                            },
                        )
                        .await
                        .map(Some)
                },
            );
        results.await
    }

    /// Where each session leaves its answer for those after it.
    #[derive(Default)]
    struct Slots {
        translations: fml::Slot<Vec<Option<Translations>>>,
    }

    impl Slots {
        fn take_output(&mut self) -> fml::Result<Output> {
            let translations = self.translations.take()?;
            Ok(Output { translations })
        }
    }

    pub(super) static PLAN: fml::Plan<Params, Output> = fml::Plan::new(
        &OUTLINE,
        |run, params| Box::pin(plan(run, params)),
    );

    static OUTLINE: fml::Outline = fml::Outline {
        name: "translate",
        file: "translate.fml",
        parameters: &[
            fml::Parameter {
                name: "language",
                required: true,
                ..fml::Parameter::DEFAULT
            },
            fml::Parameter {
                name: "messages",
                required: true,
                ..fml::Parameter::DEFAULT
            },
        ],
        sessions: &[
            fml::Session {
                name: "translations",
                reply: fml::Reply::Json(fml::schema::<Translations>),
                concurrency: Some(8),
                skip_on_error: true,
                iterates: true,
                ..fml::Session::DEFAULT
            },
        ],
        outputs: &[
            fml::OutputKey {
                key: "translations",
                session: Some(0),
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
        /// The language to translate into
        pub language: String,
        /// Each may hold %s
        pub messages: Vec<String>,
    }
    fml::record!(Params { language = "language", messages = "messages" });

    impl Params {
        /// Takes the required parameters. The others start at their defaults.
        pub fn new(language: impl Into<String>, messages: Vec<String>) -> Self {
            Self {
                language: language.into(),
                messages,
            }
        }
    }

    /// What the plan gives.
    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Output {
        pub translations: Vec<Option<Translations>>,
    }

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Translations {
        pub text: String,
        /// What a translator should check, if the message is ambiguous
        #[serde(skip_serializing_if = "Option::is_none")]
        pub doubt: Option<String>,
    }
    fml::record!(Translations { text = "text", doubt = "doubt" });
}
