//! A Rust expression together with its form, and the conversions between forms.
//!
//! Data stays typed and borrowed for as long as it can. `value` is the way out to the dynamic
//! value, which every form has.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use crate::typed::Type;

/// The Rust type of an expression. Where it holds a `Type`, that is one a schema declares.
#[derive(Clone, PartialEq)]
pub(super) enum Form {
    /// A place that outlives the statement, such as `load.tickets`.
    Place(Type),
    /// `&T`.
    Ref(Type),
    /// `Option<&T>`.
    OptionRef(Type),
    /// An `fml::View` of some elements of a typed list, or a reference to one.
    View(Type),
    Bool,
    Int,
    Float,
    /// `&str`.
    Str,
    /// A new `String`.
    Text,
    /// Text that is yet to be written out: something that is `Display`.
    Display,
    /// A new `fml::Value`.
    Value,
    /// A variable that holds an `fml::Value`, or a reference to one.
    ValueVar,
}

/// How tightly an expression binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Precedence {
    /// Blocks, `if`, `match` and casts, which are put in parentheses wherever they are an operand.
    Lowest,
    Or,
    And,
    Comparison,
    Prefix,
    Postfix,
}

#[derive(Clone)]
pub(in crate::generate) struct Code {
    tokens: TokenStream,
    pub(super) form: Form,
    level: Precedence,
}

impl ToTokens for Code {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.tokens.to_tokens(tokens);
    }
}

impl Code {
    pub(super) fn new(form: Form, tokens: TokenStream) -> Self {
        Self::at(Precedence::Postfix, form, tokens)
    }

    pub(super) fn at(level: Precedence, form: Form, tokens: TokenStream) -> Self {
        Self { tokens, form, level }
    }

    pub(super) fn variable(name: &Ident, form: Form) -> Self {
        Self::new(form, name.to_token_stream())
    }

    pub fn tokens(self) -> TokenStream {
        self.tokens
    }

    /// As an operand that must bind at least this tightly.
    pub(super) fn operand(&self, level: Precedence) -> TokenStream {
        if self.level >= level { quote!(#self) } else { quote!((#self)) }
    }

    /// Followed by a field or a method call.
    pub(super) fn then(&self, form: Form, postfix: TokenStream) -> Self {
        let receiver = self.operand(Precedence::Postfix);
        Self::new(form, quote!(#receiver #postfix))
    }

    pub(super) fn prefixed(&self, form: Form, operator: TokenStream) -> Self {
        let operand = self.operand(Precedence::Prefix);
        Self::at(Precedence::Prefix, form, quote!(#operator #operand))
    }

    /// This bool if `truth`, and otherwise its opposite.
    pub(super) fn is(self, truth: bool) -> Self {
        if truth { self } else { self.prefixed(Form::Bool, quote!(!)) }
    }

    /// The type of the data that this is, or points to.
    pub(super) fn data(&self) -> Option<&Type> {
        match &self.form {
            Form::Place(ty) | Form::Ref(ty) => Some(ty),
            _ => None,
        }
    }

    /// Turns a place into a reference, and leaves other forms alone.
    pub(super) fn borrowed(self) -> Self {
        match &self.form {
            Form::Place(ty) => self.prefixed(Form::Ref(ty.clone()), quote!(&)),
            _ => self,
        }
    }

    /// Turns optional data into an `Option<&T>`, and leaves other forms alone.
    pub(super) fn unwrapped(self) -> Self {
        match self.data() {
            Some(Type::Optional(present)) => {
                self.then(Form::OptionRef(Type::clone(present)), quote!(.as_ref()))
            }
            _ => self,
        }
    }

    /// Copies out a bool or a number, and leaves other forms alone.
    pub(super) fn copied(self) -> Self {
        let form = match self.data() {
            Some(Type::Bool) => Form::Bool,
            Some(Type::Int) => Form::Int,
            Some(Type::Float) => Form::Float,
            _ => return self,
        };
        Self { form, ..self.place() }
    }

    /// Follows a reference, and leaves other forms alone.
    pub(super) fn place(self) -> Self {
        match &self.form {
            Form::Ref(ty) => self.prefixed(Form::Place(ty.clone()), quote!(*)),
            _ => self,
        }
    }

    /// As a `&str` that lasts for the statement, if it is typed text.
    pub(super) fn as_str(&self) -> Option<Self> {
        match (&self.form, self.data()) {
            (Form::Str, _) => Some(self.clone()),
            (Form::Text, _) | (_, Some(Type::String | Type::Enum(_))) => {
                Some(self.then(Form::Str, quote!(.as_str())))
            }
            _ => None,
        }
    }

    /// As a new `fml::Value`.
    pub(super) fn value(self) -> Self {
        let tokens = match self.form {
            Form::Place(_) | Form::Ref(_) | Form::View(_) => {
                return self.then(Form::Value, quote!(.value()));
            }
            Form::ValueVar => return self.then(Form::Value, quote!(.clone())),
            Form::Display => return self.text().value(),
            Form::Value => return self,
            Form::Bool => quote!(fml::Value::Bool(#self)),
            Form::Int => quote!(fml::Value::Int(#self)),
            Form::Float => quote!(fml::Value::Float(#self)),
            Form::OptionRef(_) | Form::Str | Form::Text => quote!(fml::Value::from(#self)),
        };
        Self::new(Form::Value, tokens)
    }

    /// As an `fml::Value` to call a method on.
    pub(super) fn receiver(self) -> Self {
        if self.form == Form::ValueVar { self } else { self.value() }
    }

    /// As something whose `Display` is what Go prints.
    pub(super) fn displayable(self) -> Self {
        match (&self.form, self.data()) {
            (Form::Bool | Form::Int | Form::Str | Form::Text | Form::Display, _)
            | (_, Some(Type::Bool | Type::Int | Type::String | Type::Enum(_))) => self,
            _ => self.receiver(),
        }
    }

    /// As it prints: a `&str` or a `String`.
    pub(super) fn text(self) -> Self {
        match self.form {
            Form::Str | Form::Text => self,
            _ => self
                .as_str()
                .unwrap_or_else(|| self.displayable().then(Form::Text, quote!(.to_string()))),
        }
    }

    /// As it prints, borrowed.
    pub(super) fn text_ref(self) -> Self {
        match self.text() {
            text if text.form == Form::Text => text.prefixed(Form::Str, quote!(&)),
            text => text,
        }
    }
}
