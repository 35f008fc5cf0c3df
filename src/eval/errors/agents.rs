//! CARES: which agents look at a clip, what they are told, and how their votes are combined.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::class::{Class, Knowledge, Level};
use crate::Result;
use crate::eval::pictures::{self, Still};
use crate::eval::run::Calls;
use crate::eval::texts::Texts;
use crate::eval::yes_no::Whether;

/// The weights are in this order.
const PERSPECTIVES: [&str; 3] = ["temporal", "spatial", "procedural"];
/// The end of an agent's reasoning is kept with its vote; the transcript has all of it.
const REASON_CHARACTERS: usize = 1200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Method {
    /// One request per class, for the answer alone
    Plain,
    /// One request per class, with a generic chain of thought
    Cot,
    /// The majority of all nine agents
    Nine,
    /// The majority of the three agents at the class's level of risk
    Routed,
    /// Their weighted vote
    Cares,
}

impl Method {
    pub(super) fn requests_per_class(self) -> usize {
        match self {
            Self::Plain | Self::Cot => 1,
            Self::Nine => 9,
            Self::Routed | Self::Cares => 3,
        }
    }
}

/// What one agent made of one clip.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Opinion {
    pub class: Class,
    /// Such as "temporal expert".
    pub agent: String,
    /// `None` if the reply holds no verdict.
    pub vote: Option<bool>,
    pub reason: String,
}

/// What the agents are shown of one clip.
pub(super) struct View {
    pub seconds: f64,
    pub stills: Vec<Still>,
    pub evidence: Vec<String>,
}

pub(super) struct Agents<'a> {
    texts: &'a Texts,
    knowledge: Vec<Knowledge>,
    method: Method,
}

impl<'a> Agents<'a> {
    pub(super) fn new(texts: &'a Texts, method: Method) -> Result<Self> {
        Ok(Self { texts, knowledge: Knowledge::read(texts)?, method })
    }

    /// Each agent's name and prompt.
    fn prompts(&self, class: Class, view: &View) -> Result<Vec<(String, String)>> {
        let knowledge = &self.knowledge[class as usize];
        let mut context = json!({
            "seconds": view.seconds.round() as u64, "error": knowledge, "evidence": view.evidence,
            "step_by_step": self.method == Method::Cot,
        });
        let levels = match self.method {
            Method::Plain | Method::Cot => {
                return Ok(vec![("model".to_owned(), self.texts.render("single.txt", context)?)]);
            }
            Method::Nine => vec![Level::Resident, Level::Attending, Level::Expert],
            Method::Routed | Method::Cares => vec![knowledge.level()],
        };
        let agents = levels
            .into_iter()
            .flat_map(|level| PERSPECTIVES.map(|perspective| (level, perspective)));
        let prompt = |(level, perspective): (Level, &str)| {
            (context["level"], context["perspective"]) = (json!(level), json!(perspective));
            let name = format!("{perspective} {}", context["level"].as_str().unwrap_or_default());
            Ok((name, self.texts.render("agent.txt", context.clone())?))
        };
        agents.map(prompt).collect()
    }

    pub(super) fn ask(
        &self,
        classes: &[Class],
        view: &View,
        calls: &Calls,
    ) -> Result<Vec<Opinion>> {
        let mut opinions = Vec::new();
        // A clip wholly outside the body has no frame that may be sent.
        for &class in classes.iter().filter(|_| !view.stills.is_empty()) {
            for (agent, prompt) in self.prompts(class, view)? {
                let reply = calls.ask(pictures::prompt_with(&view.stills, prompt))?.text;
                let skipped = reply.chars().count().saturating_sub(REASON_CHARACTERS);
                let reason = "…".chars().take(skipped).chain(reply.chars().skip(skipped)).collect();
                opinions.push(Opinion {
                    class,
                    agent,
                    vote: Whether::Error.said_in(&reply),
                    reason,
                });
            }
        }
        Ok(opinions)
    }
}

/// Turns votes into a verdict. It is applied when scoring, so other weights need no new requests.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rule {
    pub method: Method,
    pub weights: [f64; 3],
    pub threshold: f64,
}

impl Rule {
    /// `None` if the verdict hangs on a vote that could not be read.
    pub(super) fn decide(&self, class: Class, opinions: &[Opinion]) -> Option<bool> {
        let votes: Vec<_> = opinions.iter().filter(|o| o.class == class).map(|o| o.vote).collect();
        let (weights, threshold) = match self.method {
            Method::Cares => (self.weights.to_vec(), self.threshold),
            _ => (vec![1.0; votes.len()], votes.len() as f64 / 2.0),
        };
        let fires = |unread: bool| {
            let cast = votes.iter().zip(&weights).filter(|(vote, _)| vote.unwrap_or(unread));
            // So that 1.1 + 1.2 is not above 2.3.
            cast.map(|(_, weight)| weight).sum::<f64>() > threshold + 1e-9
        };
        (!votes.is_empty() && fires(false) == fires(true)).then(|| fires(false))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::super::detector::{TEXTS, THRESHOLD, WEIGHTS};
    use super::*;

    /// Votes as 1, 0, or ? for one that could not be read.
    fn decide(method: Method, votes: &str) -> Option<bool> {
        let class = Class::OutOfView;
        let opinion = |vote: char| {
            let vote = vote.to_digit(2).map(|vote| vote == 1);
            Opinion { class, agent: String::new(), vote, reason: String::new() }
        };
        let rule = Rule { method, weights: WEIGHTS, threshold: THRESHOLD };
        rule.decide(class, &votes.chars().map(opinion).collect::<Vec<_>>())
    }

    #[test]
    fn the_weighted_vote_needs_the_temporal_agent_and_one_other() {
        let verdicts =
            ["011", "101", "100", "110", "11?", "0??", "1?0"].map(|v| decide(Method::Cares, v));
        assert_eq!(
            verdicts,
            [Some(false), Some(true), Some(false), Some(true), Some(true), Some(false), None]
        );
        assert_eq!(decide(Method::Routed, "011"), Some(true));
        assert_eq!(
            ["000011111", "111100000"].map(|v| decide(Method::Nine, v)),
            [Some(true), Some(false)]
        );
        assert_eq!(
            ["1", "0", "?"].map(|v| decide(Method::Plain, v)),
            [Some(true), Some(false), None]
        );
    }

    #[test]
    fn there_are_54_different_prompts() {
        let texts = Texts::load(TEXTS, None, None).unwrap();
        let agents = Agents::new(&texts, Method::Nine).unwrap();
        let view = View { seconds: 10.0, stills: Vec::new(), evidence: Vec::new() };
        let prompts =
            Class::ALL.into_iter().flat_map(|class| agents.prompts(class, &view).unwrap());
        assert_eq!(prompts.map(|(_, prompt)| prompt).collect::<HashSet<_>>().len(), 54);
    }
}
