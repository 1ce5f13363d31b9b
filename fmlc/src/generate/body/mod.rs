//! The bodies of the generated functions: one for each session, and the top level.

mod assertions;
mod code;
mod conditions;
mod dependence;
mod expression;
mod predicates;
mod returns;
mod session;
mod statements;
mod template;
mod waiting;

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote};

use self::code::{Code, Form};
use self::dependence::Dependences;
pub(super) use self::session::Signature;
use super::Context;
use super::names::Namespace;
use crate::syntax::Span;
use crate::typed::{Body, Expr, Input, Kind, Local, Type};

/// The functions and variables that generated code has of its own.
const RESERVED: &[&str] = &[
    "answer",
    "is_done",
    "last",
    "output",
    "rounds",
    "approval",
    "arguments",
    "budget",
    "chat",
    "check",
    "depth",
    "elements",
    "is_empty",
    "items",
    "now",
    "out",
    "params",
    "path",
    "plan",
    "prompt",
    "ready",
    "result",
    "run",
    "sessions",
    "slots",
    "step",
    "top",
    "warnings",
];

/// Macros within macros count towards rustc's recursion limit, so deeper code does without.
const MACRO_DEPTH: usize = 8;

/// The time to compile one expression grows with the square of the `?`s in it, so a longer list is
/// filled by statements.
const LITERAL_ELEMENTS: usize = 16;

/// One Rust function while it is being written.
pub(super) struct Function<'f> {
    context: &'f Context<'f>,
    body: &'f Body,
    /// The function that calls this one, and holds the top level's vars. `None` in that one.
    top: Option<&'f Function<'f>>,
    pub names: Namespace,
    locals: HashMap<Local, Code>,
    /// The locals that have been read.
    used: HashSet<Local>,
    /// The locals that are assigned to.
    mutable: HashSet<Local>,
    /// What the code so far reads from outside, which become the arguments.
    inputs: BTreeMap<Input, Code>,
    /// What one run of the body asks the model for.
    reply: Option<Type>,
    /// Whether the statements leave their answer in the variable `answer`, for what follows them.
    binds_answer: bool,
    /// How many `run`s have been written.
    runs: usize,
    /// The innermost place in the plan's own file, whose line stands for an imported prompt's.
    site: Span,
    /// How many calls that can fail have been written.
    fallible_calls: Cell<usize>,
    in_predicate: bool,
    pub reads_clock: bool,
    /// While an `approve` is being written, the locals that it reads.
    approval_reads: Option<HashSet<Local>>,
    macro_depth: usize,
    dependences: Dependences,
    /// Whether it needs the variable `warnings`.
    warns: bool,
}

impl<'f> Function<'f> {
    pub fn top_level(context: &'f Context<'f>) -> Self {
        Self::new(context, &context.plan.prelude.body, None)
    }

    fn new(context: &'f Context<'f>, body: &'f Body, top: Option<&'f Self>) -> Self {
        Self {
            context,
            body,
            top,
            names: Namespace::values(RESERVED),
            locals: HashMap::new(),
            used: HashSet::new(),
            mutable: HashSet::new(),
            inputs: BTreeMap::new(),
            reply: None,
            binds_answer: false,
            runs: 0,
            site: Span::default(),
            fallible_calls: Cell::new(0),
            in_predicate: false,
            reads_clock: false,
            approval_reads: None,
            macro_depth: 0,
            dependences: Dependences::default(),
            warns: false,
        }
    }

    pub fn input(&mut self, input: &Input) -> Code {
        self.dependences.read_input(input);
        if let Some(known) = self.inputs.get(input) {
            return known.clone();
        }
        let plan = self.context.plan;
        let (word, form) = match (input, self.top) {
            (Input::Global(place), None) => return self.read(plan.prelude.exports[*place]),
            (Input::Global(place), Some(top)) => {
                let local = plan.prelude.exports[*place];
                (top.body.locals[local.0].as_str(), top.code_of(local).form)
            }
            (Input::Params, _) => ("", Form::Ref(Type::Struct(plan.params))),
            (Input::Kept(number, key), _) => {
                let ty = self.context.kept_type(Some(*number), key);
                let form = match plan.sessions[*number].skippable {
                    true => Form::OptionRef(ty.non_null().clone()),
                    false => Form::Ref(ty),
                };
                (key.name(), form)
            }
            (Input::Answer(number), _) => {
                let session = &plan.sessions[*number];
                let ty = session.answer.as_ref().map_or(Type::Any, |it| it.output.clone());
                (session.name.as_str(), Form::Ref(ty.optional_if(session.skippable)))
            }
        };
        let code = match (input, form) {
            (Input::Params, form) => Code::new(form, quote!(params)),
            (_, Form::Ref(Type::String)) => Code::variable(&self.names.add(word), Form::Str),
            (_, form) => Code::variable(&self.names.add(word), form),
        };
        self.inputs.insert(input.clone(), code.clone());
        code
    }

