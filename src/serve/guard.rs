//! Keeps other users of the machine, and other sites in the browser, away from patient video.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use sha2::{Digest, Sha256};

/// An edit or a question is far smaller.
pub(super) const LARGEST_REQUEST: usize = 16 << 10;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src \
         'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'",
    ),
    // Frames must not stay in the browser's cache on disk.
    ("cache-control", "no-store"),
    // The address holds the token.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
];

pub(super) struct Keys {
    pub token: String,
    /// It is exchanged for the token once.
    pub ticket: String,
    is_ticket_used: AtomicBool,
}

impl Keys {
    pub(super) fn new() -> Self {
        let [token, ticket] = [(); 2].map(|()| format!("{:032x}", rand::random::<u128>()));
        Self { token, ticket, is_ticket_used: false.into() }
    }
}

pub(super) async fn guard(State(keys): State<Arc<Keys>>, request: Request, next: Next) -> Response {
    // The time that a comparison of digests takes tells nothing about the key.
    let given = Sha256::digest(request.uri().path().split('/').nth(1).unwrap_or_default());
    let refuse = |reason| (StatusCode::FORBIDDEN, reason).into_response();
    let mut response = match refusal(&request) {
        Some(reason) => refuse(reason),
        None if given == Sha256::digest(&keys.token) => next.run(request).await,
        None if given == Sha256::digest(&keys.ticket)
            && !keys.is_ticket_used.swap(true, Relaxed) =>
        {
            Redirect::temporary(&format!("/{}/", keys.token)).into_response()
        }
        None => refuse("Open the address that `lap4d serve` printed. It changes with each start."),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn refusal(request: &Request) -> Option<&'static str> {
    let headers = request.headers();
    let host = headers.get(header::HOST).and_then(|it| it.to_str().ok()).unwrap_or_default();
    // A site can point its own name at this machine. Any port will do, as a tunnel may change it.
    let is_loopback = |it: Authority| ["127.0.0.1", "localhost", "[::1]"].contains(&it.host());
    if !host.parse().is_ok_and(is_loopback) || host.contains('@') {
        return Some("This page answers only at 127.0.0.1 or localhost.");
    }
    let is_foreign =
        headers.get_all(header::ORIGIN).iter().any(|origin| *origin != format!("http://{host}"));
    is_foreign.then_some("This page takes no requests from other sites.")
}
