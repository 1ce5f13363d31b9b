//! Sending a program's spans to an OpenTelemetry collector, as protobuf over HTTP.

use std::env;
use std::path::Path;

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{SpanExporter, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{BatchConfigBuilder, BatchSpanProcessor, SdkTracerProvider};
use reqwest::Url;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::{Layer, SubscriberExt};

use crate::env::Env;
use crate::error::{Error, Result};
use crate::net::Network;

/// The first that is set counts.
const ENDPOINTS: [&str; 2] = ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"];
const PROTOCOLS: [&str; 2] = ["OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"];
/// Spans that may wait to be sent. The SDK's 2,048 are fewer than one fast fan-out makes.
const QUEUE: usize = 32_768;

/// It blocks, so it is started and finished outside the async runtime.
pub(super) struct Telemetry(SdkTracerProvider);

impl Telemetry {
    /// `None` if no collector is named, or exporting is turned off.
    pub(super) fn start(plan: &str) -> Result<Option<Self>> {
        let Some((variable, endpoint)) = setting(&ENDPOINTS).filter(|_| !is_off()) else {
            return Ok(None);
        };
        let url = Url::parse(&endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::configuration(format!(
                "{variable} is not a URL that starts with http:// or https://"
            ))
        })?;
        if let Some((variable, other)) = setting(&PROTOCOLS).filter(|(_, v)| v != "http/protobuf") {
            return Err(Error::configuration(format!(
                "{variable} is `{other}`, which is not supported"
            ))
            .with_hint("use http/protobuf, which collectors serve on port 4318"));
        }
        let mut batches = BatchConfigBuilder::default();
        if setting(&["OTEL_BSP_MAX_QUEUE_SIZE"]).is_none() {
            batches = batches.with_max_queue_size(QUEUE);
        }
        let processor =
            BatchSpanProcessor::builder(exporter(&url)?).with_batch_config(batches.build());
        let provider = SdkTracerProvider::builder()
            .with_resource(resource(plan))
            .with_span_processor(processor.build())
            .build();
        // Only our own spans: those of libraries may hold what was sent.
        let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), LevelFilter::INFO);
        let layer = tracing_opentelemetry::layer()
            .with_tracer(provider.tracer(env!("CARGO_PKG_NAME")))
            .with_location(false)
            .with_threads(false)
            .with_target(false)
            .with_tracked_inactivity(false)
            .with_filter(ours);
        // A program that has a subscriber of its own keeps it.
        let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer));
        Ok(Some(Self(provider)))
    }

    /// Sends what is left, and says whether that worked.
    pub(super) fn finish(self) -> bool {
        // Shutting down sends them too, but hides a failure.
        self.0.force_flush().and(self.0.shutdown()).is_ok()
    }
}

/// These two restrict what is sent, so they count in `.env` too.
fn is_off() -> bool {
    // A file that cannot be read has stopped the program before this.
    let Ok(env) = Env::with_file(Path::new(".env")) else { return true };
    let is = |value: &str, word| value.trim().eq_ignore_ascii_case(word);
    let exporters = env.get("OTEL_TRACES_EXPORTER").filter(|names| !names.trim().is_empty());
    env.get("OTEL_SDK_DISABLED").is_some_and(|value| is(&value, "true"))
        || exporters.is_some_and(|names| !names.split(',').any(|name| is(name, "otlp")))
}

fn exporter(url: &Url) -> Result<SpanExporter> {
    let unusable = |cause: String| Error::configuration(format!("cannot export traces: {cause}"));
    let env = Env::with_file(Path::new(".env")).map_err(unusable)?;
    let client = Network::new(&env, url.scheme() == "https").client_builder().map_err(unusable)?;
    let client = reqwest::blocking::ClientBuilder::from(client);
    let client = client.build().map_err(|error| unusable(error.to_string()))?;
    let exporter = SpanExporter::builder().with_http().with_http_client(client).build();
    exporter.map_err(|error| unusable(error.to_string()))
}

/// The service is named after the plan, unless the environment names it.
fn resource(plan: &str) -> Resource {
    let in_attributes =
        setting(&["OTEL_RESOURCE_ATTRIBUTES"]).is_some_and(|(_, all)| all.contains("service.name"));
    match in_attributes || setting(&["OTEL_SERVICE_NAME"]).is_some() {
        true => Resource::builder().build(),
        false => Resource::builder().with_service_name(plan.to_owned()).build(),
    }
}

/// The SDK reads the process's environment and not `.env`, so this does too.
fn setting(names: &[&'static str]) -> Option<(&'static str, String)> {
    names
        .iter()
        .find_map(|name| Some((*name, env::var(name).ok().filter(|v| !v.trim().is_empty())?)))
}
