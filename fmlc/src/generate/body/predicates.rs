//! Built-ins that run an expression for each element. Over a typed list, the element is typed too.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::Function;
use super::code::{Code, Form, Precedence};
use super::dependence::Dependence;
use super::expression::path;
use crate::generate::names::singular;
use crate::syntax::Span;
use crate::typed::{Argument, Builtin, Call, Expr, Input, Kind, Predicate, Type};

impl Function<'_> {
    pub(super) fn over_list(
        &mut self,
        call: &Call,
        list: &Expr,
        predicate: &Predicate,
        rest: &[Argument],
        span: Span,
    ) -> Code {
        let (code, dependence) = self.tracking(|this| this.expression(list).unwrapped().borrowed());
        let (view, element) = match &code.form {
            Form::Ref(Type::List(element)) => {
                (Code::new(Form::Value, quote!(fml::View::of(#code))), &**element)
            }
            Form::View(element) => (code.clone(), element),
            // A dry run may lack the list, and must recover from that.
            Form::OptionRef(Type::List(element)) if dependence < Dependence::Call => {
                let name = self.context.sources.text()[span.start..].split('(').next();
                let name = name
                    .filter(|it| it.chars().all(char::is_alphabetic))
                    .unwrap_or(call.function.path().1);
                (
                    self.fallible(Form::Value, quote!(fml::View::required(#code, #name)), span),
                    &**element,
                )
            }
            _ => {
                let (function, list, predicate) =
                    (path(call.function), code.value(), self.predicate(predicate));
                let rest: Vec<_> = rest.iter().map(|it| self.argument(it)).collect();
                let form = if call.is_test { Form::Bool } else { Form::Value };
                return self.recoverable(
                    form,
                    quote!(#function(#list, #predicate #(, #rest)*)),
                    span,
                );
            }
        };
        let name = self.names.add(&self.element_name(list).unwrap_or("element".into()));
        self.locals.insert(predicate.element, Code::variable(&name, Form::Ref(element.clone())));
        self.dependences.raise(predicate.element, dependence);
        let (calls, is_outermost) = (self.fallible_calls.get(), !self.in_predicate);
        let takes_value = matches!(
            call.function,
            Builtin::Map | Builtin::GroupBy | Builtin::SortBy | Builtin::Reduce
        );
        let (parameters, body) = self.closure(predicate, takes_value, &name);

        // One pass over data that is in memory needs no limit on its work.
        let is_plain = is_outermost
            && calls == self.fallible_calls.get()
            && !self.used.contains(&predicate.index);
        if is_plain
            && call.is_test
            && call.function != Builtin::One
            && matches!(code.form, Form::Ref(_) | Form::View(_))
        {
            let (element, body) = (self.pattern(predicate.element), body.operand(Precedence::Or));
            let method = if call.function == Builtin::All { quote!(all) } else { quote!(any) };
            return code
                .then(Form::Bool, quote!(.iter().#method(|#element| #body)))
                .is(call.function != Builtin::None);
        }
        let rest: Vec<_> = rest.iter().map(|it| self.argument(it)).collect();
        let method = format_ident!("{}", call.function.path().1);
        let tokens =
            view.then(Form::Value, quote!(.#method(|#parameters| Ok(#body) #(, #rest)*))).tokens();
        match call.function {
            _ if takes_value => self.recoverable(Form::Value, tokens, span),
            _ if call.is_test => self.fallible(Form::Bool, tokens, span),
            Builtin::Count => self.fallible(Form::Int, tokens, span),
            Builtin::Filter => self.fallible(Form::View(element.clone()), tokens, span),
            Builtin::Find | Builtin::FindLast => {
                let found = self.fallible(Form::OptionRef(element.clone()), tokens, span);
                if element.is_optional() { found.value() } else { found }
            }
            _ => self.fallible(Form::Value, tokens, span),
        }
    }

    /// A closure over dynamic values.
    pub(super) fn predicate(&mut self, predicate: &Predicate) -> TokenStream {
        let name = self.declare(predicate.element, Form::ValueVar);
        let (parameters, body) = self.closure(predicate, true, &name);
        quote!(|#parameters| Ok(#body))
    }

    /// The parameters and the body, which is an `fml::Value` or else a bool. `element` is the
    /// variable that has been declared for that.
    fn closure(
        &mut self,
        predicate: &Predicate,
        gives_value: bool,
        element: &Ident,
    ) -> (TokenStream, Code) {
        let accumulator = predicate.accumulator.map(|local| self.declare(local, Form::ValueVar));
        let index = self.declare(predicate.index, Form::Int);
        let outer = std::mem::replace(&mut self.in_predicate, true);
        let body = if gives_value {
            self.value(&predicate.body)
        } else {
            self.test(&predicate.body, true)
        };
        self.in_predicate = outer;
        accumulator.iter().chain([element, &index]).for_each(|name| self.names.release(name));
        let locals = predicate.accumulator.into_iter().chain([predicate.element, predicate.index]);
        let parameters = locals.map(|local| self.pattern(local));
        (quote!(#(#parameters),*), body)
    }

    /// `ticket` for `tickets`, and for the answers of a session that iterates over those.
    fn element_name(&self, list: &Expr) -> Option<String> {
        match &list.kind {
            Kind::Field(_, name) => singular(name),
            Kind::Local(local) => singular(self.body.locals.get(local.0)?),
            Kind::Input(Input::Answer(number)) => {
                let session = &self.context.plan.sessions[*number];
                singular(&session.name).or_else(|| match &session.fan_out.as_ref()?.items.kind {
                    Kind::Field(_, name) => singular(name),
                    _ => None,
                })
            }
            Kind::Call(Call { function: Builtin::Filter, arguments, .. }) => {
                match arguments.first()? {
                    Argument::Required(list) => self.element_name(list),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
