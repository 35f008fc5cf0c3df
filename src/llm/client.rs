//! Asks until there is a reply, or a reason to give up.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use super::quirks::{Quirk, Quirks, was_cut_short};
use super::transport::{Setback, Transport};
use super::{Coordinates, Reply, Request, Settings, Usage};
use crate::monitor::Monitor;
use crate::{Error, Result, monitor};

/// How often an empty reply is asked for again.
pub(super) const REPEATS_AFTER_EMPTY: usize = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A server that asks for a longer wait has run out of quota, and is not merely busy.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);

pub(crate) const CUT_SHORT: &str = "the server counted fewer tokens than were sent, so the model did not see the whole \
     conversation; give it a longer context (Ollama: OLLAMA_CONTEXT_LENGTH)";

/// Keeps replies, so that no request is paid for twice.
pub(crate) trait Recorder: Send + Sync {
    /// The reply kept for the request with this `body`, or else that of `ask`, which is then kept.
    fn reply(
        &self,
        request: &Request,
        body: &str,
        ask: &dyn Fn() -> Result<Reply>,
    ) -> Result<Reply>;
}

/// A connection to one model. Clones share it, and may be used from several threads.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    recorder: Option<Arc<dyn Recorder>>,
}

struct Shared {
    settings: Settings,
    transport: Transport,
    has_answered: AtomicBool,
    quirks: Mutex<Quirks>,
    /// Each warning is logged once.
    warned: Monitor,
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.shared.settings).finish()
    }
}

impl Client {
    /// Checks the settings. It does not contact the server.
    pub fn new(settings: Settings) -> Result<Self> {
        let shared = Shared {
            transport: Transport::new(&settings)?,
            settings,
            has_answered: false.into(),
            quirks: Mutex::default(),
            warned: Monitor::default(),
        };
        Ok(Self { shared: Arc::new(shared), recorder: None })
    }

    pub(crate) fn model(&self) -> &str {
        &self.shared.settings.model
    }

    pub(crate) fn coordinates(&self) -> Coordinates {
        self.shared.settings.coordinates
    }

    /// The settings that shape replies, fit to be stored. The address is not among them: it may
    /// hold a secret, and a server may move between the start of a run and its end.
    pub(crate) fn identity(&self) -> Value {
        let settings = &self.shared.settings;
        let mut identity = json!({
            "name": settings.model,
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            "max_tokens": settings.max_tokens,
            "extra_body": settings.extra_body,
            "coordinates": settings.coordinates,
        });
        self.shared.transport.endpoint.hide_in(&mut identity["extra_body"]);
        identity
    }

    pub(crate) fn recorded_by(&self, recorder: Arc<dyn Recorder>) -> Self {
        Self { shared: Arc::clone(&self.shared), recorder: Some(recorder) }
    }

    /// Sends pictures and then text as one message, and gives the reply without its reasoning.
    pub fn prompt(&self, text: &str, pictures: &[image::RgbImage]) -> Result<String> {
        let pictures = pictures.iter().map(|it| super::Image::new(it).map(super::Part::Image));
        let parts = pictures.chain([Ok(super::Part::Text(text.into()))]).collect::<Result<_>>()?;
        Ok(self.chat(&Request::from_parts(parts))?.text)
    }

    /// [`Error::Failed`] means that this request failed and others may work. After any other
    /// error, such as a refused key or an unknown model, there is no point in asking on.
    pub(crate) fn chat(&self, request: &Request) -> Result<Reply> {
        let ask = || self.shared.ask(request);
        match &self.recorder {
            Some(recorder) => {
                recorder.reply(request, &Value::Object(self.shared.body(request)).to_string(), &ask)
            }
            None => ask(),
        }
    }
}

impl Shared {
    fn quirks(&self) -> MutexGuard<'_, Quirks> {
        self.quirks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn body(&self, request: &Request) -> Map<String, Value> {
        let settings = &self.settings;
        let fields = [
            ("model", json!(settings.model)),
            ("messages", request.wire_messages().into()),
            ("tools", (!request.tools.is_empty()).then(|| request.wire_tools()).into()),
            ("stream", false.into()),
            ("temperature", settings.temperature.into()),
            ("top_p", settings.top_p.into()),
            ("max_tokens", settings.max_tokens.into()),
        ];
        let mut body: Map<_, _> =
            fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        body.extend(settings.extra_body.clone());
        body.retain(|_, value| !value.is_null());
        body
    }

