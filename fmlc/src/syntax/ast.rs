//! A plan as it was written. Nothing here is resolved: names may be unknown, repeated or missing.
#![allow(missing_docs)]

use super::{Span, Spanned, Text};

/// An identifier, or a quoted string in a place that takes either.
pub type Name = Spanned<String>;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct File {
    pub items: Vec<Item>,
}

impl File {
    /// Every call of a tool or a script, in source order.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.calls_and_runs().filter(|call| !call.is_run)
    }

    /// Every `run` in source order, and then those of the tests.
    pub fn runs(&self) -> impl Iterator<Item = &Call> {
        self.calls_and_runs().filter(|call| call.is_run).chain(self.tests().flat_map(Test::runs))
    }

    /// Every `test`, in source order.
    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Test(test) = item { Some(test) } else { None })
    }

    /// The path of every `import`, in source order.
    pub fn imports(&self) -> impl Iterator<Item = &Name> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Import(path) = item { Some(path) } else { None })
    }

    fn calls_and_runs(&self) -> impl Iterator<Item = &Call> {
        self.items.iter().flat_map(|item| {
            let own = if let Item::Call(call) = item { Some(call) } else { None };
            own.into_iter().chain(item.statements().iter().filter_map(|it| match it {
                Statement::Call(call) => Some(call),
                _ => None,
            }))
        })
    }

    /// Every `require` and `use`, in source order.
    pub fn tool_uses(&self) -> impl Iterator<Item = &ToolUse> {
        self.items.iter().flat_map(|item| {
            let own = if let Item::Require(usage) = item { Some(usage) } else { None };
            own.into_iter().chain(item.statements().iter().filter_map(|it| match it {
                Statement::Use(usage) => Some(usage),
                _ => None,
            }))
        })
    }

    /// Every `tool` block, in source order.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.items
            .iter()
            .filter_map(|item| if let Item::Tool(tool) = item { Some(tool) } else { None })
    }
}

