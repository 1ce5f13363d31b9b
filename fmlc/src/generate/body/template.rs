//! A template as one `format!`, or as a run of writes to a string.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::code::{Code, Form, Precedence};
use super::{Function, MACRO_DEPTH};
use crate::typed::{Define, Expr, Kind, Range, Template, Type, Write};

/// A `format!` of more pieces than this is harder to read than the writes.
const FORMAT_PIECES: usize = 24;

/// The state of the template that is being written.
struct Writer<'t> {
    defines: &'t [Define],
    /// The defines that are run, by their place, each with its function.
    included: Vec<(usize, Ident)>,
    in_define: bool,
    in_loop: bool,
    has_budget: bool,
    /// Whether each write is held against the limit on a string's size.
    is_limited: bool,
}

impl Function<'_> {
    pub(super) fn template(&mut self, template: &Template) -> Code {
        let writes = flattened(&template.writes);
        match writes.as_slice() {
            [Write::Print(value)] => return self.expression(value).text(),
            _ if writes.len() > FORMAT_PIECES || self.macro_depth >= MACRO_DEPTH => {}
            _ if writes.iter().all(|it| matches!(it, Write::Text(_) | Write::Print(_))) => {
                return self.in_macro(|this| this.format(&writes));
            }
            _ => {}
        }
        self.block_of_writes(template, false)
    }

    /// The text of a `set`. One that prints several values may double an earlier `set`.
    pub(super) fn stored_template(&mut self, template: &Template) -> Code {
        let writes = flattened(&template.writes);
        let actions: Vec<_> = writes.iter().filter(|it| !matches!(it, Write::Text(_))).collect();
        match actions.as_slice() {
            [] | [Write::Print(_)] => self.template(template),
            _ => self.block_of_writes(template, true),
        }
    }

    fn block_of_writes(&mut self, template: &Template, is_limited: bool) -> Code {
        let mut writer = Writer {
            defines: &template.defines,
            included: Vec::new(),
            in_define: false,
            in_loop: false,
            has_budget: false,
            is_limited,
        };
        let writes = self.writes(&mut writer, &template.writes);
        let mut functions = Vec::new();
        while let Some((place, name)) = writer.included.get(functions.len()).cloned() {
            functions.push(self.define(&mut writer, &template.defines[place], &name));
        }
        let budget = writer.has_budget.then(|| quote! { let budget = &fml::Budget::new(); });
        let block = quote!({ #(#functions)* #budget let mut out = String::new(); #writes out });
        Code::at(Precedence::Lowest, Form::Text, block)
    }

    fn format(&mut self, writes: &[&Write]) -> Code {
        let (mut format, mut values) = (String::new(), Vec::new());
        for write in writes {
            match write {
                Write::Text(text) => format += &text.replace('{', "{{").replace('}', "}}"),
                Write::Print(value) => {
                    format += "{}";
                    values.push(self.expression(value).displayable());
                }
                _ => {}
            }
        }
        Code::new(Form::Text, quote!(format!(#format #(, #values)*)))
    }

    fn writes(&mut self, writer: &mut Writer, writes: &[Write]) -> TokenStream {
        flattened(writes).into_iter().map(|write| self.write(writer, write)).collect()
    }

    fn write(&mut self, writer: &mut Writer, write: &Write) -> TokenStream {
        match write {
            Write::Text(text) => match text.parse::<char>() {
                Ok(only) => quote! { out.push(#only); },
                Err(_) => quote! { out.push_str(#text); },
            },
            Write::Print(value) if writer.is_limited => {
                let (text, or_fail) = (self.expression(value).text_ref(), self.or_fail(value.span));
                let out = if writer.in_define { quote!(out) } else { quote!(&mut out) };
                writer.has_budget = true;
                quote! { budget.append(#out, #text) #or_fail; }
            }
            Write::Print(value) => {
                let text = self.expression(value).text_ref();
                quote! { out.push_str(#text); }
            }
            Write::Let(local, value) => self.bind(*local, value, false),
            Write::LetMutable(local, value) => {
                let value = self.flowing_into(*local, |this| this.value(value));
                let name = self.declare(*local, Form::ValueVar);
                self.mutable.insert(*local);
                quote! { let mut #name = #value; }
            }
            Write::Assign(local, value) => {
                let value = self.flowing_into(*local, |this| this.value(value));
                let name = self.read(*local);
                quote! { #name = #value; }
            }
            Write::If(condition, then, otherwise) => {
                let (condition, then) = self.guarded(writer, condition, then);
                let rest = self.writes(writer, otherwise);
                match otherwise.as_slice() {
                    [] => quote! { if #condition { #then } },
                    [Write::If(..)] => quote! { if #condition { #then } else #rest },
                    _ => quote! { if #condition { #then } else { #rest } },
                }
            }
            Write::Range(range) => self.range(writer, range),
            Write::Include(place, argument) => self.include(writer, *place, argument),
            Write::Break => quote! { break; },
            Write::Continue => quote! { continue; },
        }
    }

    /// A condition and its block. Within a `with`, optional data is no longer an `Option`.
    fn guarded(
        &mut self,
        writer: &mut Writer,
        condition: &Expr,
        then: &[Write],
    ) -> (TokenStream, TokenStream) {
        if let Kind::Truthy(subject) = &condition.kind
            && let Kind::Local(local) = subject.kind
            && let optional = self.read(local)
            && let maybe @ Code { form: Form::OptionRef(present), .. } =
                &optional.clone().unwrapped()
        {
            let found = maybe.then(Form::Value, quote!(.filter(|&it| it.value().truthy())));
            let name = self.declare(local, Form::Ref(present.clone()));
            let then = self.writes(writer, then);
            self.locals.insert(local, optional);
            return (quote!(let Some(#name) = #found), then);
        }
        (self.test(condition, true).operand(Precedence::Or), self.writes(writer, then))
    }

    fn range(&mut self, writer: &mut Writer, range: &Range) -> TokenStream {
        let subject = self
            .flowing_into(range.element, |this| this.expression(&range.subject))
            .unwrapped()
            .borrowed();
        let or_fail = self.or_fail(range.subject.span);
        let (elements, typed) = match &subject.form {
            Form::Ref(Type::List(element)) => (subject.clone().tokens(), Some(element.clone())),
            Form::View(element) => {
                (subject.then(Form::Value, quote!(.iter())).tokens(), Some(element.clone().into()))
            }
            Form::OptionRef(Type::List(element)) => {
                let elements = subject.then(Form::Value, quote!(.into_iter().flatten()));
                (elements.tokens(), Some(element.clone()))
            }
            _ => {
                let subject = subject.value();
                (quote!(fml::go::entries(#subject) #or_fail), None)
            }
        };
        let element = typed.as_deref().map_or(Form::ValueVar, |ty| Form::Ref(ty.clone()));
        self.declare(range.element, element);
        if let Some(key) = range.key {
            self.declare(key, if typed.is_some() { Form::Int } else { Form::ValueVar });
        }
        // One pass over data that is in memory already needs no limit.
        let is_bounded = typed.is_some() && !writer.in_loop && !writer.in_define;
        let spend = (!is_bounded).then(|| quote! { budget.spend(out.as_str()) #or_fail; });
        writer.has_budget |= !is_bounded;
        let in_loop = std::mem::replace(&mut writer.in_loop, true);
        let body = self.writes(writer, &range.body);
        writer.in_loop = in_loop;

        let element = self.pattern(range.element);
        let head = match (range.key.map(|key| self.pattern(key)), typed) {
            (Some(key), Some(_)) => quote!((#key, #element) in (0_i64..).zip(#elements)),
            (Some(key), None) => quote!((#key, #element) in #elements),
            (None, Some(_)) => quote!(#element in #elements),
            (None, None) => quote!((_, #element) in #elements),
        };
        if range.otherwise.is_empty() {
            return quote! { for #head { #spend #body } };
        }
        let otherwise = self.writes(writer, &range.otherwise);
        quote! {
            let mut is_empty = true;
            for #head { is_empty = false; #spend #body }
            if is_empty { #otherwise }
        }
    }

    fn include(&mut self, writer: &mut Writer, place: usize, argument: &Expr) -> TokenStream {
        let known = writer.included.iter().find(|it| it.0 == place).map(|it| it.1.clone());
        let name = known.unwrap_or_else(|| {
            let name = self.names.add(&writer.defines[place].name);
            writer.included.push((place, name.clone()));
            name
        });
        writer.has_budget = true;
        let argument =
            self.flowing_into(writer.defines[place].argument, |this| this.value(argument));
        let warnings = self.warnings();
        let now = self.defines_take_clock().then(|| self.now()).into_iter();
        match writer.in_define {
            true => quote! { #name(out, budget, #warnings, depth + 1, #(#now,)* #argument)?; },
            false => quote! { #name(&mut out, budget, #warnings, 1, #(#now,)* #argument)?; },
        }
    }

    fn define(&mut self, writer: &mut Writer, define: &Define, name: &Ident) -> TokenStream {
        writer.in_define = true;
        let dot = self.declare(define.argument, Form::ValueVar);
        let (writes, or_fail) = (self.writes(writer, &define.writes), self.or_fail(define.span));
        let now = self.defines_take_clock().then(|| quote!(now: ::std::time::SystemTime,));
        quote! {
            fn #name(
                out: &mut String,
                budget: &fml::Budget,
                warnings: fml::Warnings<'_>,
                depth: usize,
                #now
                #dot: fml::Value<'_>,
            ) -> Result<(), fml::Fault> {
                budget.enter(depth) #or_fail;
                #writes
                budget.spend(out.as_str()) #or_fail;
                Ok(())
            }
        }
    }

    fn defines_take_clock(&self) -> bool {
        self.context.project.features.contains("dates")
    }
}

/// The writes, with those of each inserted prompt component in its place.
fn flattened(writes: &[Write]) -> Vec<&Write> {
    let mut flat = Vec::new();
    for write in writes {
        match write {
            Write::Print(Expr { kind: Kind::Template(inner), .. }) if inner.defines.is_empty() => {
                flat.extend(flattened(&inner.writes));
            }
            _ => flat.push(write),
        }
    }
    flat
}
