//! From the concrete tree of a block to `ast`.

use super::values::{BareWords, is_value, verbatim};
use super::{Node, Rule, prompt};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{
    Body, Call, Component, Context, Destination, Entry, Item, Name, Parameter, ParameterArgument,
    ParameterValue, Resource, ResourceSource, Return, Schema, Session, SessionArgument, Set,
    Statement, Test, TestStatement, Tool, ToolKind, ToolUse, Transformer, ValueKind,
};
use crate::syntax::{Span, Spanned, Text};

/// A method gives `None` only for a tree that the grammar cannot make.
pub(super) struct Lowering<'a> {
    pub source: &'a str,
    pub comments: &'a [Span],
    /// For each comment, whether it has been read as a note on something.
    pub claimed: Vec<bool>,
    pub errors: Vec<Diagnostic>,
}

impl<'a> Lowering<'a> {
    pub fn new(source: &'a str, comments: &'a [Span], errors: Vec<Diagnostic>) -> Self {
        Self { source, comments, claimed: vec![false; comments.len()], errors }
    }

    pub fn block(&mut self, node: &Node, items: &mut Vec<Item>) {
        items.extend(match node.rule {
            Rule::system => self.string(node).map(Item::System),
            Rule::parameter => self.parameter(node).map(Item::Parameter),
            Rule::set => self.set(node).map(Item::Set),
            Rule::require => self.tool_use(node).map(Item::Require),
            Rule::call | Rule::run => self.call(node).map(Item::Call),
            Rule::import => self.label(node).map(Item::Import),
            Rule::returns => self.returns(node).map(Item::Return),
            Rule::transformer => self.label(node).map(|name| {
                Item::Transformer(Transformer { name, body: self.body(node, BareWords::Strings) })
            }),
            Rule::session => self.session(node).map(Item::Session),
            Rule::test_block => self.test(node).map(Item::Test),
            Rule::tool_block => self.tool(node).map(Item::Tool),
            _ => {
                let components = node.children.iter().filter_map(|child| self.component(child));
                return items.extend(components.map(Item::Component));
            }
        });
    }

    fn string(&mut self, node: &Node) -> Option<Text> {
        Some(self.text(node.child(Rule::string)?))
    }

    fn label(&mut self, node: &Node) -> Option<Name> {
        Some(self.name(node.child(Rule::string)?))
    }

    fn parameter(&mut self, node: &Node) -> Option<Parameter> {
        let (name, notes) = (self.label(node)?, self.notes(node));
        let arguments = node.all(Rule::parameter_argument).filter_map(|argument| {
            let [key, _, value] = argument.children.as_slice() else { return None };
            let key = self.name(key);
            let value = match key.value.as_str() {
                _ if value.rule == Rule::type_of => ParameterValue::Type(self.type_of(value, 0)),
                "enum" => ParameterValue::Type(self.choices(value)),
                _ => ParameterValue::Value(self.value(value, BareWords::Strings)),
            };
            Some(ParameterArgument { key, value })
        });
        Some(Parameter { name, notes, arguments: arguments.collect(), span: node.span })
    }

    fn set(&mut self, node: &Node) -> Option<Set> {
        let [_, name, _, value] = node.children.as_slice() else { return None };
        Some(Set { name: self.name(name), value: self.value(value, BareWords::Errors) })
    }

    fn returns(&mut self, node: &Node) -> Option<Return> {
        let [keyword, value] = node.children.as_slice() else { return None };
        Some(Return { value: self.value(value, BareWords::Errors), span: keyword.span })
    }

    fn tool_use(&mut self, node: &Node) -> Option<ToolUse> {
        let kind = match node.children.get(1)?.text(self.source) {
            "mcp" => ToolKind::Mcp,
            "collection" => ToolKind::Collection,
            "function" => ToolKind::Function,
            "apicp" => ToolKind::Apicp,
            _ => ToolKind::Search,
        };
        let name = node.children.get(2).filter(|_| kind != ToolKind::Search);
        let options = node.child(Rule::options).map(|it| self.entries(it, BareWords::Errors));
        let name = name.map(|name| self.name(name));
        Some(ToolUse { kind, name, options: options.unwrap_or_default(), span: node.span })
    }

    fn call(&mut self, node: &Node) -> Option<Call> {
        Some(Call {
            name: self.label(node)?,
            is_run: node.rule == Rule::run,
            guards: self.header_arguments(node),
            destination: self.destination(node),
            body: self.body(node, BareWords::Errors),
            schemas: node
                .child(Rule::call_body)
                .map(|it| self.schemas(it, Rule::schema))
                .unwrap_or_default(),
            span: node.span,
        })
    }

    fn tool(&mut self, node: &Node) -> Option<Tool> {
        let signature = node.child(Rule::signature)?;
        Some(Tool {
            name: self.label(node)?,
            notes: self.notes(node),
            arguments: self.schemas(signature, Rule::arguments),
            schemas: self.schemas(signature, Rule::schema),
            span: node.span,
        })
    }

