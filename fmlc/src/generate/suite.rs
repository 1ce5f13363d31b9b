//! A plan's tests, as the static that the test runner takes.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use super::Context;
use super::body::Function;
use super::outline::Fields;
use crate::syntax::ast::ToolKind;
use crate::typed::{Cell, Keywords, Plan, Test};

impl Context<'_> {
    /// The items of the tests' module, if there are any tests.
    pub(super) fn suite(&self) -> Option<TokenStream> {
        let tests = self.plan.tests.iter().enumerate();
        let (names, items): (Vec<_>, Vec<_>) = tests
            .map(|(number, test)| {
                let (name, items) = (format_ident!("TEST_{number}"), self.test(test));
                (name.clone(), quote! { static #name: fml::Test = { #items }; })
            })
            .unzip();
        let plans = self.project.modules.iter().flat_map(|module| &module.plan);
        let tools: Vec<_> = plans.flat_map(|plan| self.known_tools(plan)).collect();
        (!names.is_empty()).then(|| {
            let (type_names, _) = self.schema_types();
            quote! {
                use self::fml::{At as _, Data as _};
                use super::types::*;
                // By name, these win over the prelude's.
                use super::types::{#(#type_names),*};

                pub static SUITE: fml::Suite =
                    fml::Suite::new(&super::sessions::PLAN, &[#(&#names),*], &[#(#tools),*]);

                #(#items)*
            }
        })
    }

    /// The inside of a block that gives an `fml::Test`.
    fn test(&self, test: &Test) -> TokenStream {
        let Test { name, pass, is_live, stubs, .. } = test;
        let inputs = Function::test_inputs(self, test);
        let (checks, reads_clock) = Function::test_checks(self, test);
        let outline = Fields::named("name", self.name)
            .with("file", Some(&self.sources[self.file].name))
            .slice("plans", self.runs(&test.checks))
            .flag("reads_clock", reads_clock)
            .of(quote!(Outline));
        let line = Literal::usize_unsuffixed(self.line(test.span));
        let (cases, cells) =
            (option(test.cases.as_ref()), test.cells.iter().map(|it| self.cell(it)));
        let (params, are_computed): (Vec<_>, Vec<_>) = test.params.iter().cloned().unzip();
        quote! {
            fn inputs(run: &fml::Run, subject: &fml::Subject) -> fml::Result<fml::Any> { #inputs }

            async fn check(
                run: &fml::Run,
                subject: &fml::Subject,
                failures: &mut Vec<fml::FailedAssertion>,
            ) -> fml::Result<()> {
                #checks
                Ok(())
            }

            static OUTLINE: fml::Outline = #outline;

            fml::Test {
                name: #name,
                line: #line,
                cases: #cases,
                pass: #pass,
                is_live: #is_live,
                cells: &[#(#cells),*],
                params: &[#((#params, #are_computed)),*],
                stubs: &[#(#stubs),*],
                inputs,
                checks: fml::Checks::new(&OUTLINE, |run, subject, failures| {
                    Box::pin(check(run, subject, failures))
                }),
            }
        }
    }

    fn cell(&self, Cell { key, column, ty }: &Cell) -> TokenStream {
        let schema = ty.as_ref().map(|ty| self.schema_function(ty, &Keywords::default()));
        let (column, schema) = (option(column.as_ref()), option(schema));
        quote!(fml::Cell { key: #key, column: #column, schema: #schema })
    }

    /// What a model can be told of a plan's tools with no server at hand.
    fn known_tools(&self, plan: &Plan) -> Vec<TokenStream> {
        let mut tools = Vec::new();
        for source in plan.lock.iter().flat_map(|lock| &lock.sources) {
            let (kind, name) = (source.kind, &source.name);
            let origin = match kind {
                ToolKind::Mcp => quote!(fml::ToolSource::Mcp(#name)),
                _ => quote!(fml::ToolSource::Collection(#name)),
            };
            tools.extend(source.tools.iter().map(|tool| {
                let (name, description, arguments) =
                    (&tool.name, &tool.description, tool.arguments.to_string());
                quote!(fml::KnownTool::Locked { source: #origin, name: #name, description: #description, arguments: #arguments })
            }));
        }
        tools.extend(plan.tools.iter().map(|tool| {
            let (name, description) = (&tool.name, tool.description.as_deref().unwrap_or_default());
            let arguments = self.schema_function(&tool.arguments, &Keywords::default());
            quote!(fml::KnownTool::Declared { name: #name, description: #description, arguments: #arguments })
        }));
        tools
    }
}

fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}
