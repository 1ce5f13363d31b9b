//! Which generation settings a model takes, and in what form. What is not known here is sent, and
//! learnt from the server's refusal.

use serde_json::Value;

use super::json::{Json, object};
use crate::model::schema::Dialect;
use crate::model::{Generation, Reasoning, Request};

/// One of the fields of a [`Generation`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::model) enum Setting {
    TopP,
    Temperature,
    Seed,
    Reasoning,
}

impl Setting {
    /// In the order in which they are given up, where a refusal names several.
    pub(in crate::model) const ALL: [Self; 4] =
        [Self::TopP, Self::Temperature, Self::Seed, Self::Reasoning];

    /// Its name and value, if it is set.
    pub(in crate::model) fn shown(self, generation: &Generation) -> Option<String> {
        Some(match self {
            Self::TopP => format!("top_p = {}", generation.top_p?),
            Self::Temperature => format!("temperature = {}", generation.temperature?),
            Self::Seed => format!("seed = {}", generation.seed?),
            Self::Reasoning => format!("reasoning = {}", generation.reasoning?.as_str()),
        })
    }

    pub(super) fn remove(self, generation: &mut Generation) {
        match self {
            Self::TopP => generation.top_p = None,
            Self::Temperature => generation.temperature = None,
            Self::Seed => generation.seed = None,
            Self::Reasoning => generation.reasoning = None,
        }
    }

    /// What servers call it, in lower case.
    pub(super) fn words(self) -> &'static [&'static str] {
        match self {
            Self::TopP => &["top_p", "topp"],
            Self::Temperature => &["temperature"],
            Self::Seed => &["seed"],
            Self::Reasoning => &[
                "reasoning",
                "reasoning_effort",
                "effort",
                "think",
                "thinking",
                "budget_tokens",
                "thinking_config",
                "thinking_level",
                "thinking_budget",
                "thinkingconfig",
                "thinkinglevel",
                "thinkingbudget",
            ],
        }
    }
}

/// The request's settings, without those that the model is known to refuse.
pub(super) fn accepted(request: &Request, dialect: Dialect, model: &str) -> Generation {
    let mut generation = request.generation;
    if generation.is_default() {
        return generation;
    }
    match dialect {
        Dialect::OpenAi | Dialect::Compatible => restrict_for_openai(&mut generation, model),
        Dialect::Anthropic => Claude::named(model).restrict(&mut generation, request),
        Dialect::Gemini => {
            generation.reasoning.take_if(|effort| gemini_thinking(model, *effort).is_none());
        }
        Dialect::Ollama => {}
    }
    generation.seed.take_if(|_| matches!(dialect, Dialect::OpenAi | Dialect::Anthropic));
    generation
}

/// The first two numbers of a version, as in `5.1-mini` or `4-5-20251001`.
fn version(text: &str, separators: &[char]) -> Option<(u32, u32)> {
    let number = |part: &str| {
        let digits = part.split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse().ok().filter(|_| digits.len() <= 2)
    };
    let mut parts = text.split(separators);
    Some((number(parts.next()?)?, parts.next().and_then(number).unwrap_or(0)))
}

/// Whether one of OpenAI's models reasons.
#[derive(Clone, Copy, PartialEq)]
enum ReasoningSupport {
    Never,
    IfAsked,
    UnlessAskedNotTo,
    Always,
}

fn openai_reasons(model: &str) -> Option<ReasoningSupport> {
    if ["o1", "o3", "o4"].contains(&model.split('-').next()?) {
        return Some(ReasoningSupport::Always);
    }
    let has = |word| model.split('-').any(|it| it == word);
    Some(match version(model.strip_prefix("gpt-")?, &['.'])? {
        // Azure spells 3.5 as 35.
        (..5 | 35, _) => ReasoningSupport::Never,
        (5, 0) if has("chat") => ReasoningSupport::Never,
        _ if has("pro") || has("chat") => ReasoningSupport::Always,
        (5, 0) | (6, 2..=3) => ReasoningSupport::Always,
        (6, 0) if has("astra") => ReasoningSupport::Always,
        (6, 1) if has("sol") => ReasoningSupport::Always,
        (5, 1..=4) => ReasoningSupport::IfAsked,
        _ => ReasoningSupport::UnlessAskedNotTo,
    })
}

/// Sampling settings are refused while reasoning is on.
fn restrict_for_openai(generation: &mut Generation, model: &str) {
    let Some(reasons) = openai_reasons(model) else { return };
    generation.reasoning.take_if(|effort| match effort {
        Reasoning::None => reasons == ReasoningSupport::Always,
        _ => reasons == ReasoningSupport::Never,
    });
    let by_default =
        matches!(reasons, ReasoningSupport::UnlessAskedNotTo | ReasoningSupport::Always);
    if generation.reasoning.map_or(by_default, |effort| effort != Reasoning::None) {
        (generation.temperature, generation.top_p) = (None, None);
    }
}

