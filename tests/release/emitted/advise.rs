#[allow(unused_imports, unreachable_pub)]
pub use self::{sessions::run, types::*};

#[allow(unused, unreachable_pub, unused_qualifications, unused_results)]
#[allow(missing_docs, missing_copy_implementations, nonstandard_style, rustdoc::all)]
#[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
mod sessions {
    use ::fml_runtime::generated as fml;
    use ::std::prelude::v1::*;
    use self::fml::{At as _, Data as _};
    use super::types::{Output, Params, Advice};
    fml::needs!(dates);

    /// Runs the plan. Dropping the future cancels the run.
    pub async fn run(
        runtime: &::fml_runtime::Runtime,
        params: Params,
    ) -> Result<Output, ::fml_runtime::Error> {
        PLAN.run(runtime, params).await
    }

    async fn plan(run: &fml::Run, params: &Params) -> fml::Result<Output> {
        let mut top = run.top();
        let arguments = fml::Value::object(vec![]).at(9)?.to_any().at(9)?;
        let caller = &match top.given("caller") {
            Some(given) => given,
            None => top.call("whoami", arguments).await?,
        };
        top.keep("context:caller", caller);
        top.system("Be brief.");
        let mut slots = Box::<Slots>::default();
        let ready = &*slots;
        let mut sessions = run.schedule();
        sessions
            .add(0, &ready.count, &[], |step| async move { count(step, params).await });
        sessions
            .add(
                1,
                &ready.advice,
                &[&ready.count],
                |step| async move {
                    advice(step, params, run.kept(0, "vars:left")).await
                },
            );
        sessions.join().await?;
        slots.take_output(run)
    }

    /// Runs once for each of `params.skus`.
    async fn count(step: fml::Step<'_>, params: &Params) -> fml::Result<Vec<()>> {
        let results = step
            .each(
                &params.skus,
                |mut chat, it| async move {
                    let arguments = fml::Value::object(vec![("sku", it.value())])
                        .at(12)?
                        .to_any()
                        .at(12)?;
                    let left = &chat.call("stock", arguments).await?;
                    chat.keep("vars:left", left);
                    Ok(())
                },
            );
        results.await
    }

    async fn advice(
        step: fml::Step<'_>,
        params: &Params,
        left: &fml::Any,
    ) -> fml::Result<Advice> {
        let now = step.now();
        let mut chat = step.chat();
        chat.resource("terms.pdf").await?;
        chat.resource("logo.png").await?;
        let prompt = format!(
            "Look up {} with {} at {}.", fml::Json(left.value()), params.token.value(),
            fml::expr::date_format(fml::expr::now(fml::Value::from(now), None).at(20) ?,
            fml::Value::from("unixms"), None).at(20) ?
        );
        chat.prepare(prompt).await?;
        chat.ask("Advise.").await
    }

    /// Where each session leaves its answer for those after it.
    #[derive(Default)]
    struct Slots {
        count: fml::Slot<Vec<()>>,
        advice: fml::Slot<Advice>,
    }

    impl Slots {
        fn take_output(&mut self, run: &fml::Run) -> fml::Result<Output> {
            let advice = self.advice.take()?;
            Ok(Output {
                caller: run.output("caller"),
                advice,
            })
        }
    }

    pub(super) static PLAN: fml::Plan<Params, Output> = fml::Plan::new(
        &OUTLINE,
        |run, params| Box::pin(plan(run, params)),
    );

    static OUTLINE: fml::Outline = fml::Outline {
        name: "advise",
        file: "advise.fml",
        parameters: &[
            fml::Parameter {
                name: "skus",
                ..fml::Parameter::DEFAULT
            },
            fml::Parameter {
                name: "token",
                required: true,
                env: Some("SHOP_TOKEN"),
                secret: true,
                ..fml::Parameter::DEFAULT
            },
        ],
        sessions: &[
            fml::Session {
                name: "count",
                reply: fml::Reply::Nothing,
                iterates: true,
                calls: &["stock"],
                ..fml::Session::DEFAULT
            },
            fml::Session {
                name: "advice",
                after: &[0],
                reply: fml::Reply::Json(fml::schema::<Advice>),
                max_tokens: Some(300),
                uses: &[
                    fml::ToolUse {
                        source: fml::ToolSource::Function("stock"),
                        allowlist: None,
                    },
                ],
                resources: &["terms.pdf", "logo.png"],
                ..fml::Session::DEFAULT
            },
        ],
        outputs: &[
            fml::OutputKey {
                key: "caller",
                from_call: true,
                ..fml::OutputKey::DEFAULT
            },
            fml::OutputKey {
                key: "advice",
                session: Some(1),
                ..fml::OutputKey::DEFAULT
            },
        ],
        calls: &["whoami"],
        reads_clock: true,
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
    #[derive(Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Params {
        #[serde(default = "Params::default_skus")]
        pub skus: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub token: Option<String>,
    }
    fml::record!(Params { skus = "skus", token = "token" });

    impl Params {
        /// Takes the required parameters. The others start at their defaults.
        pub fn new() -> Self {
            Self {
                skus: Self::default_skus(),
                token: None,
            }
        }

        fn default_skus() -> Vec<String> {
            Vec::from(["a".into(), "b".into(), "a".into()])
        }
    }

    impl Default for Params {
        fn default() -> Self {
            Self::new()
        }
    }

    impl ::std::fmt::Debug for Params {
        fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
            let mut fields = f.debug_struct("Params");
            fields.field("skus", &self.skus);
            fields.field("token", &"[secret]");
            fields.finish()
        }
    }

    /// What the plan gives.
    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Output {
        pub caller: fml::Any,
        pub advice: Advice,
    }

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Advice {
        pub answer: String,
    }
    fml::record!(Advice { answer = "answer" });
}
