//! Which certificates a database may show, by libpq's rules for `sslmode`.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    CertificateDer, PrivateKeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use x509_cert::der::{Decode, Encode};

use crate::net::{Network, cryptography};

/// What is checked of the server's certificate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Check {
    Nothing,
    Issuer,
    IssuerAndName,
}

/// `roots` is a PEM file in place of the system's, and `identity` our certificate and key files.
pub(super) fn client_config(
    check: Check,
    roots: Option<&str>,
    identity: Option<(&str, &str)>,
    network: &Network,
) -> Result<ClientConfig, Box<dyn std::error::Error + Send + Sync>> {
    let provider = Arc::new(cryptography());
    let algorithms = provider.signature_verification_algorithms;
    let verifier: Arc<dyn ServerCertVerifier> = match (check, roots) {
        (Check::Nothing, _) => Arc::new(Verifier::new(check, Vec::new(), algorithms)),
        (_, Some(file)) => Arc::new(Verifier::new(check, certificates(file)?, algorithms)),
        // Anyone can get a certificate from the system's issuers, so the name is always checked.
        (_, None) => match network.roots()? {
            Some(roots) => Arc::new(Verifier::new(Check::IssuerAndName, roots, algorithms)),
            None => Arc::new(rustls_platform_verifier::Verifier::new(Arc::clone(&provider))?),
        },
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(verifier);
    let mut config = match identity {
        None => builder.with_no_client_auth(),
        Some((chain, key)) => {
            let key = PrivateKeyDer::from_pem_file(key).map_err(|it| format!("{key}: {it}"))?;
            builder.with_client_auth_cert(certificates(chain)?, key)?
        }
    };
    // `sslnegotiation=direct` needs this.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn certificates(file: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(format!("{file} holds no PEM certificate")),
        read => read.map_err(|error| format!("{file}: {error}")),
    }
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn new(
        check: Check,
        trusted: Vec<CertificateDer<'static>>,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        Self { check, trusted, roots, algorithms }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = || ParsedCertificate::try_from(shown);
        // A self-signed certificate is its own root, which the check of a chain refuses.
        if self.check != Check::Nothing && !self.trusted.contains(shown) {
            let (roots, algorithms) = (&self.roots, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed()?, roots, chain, now, algorithms)?;
        }
        if self.check == Check::IssuerAndName {
            verify_server_name(&parsed()?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let (key, mapping) = (public_key(shown)?, self.algorithms.mapping.iter());
        let key =
            webpki::RawPublicKeyEntity::try_from(&key).or(Err(CertificateError::BadEncoding))?;
        // Before TLS 1.3, a scheme does not name its curve.
        let mut algorithms =
            mapping.filter(|(scheme, _)| *scheme == signature.scheme).flat_map(|it| it.1);
        match algorithms.any(|it| key.verify_signature(*it, message, signature.signature()).is_ok())
        {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature_with_raw_key(
            message,
            &public_key(shown)?,
            signature,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// rustls reads no certificate of X.509 version 1, which older OpenSSL makes by default.
fn public_key(shown: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    if let Ok(parsed) = ParsedCertificate::try_from(shown) {
        return Ok(parsed.subject_public_key_info());
    }
    let certificate = x509_cert::Certificate::from_der(shown);
    let key = certificate.and_then(|it| it.tbs_certificate.subject_public_key_info.to_der());
    Ok(key.or(Err(CertificateError::BadEncoding))?.into())
}
