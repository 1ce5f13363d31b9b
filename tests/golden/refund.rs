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
    use super::types::{Output, Params, AccountArguments, AccountResult};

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

        static RESULT_0: fml::ResultSchema = fml::ResultSchema::new(
            fml::schema::<AccountResult>,
        );
        let arguments = fml::Value::object(vec![("id", params.account.value())])
            .at(19)?
            .to_any()
            .at(19)?;
        let result = match top.given("account") {
            Some(given) => given,
            None => top.typed_call("account", arguments, &RESULT_0).await?,
        };
        let account = &RESULT_0.decode::<AccountResult>("account", result, 19)?;
        let mut slots = Box::<Slots>::default();
        let ready = &*slots;
        let mut sessions = run.schedule();
        ready.account_slot.fill(account.clone());
        sessions.add_output("account", &ready.account_slot);
        sessions
            .add_skippable(
                0,
                &ready.reply,
                &[],
                |step| async move { reply(step, params, account).await },
            );
        sessions.join().await?;
        slots.take_output()
    }

    async fn reply(
        step: fml::Step<'_>,
        params: &Params,
        account: &AccountResult,
    ) -> fml::Result<Option<String>> {
        let warnings = step.warnings();
        if !account.in_good_standing {
            warnings.session_not_shown(21);
            return step.skip();
        }
        let mut chat = step.chat();
        let prompt = format!(
            "Write two sentences that grant {} this refund: {}", account.name, params
            .request
        );
        chat.ask(prompt).await.map(Some)
    }

    /// Where each session leaves its answer for those after it.
    #[derive(Default)]
    struct Slots {
        reply: fml::Slot<Option<String>>,
        account_slot: fml::Slot<AccountResult>,
    }

    impl Slots {
        fn take_output(&mut self) -> fml::Result<Output> {
            let account_slot = self.account_slot.take()?;
            let reply = self.reply.take()?;
            Ok(Output {
                account: account_slot,
                reply,
            })
        }
    }

    pub(super) static PLAN: fml::Plan<Params, Output> = fml::Plan::new(
        &OUTLINE,
        |run, params| Box::pin(plan(run, params)),
    );

    static OUTLINE: fml::Outline = fml::Outline {
        name: "refund",
        file: "refund.fml",
        parameters: &[
            fml::Parameter {
                name: "account",
                required: true,
                ..fml::Parameter::DEFAULT
            },
            fml::Parameter {
                name: "request",
                required: true,
                ..fml::Parameter::DEFAULT
            },
        ],
        sessions: &[
            fml::Session {
                name: "reply",
                ..fml::Session::DEFAULT
            },
        ],
        outputs: &[
            fml::OutputKey {
                key: "account",
                from_call: true,
                ..fml::OutputKey::DEFAULT
            },
            fml::OutputKey {
                key: "reply",
                session: Some(0),
                ..fml::OutputKey::DEFAULT
            },
        ],
        calls: &["account"],
        call_sites: &[
            fml::CallSite {
                tool: "account",
                line: 19,
                output: Some("account"),
                arguments: "{\"properties\":{\"id\":{\"type\":\"integer\"}}}",
                typed_arguments: true,
                result: Some(fml::schema::<AccountResult>),
                ..fml::CallSite::DEFAULT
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
        /// The customer's number
        pub account: i64,
        /// What they wrote
        pub request: String,
    }
    fml::record!(Params { account = "account", request = "request" });

    impl Params {
        /// Takes the required parameters. The others start at their defaults.
        pub fn new(account: i64, request: impl Into<String>) -> Self {
            Self {
                account,
                request: request.into(),
            }
        }
    }

    /// What the plan gives.
    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Output {
        pub account: AccountResult,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub reply: Option<String>,
    }

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct AccountArguments {
        pub id: i64,
    }
    fml::record!(AccountArguments { id = "id" });

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct AccountResult {
        pub name: String,
        pub in_good_standing: bool,
    }
    fml::record!(AccountResult { name = "name", in_good_standing = "in_good_standing" });
}

/// Turns Rust functions into the tools that the plan's `tool` blocks declare.
#[allow(unused, unreachable_pub, unused_qualifications, unused_results)]
#[allow(missing_docs, missing_copy_implementations, nonstandard_style, rustdoc::all)]
#[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
pub mod tools {
    use ::fml_runtime::generated as fml;
    use ::std::prelude::v1::*;
    use super::types::*;
    use super::types::{AccountArguments, AccountResult};

    /// Looks up a customer's account.
    pub fn account<Call_: fml::ToolFuture<AccountResult>>(
        function: impl ::std::ops::Fn(
            AccountArguments,
        ) -> Call_ + ::std::marker::Send + ::std::marker::Sync + 'static,
    ) -> ::fml_runtime::Tool {
        fml::typed_tool("account", "Looks up a customer's account.", function)
    }
}
