//! Where Azure, Bedrock and Vertex differ from the vendors' own services.

use reqwest::Url;

use super::Provider;

/// The header that carries a key, and its value.
pub(super) fn key_header(provider: &Provider, base: &Url, key: &str) -> (&'static str, String) {
    // An Entra token is a JWT. A resource's key has no dots.
    let (is_azure, is_jwt) = (is_under(base, "azure.com"), key.contains('.'));
    let is_bedrock = is_under(base, "api.aws") || is_under(base, "amazonaws.com");
    let is_bedrock = is_bedrock && base.domain().is_some_and(|it| it.starts_with("bedrock"));
    let is_google_key = key.starts_with("AIza") || key.starts_with("AQ.");
    let is_token = is_azure && is_jwt || is_bedrock || is_vertex(base.path()) && !is_google_key;
    match (bearer_token(key), provider.key_header) {
        (Some(token), _) => ("authorization", format!("Bearer {token}")),
        (None, "authorization") if is_azure && !is_jwt => ("api-key", key.to_owned()),
        (None, name) if is_token || name == "authorization" => {
            ("authorization", format!("Bearer {key}"))
        }
        (None, name) => (name, key.to_owned()),
    }
}

/// The token, if the key says that it is one.
pub(crate) fn bearer_token(key: &str) -> Option<&str> {
    let (scheme, token) = key.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_start())
}

/// It goes by the path, so that it holds behind a proxy too.
pub(super) fn is_vertex(base: &str) -> bool {
    base.contains("/projects/") && base.contains("/locations/")
}

/// The path of a model on Vertex. The base may end at the location or at the publisher.
pub(super) fn vertex_model(base: &str, publisher: &str, model: &str) -> String {
    let location = base.split_once("/publishers/").map_or(base, |(location, _)| location);
    match model.trim_start_matches("models/") {
        // A tuned model is `endpoints/ID`.
        path if path.contains('/') => format!("{location}/{path}"),
        name => format!("{location}/publishers/{publisher}/models/{name}"),
    }
}

pub(super) fn is_under(url: &Url, domain: &str) -> bool {
    let rest = url.domain().and_then(|host| host.strip_suffix(domain));
    rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::super::find;
    use super::key_header;

    #[test]
    fn each_cloud_gets_its_credential_in_its_own_header() {
        let vertex = "https://aiplatform.googleapis.com/v1/projects/p/locations/global";
        for (model, base, key, expected) in [
            ("openai/m", "https://r.openai.azure.com/openai/v1", "abc", "api-key: abc"),
            (
                "openai/m",
                "https://r.openai.azure.com/openai/v1",
                "e.y.J",
                "authorization: Bearer e.y.J",
            ),
            ("anthropic/m", "https://r.services.ai.azure.com/anthropic", "abc", "x-api-key: abc"),
            (
                "anthropic/m",
                "https://r.services.ai.azure.com/anthropic",
                "e.y.J",
                "authorization: Bearer e.y.J",
            ),
            (
                "anthropic/m",
                "https://bedrock-mantle.us-east-1.api.aws/anthropic",
                "abc",
                "authorization: Bearer abc",
            ),
            (
                "anthropic/m",
                "https://x.execute-api.us-east-1.amazonaws.com",
                "abc",
                "x-api-key: abc",
            ),
            ("anthropic/m", "https://gateway.example", "e.y.J", "x-api-key: e.y.J"),
            ("anthropic/m", "https://gateway.example", "Bearer abc", "authorization: Bearer abc"),
            ("anthropic/m", vertex, "ya29.a", "authorization: Bearer ya29.a"),
            ("gemini/m", vertex, "ya29.a", "authorization: Bearer ya29.a"),
            ("gemini/m", vertex, "AIzaAbc", "x-goog-api-key: AIzaAbc"),
        ] {
            let (name, value) = key_header(find(model).unwrap().0, &base.parse().unwrap(), key);
            assert_eq!(format!("{name}: {value}"), expected, "{model} at {base}");
        }
    }
}
