//! The statements of a body, as calls of the runtime.

use proc_macro2::TokenStream;
use quote::quote;

use super::Function;
use super::code::{Form, Precedence};
use crate::generate::constants::count;
use crate::typed::{Expr, Prompt, Statement, ToolCall, Type, output_name};

impl Function<'_> {
    /// What runs before the sessions.
    pub fn prelude(&mut self) -> TokenStream {
        let statements = self.statements(|_| false);
        let has_effects = self.body.statements.iter().any(|it| !matches!(it, Statement::Set(..)));
        let top = has_effects.then(|| quote! { let mut top = run.top(); });
        let now = self.reads_clock.then(|| quote! { let now = run.now(); });
        quote! { #top #now #statements }
    }

    /// `is_read` tells whether a later session reads the call result of this key. A `-` prompt,
    /// which comes last, is left as an expression.
    pub(super) fn statements(&mut self, is_read: impl Fn(&str) -> bool) -> TokenStream {
        let body = self.body;
        body.statements.iter().map(|statement| self.statement(statement, &is_read)).collect()
    }

    fn statement(&mut self, statement: &Statement, is_read: &impl Fn(&str) -> bool) -> TokenStream {
        match statement {
            Statement::Set(local, value) => self.bind(*local, value, true),
            Statement::System(text) => {
                let text = self.expression(text).text();
                quote! { top.system(#text); }
            }
            Statement::CheckResource(session, path) => {
                let (session, (binding, path)) = (count(*session), self.path(path));
                quote! { #binding top.check_resource(#session, #path).await?; }
            }
            Statement::Resource(path, None) => {
                let (binding, path) = self.path(path);
                quote! { #binding chat.resource(#path).await?; }
            }
            Statement::Resource(path, Some(local)) => {
                let (binding, path) = self.path(path);
                let name = self.declare(*local, Form::Ref(Type::Any));
                quote! { #binding let #name = &chat.read(#path).await?; }
            }
            Statement::Call(call) => self.tool_call(call, is_read),
            Statement::Context(text) => {
                let text = self.expression(text).text();
                quote! { chat.context(#text); }
            }
            Statement::PrePrompt(text) => {
                let (binding, prompt) = self.prompt_text(text);
                quote! { #binding chat.prepare(#prompt).await?; }
            }
            Statement::Prompt(prompt) => self.prompt(prompt),
        }
    }

    /// The `let` that must come first, if any, and the text. A template's temporaries are not
    /// `Send`, so they must be gone before the `await`.
    fn prompt_text(&mut self, text: &Expr) -> (Option<TokenStream>, TokenStream) {
        match (text.literal(), self.expression(text).text()) {
            (Some(_), literal) => (None, literal.tokens()),
            (None, text) => (Some(quote! { let prompt = #text; }), quote!(prompt)),
        }
    }

    fn path(&mut self, path: &Expr) -> (Option<TokenStream>, TokenStream) {
        match (path.literal(), self.expression(path).text_ref()) {
            (Some(_), literal) => (None, literal.tokens()),
            (None, path) => (Some(quote! { let path = #path; }), quote!(path)),
        }
    }

    fn tool_call(&mut self, call: &ToolCall, is_read: &impl Fn(&str) -> bool) -> TokenStream {
        let caller = if self.top.is_some() { quote!(chat) } else { quote!(top) };
        let or_fail = self.or_fail(call.arguments.span);
        let arguments = self.value(&call.arguments).then(Form::Value, quote!(.to_any() #or_fail));
        let tool = &call.name;
        let mut result = match &call.code {
            Some(code) => quote!(#caller.script(#tool, #code, arguments).await?),
            None => quote!(#caller.call(#tool, arguments).await?),
        };
        let output = call.kept.as_deref().and_then(output_name);
        if let Some(key) = output.filter(|_| self.top.is_none()) {
            result = quote!(match top.given(#key) { Some(given) => given, None => #result });
        }
        let name = self.declare(call.result, Form::Ref(Type::Any));
        let show = call.shown.then(|| quote! { chat.show(#tool, #name); });
        let kept = call.kept.as_ref().filter(|key| output.is_some() || is_read(key));
        let keep = kept.map(|key| quote! { #caller.keep(#key, #name); });
        quote! {
            let arguments = #arguments;
            let #name = &#result;
            #show
            #keep
        }
    }

    fn prompt(&mut self, Prompt { text, reply, asserts }: &Prompt) -> TokenStream {
        let (binding, prompt) = self.prompt_text(text);
        let (Some(ty), false) = (self.reply.clone(), asserts.is_empty()) else {
            return quote! { #binding chat.ask(#prompt).await };
        };
        let rust_type = self.context.rust_type(&ty);
        self.declare(*reply, Form::Ref(ty));
        let checks = asserts.iter().map(|(condition, source)| {
            let fails = self.test(condition, false).operand(Precedence::Or);
            quote! { if #fails { return Ok(Some(#source)); } }
        });
        let checks: TokenStream = checks.collect();
        let reply = self.pattern(*reply);
        quote! { #binding chat.ask_checked(#prompt, |#reply: &#rust_type| { #checks Ok(None) }).await }
    }
}
