//! One HTTP exchange, and what its failure means.

use std::io::Read;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use regex::Regex;
use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};

use super::Settings;
use super::endpoint::Endpoint;
use crate::{Error, Result};

/// Far above the half megabyte of a reply of 128,000 tokens.
pub(super) const MAX_REPLY_BYTES: usize = 8 << 20;
/// How much of a server's complaint is quoted.
const QUOTED_CHARACTERS: usize = 300;

/// Why an attempt brought no reply.
pub(super) enum Setback {
    /// No request to this server will work.
    Fatal(Error),
    /// Nothing listens at this address, now at least.
    Unreachable(String),
    /// This request will not work, but others may.
    Refused(String),
    /// It may work later; the server may have said when.
    Passing(String, Option<Duration>),
}

pub(super) struct Transport {
    pub endpoint: Endpoint,
    agent: ureq::Agent,
    model: String,
}

impl Transport {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let endpoint = Endpoint::parse(&settings.endpoint, settings.api_key.as_deref())?;
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            // Frames and the key go only where the user said.
            .max_redirects(0)
            .timeout_global(Some(settings.timeout))
            .user_agent(concat!("lap4d/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        if endpoint.is_loopback {
            config = config.proxy(None);
        }
        Ok(Self { endpoint, agent: config.build().new_agent(), model: settings.model.clone() })
    }

    /// Posts a request and returns the reply's JSON, with secrets removed.
    pub(super) fn post(&self, body: &str) -> Result<Value, Setback> {
        let mut request = self.agent.post(&self.endpoint.url).content_type("application/json");
        if let Some(authorization) = &self.endpoint.authorization {
            request = request.header("Authorization", authorization);
        }
        let mut response = request.send(body).map_err(|error| self.lost(error))?;
        let status = response.status().as_u16();
        let retry_after = response.headers().get("retry-after");
        let wait = retry_after.and_then(|header| wait_from(header.to_str().ok()?));

        // The limit is on unpacked bytes, whatever the compression.
        let mut bytes = Vec::new();
        let mut limited = response.body_mut().as_reader().take(MAX_REPLY_BYTES as u64 + 1);
        limited.read_to_end(&mut bytes).map_err(|error| self.lost(error.into()))?;
        if bytes.len() > MAX_REPLY_BYTES {
            let cause = format!("the reply is larger than {} MiB", MAX_REPLY_BYTES >> 20);
            return Err(Setback::Refused(cause));
        }
        let text = String::from_utf8_lossy(&bytes);
        let mut reply = serde_json::from_str(&text).unwrap_or_else(|_| Value::from(&*text));
        self.endpoint.hide_in(&mut reply);
        match status {
            200..300 => Ok(reply),
            _ => Err(self.refusal(status, &self.complaint(&reply), wait)),
        }
    }

    /// The server's own words, wherever it put them, on one short line.
    pub(super) fn complaint(&self, reply: &Value) -> String {
        let places = [
            &reply["error"]["message"],
            &reply["error"],
            &reply["message"],
            &reply["detail"],
            reply,
        ];
        let words = places.into_iter().find_map(Value::as_str);
        let words = self.endpoint.hide(&words.map_or_else(|| reply.to_string(), str::to_owned));
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        words.trim().chars().take(QUOTED_CHARACTERS).map(printable).collect()
    }

    fn lost(&self, error: ureq::Error) -> Setback {
        use std::io::ErrorKind::*;
        let cause = self.endpoint.hide(&error.to_string());
        match error {
            ureq::Error::Timeout(_) => {
                Setback::Passing("timed out (see --timeout)".to_owned(), None)
            }
            ureq::Error::Io(error)
                if matches!(
                    error.kind(),
                    ConnectionReset | ConnectionAborted | BrokenPipe | UnexpectedEof | TimedOut
                ) =>
            {
                Setback::Passing(format!("the connection was lost ({cause})"), None)
            }
            ureq::Error::Protocol(_) | ureq::Error::Decompress(..) | ureq::Error::BodyStalled => {
                Setback::Passing(format!("the reply was garbled ({cause})"), None)
            }
            _ => Setback::Unreachable(format!("cannot be reached ({cause})")),
        }
    }

    fn refusal(&self, status: u16, complaint: &str, wait: Option<Duration>) -> Setback {
        static NO_SUCH_MODEL: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"(?i)(unknown|invalid|no such|not a valid) model|model_not_found|model\b( \S+)? (is |was )?(not found|does not exist)";
            Regex::new(pattern).expect("the pattern is valid")
        });
        let said = format!("status {status}: {complaint}");
        let fatal = |cause: &str, remedy: &str| {
            Setback::Fatal(Error::bad_input(&self.endpoint.shown, cause, remedy))
        };
        match status {
            // Not quoted: servers echo parts of the key here.
            401 => fatal(
                "the server refused the API key (status 401)",
                "Set OPENAI_API_KEY to a key that it accepts",
            ),
            402 | 403 => fatal(&said, "Check that OPENAI_API_KEY may use this model"),
            300..=399 => fatal(
                &format!("the server redirects elsewhere (status {status})"),
                "Give the final address as the endpoint",
            ),
            _ if status != 429 && NO_SUCH_MODEL.is_match(complaint) => fatal(
                &format!("the server has no model \"{}\" ({said})", self.model),
                "Name a model that it serves",
            ),
            404 | 405 => fatal(
                &format!("no model \"{}\" answers at this address ({said})", self.model),
                "Check the model's name and the endpoint's path, which usually ends in /v1",
            ),
            408 | 409 | 425 | 429 | 500.. => Setback::Passing(said, wait),
            _ => Setback::Refused(said),
        }
    }
}

/// `Retry-After` holds seconds or a date.
pub(super) fn wait_from(header: &str) -> Option<Duration> {
    if let Ok(seconds) = header.trim().parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = httpdate::parse_http_date(header.trim()).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}
