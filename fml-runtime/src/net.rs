//! The HTTP client that everything else starts from.

/// A builder that uses ring for TLS. Without `https` it trusts no certificate, because loading the
/// system's takes longer than a whole local request and fails where there are none.
pub(crate) fn client_builder(https: bool) -> reqwest::ClientBuilder {
    // An error means that the program has chosen a provider already, and that one is used.
    let _ = cryptography().install_default();
    let builder =
        reqwest::Client::builder().user_agent(concat!("fml-runtime/", env!("CARGO_PKG_VERSION")));
    if https { builder } else { builder.tls_certs_only([]) }
}

/// ring lacks post-quantum key exchange, but the alternative is a large C library that every first
/// build would compile.
#[allow(deprecated)]
pub(crate) fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
