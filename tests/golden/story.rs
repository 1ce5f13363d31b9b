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
    use super::types::{Output, Params, Story, StoryMood};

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
            .add(0, &ready.story, &[], |step| async move { story(step, params).await });
        sessions.join().await?;
        slots.take_output()
    }

    async fn story(step: fml::Step<'_>, params: &Params) -> fml::Result<Story> {
        let mut chat = step.chat();
        let prompt = format!(
            "Write a story of three paragraphs about {}.", params.topic
        );
        chat.ask(prompt).await
    }

    /// Where each session leaves its answer for those after it.
    #[derive(Default)]
    struct Slots {
        story: fml::Slot<Story>,
    }

    impl Slots {
        fn take_output(&mut self) -> fml::Result<Output> {
            let story = self.story.take()?;
            Ok(Output { story })
        }
    }

    pub(super) static PLAN: fml::Plan<Params, Output> = fml::Plan::new(
        &OUTLINE,
        |run, params| Box::pin(plan(run, params)),
    );

    static OUTLINE: fml::Outline = fml::Outline {
        name: "story",
        file: "story.fml",
        parameters: &[
            fml::Parameter {
                name: "topic",
                required: true,
                ..fml::Parameter::DEFAULT
            },
        ],
        sessions: &[
            fml::Session {
                name: "story",
                reply: fml::Reply::Json(fml::schema::<Story>),
                temperature: Some(0.9),
                stream: true,
                ..fml::Session::DEFAULT
            },
        ],
        outputs: &[
            fml::OutputKey {
                key: "story",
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
        /// What the story is about
        pub topic: String,
    }
    fml::record!(Params { topic = "topic" });

    impl Params {
        /// Takes the required parameters. The others start at their defaults.
        pub fn new(topic: impl Into<String>) -> Self {
            Self { topic: topic.into() }
        }
    }

    /// What the plan gives.
    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Output {
        pub story: Story,
    }

    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
    #[serde(crate = "fml::serde")]
    #[schemars(crate = "fml::schemars")]
    pub struct Story {
        pub title: String,
        pub mood: StoryMood,
        pub text: String,
    }
    fml::record!(Story { title = "title", mood = "mood", text = "text" });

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
    pub enum StoryMood {
        #[serde(rename = "bright")]
        Bright,
        #[serde(rename = "dark")]
        Dark,
    }
    fml::members!(StoryMood { Bright = "bright", Dark = "dark" });
}

#[allow(unused_imports, unreachable_pub)]
pub use self::partial::stream;

/// The answers of the `@stream` sessions as they grow, with every field optional.
#[allow(unused, unreachable_pub, unused_qualifications, unused_results)]
#[allow(missing_docs, missing_copy_implementations, nonstandard_style, rustdoc::all)]
#[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
pub mod partial {
    use ::fml_runtime::generated as fml;
    use ::std::prelude::v1::*;
    use super::types::{Output, Params};

    /// Runs the plan as `run` does, and gives the answers of its `@stream` sessions as they grow.
    pub fn stream(
        runtime: &::fml_runtime::Runtime,
        params: Params,
    ) -> (
        impl ::std::future::Future<
            Output = Result<Output, ::fml_runtime::Error>,
        > + ::std::marker::Send + use<>,
        ::fml_runtime::Partials<Update>,
    ) {
        super::sessions::PLAN.stream(runtime, params)
    }

    /// All of one answer so far. A retry or a re-ask starts it again.
    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize)]
    #[serde(crate = "fml::serde")]
    #[serde(tag = "session")]
    pub enum Update {
        #[serde(rename = "story")]
        Story { value: Story },
    }

    #[derive(Default)]
    #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize)]
    #[serde(crate = "fml::serde")]
    pub struct Story {
        #[serde(skip_serializing_if = "Option::is_none")]
        pub title: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub mood: Option<StoryMood>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub text: Option<String>,
    }
    use super::types::StoryMood;
}
