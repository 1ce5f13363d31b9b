//! Who may use the service.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;

use super::problem::Problem;
use crate::env::{ANSWER_TOKEN_VARIABLE, Env, SEAL_KEY_VARIABLE, SERVE_TOKEN_VARIABLE};
use crate::error::{Error, Result};
use crate::serve::MAX_RUNS_VARIABLE;
use crate::suggest::nearest;

pub(super) struct Access {
    token: Option<String>,
    answer_token: Option<String>,
}

/// What a route does.
#[derive(Clone, Copy)]
pub(super) enum Right {
    Start,
    /// Whoever answers must be able to see the question.
    Read,
    Answer,
}

impl Access {
    /// For a service that is about to listen on one of `addresses`.
    pub(super) fn new(env: &Env, addresses: &[SocketAddr]) -> Result<Self> {
        let token = env.get(SERVE_TOKEN_VARIABLE).map(|token| token.trim().to_owned());
        if token.as_deref() == Some("") {
            return Err(Error::configuration(format!("{SERVE_TOKEN_VARIABLE} is empty"))
                .with_hint("set it to a secret, or unset it to serve on loopback without one"));
        }
        let answer_token = env.get(ANSWER_TOKEN_VARIABLE).map(|token| token.trim().to_owned());
        if answer_token.as_ref().is_some_and(|it| it.is_empty() || Some(it) == token.as_ref()) {
            let message =
                format!("{ANSWER_TOKEN_VARIABLE} is empty, or the same as {SERVE_TOKEN_VARIABLE}");
            return Err(Error::configuration(message)
                .with_hint("give it a secret of its own, or unset it to let any caller answer"));
        }
        refuse_misspellings(env)?;
        match addresses.iter().find(|address| !address.ip().to_canonical().is_loopback()) {
            Some(address) if token.is_none() => Err(Error::configuration(format!(
                "other machines can reach {address}, and {SERVE_TOKEN_VARIABLE} is not set"
            ))
            .with_hint(
                "set it to a secret that callers send as a bearer token, or listen on 127.0.0.1",
            )),
            _ => Ok(Self { token, answer_token }),
        }
    }

    pub(super) fn needs_token(&self) -> bool {
        self.token.is_some()
    }

    pub(super) fn needs_answer_token(&self) -> bool {
        self.answer_token.is_some()
    }

    fn check(&self, headers: &HeaderMap, right: Right) -> Result<(), Problem> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let forbidden = |message: &str| Problem::new(StatusCode::FORBIDDEN, "forbidden", message);
        let host = text(HOST);
        if text(ORIGIN).is_some_and(|origin| !is_same_origin(origin, host)) {
            return Err(forbidden("web pages from other origins may not use this service"));
        }
        // A page can have its own name resolve to 127.0.0.1, and so share our origin.
        if self.token.is_none() && host.is_some_and(|host| !is_loopback(host)) {
            return Err(forbidden(&format!(
                "without {SERVE_TOKEN_VARIABLE}, the host must be localhost or a loopback address"
            )));
        }
        let has = |token: &Option<String>| {
            text(AUTHORIZATION)
                .zip(token.as_ref())
                .is_some_and(|(header, token)| has_bearer_token(header, token))
        };
        let is_caller = self.token.is_none() || has(&self.token);
        let (is_allowed, variable) = match right {
            Right::Answer if self.needs_answer_token() => {
                (has(&self.answer_token), ANSWER_TOKEN_VARIABLE)
            }
            Right::Read => (is_caller || has(&self.answer_token), SERVE_TOKEN_VARIABLE),
            Right::Start | Right::Answer => (is_caller, SERVE_TOKEN_VARIABLE),
        };
        let message = || format!("send `Authorization: Bearer` and the value of {variable}");
        match is_allowed {
            true => Ok(()),
            false if has(&self.token) || has(&self.answer_token) => Err(forbidden(&message())),
            false => Err(Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", message())),
        }
    }
}

/// A service whose token or limit has a wrong name would run without it.
fn refuse_misspellings(env: &Env) -> Result<()> {
    let known = [SERVE_TOKEN_VARIABLE, MAX_RUNS_VARIABLE, ANSWER_TOKEN_VARIABLE, SEAL_KEY_VARIABLE];
    let unset = known.into_iter().filter(|it| env.get(it).is_none());
    let is_suspect = |name: &String| {
        name.to_ascii_uppercase().starts_with("FML")
            && !known.contains(&name.as_str())
            && name != "FML_API_KEY"
    };
    for name in env.names().filter(is_suspect) {
        if let Some(meant) = nearest(&name, unset.clone()) {
            return Err(Error::configuration(format!("the variable {name} is not a setting"))
                .with_hint(format!("did you mean {meant}?")));
        }
    }
    Ok(())
}

pub(super) async fn guard(
    State((access, right)): State<(Arc<Access>, Right)>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    access.check(request.headers(), right)?;
    Ok(next.run(request).await)
}

fn is_same_origin(origin: &str, host: Option<&str>) -> bool {
    let both = origin.split_once("://").zip(host);
    both.is_some_and(|((_, authority), host)| authority.eq_ignore_ascii_case(host))
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost")
            || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}

fn has_bearer_token(header: &str, token: &str) -> bool {
    header.split_once(' ').is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer")
            && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
    })
}
