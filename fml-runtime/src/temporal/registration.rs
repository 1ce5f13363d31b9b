//! The workflow as the SDK wants it. Its macros take only a constant name, and ours is the plan's.

use std::any::Any;
use std::sync::OnceLock;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};
use temporalio_common::UntypedWorkflow;
use temporalio_common::data_converters::{PayloadConverter, RawValue};
use temporalio_common::protos::temporal::api::common::v1::Payloads;
use temporalio_sdk::{WorkflowContext, WorkflowContextView, WorkflowResult};
use temporalio_workflow::workflow_interceptors::WorkflowOutputValue;
use temporalio_workflow::workflows::{
    UpdateDefinitionDescriptor, WorkflowDefinitionDescriptor, WorkflowError, WorkflowImplementation,
};

use super::messages::{ANSWER, PENDING, STATUS, read};
use super::workflow::{Run, bad_input};

/// A process is the worker of one plan.
pub(super) static NAME: OnceLock<&'static str> = OnceLock::new();

type Decoded = Result<Option<Box<dyn Any>>, WorkflowError>;
type Output = Box<dyn WorkflowOutputValue>;

impl WorkflowImplementation for Run {
    type Run = UntypedWorkflow;

    const HAS_INIT: bool = false;
    const INIT_TAKES_INPUT: bool = false;

    fn name() -> &'static str {
        NAME.get().copied().unwrap_or_default()
    }

    fn definition() -> WorkflowDefinitionDescriptor {
        WorkflowDefinitionDescriptor {
            workflow_type: Self::name().to_owned(),
            has_init: Self::HAS_INIT,
            init_takes_input: Self::INIT_TAKES_INPUT,
            signals: vec![ANSWER.to_owned()],
            queries: vec![STATUS.to_owned(), PENDING.to_owned()],
            updates: vec![UpdateDefinitionDescriptor {
                name: ANSWER.to_owned(),
                has_validator: false,
            }],
        }
    }

    fn init(_: WorkflowContextView, _: Option<RawValue>) -> Self {
        Self::default()
    }

    fn run(
        context: WorkflowContext<Self>,
        input: Option<RawValue>,
    ) -> LocalBoxFuture<'static, WorkflowResult<Output>> {
        async move {
            let input: Option<Value> =
                read(&input.unwrap_or_default().payloads).map_err(|why| bad_input(&why))?;
            Ok(Box::new(Run::run(context, input.unwrap_or_else(|| json!({}))).await?) as Output)
        }
        .boxed_local()
    }

    fn decode_signal_input(name: &str, payloads: Payloads, _: &PayloadConverter) -> Decoded {
        Ok((name == ANSWER).then(|| Box::new(payloads) as _))
    }

    fn dispatch_signal(
        context: WorkflowContext<Self>,
        _: &str,
        input: Box<dyn Any>,
    ) -> LocalBoxFuture<'static, Result<(), WorkflowError>> {
        async move { Self::answer_silently(&context, answers(input)).await }.map(Ok).boxed_local()
    }

    fn decode_query_input(name: &str, _: &Payloads, _: &PayloadConverter) -> Decoded {
        Ok([STATUS, PENDING].contains(&name).then(|| Box::new(()) as _))
    }

    fn dispatch_query(
        &self,
        _: WorkflowContextView,
        name: &str,
        _: Box<dyn Any>,
    ) -> Result<Output, WorkflowError> {
        Ok(Box::new(if name == STATUS { json!(self.status()) } else { json!(self.pending()) }))
    }

    fn decode_update_input(
        name: &str,
        payloads: Payloads,
        converter: &PayloadConverter,
    ) -> Decoded {
        Self::decode_signal_input(name, payloads, converter)
    }

    fn dispatch_update(
        context: WorkflowContext<Self>,
        _: &str,
        input: Box<dyn Any>,
    ) -> LocalBoxFuture<'static, Result<Output, WorkflowError>> {
        async move {
            let taken = Self::answer(&context, answers(input)).await;
            taken
                .map(|()| Box::new(()) as Output)
                .map_err(|why| WorkflowError::Execution(why.into()))
        }
        .boxed_local()
    }

    fn validate_update(
        &self,
        _: WorkflowContextView,
        _: &str,
        _: Box<dyn Any>,
    ) -> Result<(), WorkflowError> {
        Ok(())
    }
}

/// They are read this late because an error in decoding would block the workflow for good.
fn answers(input: Box<dyn Any>) -> Result<Value, String> {
    read(&input.downcast::<Payloads>().unwrap_or_default().payloads)
}
