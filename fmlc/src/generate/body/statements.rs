//! The statements of a body, as calls of the runtime.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::Function;
use super::code::{Form, Precedence};
use super::dependence::Dependence;
use crate::generate::constants::count;
use crate::sources::FileId;
use crate::typed::{Destination, Expr, Prompt, ResultType, Statement, ToolCall, Type};

impl Function<'_> {
    /// What runs before the sessions.
    pub fn prelude(&mut self) -> TokenStream {
        let statements = self.statements();
        let is_pure = |it: &Statement| matches!(it, Statement::Set(..) | Statement::Assert(..));
        let has_effects = !self.body.statements.iter().all(is_pure);
        let top = has_effects.then(|| quote! { let mut top = run.top(); });
        let now = self.reads_clock.then(|| quote! { let now = run.now(); });
        let warnings = self.warns.then(|| quote! { let warnings = run.warnings(); });
        quote! { #top #now #warnings #statements }
    }

    /// A `-` prompt that nothing follows is left as an expression.
    pub(super) fn statements(&mut self) -> TokenStream {
        let body = self.body;
        body.statements.iter().map(|statement| self.statement(statement)).collect()
    }

    pub(super) fn statement(&mut self, statement: &Statement) -> TokenStream {
        match statement {
            Statement::Set(local, value) => self.bind(*local, value, true),
            Statement::System(text) => {
                let text = self.expression(text).text();
                quote! { top.system(#text); }
            }
            Statement::CheckResource(session, path) => {
                let session = count(*session);
                let (binding, check) =
                    self.on_file(path, |path| quote!(top.check_resource(#session, #path)));
                quote! { #binding #check?; }
            }
            Statement::Resource(path, None) => {
                let (binding, show) = self.on_file(path, |path| quote!(chat.resource(#path)));
                quote! { #binding #show?; }
            }
            Statement::Resource(path, Some(local)) => {
                let (binding, read) = self.flowing_into(*local, |this| {
                    this.on_file(path, |path| quote!(chat.read(#path)))
                });
                self.dependences.raise(*local, Dependence::Data);
                let name = self.declare(*local, Form::Ref(Type::Any));
                quote! { #binding let #name = &#read?; }
            }
            Statement::File(file, local) => {
                let or_fail = self.or_fail(file.span);
                let file = self.value(file).then(Form::Value, quote!(.to_any() #or_fail));
                let Some(local) = *local else {
                    return quote! { let arguments = #file; chat.files(arguments).await?; };
                };
                self.dependences.raise(local, Dependence::Data);
                let name = self.declare(local, Form::Ref(Type::Any));
                quote! { let arguments = #file; let #name = &chat.read_file(arguments).await?; }
            }
            Statement::Call(call) => self.tool_call(call),
            Statement::Context(text) => {
                let text = self.expression(text).text();
                quote! { chat.context(#text); }
            }
            Statement::PrePrompt(text) => {
                let (binding, prompt) = self.prompt_text(text);
                quote! { #binding chat.prepare(#prompt).await?; }
            }
            Statement::Prompt(prompt) => self.prompt(prompt),
            Statement::Return(returned) => self.returns(returned),
            Statement::Assert(condition, span) => self.assertion(condition, *span),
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

    /// The `let` that must come first, if any, and the `Result` of `effect` on the file at `path`.
    fn on_file(
        &mut self,
        path: &Expr,
        effect: impl Fn(TokenStream) -> TokenStream,
    ) -> (Option<TokenStream>, TokenStream) {
        let (text, dependence) = self.tracking(|this| this.expression(path).text_ref());
        let (binding, effect) = match path.literal() {
            Some(_) => (None, effect(text.tokens())),
            None => (Some(quote! { let path = #text; }), effect(quote!(path))),
        };
        (binding, self.recovering(dependence, quote!(#effect.await), path.span))
    }

    fn tool_call(&mut self, call: &ToolCall) -> TokenStream {
        let caller = if self.top.is_some() { quote!(chat) } else { quote!(top) };
        let or_fail = self.or_fail(call.arguments.span);
        let (arguments, dependence) = self.tracking(|this| this.value(&call.arguments));
        let mut arguments = arguments.then(Form::Value, quote!(.to_any() #or_fail)).tokens();
        if dependence == Dependence::Constant {
            arguments = quote!(fml::constant(#arguments));
        }
        if let Some(file) = call.plan {
            return self.run(call, file, arguments);
        }
        let arguments = self.with_guards(call, arguments);
        let (tool, schema) = (&call.name, format_ident!("RESULT_{}", call.result.0));
        let mut result = match (&call.code, &call.result_type) {
            (Some(code), None) => quote!(#caller.script(#tool, #code, arguments).await?),
            (Some(code), Some(_)) => {
                quote!(#caller.typed_script(#tool, #code, arguments, &#schema).await?)
            }
            (None, None) => quote!(#caller.call(#tool, arguments).await?),
            (None, Some(_)) => quote!(#caller.typed_call(#tool, arguments, &#schema).await?),
        };
        if let Some(key) =
            call.kept.as_ref().and_then(Destination::as_output).filter(|_| self.top.is_none())
        {
            result = quote!(match top.given(#key) { Some(given) => given, None => #result });
        }
        let name = self.declare(call.result, Form::Ref(call.ty()));
        self.dependences.raise(call.result, Dependence::Call);
        let Some(ResultType { ty, keywords, .. }) = &call.result_type else {
            let show = call.shown.then(|| quote! { chat.show(#tool, #name); });
            return quote! { let arguments = #arguments; let #name = &#result; #show };
        };
        let (make, ty) = (self.context.schema_function(ty, keywords), self.context.rust_type(ty));
        let show = call.shown.then(|| quote! { chat.show(#tool, &result); });
        let line = self.line(call.span);
        quote! {
            static #schema: fml::ResultSchema = fml::ResultSchema::new(#make);
            let arguments = #arguments;
            let result = #result;
            #show
            let #name = &#schema.decode::<#ty>(#tool, result, #line)?;
        }
    }

    fn run(&mut self, call: &ToolCall, file: FileId, arguments: TokenStream) -> TokenStream {
        let caller = if self.top.is_some() { quote!(chat) } else { quote!(top) };
        let (number, plan, path) = (count(self.runs), self.context.inner_plan(file), &call.name);
        self.runs += 1;
        let mut result = quote!(#caller.run(#number, #plan, arguments).await?);
        if let Some(key) =
            call.kept.as_ref().and_then(Destination::as_output).filter(|_| self.top.is_none())
        {
            result = quote!(match top.given(#key) { Some(given) => fml::decode(given)?, None => #result });
        }
        let name = self.declare(call.result, Form::Ref(call.ty()));
        self.dependences.raise(call.result, self.dependence_of(call));
        let or_fail = self.or_fail(call.span);
        let show =
            call.shown.then(|| quote! { chat.show(#path, &#name.value().to_any() #or_fail); });
        quote! { let arguments = #arguments; let #name = &#result; #show }
    }

    fn prompt(&mut self, prompt: &Prompt) -> TokenStream {
        let (binding, ask) = self.ask(prompt);
        let Some(ty) = self.reply.clone().filter(|_| self.binds_answer) else {
            return quote! { #binding #ask };
        };
        let rust_type = self.context.rust_type(&ty);
        if !matches!(self.body.statements.last(), Some(Statement::Return(_))) {
            return quote! { #binding let answer: #rust_type = #ask?; };
        }
        let name = self.declare(prompt.reply, Form::Place(ty));
        self.dependences.raise(prompt.reply, Dependence::Data);
        quote! { #binding let #name: #rust_type = #ask?; }
    }

    /// The `let` that must come first, if any, and the `Result` of the reply.
    fn ask(
        &mut self,
        Prompt { text, reply, asserts }: &Prompt,
    ) -> (Option<TokenStream>, TokenStream) {
        let (binding, prompt) = self.prompt_text(text);
        let (Some(ty), false) = (self.reply.clone(), asserts.is_empty()) else {
            return (binding, quote!(chat.ask(#prompt).await));
        };
        let rust_type = self.context.rust_type(&ty);
        let name = self.declare(*reply, Form::Ref(ty));
        let checks = asserts.iter().map(|(condition, source)| {
            let fails = self.test(condition, false).operand(Precedence::Or);
            quote! { if #fails { return Ok(Some(#source)); } }
        });
        let checks: TokenStream = checks.collect();
        let reply = self.pattern(*reply);
        self.names.release(&name);
        (
            binding,
            quote!(chat.ask_checked(#prompt, |#reply: &#rust_type| { #checks Ok(None) }).await),
        )
    }
}
