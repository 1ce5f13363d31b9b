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
    use super::types::{
        Output, Params, Load, LoadTickets, Classify, Escalate, Digest, ClassifyUrgency,
    };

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
        top.system("You work on the support desk of a web shop. Be brief.");
        let mut slots = Box::<Slots>::default();
        let ready = &*slots;
        let mut sessions = run.schedule();
        sessions
            .add(0, &ready.load, &[], |step| async move { load(step, params).await });
        sessions
            .add(
                1,
                &ready.classify,
                &[&ready.load],
                |step| async move { classify(step, params, ready.load.get()?).await },
            );
        sessions
            .add_skippable(
                2,
                &ready.escalate,
                &[&ready.classify],
                |step| async move { escalate(step, ready.classify.get()?).await },
            );
        sessions
            .add(
                3,
                &ready.digest,
                &[&ready.classify],
                |step| async move { digest(step, params, ready.classify.get()?).await },
            );
        sessions.join().await?;
        slots.take_output()
    }

    async fn load(step: fml::Step<'_>, params: &Params) -> fml::Result<Load> {
        let mut chat = step.chat();
        let prompt = format!(
            "List the tickets in this inbox, one for each line:\n\n{}", params.inbox
        );
        chat.ask(prompt).await
    }

    /// Runs once for each ticket, all at the same time.
    ///
    /// Runs once for each of `context.load.tickets`.
    async fn classify(
        step: fml::Step<'_>,
        params: &Params,
        load: &Load,
    ) -> fml::Result<Vec<Classify>> {
        let results = step
            .each(
                &load.tickets,
                |mut chat, it| async move {
                    let prompt = format!(
                        "Classify this ticket for the {} team: {}", params.team, it.title
                    );
                    chat.ask(prompt).await
                },
            );
        results.await
    }

    /// Costs nothing unless a ticket is urgent.
    async fn escalate(
        step: fml::Step<'_>,
        classify: &Vec<Classify>,
    ) -> fml::Result<Option<Escalate>> {
        if !classify.iter().any(|ticket| ticket.urgency == ClassifyUrgency::High) {
            return step.skip();
        }
        let mut chat = step.chat();
        let urgent = &fml::View::of(classify)
            .filter(|ticket, _| Ok(ticket.urgency == ClassifyUrgency::High))
            .at(35)?;
        let prompt = {
            let mut out = String::new();
            out.push_str(
                "Write one sentence that tells the engineer on call about these tickets:\n",
            );
            for item in urgent.iter() {
                out.push_str("\n* ");
                out.push_str(item.title.as_str());
            }
            out
        };
        chat.ask(prompt).await.map(Some)
    }

    async fn digest(
        step: fml::Step<'_>,
        params: &Params,
        classify: &Vec<Classify>,
    ) -> fml::Result<Digest> {
        let mut chat = step.chat();
        chat.context(format!("Today's tickets: {}", fml::Json(classify.value())));
        let prompt = format!(
            "Sum up the day for the {} team in one sentence.", params.team
        );
        chat.ask(prompt).await
    }

    /// Where each session leaves its answer for those after it.
    #[derive(Default)]
    struct Slots {
        load: fml::Slot<Load>,
        classify: fml::Slot<Vec<Classify>>,
        escalate: fml::Slot<Option<Escalate>>,
        digest: fml::Slot<Digest>,
    }

    impl Slots {
        fn take_output(&mut self) -> fml::Result<Output> {
            let load = self.load.take()?;
            let classify = self.classify.take()?;
            let escalate = self.escalate.take()?;
            let digest = self.digest.take()?;
            Ok(Output {
                load,
                classify,
                escalate,
                digest,
            })
        }
    }

    pub(super) static PLAN: fml::Plan<Params, Output> = fml::Plan::new(
        &OUTLINE,
        |run, params| Box::pin(plan(run, params)),
    );

    static OUTLINE: fml::Outline = fml::Outline {
        name: "triage",
        file: "triage.fml",
        parameters: &[
            fml::Parameter {
                name: "team",
                required: true,
                ..fml::Parameter::DEFAULT
            },
            fml::Parameter {
                name: "inbox",
                ..fml::Parameter::DEFAULT
            },
        ],
        sessions: &[
            fml::Session {
                name: "load",
                reply: fml::Reply::Json(fml::schema::<Load>),
                ..fml::Session::DEFAULT
            },
            fml::Session {
                name: "classify",
                after: &[0],
                reply: fml::Reply::Json(fml::schema::<Classify>),
                iterates: true,
                ..fml::Session::DEFAULT
            },
            fml::Session {
                name: "escalate",
                after: &[1],
                reply: fml::Reply::Json(fml::schema::<Escalate>),
                ..fml::Session::DEFAULT
            },
            fml::Session {
                name: "digest",
                after: &[1],
                reply: fml::Reply::Json(fml::schema::<Digest>),
                ..fml::Session::DEFAULT
            },
        ],
        outputs: &[
            fml::OutputKey {
                key: "load",
                session: Some(0),
                ..fml::OutputKey::DEFAULT
            },
            fml::OutputKey {
                key: "classify",
                session: Some(1),
                ..fml::OutputKey::DEFAULT
            },
            fml::OutputKey {
                key: "escalate",
                session: Some(2),
                ..fml::OutputKey::DEFAULT
            },
            fml::OutputKey {
                key: "digest",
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
        /// The team whose inbox this is
        pub team: String,
        /// The messages as they came in, one to a line
        #[serde(default = "Params::default_inbox")]
        pub inbox: String,
    }
    fml::record!(Params { team = "team", inbox = "inbox" });

    impl Params {
        /// Takes the required parameters. The others start at their defaults.
        pub fn new(team: impl Into<String>) -> Self {
            Self {
                team: team.into(),
                inbox: Self::default_inbox(),
            }
        }

        fn default_inbox() -> String {
            "I was charged twice for order 1182.\nCheckout shows an error page, and nobody can pay!"
                .into()
        }
    }

    /// What the plan gives.
    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Output {
        pub load: Load,
        /// Runs once for each ticket, all at the same time.
        pub classify: Vec<Classify>,
        /// Costs nothing unless a ticket is urgent.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub escalate: Option<Escalate>,
        pub digest: Digest,
    }

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Load {
        #[schemars(extend("maxItems" = 20))]
        pub tickets: Vec<LoadTickets>,
    }
    fml::record!(Load { tickets = "tickets" });

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct LoadTickets {
        /// What the customer wants, in a few words
        pub title: String,
    }
    fml::record!(LoadTickets { title = "title" });

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Classify {
        pub title: String,
        /// High if customers cannot buy, or have lost money
        pub urgency: ClassifyUrgency,
    }
    fml::record!(Classify { title = "title", urgency = "urgency" });

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Escalate {
        pub page: String,
    }
    fml::record!(Escalate { page = "page" });

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Digest {
        pub summary: String,
    }
    fml::record!(Digest { summary = "summary" });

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
    pub enum ClassifyUrgency {
        #[serde(rename = "high")]
        High,
        #[serde(rename = "low")]
        Low,
    }
    fml::members!(ClassifyUrgency { High = "high", Low = "low" });
}
