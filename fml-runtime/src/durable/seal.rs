//! `@secret` parameters, encrypted for as long as a run may need them in another process.
//!
//! The nonce is a MAC of what is sealed, so equal requests stay equal. A sealed value opens only for
//! the run and the parameter that it was sealed for.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac::{self, HMAC_SHA256};
use ring::rand::{SystemRandom, generate};
use serde_json::{Value, json};

use crate::env::SEAL_KEY_VARIABLE;
use crate::error::{Error, Result};
use crate::outline::Outline;
use crate::runtime::JsonPlan;
use crate::store::Storage;

/// The one field of a sealed value, with the version of its form.
const SEALED: &str = "$fml_sealed_1";
/// Its one part is the key of a store whose users have set none.
const KEY_LOG: &str = "seal-key";
const MIN_KEY_BYTES: usize = 16;

pub(crate) struct Seal {
    outline: &'static Outline,
    /// For nonces, and for encryption. A plan with no secret has none.
    keys: Option<(hmac::Key, LessSafeKey)>,
}

impl Seal {
    pub(crate) async fn load(plan: &JsonPlan, storage: &Storage) -> Result<Self> {
        let outline = plan.outline();
        if !outline.parameters.iter().any(|parameter| parameter.secret) {
            return Ok(Self { outline, keys: None });
        }
        let secret = match plan.env().get(SEAL_KEY_VARIABLE) {
            Some(key) => key.trim().into(),
            None => key_of(storage).await?,
        };
        if secret.len() < MIN_KEY_BYTES {
            let message =
                format!("{SEAL_KEY_VARIABLE} must have {MIN_KEY_BYTES} characters or more");
            return Err(Error::configuration(message).with_hint("`openssl rand -hex 32` makes one"));
        }
        let derive =
            |purpose: &str| hmac::sign(&hmac::Key::new(HMAC_SHA256, &secret), purpose.as_bytes());
        let nonces = hmac::Key::new(HMAC_SHA256, derive("nonce").as_ref());
        let cipher = UnboundKey::new(&CHACHA20_POLY1305, derive("cipher").as_ref());
        Ok(Self { outline, keys: cipher.ok().map(|cipher| (nonces, LessSafeKey::new(cipher))) })
    }

    /// What stands for the value of the parameter `name` in the run `id`.
    pub(crate) fn seal(&self, id: &str, name: &str, value: &Value) -> Value {
        let sealed = || {
            let (nonces, cipher) = self.keys.as_ref()?;
            let tag = hmac::sign(nonces, json!([id, name, value]).to_string().as_bytes());
            let nonce: [u8; NONCE_LEN] = *tag.as_ref().first_chunk()?;
            let (mut text, context) = (value.to_string().into_bytes(), context(id, name));
            cipher
                .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), context, &mut text)
                .ok()?;
            Some(BASE64_STANDARD.encode([&nonce[..], &text].concat()))
        };
        json!({ SEALED: sealed() })
    }

    #[cfg(feature = "serve")]
    pub(crate) fn seal_all(&self, id: &str, mut params: Value) -> Value {
        for name in self.names() {
            params.get_mut(name).into_iter().for_each(|value| *value = self.seal(id, name, value));
        }
        params
    }

    pub(crate) fn open_all(&self, id: &str, mut params: Value) -> Result<Value> {
        for name in self.names() {
            let Some(value) = params.get_mut(name).filter(|it| it.get(SEALED).is_some()) else {
                continue;
            };
            *value = self.open(id, name, &value[SEALED]).ok_or_else(|| {
                Error::configuration(format!("the secret `{name}` was sealed under another key"))
                    .with_hint(format!(
                        "give every process of a store the same {SEAL_KEY_VARIABLE}"
                    ))
            })?;
        }
        Ok(params)
    }

    fn open(&self, id: &str, name: &str, sealed: &Value) -> Option<Value> {
        let mut bytes = BASE64_STANDARD.decode(sealed.as_str()?).ok()?;
        let (nonce, text) = bytes.split_first_chunk_mut()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        serde_json::from_slice(
            self.keys.as_ref()?.1.open_in_place(nonce, context(id, name), text).ok()?,
        )
        .ok()
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.outline.parameters.iter().filter(|it| it.secret).map(|it| it.name)
    }
}

fn context(id: &str, name: &str) -> Aad<String> {
    Aad::from(json!([id, name]).to_string())
}

/// The first process to ask makes it.
async fn key_of(storage: &Storage) -> Result<Vec<u8>> {
    let random = generate::<[u8; 32]>(&SystemRandom::new())
        .map_err(|_| Error::configuration("the system gives no random numbers"))?;
    storage.append(KEY_LOG, 0, BASE64_STANDARD.encode(random.expose()).as_bytes()).await;
    Ok(storage.read(KEY_LOG, 0..1).await.concat())
}
