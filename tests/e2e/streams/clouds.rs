//! The clouds' paths. Those that are known by their hosts are tested beside their code.

use fml_tests::model_server::{Api, KEY, ModelServer, Reply};

use super::{NOTE, builder, whole_note, write_note};

#[tokio::test]
async fn vertex_is_known_by_its_path_and_gets_a_bearer_token() {
    const LOCATION: &str = "/v1/projects/p/locations/global";
    for (model, variable, publisher, call) in [
        (
            "gemini/gemini-3-flash",
            "GEMINI_BASE_URL",
            "google",
            "gemini-3-flash:streamGenerateContent?alt=sse",
        ),
        (
            "anthropic/claude-haiku-4-5@20251001",
            "ANTHROPIC_BASE_URL",
            "anthropic",
            "claude-haiku-4-5@20251001:streamRawPredict",
        ),
    ] {
        for end in [String::new(), format!("/publishers/{publisher}/")] {
            let server = ModelServer::replying([Reply::text(NOTE)]).await;
            let builder = builder(&server, Api::Chat)
                .model_name(model)
                .env(variable, format!("{}{LOCATION}{end}", server.url()));
            let builder = if end.is_empty() {
                builder.temperature(0.0)
            } else {
                builder.env("GEMINI_API_KEY", format!("Bearer {KEY}"))
            };
            assert_eq!(write_note(&builder.build().unwrap()).await.unwrap(), whole_note());
            assert_eq!(
                server.requests()[0].target,
                format!("{LOCATION}/publishers/{publisher}/models/{call}")
            );
        }
    }
}