impl Item {
    fn statements(&self) -> &[Statement] {
        if let Self::Session(session) = self { &session.body } else { &[] }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    Import(Name),
    System(Text),
    Parameter(Parameter),
    Set(Set),
    Require(ToolUse),
    Call(Call),
    Transformer(Transformer),
    Tool(Tool),
    /// One entry of a `components` block.
    Component(Component),
    Session(Session),
    Return(Return),
    Test(Test),
    /// A block with a syntax error, already reported. Its name stays known to the other blocks.
    Broken(Broken),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Broken {
    /// The word that the block starts with, such as `session`.
    pub keyword: String,
    pub name: Option<Name>,
    pub span: Span,
}

/// The comments that describe or annotate something.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Notes {
    pub description: Option<String>,
    pub annotations: Vec<Annotation>,
    /// The first word of each line that starts with `@` but is not an annotation.
    pub mentions: Vec<Name>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Annotation {
    /// Without the `@`.
    pub key: Name,
    /// `true` for a bare key, and a string for bare text.
    pub value: serde_json::Value,
    /// The value as written, trimmed, which is what `@assert` reads.
    pub raw: Text,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Parameter {
    pub name: Name,
    pub notes: Notes,
    pub arguments: Vec<ParameterArgument>,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ParameterArgument {
    pub key: Name,
    pub value: ParameterValue,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ParameterValue {
    /// The value of `type`, or of `enum` (`a|b` or `["a", "b"]`) as a `TypeKind::Enum`.
    Type(Type),
    /// The value of any other key. A bare word is a string.
    Value(Value),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Set {
    pub name: Name,
    pub value: Value,
}

/// A `require` or a `use`.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolUse {
    pub kind: ToolKind,
    /// Absent exactly for `search`.
    pub name: Option<Name>,
    pub options: Vec<Entry>,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ToolKind {
    Mcp,
    Collection,
    Function,
    Apicp,
    Search,
}

/// A `call` or a `run`.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// A tool's name, or a plan's path.
    pub name: Name,
    pub is_run: bool,
    /// `approve`, `once` or a mistake.
    pub guards: Vec<SessionArgument>,
    pub destination: Option<Destination>,
    pub body: Body,
    /// The type of its result. More than one is an error.
    pub schemas: Vec<Schema>,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Return {
    pub value: Value,
    /// The keyword.
    pub span: Span,
}

/// A `tool` block. More than one `arguments` or `schema` is an error.
#[derive(Debug, Clone, PartialEq)]
pub struct Tool {
    pub name: Name,
    pub notes: Notes,
    pub arguments: Vec<Schema>,
    pub schemas: Vec<Schema>,
    pub span: Span,
}

/// `-> name` or `-> scope:name`.
#[derive(Debug, Clone, PartialEq)]
pub struct Destination {
    pub scope: Option<Name>,
    pub name: Name,
}

/// What stands between the braces of a call or a transformer.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Body {
    /// In a transformer, a bare word (`parser = csv`) is a string.
    pub entries: Vec<Entry>,
    /// The JavaScript of each `code(…)`.
    pub code: Vec<Text>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Transformer {
    pub name: Name,
    pub body: Body,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Component {
    Schema { name: Name, notes: Notes, ty: Type },
    Prompt { name: Name, text: Text },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Session {
    pub name: Name,
    pub notes: Notes,
    pub arguments: Vec<SessionArgument>,
    pub body: Vec<Statement>,
    pub span: Span,
}

/// A `key=value` in the header of a session or a call; the value quoted or not.
#[derive(Debug, Clone, PartialEq)]
pub struct SessionArgument {
    pub key: Name,
    pub value: Text,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Statement {
    Use(ToolUse),
    Resource(Resource),
    Set(Set),
    Call(Call),
    Context(Spanned<Context>),
    /// A `+` prompt.
    PrePrompt(Text),
    /// A `-` prompt.
    Prompt(Text),
    Schema(Schema),
    Return(Return),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Test {
    pub name: Name,
    /// `cases`, `pass`, `tools` or a mistake.
    pub arguments: Vec<SessionArgument>,
    pub body: Vec<TestStatement>,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TestStatement {
    Params(Vec<Entry>),
    Given(Vec<Entry>),
    /// A tool's name, and its result.
    Stub(Entry),
    Set(Set),
    Run(Call),
    /// The inside of `$(…)`.
    Assert(Text),
}

impl Test {
    pub fn runs(&self) -> impl Iterator<Item = &Call> {
        self.body
            .iter()
            .filter_map(|it| if let TestStatement::Run(run) = it { Some(run) } else { None })
    }

    /// The value of `cases`.
    pub fn cases(&self) -> Option<&Text> {
        self.arguments.iter().find(|it| it.key.value == "cases").map(|it| &it.value)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Resource {
    pub source: ResourceSource,
    pub destination: Option<Destination>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ResourceSource {
    Path(Text),
    /// The inside of `$(…)`.
    File(Text),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Context {
    /// `context true`, a bare `context`, or `context false`.
    All(bool),
    Template(Text),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Schema {
    /// `schema?`.
    pub nullable: bool,
    pub notes: Notes,
    pub ty: Type,
    /// The keyword.
    pub span: Span,
}

pub type Type = Spanned<TypeKind>;

#[derive(Debug, Clone, PartialEq)]
pub enum TypeKind {
    /// A lone bare word, known or not. A lone quoted string that spells a type (`"int"`,
    /// `"string[]"`, `"$Address"`) is that type, and any other a one-member enum.
    Word(String),
    /// `$Name`, without the `$`.
    Component(String),
    Enum(Vec<Member>),
    List(Box<Type>),
    Object(Vec<Field>),
    /// Two or more types with `|` between them, of which one at least is no word.
    Union(Vec<Alternative>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Alternative {
    pub ty: Type,
    /// Those after the `{` of an object.
    pub notes: Notes,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    pub name: Name,
    pub quoted: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Field {
    pub name: Name,
    pub optional: bool,
    pub notes: Notes,
    pub ty: Type,
}

pub type Value = Spanned<ValueKind>;

#[derive(Debug, Clone, PartialEq)]
pub enum ValueKind {
    Null,
    Bool(bool),
    Int(i64),
    /// Always finite.
    Float(f64),
    String(Text),
    List(Vec<Value>),
    Object(Vec<Entry>),
    /// The inside of `$(…)`.
    Expr(Text),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub key: Name,
    pub value: Value,
}