/// A model that never reasons refuses to be told not to.
pub(super) fn openai_effort(generation: &Generation, model: &str) -> Option<&'static str> {
    let effort = generation.reasoning?;
    (openai_reasons(model) != Some(ReasoningSupport::Never)).then(|| effort.as_str())
}

/// One of Anthropic's models, by how it thinks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Claude {
    /// Up to 4.5: off, or within a budget of tokens.
    Budgeted,
    /// 4.6 to 4.8: off, or as it sees fit.
    Adaptive {
        takes_sampling: bool,
    },
    /// On, unless `thinking` has this type.
    Thinking {
        off: Option<&'static str>,
    },
    Unknown,
}

const LEAST_BUDGET: u32 = 1024;

impl Claude {
    /// Clouds put a prefix before the name, and a date after it.
    pub(super) fn named(model: &str) -> Self {
        let name = model.split_once("claude-").map_or("", |(_, name)| name);
        let (family, rest) = name.split_once('-').unwrap_or((name, ""));
        let number = version(name, &['-', '.']).or_else(|| version(rest, &['-', '.']));
        match (family, number) {
            ("fable" | "mythos", _) => Self::Thinking { off: None },
            (_, None) => Self::Unknown,
            (_, Some((..4, _) | (4, ..6))) => Self::Budgeted,
            (_, Some((4, minor))) => Self::Adaptive { takes_sampling: minor == 6 },
            ("sonnet", Some((5, 5))) => Self::Thinking { off: Some("between_tools") },
            ("haiku", _) | (_, Some((5, 0))) => Self::Thinking { off: Some("disabled") },
            _ => Self::Thinking { off: None },
        }
    }

    fn restrict(self, generation: &mut Generation, request: &Request) {
        generation.reasoning.take_if(|effort| match effort {
            Reasoning::None => self == Self::Thinking { off: None },
            _ => self == Self::Budgeted && budget(*effort, request) < LEAST_BUDGET,
        });
        let samples = matches!(self, Self::Budgeted | Self::Adaptive { takes_sampling: true });
        let thinks = generation.reasoning.is_some_and(|effort| effort != Reasoning::None);
        generation.temperature.take_if(|it| !samples || thinks && *it != 1.0);
        let has_temperature = generation.temperature.is_some();
        generation.top_p.take_if(|it| !samples || has_temperature || thinks && *it < 0.95);
    }

    /// The request's `thinking`, and its effort.
    pub(super) fn thinking<'a>(
        self,
        effort: Reasoning,
        request: &Request,
    ) -> (Option<Json<'a>>, Option<&'static str>) {
        let of_type = |name: &'static str| object! {"type": name};
        match (self, effort) {
            (Self::Thinking { off }, Reasoning::None) => (off.map(of_type), None),
            (Self::Unknown, Reasoning::None) => (Some(of_type("disabled")), None),
            (_, Reasoning::None) => (None, None),
            (Self::Budgeted, _) => {
                (Some(object! {"type": "enabled", "budget_tokens": budget(effort, request)}), None)
            }
            (Self::Thinking { .. }, _) => (None, Some(effort.as_str())),
            (_, _) => (Some(of_type("adaptive")), Some(effort.as_str())),
        }
    }
}

/// Thinking counts towards the limit, of which a quarter is kept for the answer.
fn budget(effort: Reasoning, request: &Request) -> u32 {
    let limit = request.max_tokens.unwrap_or(super::anthropic::DEFAULT_MAX_TOKENS);
    thinking_tokens(effort).min(limit - limit / 4)
}

fn thinking_tokens(effort: Reasoning) -> u32 {
    match effort {
        Reasoning::None => 0,
        Reasoning::Low => 2048,
        Reasoning::Medium => 8192,
        Reasoning::High => 24_576,
    }
}

/// Gemini's `thinkingConfig`; `None` if the model cannot do as it is asked.
pub(super) fn gemini_thinking<'a>(model: &str, effort: Reasoning) -> Option<Json<'a>> {
    let name = model.trim_start_matches("models/").strip_prefix("gemini-").unwrap_or_default();
    let is_pro = name.split('-').any(|word| word == "pro");
    let level = |name: Value| Some(object! {"thinkingLevel": name});
    match (version(name, &['.']), effort) {
        (Some((..2, _) | (2, ..5)), Reasoning::None) => Some(Json::Absent),
        (Some((..2, _) | (2, ..5)), _) => None,
        (_, Reasoning::None) if is_pro => None,
        (Some((2, _)), _) => Some(object! {"thinkingBudget": thinking_tokens(effort)}),
        (Some((3, 7..) | (4.., _)), Reasoning::None) => None,
        (_, Reasoning::None) => level("MINIMAL".into()),
        (_, _) => level(effort.as_str().to_uppercase().into()),
    }
}
