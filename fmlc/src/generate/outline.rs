//! The static that tells the runtime a plan's names, settings and needs.

use std::collections::HashSet;

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote};
use serde_json::{Map, Value};

use super::{Context, constants};
use crate::syntax::ast::ToolKind;
use crate::typed::{
    Answer, Body, Destination, Keywords, Kind, Output, Parameter, Parser, Reasoning, Session,
    Statement, ToolUse, Transformer, Trigger, Type,
};

/// A struct literal that leaves out what has its default value.
pub(super) struct Fields(Vec<TokenStream>);

impl Fields {
    pub(super) fn named(field: &str, name: &str) -> Self {
        Self(Vec::new()).with(field, Some(name))
    }

    pub(super) fn with(mut self, field: &str, value: Option<impl ToTokens>) -> Self {
        let field = Ident::new(field, Span::call_site());
        self.0.extend(value.map(|value| quote!(#field: #value)));
        self
    }

    pub(super) fn flag(self, field: &str, is_set: bool) -> Self {
        self.with(field, is_set.then_some(true))
    }

    pub(super) fn option(self, field: &str, value: Option<impl ToTokens>) -> Self {
        self.with(field, value.map(|value| quote!(Some(#value))))
    }

    pub(super) fn slice(
        self,
        field: &str,
        values: impl IntoIterator<Item = impl ToTokens>,
    ) -> Self {
        let values: Vec<_> = values.into_iter().collect();
        self.with(field, (!values.is_empty()).then(|| quote!(&[#(#values),*])))
    }

    pub(super) fn of(self, ty: TokenStream) -> TokenStream {
        let fields = self.0;
        quote!(fml::#ty { #(#fields,)* ..fml::#ty::DEFAULT })
    }
}

impl Context<'_> {
    /// `constant` says of each session whether it reads no run-time data.
    pub(super) fn outline(&self, reads_clock: bool, constant: &[bool]) -> TokenStream {
        let plan = self.plan;
        let names = self.types[plan.params].fields.iter().map(|field| field.name.as_str());
        let answers = &self.names.in_file(self.file).answers;
        let outline = Fields::named("name", self.name)
            .with("file", Some(&self.sources[self.file].name))
            .slice("parameters", names.zip(&plan.parameters).map(parameter))
            .slice(
                "sessions",
                plan.sessions
                    .iter()
                    .zip(constant)
                    .map(|(it, &is_constant)| self.session_outline(it, is_constant)),
            )
            .slice("outputs", plan.outputs.iter().map(output))
            .slice("requires", plan.requires.iter().filter_map(source))
            .slice("calls", distinct(plan.prelude.body.tools()))
            .slice("call_sites", self.call_sites())
            .slice("plans", self.runs(&plan.prelude.body))
            .flag("returns", plan.epilogue.is_some())
            .option(
                "sessions_output",
                plan.epilogue.as_ref().map(|_| quote!(fml::schema::<#answers>)),
            )
            .slice("transformers", plan.transformers.iter().map(transformer))
            .flag("reads_clock", reads_clock)
            .of(quote!(Outline));
        quote! { static OUTLINE: fml::Outline = #outline; }
    }

    fn session_outline(&self, session: &Session, is_constant: bool) -> TokenStream {
        let settings = &session.settings;
        let timeout = settings.timeout.map(|timeout| {
            let seconds = Literal::u64_unsuffixed(timeout.as_secs());
            let nanoseconds = Literal::u32_unsuffixed(timeout.subsec_nanos());
            quote!(::std::time::Duration::new(#seconds, #nanoseconds))
        });
        let resources = session.body.statements.iter().filter_map(|statement| match statement {
            Statement::Resource(path, _) => path.literal(),
            _ => None,
        });
        Fields::named("name", &session.name)
            .slice("after", session.after.iter().copied().map(constants::count))
            .with("reply", self.reply(session.answer.as_ref()))
            .option("model", settings.model.as_ref())
            .option("concurrency", settings.concurrency.map(Literal::u32_unsuffixed))
            .option("timeout", timeout)
            .option("max_tokens", settings.max_tokens.map(Literal::u32_unsuffixed))
            .option("max_turns", settings.max_turns.map(Literal::u32_unsuffixed))
            .option("temperature", settings.temperature.map(Literal::f64_unsuffixed))
            .option("top_p", settings.top_p.map(Literal::f64_unsuffixed))
            .option("seed", settings.seed.map(Literal::i64_unsuffixed))
            .option("reasoning", settings.reasoning.map(reasoning))
            .flag("stream", settings.stream.is_some())
            .flag("skip_on_error", settings.skip_on_error)
            .flag("iterates", session.fan_out.is_some())
            .flag("is_constant", is_constant && !session.uses.is_empty())
            .slice("uses", session.uses.iter().filter_map(usage))
            .flag("by_person", settings.by_person)
            .slice("approvals", session.uses.iter().filter_map(approvals))
            .flag("search", session.uses.iter().any(|it| it.kind == ToolKind::Search))
            .slice("calls", distinct(session.body.tools()))
            .slice("resources", distinct(resources))
            .slice("plans", self.runs(&session.body))
            .flag("loops", session.repeat.is_some())
            .of(quote!(Session))
    }

    pub(super) fn runs(&self, body: &Body) -> impl Iterator<Item = TokenStream> {
        body.calls().filter_map(|call| {
            let (plan, Kind::Object(arguments)) =
                (self.inner_plan(call.plan?), &call.arguments.kind)
            else {
                return None;
            };
            let names = arguments.iter().map(|(name, _)| name);
            let output = call.kept.as_ref().and_then(Destination::as_output);
            let output = output.map_or(quote!(None), |key| quote!(Some(#key)));
            Some(quote!(fml::Inner { plan: #plan, arguments: &[#(#names),*], output: #output }))
        })
    }

    /// Nothing for text, which is the default.
    fn reply(&self, answer: Option<&Answer>) -> Option<TokenStream> {
        let Some(reply) = answer.and_then(|it| it.reply.as_ref()) else {
            return Some(quote!(fml::Reply::Nothing));
        };
        let schema = self.schema_function(&reply.ty, reply.schema.as_ref()?);
        Some(quote!(fml::Reply::Json(#schema)))
    }

    /// An `fml::SchemaFn`.
    pub(super) fn schema_function(&self, ty: &Type, keywords: &Keywords) -> TokenStream {
        let ty = self.rust_type(ty);
        let mut own = keywords.own.clone();
        own.extend(keywords.description.clone().map(|text| ("description".into(), text.into())));
        if own.is_empty() && keywords.items.is_empty() {
            return quote!(fml::schema::<#ty>);
        }
        let [own, items] = [&own, &keywords.items].map(pairs);
        quote!(|generator| fml::annotated::<#ty>(generator, #own, #items))
    }
}

fn reasoning(effort: Reasoning) -> TokenStream {
    match effort {
        Reasoning::None => quote!(fml::Reasoning::None),
        Reasoning::Low => quote!(fml::Reasoning::Low),
        Reasoning::Medium => quote!(fml::Reasoning::Medium),
        Reasoning::High => quote!(fml::Reasoning::High),
    }
}

fn pairs(keywords: &Map<String, Value>) -> TokenStream {
    let (keys, values) = (keywords.keys(), keywords.values().map(constants::any));
    quote!(&[#((#keys, #values)),*])
}

fn distinct<'n>(names: impl Iterator<Item = &'n str>) -> impl Iterator<Item = &'n str> {
    let mut seen = HashSet::new();
    names.filter(move |name| seen.insert(*name))
}

fn parameter((name, parameter): (&str, &Parameter)) -> TokenStream {
    Fields::named("name", name)
        .flag("required", parameter.default.is_none())
        .option("env", parameter.env.as_ref())
        .flag("secret", parameter.secret)
        .of(quote!(Parameter))
}

fn output(output: &Output) -> TokenStream {
    Fields::named("key", &output.key)
        .option("session", output.session.map(constants::count))
        .flag("from_call", output.from_call)
        .of(quote!(OutputKey))
}

fn source(ToolUse { kind, name, .. }: &ToolUse) -> Option<TokenStream> {
    match kind {
        ToolKind::Mcp => Some(quote!(fml::ToolSource::Mcp(#name))),
        ToolKind::Collection => Some(quote!(fml::ToolSource::Collection(#name))),
        ToolKind::Function => Some(quote!(fml::ToolSource::Function(#name))),
        _ => None,
    }
}

fn usage(usage: &ToolUse) -> Option<TokenStream> {
    let source = source(usage)?;
    let allowlist = usage.allowlist.as_ref().map_or(quote!(None), |it| quote!(Some(&[#(#it),*])));
    Some(quote!(fml::ToolUse { source: #source, allowlist: #allowlist }))
}

/// The tools of a `use` whose calls must be approved, as if they were its allowlist.
fn approvals(written: &ToolUse) -> Option<TokenStream> {
    let allowlist = Some(written.approve.clone()).filter(|names| !names.is_empty())?;
    usage(&ToolUse { allowlist: Some(allowlist), ..written.clone() })
}

fn transformer(transformer: &Transformer) -> TokenStream {
    let subject = &transformer.subject;
    let trigger = match transformer.trigger {
        Trigger::FunctionInput => quote!(fml::Trigger::FunctionInput(#subject)),
        Trigger::FunctionOutput => quote!(fml::Trigger::FunctionOutput(#subject)),
        Trigger::Resource => quote!(fml::Trigger::Resource(#subject)),
    };
    let parser = transformer.parser.map(|parser| match parser {
        Parser::Json => quote!(fml::Parser::Json),
        Parser::Csv => quote!(fml::Parser::Csv),
    });
    Fields::named("name", &transformer.name)
        .with("trigger", Some(trigger))
        .option("parser", parser)
        .option("jmespath", transformer.jmespath.as_ref())
        .option("code", transformer.code.as_ref())
        .of(quote!(Transformer))
}
