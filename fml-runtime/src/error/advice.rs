//! Hints name the flags of a compiled plan. A program that embeds one has a builder instead.

/// Each flag as hints spell it, and its counterpart. A longer spelling comes before its own part.
const COUNTERPARTS: &[(&str, &str)] = &[
    ("pass --model PROVIDER/NAME", "call `Builder::model_name` with PROVIDER/NAME"),
    ("--price MODEL=IN/OUT", "`Builder::price`"),
    ("`--resources DIR`", "`Builder::resources`"),
    ("`--resources`", "`Builder::resources`"),
    ("`--tools FILE`", "`Builder::tools_file`"),
    ("--concurrency", "`Builder::concurrency`"),
    ("--given", "`Builder::given`"),
    ("--journal", "`Builder::journal`"),
    ("--max-cost", "`Builder::max_cost`"),
    ("--max-tokens", "`Builder::max_tokens`"),
    ("--model", "`Builder::model_name`"),
    ("--pending", "`Runtime::pending`"),
    ("--reasks", "`Builder::reasks`"),
    ("--refresh", "`Builder::refresh`"),
    ("--replay", "`Builder::replay`"),
    ("--retries", "`Builder::retries`"),
    ("--store", "`Builder::open`"),
    ("--timeout", "`Builder::timeout`"),
    ("--token-budget", "`Builder::token_budget`"),
];

/// Who reads an error's hint.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Audience {
    #[default]
    Library,
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    CommandLine,
}

impl Audience {
    pub(super) fn reword(self, hint: String) -> String {
        match self {
            Self::CommandLine => hint,
            Self::Library => {
                COUNTERPARTS.iter().fold(hint, |hint, (flag, method)| hint.replace(flag, method))
            }
        }
    }
}
