//! What a plan says of tools. Generated code fills these in.

/// What a `require` or `use` names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolSource {
    /// An MCP server of `tools.json`.
    Mcp(&'static str),
    /// A collection of `tools.json`.
    Collection(&'static str),
    /// One function.
    Function(&'static str),
}

/// One `use`.
#[derive(Debug)]
pub struct ToolUse {
    /// Where the tools come from.
    pub source: ToolSource,
    /// The only tools to offer, if the plan lists them.
    pub allowlist: Option<&'static [&'static str]>,
}

/// One `transformer`; its steps apply in the order of these fields.
#[derive(Debug)]
pub struct Transformer {
    /// Its label, for messages.
    pub name: &'static str,
    /// When it fires.
    pub trigger: Trigger,
    /// `parser`.
    pub parser: Option<Parser>,
    /// `jmesPath`, known to parse.
    pub jmespath: Option<&'static str>,
    /// The JavaScript of `code(…)`.
    pub code: Option<&'static str>,
}

impl Transformer {
    /// A transformer with no steps.
    pub const DEFAULT: Self = Self {
        name: "",
        trigger: Trigger::FunctionOutput(""),
        parser: None,
        jmespath: None,
        code: None,
    };
}

/// When a transformer fires.
#[derive(Debug, Clone, Copy)]
pub enum Trigger {
    /// On the arguments of this tool.
    FunctionInput(&'static str),
    /// On the result of this tool.
    FunctionOutput(&'static str),
    /// On the content of this resource.
    Resource(&'static str),
}

/// How a transformer reads text.
#[derive(Debug, Clone, Copy)]
pub enum Parser {
    /// As JSON.
    Json,
    /// As rows of strings, header included.
    Csv,
}
