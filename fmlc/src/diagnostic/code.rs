//! The stable codes. A code is never renumbered or given another meaning.

use super::Severity;

macro_rules! codes {
    ($($name:ident = $id:literal,)*) => {
        /// A kind of mistake. `fmlc explain` describes each.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        pub enum Code { $($name,)* }

        impl Code {
            /// Every code, in order.
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            /// The code as users see it, such as `E0201`.
            pub fn id(self) -> &'static str {
                match self { $(Self::$name => $id,)* }
            }

            /// Markdown: a title, then what the mistake is, an example and its fix.
            pub fn explanation(self) -> &'static str {
                match self { $(Self::$name => include_str!(concat!("explanations/", $id, ".md")),)* }
            }
        }
    };
}

codes! {
    Syntax = "E0101",
    TemplateSyntax = "E0102",
    ExprSyntax = "E0103",
    NotUtf8 = "E0104",
    TooLarge = "E0105",
    Unsupported = "E0106",
    WrongLanguage = "E0107",

    Duplicate = "E0201",
    BadArgument = "E0202",
    UnknownSession = "E0203",
    Cycle = "E0204",
    PromptCount = "E0205",
    NoSessions = "E0206",
    BadTool = "E0207",
    BadTransformer = "E0208",
    BadLock = "E0209",
    BadPath = "E0210",
    BadLoop = "E0211",
    BadTest = "E0212",

    UnknownType = "E0301",
    BadDefault = "E0302",
    BadAnnotation = "E0303",
    InfiniteType = "E0304",
    BadUnion = "E0305",
    CircularReturn = "E0306",

    UnknownName = "E0401",
    UnknownField = "E0402",
    MissingAfter = "E0403",
    NotYetAvailable = "E0404",
    AmbiguousVar = "E0405",
    UnknownFunction = "E0406",
    UnknownTool = "E0407",

    Mismatch = "E0501",
    ArgumentCount = "E0502",
    NotInEnum = "E0503",
    BadLiteral = "E0504",
    StructureAsText = "E0505",
    ToolArgument = "E0506",
    PlanArgument = "E0507",
    BadReturn = "E0508",
    TestValue = "E0509",

    UndeclaredParameter = "W0101",
    MaybeNull = "W0102",
    PrintedStructure = "W0103",
    WrappedSchema = "W0104",
    UnusedTools = "W0105",
    NotRequired = "W0106",
    SwallowedStatement = "W0107",
    UnknownAnnotation = "W0108",
    ShownTwice = "W0109",
    WrongFormat = "W0110",
    PipedLast = "W0111",
    QuotedType = "W0112",
    IdleTransformer = "W0113",
    UnionWithoutDollar = "W0114",
}

impl Code {
    /// Codes that start with `W` are warnings.
    pub fn severity(self) -> Severity {
        if self.id().starts_with('W') { Severity::Warning } else { Severity::Error }
    }
}
