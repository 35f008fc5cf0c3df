//! A server's address, and the secrets that must not get into logs or files.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use ureq::http::Uri;

use crate::{Error, Result};

/// Anything shorter is a placeholder such as `EMPTY` or `x`, and cutting it out of replies would
/// garble them.
const SHORTEST_SECRET: usize = 6;
/// Some gateways take their token as a part of the path. No ordinary part is this long.
const SHORTEST_TOKEN_IN_PATH: usize = 20;
const HIDDEN: &str = "[hidden]";

pub(super) struct Endpoint {
    /// Where requests go. It may hold secrets.
    pub url: String,
    /// Scheme, host and port, fit for messages.
    pub shown: String,
    pub authorization: Option<String>,
    pub is_loopback: bool,
    /// Longest first, since one may contain another.
    secrets: Vec<String>,
}

impl Endpoint {
    pub(super) fn parse(base_url: &str, key: Option<&str>) -> Result<Self> {
        // The URL is not quoted: whatever is wrong with it, it may hold a key.
        let not_a_url = || {
            let remedy = "Give the server's base URL, such as http://127.0.0.1:8000/v1";
            Error::bad_input("the endpoint", "it is not an http or https URL", remedy)
        };
        let uri: Uri = base_url.trim().parse().map_err(|_| not_a_url())?;
        let scheme = uri.scheme_str().filter(|scheme| ["http", "https"].contains(scheme));
        let (Some(scheme), Some(authority)) = (scheme, uri.authority()) else {
            return Err(not_a_url());
        };
        let (login, address) = match authority.as_str().rsplit_once('@') {
            Some((login, address)) => (Some(login), address),
            None => (None, authority.as_str()),
        };
        // An unescaped slash in a password makes the login look like a host and a port.
        let port_is_valid = address == authority.host() || authority.port_u16().is_some();
        if authority.host().is_empty() || !port_is_valid {
            return Err(not_a_url());
        }
        let key = key.map(str::trim).filter(|key| !key.is_empty());
        if key.is_some_and(|key| !key.bytes().all(|byte| (b' '..=b'~').contains(&byte))) {
            let cause = "it has characters that cannot go into a header";
            return Err(Error::bad_input("the API key", cause, "Copy it again"));
        }

        let path = uri.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let basic = login.map(|login| {
            let colon = if login.contains(':') { "" } else { ":" };
            STANDARD.encode(percent_decoded(login) + colon)
        });
        let authorization = match (&basic, key) {
            (Some(basic), _) => Some(format!("Basic {basic}")),
            (None, key) => key.map(|key| format!("Bearer {key}")),
        };

        let in_url = (login.into_iter().flat_map(|login| login.split(':')))
            .chain(uri.query().into_iter().flat_map(query_values))
            .chain(path.split('/').filter(|part| part.len() >= SHORTEST_TOKEN_IN_PATH));
        let mut secrets: Vec<String> = in_url
            .flat_map(|secret| [secret.to_owned(), percent_decoded(secret)])
            .chain(key.map(str::to_owned))
            .chain(basic)
            .chain(authorization.clone())
            .filter(|secret| secret.len() >= SHORTEST_SECRET)
            .collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));

        let host = authority.host().trim_matches(['[', ']']);
        let mut endpoint = Self {
            url: format!("{scheme}://{address}{path}/chat/completions{query}"),
            shown: String::new(),
            authorization,
            is_loopback: host == "localhost"
                || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()),
            secrets,
        };
        endpoint.shown = endpoint.hide(&format!("{scheme}://{address}"));
        Ok(endpoint)
    }

    pub(super) fn hide(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }

    /// Works on parsed JSON, because escapes would disguise a secret in its text.
    pub(super) fn hide_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.hide(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.hide_in(field)),
            _ => {}
        }
    }
}

fn query_values(query: &str) -> impl Iterator<Item = &str> {
    query.split('&').map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value))
}

fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let escaped = piece.split_at_checked(2);
        match escaped.and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            None => bytes.extend("%".bytes().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