    fn code_of(&self, local: Local) -> Code {
        // The checker binds every local before it is read.
        self.locals.get(&local).cloned().unwrap_or_else(expression::null)
    }

    pub fn read(&mut self, local: Local) -> Code {
        self.dependences.read_local(local);
        self.used.insert(local);
        if let Some(reads) = &mut self.approval_reads {
            reads.insert(local);
        }
        self.code_of(local)
    }

    /// Gives the local a Rust variable of this form.
    fn declare(&mut self, local: Local, form: Form) -> Ident {
        let name = self.names.add(&self.body.locals[local.0]);
        self.locals.insert(local, Code::variable(&name, form));
        name
    }

    /// The local's variable, or `_` if nothing has read it.
    fn pattern(&self, local: Local) -> TokenStream {
        if self.used.contains(&local) { self.code_of(local).tokens() } else { quote!(_) }
    }

    /// A `let`, or nothing if the value has a name already. A `lasting` variable is `Copy`, so that
    /// closures can share it; any other owns its value, so that the value can outlive the block.
    fn bind(&mut self, local: Local, value: &Expr, lasting: bool) -> TokenStream {
        let code = self.flowing_into(local, |this| match &value.kind {
            Kind::Template(template) if lasting => {
                this.at_site(value.span, |this| this.stored_template(template))
            }
            _ => this.expression(value),
        });
        let has_name = match &value.kind {
            Kind::Local(other) => !self.mutable.contains(other),
            other => matches!(other, Kind::Input(_)),
        };
        if has_name {
            self.locals.insert(local, code);
            return TokenStream::new();
        }
        let code = code.copied().borrowed();
        let (form, code) = match code.form {
            Form::Text | Form::Display if lasting => (Form::Ref(Type::String), code.text_ref()),
            Form::View(_) if lasting => (code.form.clone(), code.prefixed(Form::Value, quote!(&))),
            Form::Value if lasting => (Form::ValueVar, code.prefixed(Form::ValueVar, quote!(&))),
            Form::Text | Form::Display | Form::Value | Form::ValueVar => {
                (Form::ValueVar, code.value())
            }
            _ => (code.form.clone(), code),
        };
        let name = self.declare(local, form);
        quote! { let #name = #code; }
    }

    /// What follows a call that can fail: the plan's line, and `?`.
    fn or_fail(&self, span: Span) -> TokenStream {
        self.fallible_calls.update(|calls| calls + 1);
        let line = self.line(span);
        quote!(.at(#line)?)
    }

    fn line(&self, span: Span) -> Literal {
        let is_own = self.context.offset(span).is_some();
        Literal::usize_unsuffixed(self.context.line(if is_own { span } else { self.site }))
    }

    /// Writes the code for what stands at `span`.
    fn at_site<T>(&mut self, span: Span, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.site;
        self.site = if self.context.offset(span).is_some() { span } else { outer };
        let written = write(self);
        self.site = outer;
        written
    }

    /// The run's `fml::Warnings`.
    fn warnings(&mut self) -> TokenStream {
        self.warns = true;
        quote!(warnings)
    }

    /// When the run began, as a `SystemTime`.
    fn now(&mut self) -> TokenStream {
        self.reads_clock = true;
        quote!(now)
    }

    /// Writes the arguments of a macro.
    fn in_macro<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.macro_depth += 1;
        let written = write(self);
        self.macro_depth -= 1;
        written
    }

    /// A `Vec` of what `write` makes of each element.
    fn vector<T, R: ToTokens>(
        &mut self,
        elements: &[T],
        write: impl Fn(&mut Self, &T) -> R,
    ) -> TokenStream {
        let all: Vec<R> = self.in_macro(|this| elements.iter().map(|it| write(this, it)).collect());
        if all.len() > LITERAL_ELEMENTS {
            return quote!({ let mut elements = Vec::new(); #(elements.push(#all);)* elements });
        }
        match self.macro_depth < MACRO_DEPTH {
            true => quote!(vec![#(#all),*]),
            false => quote!(Vec::from([#(#all),*])),
        }
    }
}