    fn schemas(&mut self, holder: &Node, rule: Rule) -> Vec<Schema> {
        holder.all(rule).filter_map(|node| self.schema(node)).collect()
    }

    /// A `schema`, or a tool's `arguments`.
    fn schema(&mut self, node: &Node) -> Option<Schema> {
        Some(Schema {
            nullable: node.child(Rule::question).is_some(),
            notes: self.notes(node),
            ty: self.type_of(node.child(Rule::type_of)?, 0),
            span: node.children.first()?.span,
        })
    }

    fn destination(&mut self, holder: &Node) -> Option<Destination> {
        let parts = &holder.child(Rule::destination)?.children;
        let scope = parts.get(1).filter(|_| parts.len() > 2).map(|scope| self.name(scope));
        Some(Destination { scope, name: self.name(parts.last()?) })
    }

    fn body(&mut self, holder: &Node, words: BareWords) -> Body {
        let Some(body) = holder.child(Rule::body).or(holder.child(Rule::call_body)) else {
            return Body::default();
        };
        let scripts = body.all(Rule::code).filter_map(|code| code.child(Rule::script));
        let code = scripts.map(|script| verbatim(self.source, script.span, 1)).collect();
        Body { entries: self.entries(body, words), code }
    }

    fn component(&mut self, node: &Node) -> Option<Component> {
        let name = self.label(node)?;
        Some(match node.child(Rule::type_of) {
            Some(ty) => {
                Component::Schema { name, notes: self.notes(node), ty: self.type_of(ty, 0) }
            }
            None => Component::Prompt { name, text: self.text(node.all(Rule::string).last()?) },
        })
    }

    fn header_arguments(&mut self, node: &Node) -> Vec<SessionArgument> {
        let arguments = node.all(Rule::session_argument).filter_map(|argument| {
            let [key, _, value] = argument.children.as_slice() else { return None };
            let value = match value.rule {
                Rule::string => self.text(value),
                _ => self.bare_expression(value),
            };
            Some(SessionArgument { key: self.name(key), value })
        });
        arguments.collect()
    }

    fn session(&mut self, node: &Node) -> Option<Session> {
        let (name, notes) = (self.label(node)?, self.notes(node));
        let arguments = self.header_arguments(node);
        let body = node.child(Rule::statements)?.children.iter();
        let body = body.filter_map(|statement| self.statement(statement)).collect();
        Some(Session { name, notes, arguments, body, span: node.span })
    }

    fn test(&mut self, node: &Node) -> Option<Test> {
        let (name, arguments) = (self.label(node)?, self.header_arguments(node));
        let body = node.child(Rule::test_body)?.children.iter();
        let body = body.filter_map(|statement| self.test_statement(statement)).collect();
        Some(Test { name, arguments, body, span: node.span })
    }

    fn test_statement(&mut self, node: &Node) -> Option<TestStatement> {
        let mut entries = || Some(self.entries(node.child(Rule::options)?, BareWords::Errors));
        Some(match node.rule {
            Rule::params_block => TestStatement::Params(entries()?),
            Rule::given_block => TestStatement::Given(entries()?),
            Rule::stub => {
                let value = node.children.iter().rfind(is_value)?;
                let (key, value) = (self.label(node)?, self.value(value, BareWords::Errors));
                TestStatement::Stub(Entry { key, value })
            }
            Rule::set => TestStatement::Set(self.set(node)?),
            Rule::run => TestStatement::Run(self.call(node)?),
            _ => TestStatement::Assert(verbatim(
                self.source,
                node.child(Rule::wrapped)?.span,
                "$(".len(),
            )),
        })
    }

    /// Gives `None` for punctuation too.
    fn statement(&mut self, node: &Node) -> Option<Statement> {
        let first = node.children.first()?;
        Some(match node.rule {
            Rule::use_tool => Statement::Use(self.tool_use(node)?),
            Rule::set => Statement::Set(self.set(node)?),
            Rule::call | Rule::run => Statement::Call(self.call(node)?),
            Rule::returns => Statement::Return(self.returns(node)?),
            Rule::resource => Statement::Resource(Resource {
                source: match self.value(node.children.get(1)?, BareWords::Errors).value {
                    ValueKind::Expr(file) => ResourceSource::File(file),
                    ValueKind::String(path) => ResourceSource::Path(path),
                    _ => return None,
                },
                destination: self.destination(node),
            }),
            Rule::context => {
                let all = node.child(Rule::boolean).is_none_or(|it| it.text(self.source) == "true");
                let value = self.string(node).map_or(Context::All(all), Context::Template);
                Statement::Context(Spanned { value, span: node.span })
            }
            Rule::schema => Statement::Schema(self.schema(node)?),
            _ if first.text(self.source) == "+" => {
                Statement::PrePrompt(prompt::text(node, self.source))
            }
            _ => Statement::Prompt(prompt::text(node, self.source)),
        })
    }
}