    fn ask(&self, request: &Request) -> Result<Reply> {
        let mut spent = Usage::default();
        let mut reply = self.ask_with_retries(request)?;
        for _ in 0..REPEATS_AFTER_EMPTY {
            // A reply that spent its tokens on reasoning would do so again.
            if !reply.is_empty() || reply.cut_off {
                break;
            }
            spent += reply.usage;
            reply = self.ask_with_retries(request)?;
        }
        reply.usage += spent;
        if reply.cut_off {
            let model = &self.settings.model;
            self.warned.warn(format!(
                "a reply of {model} was cut off by the token limit; see --max-tokens"
            ));
        }
        reply.warnings.iter().for_each(|warning| self.warned.warn(warning));
        Ok(reply)
    }

    fn ask_with_retries(&self, request: &Request) -> Result<Reply> {
        let server = &self.transport.endpoint.shown;
        let mut retries = 0;
        loop {
            monitor::check_interrupt()?;
            let (quirks, mut body) = (self.quirks().clone(), self.body(request));
            quirks.adapt(&mut body);
            let (cause, wait) = match self.attempt(request, &body) {
                Ok(reply) => {
                    let cut = was_cut_short(request, &reply).then(|| CUT_SHORT.to_owned());
                    return Ok(Reply { warnings: quirks.warnings().chain(cut).collect(), ..reply });
                }
                Err(Setback::Fatal(error)) => return Err(error),
                Err(Setback::Unreachable(cause)) if !self.has_answered.load(Relaxed) => {
                    let remedy = "Start the server, or check the endpoint";
                    return Err(Error::unavailable(server, cause, remedy));
                }
                Err(Setback::Refused(cause)) => {
                    if let Some(quirk) = Quirk::behind(&cause, &body) {
                        self.quirks().0.insert(quirk);
                        continue;
                    }
                    let remedy = "Check that the model can take this request";
                    return Err(Error::failed(server, cause, remedy));
                }
                Err(Setback::Unreachable(cause)) => (cause, None),
                Err(Setback::Passing(cause, wait)) => (cause, wait),
            };
            let wait = wait.unwrap_or_else(|| pause_before_retry(retries));
            if retries >= self.settings.retries || wait > LONGEST_RETRY_AFTER {
                let cause = format!("gave up at attempt {}: {cause}", retries + 1);
                return Err(Error::failed(server, cause, "Try again when the server is well"));
            }
            log::debug!("{server}: {cause}; trying again in {:.1} s", wait.as_secs_f64());
            sleep(wait)?;
            retries += 1;
        }
    }

    fn attempt(&self, request: &Request, body: &Map<String, Value>) -> Result<Reply, Setback> {
        let body = json!(body).to_string();
        let start = Instant::now();
        let response = self.transport.post(&body);
        let seconds = start.elapsed().as_secs_f64();
        if !matches!(response, Err(Setback::Unreachable(_))) {
            self.has_answered.store(true, Relaxed);
        }
        let response = response?;
        // Gateways report the failure of the server behind them with status 200.
        let reply = Reply::parse(&response, request).ok_or_else(|| {
            let complaint = self.transport.complaint(&response);
            Setback::Passing(format!("the reply is not a chat completion: {complaint}"), None)
        })?;
        Ok(Reply { seconds, ..reply })
    }
}

pub(super) fn pause_before_retry(retries_so_far: u32) -> Duration {
    FIRST_PAUSE.saturating_mul(2u32.saturating_pow(retries_so_far)).min(LONGEST_PAUSE)
}

fn sleep(duration: Duration) -> Result<()> {
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        monitor::check_interrupt()?;
        std::thread::sleep(left.min(Duration::from_millis(100)));
    }
    Ok(())
}
