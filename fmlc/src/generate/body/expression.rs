//! Expressions: paths on typed data, and calls of the runtime for the rest.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

use super::code::{Code, Form, Precedence};
use super::{Function, LITERAL_ELEMENTS};
use crate::generate::constants;
use crate::syntax::Span;
use crate::typed::{Argument, Builtin, Call, Expr, Kind, Language, StructId, Type, UnionId};

pub(super) fn null() -> Code {
    Code::new(Form::Value, quote!(fml::Value::Null))
}

pub(super) fn path(function: Builtin) -> TokenStream {
    let [module, name] = <[&str; 2]>::from(function.path()).map(|part| format_ident!("{part}"));
    quote!(fml::#module::#name)
}

/// The module that has the language's version of a function.
pub(super) fn module(language: Language) -> TokenStream {
    match language {
        Language::Template => quote!(fml::go),
        Language::Expr => quote!(fml::expr),
    }
}

impl Function<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Code {
        self.expression(expr).value()
    }

    pub(super) fn expression(&mut self, expr: &Expr) -> Code {
        self.at_site(expr.span, |this| this.tracking(|this| this.by_kind(expr)).0)
    }

    fn by_kind(&mut self, expr: &Expr) -> Code {
        let span = expr.span;
        match &expr.kind {
            Kind::Null => null(),
            Kind::Bool(truth) => Code::new(Form::Bool, quote!(#truth)),
            Kind::Int(number) => Code::at(Precedence::Prefix, Form::Int, constants::int(*number)),
            Kind::Float(number) => {
                Code::at(Precedence::Prefix, Form::Float, constants::float(*number))
            }
            Kind::String(text) => Code::new(Form::Str, quote!(#text)),
            Kind::List(elements) => {
                let elements = self.vector(elements, Self::value);
                self.fallible(Form::Value, quote!(fml::Value::list(#elements)), span)
            }
            Kind::Object(fields) => {
                let fields = self.vector(fields, |this, (key, value)| {
                    let value = this.value(value);
                    quote!((#key, #value))
                });
                self.fallible(Form::Value, quote!(fml::Value::object(#fields)), span)
            }
            Kind::Template(template) => self.template(template),
            Kind::Input(input) => self.input(input),
            Kind::Local(local) => self.read(*local),
            Kind::Field(of, name) => self.field(of, name),
            Kind::Truthy(_)
            | Kind::Condition(_)
            | Kind::Not(_)
            | Kind::And(_)
            | Kind::Or(_)
            | Kind::Equal(..)
            | Kind::Compare(..) => self.test(expr, true),
            Kind::First(sought, values) => self.first(*sought, values),
            Kind::Coalesce(value, fallback) => {
                let (value, fallback) = (self.value(value), self.value(fallback));
                let value = value.operand(Precedence::Or);
                let tokens = quote!(match #value { fml::Value::Null => #fallback, given => given });
                Code::at(Precedence::Lowest, Form::Value, tokens)
            }
            Kind::Length(language, of) => {
                let of = self.expression(of);
                self.length(*language, of, span)
            }
            Kind::Json(value) => self.json(value, span),
            Kind::Matches(text, pattern) => {
                let text = self.value(text);
                let matches = self.recoverable(Form::Bool, quote!(PATTERN.matches(#text)), span);
                let tokens = quote!({
                    static PATTERN: fml::Pattern = fml::Pattern::new(#pattern);
                    #matches
                });
                Code::at(Precedence::Lowest, Form::Bool, tokens)
            }
            Kind::If(condition, then, otherwise) => self.choice(condition, then, otherwise),
            Kind::Let(local, value, rest) => {
                let binding = self.bind(*local, value, false);
                let rest = self.expression(rest).copied();
                let rest = if is_plain(&rest.form) { rest } else { rest.value() };
                Code::at(Precedence::Lowest, rest.form.clone(), quote!({ #binding #rest }))
            }
            Kind::Assign(local, value) => {
                let value = self.flowing_into(*local, |this| this.value(value));
                let name = self.read(*local);
                Code::at(Precedence::Lowest, Form::Value, quote!({ #name = #value; #name.clone() }))
            }
            Kind::Call(call) => match call.arguments.as_slice() {
                [Argument::Required(list), Argument::Predicate(predicate), rest @ ..] => {
                    self.over_list(call, list, predicate, rest, span)
                }
                _ => self.call(call, span),
            },
        }
    }

    pub(super) fn fallible(&self, form: Form, call: TokenStream, span: Span) -> Code {
        Code::new(form.clone(), call).then(form, self.or_fail(span))
    }

    fn field(&mut self, of: &Expr, name: &str) -> Code {
        let of = self.expression(of).unwrapped();
        let typed = match &of.form {
            Form::Place(ty) | Form::Ref(ty) => self.typed_field(&of, ty, name),
            Form::OptionRef(ty) => {
                let present = Code::new(Form::Ref(ty.clone()), quote!(it));
                let field = self.typed_field(&present, ty, name);
                field.map(|field| field.unwrapped().borrowed()).and_then(|field| {
                    match &field.form {
                        Form::Ref(ty) => {
                            Some(of.then(Form::OptionRef(ty.clone()), quote!(.map(|it| #field))))
                        }
                        Form::OptionRef(_) => {
                            Some(of.then(field.form.clone(), quote!(.and_then(|it| #field))))
                        }
                        _ => None,
                    }
                })
            }
            _ => None,
        };
        typed.unwrap_or_else(|| of.receiver().then(Form::Value, quote!(.get(#name))))
    }

    fn typed_field(&self, of: &Code, ty: &Type, name: &str) -> Option<Code> {
        match ty {
            Type::Struct(id) => self.declared_field(of, *id, name),
            Type::Union(id, _) => self.union_field(of, *id, name),
            _ => None,
        }
    }

    /// A `match` on the members, where all that have the field give it one type.
    fn union_field(&self, of: &Code, id: UnionId, name: &str) -> Option<Code> {
        let union = &self.context.types[id];
        if let Some((_, tags)) = union.tag.as_ref().filter(|tag| tag.0 == name) {
            return Some(of.then(Form::Ref(Type::Enum(*tags)), quote!(.tag())));
        }
        if union.members.len() > LITERAL_ELEMENTS {
            return None;
        }
        let fields = union.members.iter().filter_map(|&member| {
            let field = self.declared_field(
                &Code::new(Form::Ref(Type::Struct(member)), quote!(it)),
                member,
                name,
            )?;
            Some((self.context.variant(id, member)?, field.unwrapped().borrowed()))
        });
        let fields: Vec<_> = fields.collect();
        let (Form::Ref(ty) | Form::OptionRef(ty)) = &fields.first()?.1.form else { return None };
        let (present, optional) = (Form::Ref(ty.clone()), Form::OptionRef(ty.clone()));
        if fields.iter().any(|it| it.1.form != present && it.1.form != optional) {
            return None;
        }
        let is_in_all = fields.len() == union.members.len();
        let is_sure = is_in_all && fields.iter().all(|it| it.1.form == present);
        let arms = fields.iter().map(|(variant, field)| match !is_sure && field.form == present {
            true => quote!(#variant(it) => Some(#field),),
            false => quote!(#variant(it) => #field,),
        });
        let (of, others) = (
            of.clone().borrowed().operand(Precedence::Or),
            (!is_in_all).then(|| quote!(_ => None,)),
        );
        let tokens = quote!(match #of { #(#arms)* #others });
        Some(Code::at(Precedence::Lowest, if is_sure { present } else { optional }, tokens))
    }

    fn declared_field(&self, of: &Code, id: StructId, name: &str) -> Option<Code> {
        let (plan, types) = (self.context.plan, self.context.types);
        let place = types[id].fields.iter().position(|field| field.name == name)?;
        let (field, name) = (&types[id].fields[place], &self.context.fields(id)[place]);
        match (field.recursive, &field.ty) {
            (true, Type::Optional(held)) => {
                return Some(
                    of.then(Form::OptionRef(Type::clone(held)), quote!(.#name.as_deref())),
                );
            }
            (true, held) => return Some(of.then(Form::Ref(held.clone()), quote!(.#name.as_ref()))),
            (false, _) => {}
        }
        let from_env = id == plan.params && plan.parameters[place].env.is_some();
        Some(of.then(Form::Place(field.ty.clone().optional_if(from_env)), quote!(.#name)))
    }

    pub(super) fn length(&self, language: Language, of: Code, span: Span) -> Code {
        let of = of.unwrapped();
        let length = match of.form {
            Form::Place(Type::List(_)) | Form::Ref(Type::List(_)) | Form::View(_) => quote!(.len()),
            Form::OptionRef(Type::List(_)) => quote!(.map_or(0, Vec::len)),
            _ => {
                let (module, of) = (module(language), of.value());
                return self.fallible(Form::Int, quote!(#module::len(#of)), span);
            }
        };
        let length = of.then(Form::Int, length);
        Code::at(Precedence::Lowest, Form::Int, quote!(#length as i64))
    }

    fn json(&mut self, value: &Expr, span: Span) -> Code {
        let code = self.expression(value);
        // Only what a plan computes can be too large, or a float that JSON cannot hold.
        let is_data = matches!(
            code.form,
            Form::Place(_) | Form::Ref(_) | Form::OptionRef(_) | Form::View(_) | Form::Str
        );
        match (is_data, code.value()) {
            (true, value) => Code::new(Form::Display, quote!(fml::Json(#value))),
            (false, value) => self.fallible(Form::Value, quote!(fml::go::json(#value)), span),
        }
    }

    fn first(&mut self, sought: bool, values: &[Expr]) -> Code {
        let values: Vec<Code> = values.iter().map(|value| self.value(value)).collect();
        let test = if sought { quote!(first.truthy()) } else { quote!(!first.truthy()) };
        let before = |rest: Code, value: Code| {
            let value = value.operand(Precedence::Or);
            let tokens = quote!(match #value { first if #test => first, _ => #rest });
            Code::at(Precedence::Lowest, Form::Value, tokens)
        };
        values.into_iter().rev().reduce(before).unwrap_or_else(null)
    }

    fn choice(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr) -> Code {
        let condition = self.test(condition, true).operand(Precedence::Or);
        let mut branches = [then, otherwise].map(|branch| self.expression(branch).copied());
        if branches[0].form != branches[1].form || !is_plain(&branches[0].form) {
            branches = branches.map(Code::value);
        }
        let [then, otherwise] = branches;
        Code::at(
            Precedence::Lowest,
            then.form.clone(),
            quote!(if #condition { #then } else { #otherwise }),
        )
    }

    fn call(&mut self, call: &Call, span: Span) -> Code {
        let path = path(call.function);
        let mut arguments: Vec<_> = call.arguments.iter().map(|it| self.argument(it)).collect();
        if let (Some(field), Some(of)) = (&call.expects_field, arguments.first_mut()) {
            let (warnings, name, line) = (self.warnings(), &field.value, self.line(field.span));
            let column = constants::count(
                self.context
                    .offset(field.span)
                    .map_or(field.span.start, |at| self.context.lines.column(at)),
            );
            *of = quote!(#warnings.expect_field(#of, #name, (#line, #column)));
        }
        let form = if call.is_test { Form::Bool } else { Form::Value };
        let tokens = quote!(#path(#(#arguments),*));
        match call.function {
            // A field of null is null.
            Builtin::Field => self.fallible(form, tokens, span),
            _ => self.recoverable(form, tokens, span),
        }
    }

    pub(super) fn argument(&mut self, argument: &Argument) -> TokenStream {
        match argument {
            Argument::Required(value) => self.value(value).tokens(),
            Argument::Optional(None) => quote!(None),
            Argument::Optional(Some(value)) => {
                let value = self.value(value);
                quote!(Some(#value))
            }
            Argument::Rest(values) => self.vector(values, Self::value),
            Argument::Pairs(pairs) => self.vector(pairs, |this, (key, value)| {
                let (key, value) = (this.value(key), this.value(value));
                quote!((#key, #value))
            }),
            Argument::Name(name) => name.to_token_stream(),
            Argument::Now => {
                let now = self.now();
                quote!(fml::Value::from(#now))
            }
            Argument::Predicate(predicate) => self.predicate(predicate),
        }
    }
}

/// Whether a value of this form can leave a block as it is.
fn is_plain(form: &Form) -> bool {
    matches!(form, Form::Bool | Form::Int | Form::Float | Form::Str)
}
