//! What a test hands its plan: `params`, `given` and stubs.

use super::Body;
use super::arguments::Receiver;
use super::test_blocks::Subject;
use crate::syntax::ast::{self, Entry, TestStatement};
use crate::typed::{Destination, Expr, Field, Kind, Plan, ResultType, ToolCall};

pub(super) struct Inputs {
    /// As `Test::inputs`.
    pub value: Expr,
    /// As `Test::params`.
    pub params: Vec<(String, bool)>,
    pub stubs: Vec<String>,
}

impl Body<'_, '_> {
    pub(super) fn test_inputs(&mut self, subject: &Subject, test: &ast::Test) -> Inputs {
        let (mut params, mut given, mut stubs) = (Vec::new(), Vec::new(), Vec::new());
        for statement in &test.body {
            match statement {
                TestStatement::Params(entries) => params.extend_from_slice(entries),
                TestStatement::Given(entries) => given.extend_from_slice(entries),
                TestStatement::Stub(entry) => stubs.push(entry.clone()),
                _ => {}
            }
        }
        // A case or a flag may give what is left out here.
        let optional = |field: &Field| Field { ty: field.ty.clone().optional(), ..field.clone() };
        let fields: Vec<_> =
            self.checker.types[subject.plan.params].fields.iter().map(optional).collect();
        let params_value = self.entries(&params, test.span, false);
        let expected = (fields.as_slice(), self.declared.broken.parameters);
        self.check_entries(Receiver::Params, &params, &params_value, expected, test.name.span);

        let fields: Vec<_> = subject.outputs.iter().flatten().map(optional).collect();
        let given_value = self.entries(&given, test.span, false);
        let expected = (fields.as_slice(), subject.outputs.is_none());
        self.check_entries(Receiver::Given, &given, &given_value, expected, test.name.span);

        let stubs = self.checker.report.distinct(&stubs, |stub| &stub.key);
        let stub = |it: &Entry| (it.key.value.clone(), self.stub(subject.plan, it, &given));
        let stubs: Vec<_> = stubs.into_iter().map(stub).collect();

        let params = match &params_value.kind {
            Kind::Object(fields) => {
                fields.iter().map(|(name, it)| (name.clone(), it.constant().is_none())).collect()
            }
            _ => Vec::new(),
        };
        let names = stubs.iter().map(|(name, _)| name.clone()).collect();
        let parts = [
            ("params", params_value),
            ("given", given_value),
            ("stubs", self.object(stubs, test.span)),
        ];
        let value = self.object(parts.map(|(key, value)| (key.into(), value)).into(), test.span);
        Inputs { value, params, stubs: names }
    }

    /// A stub must fit each call that gets it. The runtime does the same for inner plans' calls.
    fn stub(&mut self, plan: &Plan, Entry { key, value }: &Entry, given: &[Entry]) -> Expr {
        let (checked, stubbed) = (self.value(value, false), self.declared.signatures.of_stub(key));
        let is_given = |name: &str| given.iter().any(|entry| entry.key.value == name);
        let is_made = |(session, call): &(Option<usize>, &ToolCall)| match session {
            Some(_) => !plan.outputs.iter().any(|it| it.session == *session && is_given(&it.key)),
            None => !call.kept.as_ref().and_then(Destination::as_output).is_some_and(is_given),
        };
        let calls = plan.calls().filter(|(_, call)| stubbed.calls.contains(&call.span));
        let calls = calls.filter(is_made).filter_map(|(_, call)| call.result_type.as_ref());
        let mut types: Vec<&ResultType> = calls.collect();
        types.extend(stubbed.result.as_ref().filter(|_| stubbed.calls.is_empty()));
        for ResultType { ty, keywords, .. } in types {
            self.check_value(Receiver::Stub(&key.value), value, &checked, ty, keywords);
        }
        checked
    }
}
