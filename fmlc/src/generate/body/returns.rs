//! `return`, which turns a value into data of its own, and the loop of `until` and `rounds`.

use proc_macro2::TokenStream;
use quote::quote;

use super::code::{Code, Form, Precedence};
use super::dependence::Dependence;
use super::{Function, LITERAL_ELEMENTS};
use crate::typed::{Expr, Kind, Loop, Return, StructId, Type, TypeId};

impl Function<'_> {
    pub(super) fn returns(&mut self, Return { value, ty, keywords }: &Return) -> TokenStream {
        let rust_type = self.context.rust_type(ty);
        let (answer, dependence) = self.tracking(|this| match keywords {
            None => this.owned(value, ty),
            Some(_) => this.value(value).tokens(),
        });
        self.dependences.of_answer = dependence;
        let Some(keywords) = keywords else { return quote! { let answer: #rust_type = #answer; } };
        let make = self.context.schema_function(ty, keywords);
        let (warnings, line) = (self.warnings(), self.line(value.span));
        quote! {
            static RETURNED: fml::ResultSchema = fml::ResultSchema::new(#make);
            let answer: #rust_type = RETURNED.returned(#answer, #warnings, #line)?;
        }
    }

    /// The value as the Rust type of `ty`, which was inferred from it.
    fn owned(&mut self, value: &Expr, ty: &Type) -> TokenStream {
        if let (Kind::Object(fields), Type::Struct(id)) = (&value.kind, ty)
            && fields.len() <= LITERAL_ELEMENTS
        {
            return self.struct_literal(fields, *id);
        }
        let code = self.expression(value).copied();
        match (&code.form, ty) {
            (Form::Bool, Type::Bool)
            | (Form::Int, Type::Int)
            | (Form::Float, Type::Float)
            | (Form::Text, Type::String) => code.tokens(),
            (Form::Str | Form::Display, Type::String) => {
                code.then(Form::Text, quote!(.to_string())).tokens()
            }
            (Form::Place(own) | Form::Ref(own), _) if own == ty => {
                code.then(Form::Value, quote!(.clone())).tokens()
            }
            (Form::OptionRef(own), Type::Optional(wanted)) if *own == **wanted => {
                code.then(Form::Value, quote!(.cloned())).tokens()
            }
            (Form::View(own), Type::List(wanted)) if *own == **wanted => {
                code.then(Form::Value, quote!(.iter().cloned().collect())).tokens()
            }
            _ => {
                let (code, warnings, line) = (code.value(), self.warnings(), self.line(value.span));
                quote!(fml::typed(#code, #warnings, #line)?)
            }
        }
    }

    fn struct_literal(&mut self, values: &[(String, Expr)], id: StructId) -> TokenStream {
        let context = self.context;
        let fields = values.iter().zip(&context.types[id].fields);
        let values: Vec<_> =
            fields.map(|((_, value), field)| self.owned(value, &field.ty)).collect();
        let (name, fields) = (context.type_path(TypeId::Struct(id)), context.fields(id));
        quote!(#name { #(#fields: #values),* })
    }

    /// The body as a loop. Each round gives a value of the type `ty`; `finish` writes what ends the last.
    pub(super) fn repeat(
        &mut self,
        repeat: &Loop,
        ty: &Type,
        finish: impl FnOnce(&mut Self) -> (TokenStream, TokenStream),
    ) -> TokenStream {
        let (rounds, dependence) = self.tracking(|this| this.expression(&repeat.rounds).copied());
        let or_fail = self.or_fail(repeat.rounds.span);
        let rounds = match rounds.form {
            Form::Int => rounds.tokens(),
            _ => {
                let rounds = rounds.receiver().then(Form::Int, quote!(.int_for("rounds"))).tokens();
                let rounds = self.recovering(dependence, rounds, repeat.rounds.span);
                quote!(#rounds #or_fail)
            }
        };
        let previous = self.declare(repeat.previous, Form::Ref(ty.clone().optional()));
        let iteration = self.declare(repeat.iteration, Form::Int);
        let from_body = self
            .body
            .calls()
            .map(|call| self.dependence_of(call))
            .max()
            .unwrap_or(Dependence::Data);
        self.dependences.raise(repeat.previous, from_body);
        self.dependences.raise(repeat.iteration, Dependence::Data);
        let statements = self.statements();

        self.locals.insert(repeat.answer, Code::new(Form::Place(ty.clone()), quote!(answer)));
        self.dependences.raise(repeat.answer, self.dependences.of_answer.max(Dependence::Data));
        let sets: TokenStream = repeat.sets.iter().map(|set| self.statement(set)).collect();
        let until = self.test(&repeat.until, true).operand(Precedence::Or);
        let until =
            if sets.is_empty() { until } else { quote!({ #sets let is_done = #until; is_done }) };
        let (keeps, result) = finish(self);
        let last_type = self.context.rust_type(&ty.clone().optional());
        let kept = if ty.is_optional() { quote!(answer) } else { quote!(Some(answer)) };
        // The block ends every borrow of `last` before that is replaced.
        quote! {
            let rounds = fml::rounds(#rounds) #or_fail;
            let mut last: #last_type = None;
            let mut #iteration: i64 = 0;
            loop {
                last = {
                    let #previous = &last;
                    let mut chat = chat.round(#iteration);
                    #statements
                    if #iteration + 1 == rounds || #until {
                        #keeps
                        break #result;
                    }
                    #kept
                };
                #iteration += 1;
            }
        }
    }
}
