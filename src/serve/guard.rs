//! Keeps other users of the machine, and other sites in the browser, away from patient video.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};

/// An edit or a question is far smaller.
pub(super) const LARGEST_REQUEST: usize = 16 << 10;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    // Frames must not stay in the browser's cache on disk.
    ("cache-control", "no-store"),
    // The address holds the token.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
];

pub(super) async fn guard(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let mut response = match refusal(&token, &request) {
        Some(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn refusal(token: &str, request: &Request) -> Option<&'static str> {
    let headers = request.headers();
    let host = headers.get(header::HOST).and_then(|it| it.to_str().ok()).unwrap_or_default();
    // A site can point its own name at this machine. Any port will do, as a tunnel may change it.
    let is_loopback = |it: Authority| ["127.0.0.1", "localhost", "[::1]"].contains(&it.host());
    if !host.parse().is_ok_and(is_loopback) || host.contains('@') {
        return Some("This page answers only at 127.0.0.1 or localhost.");
    }
    if headers.get_all(header::ORIGIN).iter().any(|origin| *origin != format!("http://{host}")) {
        return Some("This page takes no requests from other sites.");
    }
    // The time that a comparison of digests takes tells nothing about the token.
    let given = request.uri().path().split('/').nth(1).unwrap_or_default();
    (Sha256::digest(given) != Sha256::digest(token))
        .then_some("Open the address that `lap4d serve` printed. It changes with each start.")
}
