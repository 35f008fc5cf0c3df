//! One item's way to the model: replies that the journal holds are played back, and new ones saved.

use std::sync::{Arc, Mutex, PoisonError};

use super::digest;
use super::journal::{Event, Journal, Key, SavedReply};
use crate::eval::report::Turn;
use crate::llm::{Client, Part, Recorder, Reply, Request};
use crate::{Error, Result};

pub(crate) struct Calls {
    replay: Arc<Replay>,
    client: Option<Client>,
}

impl Calls {
    pub(super) fn new(journal: &Arc<Journal>, key: &Key, model: Option<&Client>) -> Self {
        let state = Mutex::new((journal.entry(key).replies, Vec::new()));
        let replay = Arc::new(Replay { journal: Arc::clone(journal), key: key.clone(), state });
        Self { client: model.map(|model| model.recorded_by(replay.clone())), replay }
    }

    /// A second model for this item, whose replies are saved alike.
    pub(crate) fn through(&self, model: &Client) -> Client {
        model.recorded_by(self.replay.clone())
    }

    /// The phase's model. A request is recognised by its bytes, so it must hold no clock time or
    /// temporary path.
    pub(crate) fn client(&self) -> Result<&Client> {
        self.client.as_ref().ok_or_else(|| {
            Error::bad_input("this method", "it needs a model", "Give --endpoint and --model")
        })
    }

    /// Sends one user message.
    pub(crate) fn ask(&self, parts: Vec<Part>) -> Result<Reply> {
        self.client()?.chat(&Request::from_parts(parts))
    }
}

struct Replay {
    journal: Arc<Journal>,
    key: Key,
    /// The saved replies not yet played, and the previous request's messages.
    state: Mutex<(Vec<SavedReply>, Vec<Turn>)>,
}

impl Recorder for Replay {
    fn reply(
        &self,
        request: &Request,
        body: &str,
        ask: &dyn Fn() -> Result<Reply>,
    ) -> Result<Reply> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let (unplayed, previous) = &mut *state;
        let turns: Vec<Turn> = request.messages.iter().map(Turn::of_message).collect();
        // A conversation that goes on repeats the last request and its reply.
        let goes_on = !previous.is_empty() && turns.len() > previous.len() + 1;
        let known = if goes_on && turns.starts_with(previous) { previous.len() + 1 } else { 0 };
        let sent = turns[known..].to_vec();
        *previous = turns;

        // Each saved reply is played once: a protocol may ask the same again on purpose.
        let request = digest(body);
        if let Some(index) = unplayed.iter().position(|saved| saved.request == request) {
            return Ok(self.journal.exchange_at(unplayed.remove(index).place)?.1);
        }
        let reply = ask()?;
        self.journal.append(&self.key, Event::Reply { request, sent, reply: reply.clone() })?;
        Ok(reply)
    }
}
