//! Runs against real servers, each named by a variable. `docs/providers.md` says how to start them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use fml_runtime::{Builder, ErrorKind, Runtime};
use fml_tests::plans::models::{fan, local, sentence, weather};
use serde_json::{Value, json};

use super::{assert_says, say};

const LLAMA: &str = "FML_TEST_LLAMA_URL";
const OLLAMA: &str = "FML_TEST_OLLAMA_URL";

/// A runtime on the server that `variable` names, which serves several providers' protocols.
fn builder(variable: &str, provider: &str) -> Builder {
    let url = std::env::var(variable)
        .unwrap_or_else(|_| panic!("set {variable} to the server's address"));
    let model = std::env::var("FML_TEST_MODEL").unwrap_or_else(|_| "smol".to_owned());
    Runtime::builder()
        .model_name(format!("{provider}/{model}"))
        .env("FML_BASE_URL", format!("{url}/v1"))
        .env("OPENAI_BASE_URL", format!("{url}/v1"))
        .env("ANTHROPIC_BASE_URL", &url)
        .env("OLLAMA_HOST", &url)
        .env("FML_API_KEY", "")
        .env("OLLAMA_API_KEY", "")
        .env("OPENAI_API_KEY", "none")
        .env("ANTHROPIC_API_KEY", "none")
        .max_tokens(200)
}

async fn capitals(builder: Builder) {
    let output =
        local::run(&builder.reasks(4).build().unwrap(), local::Params::new()).await.unwrap();
    println!("{}", json!(output));
    assert_eq!(output.capitals.len(), 2);
    assert!(output.summary.is_some_and(|summary| !summary.is_empty()));
}

#[tokio::test]
#[ignore = "needs llama.cpp"]
async fn llama_cpp_runs_a_plan_on_each_of_its_protocols() {
    for provider in ["openai-compat", "openai", "anthropic"] {
        capitals(builder(LLAMA, provider)).await;
    }
}

#[tokio::test]
#[ignore = "needs llama.cpp"]
async fn llama_cpp_calls_a_tool_and_takes_its_result_on_each_of_its_protocols() {
    for provider in ["openai-compat", "openai", "anthropic"] {
        let calls = Arc::new(AtomicU32::new(0));
        let counter = Arc::clone(&calls);
        let tool = move |_: Value| {
            counter.fetch_add(1, Ordering::Relaxed);
            async { Ok("sunny") }
        };
        let runtime =
            builder(LLAMA, provider).tool("get_weather", "Gives the weather in a city.", tool);
        let runtime = runtime.build().unwrap();
        // A very small model sometimes makes the weather up, and calls again when given a result.
        for _ in (0..4).take_while(|_| calls.load(Ordering::Relaxed) == 0) {
            let outcome = weather::run(&runtime, weather::Params::new()).await;
            println!("{provider}: {outcome:?}");
            assert!(outcome.err().is_none_or(|error| error.kind() == ErrorKind::TurnLimit));
        }
        assert!(calls.load(Ordering::Relaxed) > 0, "{provider}");
    }
}

#[tokio::test]
#[ignore = "needs llama.cpp"]
async fn llama_cpp_reports_truncation() {
    let runtime = builder(LLAMA, "openai-compat").max_tokens(2).build().unwrap();
    let error = fan::run(&runtime, fan::Params::new(vec![1])).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Truncated);
}

#[tokio::test]
#[ignore = "needs Ollama"]
async fn ollama_runs_a_plan_on_each_of_its_protocols() {
    for provider in ["ollama", "openai-compat", "openai"] {
        capitals(builder(OLLAMA, provider)).await;
    }
}

#[tokio::test]
#[ignore = "needs Ollama"]
async fn ollama_reports_truncation_and_a_missing_model() {
    let runtime = builder(OLLAMA, "ollama").max_tokens(2).build().unwrap();
    let error = fan::run(&runtime, fan::Params::new(vec![1])).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Truncated);
    let error = say(builder(OLLAMA, "ollama").model_name("ollama/absent")).await.unwrap_err();
    assert_says(&error, "no such model");
}

/// Checks that the answer was seen to grow, and that its stream had counts.
async fn stream_a_sentence(builder: Builder) {
    let runtime = builder.max_tokens(60).seed(1).build().unwrap();
    let (run, mut partials) = sentence::stream(&runtime, sentence::Params::new());
    let read = async {
        let mut texts = Vec::new();
        while let Some(sentence::partial::Update::Sentence { value }) = partials.next().await {
            texts.push(value);
        }
        texts
    };
    let (output, texts) = tokio::join!(run, read);
    let whole = output.unwrap().sentence;
    println!("{} partials of {whole:?}, {:?}", texts.len(), runtime.usage());
    assert!(texts.len() > 2 && texts.iter().all(|it| whole.starts_with(it)), "{texts:?}");
    assert!(runtime.usage().input_tokens > 0 && runtime.usage().output_tokens > 0);
}

#[tokio::test]
#[ignore = "needs llama.cpp"]
async fn llama_cpp_streams_on_each_of_its_protocols() {
    for provider in ["openai-compat", "openai", "anthropic"] {
        stream_a_sentence(builder(LLAMA, provider)).await;
    }
}

#[tokio::test]
#[ignore = "needs Ollama"]
async fn ollama_streams_on_each_of_its_protocols() {
    for provider in ["ollama", "openai-compat", "openai"] {
        stream_a_sentence(builder(OLLAMA, provider)).await;
    }
}
