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
        Output, Params, Invoice, Credit, Balance, Docs, InvoiceKind, CreditKind, DocsKind,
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
        let mut slots = Box::<Slots>::default();
        let ready = &*slots;
        let mut sessions = run.schedule();
        sessions
            .add(0, &ready.docs, &[], |step| async move { docs(step, params).await });
        sessions
            .add(
                1,
                &ready.balance,
                &[&ready.docs],
                |step| async move { balance(step, ready.docs.get()?).await },
            );
        sessions.join().await?;
        slots.take_output()
    }

    /// Runs once for each of `params.texts`.
    async fn docs(step: fml::Step<'_>, params: &Params) -> fml::Result<Vec<Docs>> {
        let results = step
            .each(
                &params.texts,
                |mut chat, it| async move {
                    let prompt = format!("Extract this document: {}", it);
                    chat.ask(prompt).await
                },
            );
        results.await
    }

    async fn balance(step: fml::Step<'_>, docs: &Vec<Docs>) -> fml::Result<Balance> {
        let warnings = step.warnings();
        let mut chat = step.chat();
        let cancelled = &fml::View::of(docs)
            .filter(|doc, _| Ok(*doc.tag() == DocsKind::Credit))
            .at(26)?
            .map(|doc, _| Ok(
                fml::Value::from(
                    match doc {
                        Docs::Credit(it) => Some(&it.original),
                        _ => None,
                    },
                ),
            ))
            .at(26)?;
        let open = &fml::View::of(docs)
            .filter(|doc, _| Ok(
                *doc.tag() == DocsKind::Invoice
                    && !fml::expr::is_in(
                            (match doc {
                                Docs::Invoice(it) => &it.number,
                                Docs::Credit(it) => &it.number,
                            })
                                .value(),
                            cancelled.clone(),
                        )
                        .at(27)?,
            ))
            .at(27)?;
        let answer: Balance = Balance {
            open: fml::typed(open.value(), warnings, 28)?,
            owed: fml::typed(
                fml::expr::sum(
                        open
                            .map(|element, _| Ok(
                                fml::Value::from(
                                    match element {
                                        Docs::Invoice(it) => Some(&it.total),
                                        _ => None,
                                    },
                                ),
                            ))
                            .at(28)?,
                    )
                    .at(28)?,
                warnings,
                28,
            )?,
        };
        Ok(answer)
    }

    /// Where each session leaves its answer for those after it.
    #[derive(Default)]
    struct Slots {
        docs: fml::Slot<Vec<Docs>>,
        balance: fml::Slot<Balance>,
    }

    impl Slots {
        fn take_output(&mut self) -> fml::Result<Output> {
            let docs = self.docs.take()?;
            let balance = self.balance.take()?;
            Ok(Output { docs, balance })
        }
    }

    pub(super) static PLAN: fml::Plan<Params, Output> = fml::Plan::new(
        &OUTLINE,
        |run, params| Box::pin(plan(run, params)),
    );

    static OUTLINE: fml::Outline = fml::Outline {
        name: "documents",
        file: "documents.fml",
        parameters: &[
            fml::Parameter {
                name: "texts",
                ..fml::Parameter::DEFAULT
            },
        ],
        sessions: &[
            fml::Session {
                name: "docs",
                reply: fml::Reply::Json(fml::schema::<Docs>),
                iterates: true,
                ..fml::Session::DEFAULT
            },
            fml::Session {
                name: "balance",
                after: &[0],
                reply: fml::Reply::Nothing,
                ..fml::Session::DEFAULT
            },
        ],
        outputs: &[
            fml::OutputKey {
                key: "docs",
                session: Some(0),
                ..fml::OutputKey::DEFAULT
            },
            fml::OutputKey {
                key: "balance",
                session: Some(1),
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
        #[serde(default = "Params::default_texts")]
        pub texts: Vec<String>,
    }
    fml::record!(Params { texts = "texts" });

    impl Params {
        /// Takes the required parameters. The others start at their defaults.
        pub fn new() -> Self {
            Self {
                texts: Self::default_texts(),
            }
        }

        fn default_texts() -> Vec<String> {
            Vec::from(["Invoice A-1: 40.50".into(), "Credit C-7 cancels A-1".into()])
        }
    }

    impl Default for Params {
        fn default() -> Self {
            Self::new()
        }
    }

    /// What the plan gives.
    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Output {
        pub docs: Vec<Docs>,
        pub balance: Balance,
    }

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Invoice {
        pub kind: InvoiceKind,
        pub number: String,
        pub total: f64,
    }
    fml::record!(Invoice { kind = "kind", number = "number", total = "total" });

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Credit {
        pub kind: CreditKind,
        pub number: String,
        /// The number of the invoice that it cancels
        pub original: String,
    }
    fml::record!(Credit { kind = "kind", number = "number", original = "original" });

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Balance {
        pub open: Vec<Invoice>,
        pub owed: f64,
    }
    fml::record!(Balance { open = "open", owed = "owed" });

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    #[serde(untagged)]
    pub enum Docs {
        Invoice(Invoice),
        Credit(Credit),
    }
    fml::union!(Docs by "kind" as DocsKind { Invoice = Invoice, Credit = Credit });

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
    pub enum InvoiceKind {
        #[serde(rename = "invoice")]
        Invoice,
    }
    fml::members!(InvoiceKind { Invoice = "invoice" });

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
    pub enum CreditKind {
        #[serde(rename = "credit")]
        Credit,
    }
    fml::members!(CreditKind { Credit = "credit" });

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
    pub enum DocsKind {
        #[serde(rename = "invoice")]
        Invoice,
        #[serde(rename = "credit")]
        Credit,
    }
    fml::members!(DocsKind { Invoice = "invoice", Credit = "credit" });
}
