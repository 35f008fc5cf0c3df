//! The panel that checks an action against its instrument, and asks again until they agree.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::data::Task;
use super::workflow::Team;
use crate::Result;
use crate::eval::choice::Choices;
use crate::eval::statement::{self, words};
use crate::eval::texts::Texts;

const REFINEMENTS: usize = 3;
/// A rating must be above this, which is also what three unusable replies count as.
const MIDDLING: usize = 3;
const BEST_RATING: usize = 5;
const TRIES_FOR_A_RATING: usize = 3;
const UNKNOWN: &str = "unknown";

/// Which actions each instrument can perform, in lower case and in the file's order.
pub(super) struct Graph(Vec<(String, Vec<String>)>);

impl Graph {
    pub(super) fn read(texts: &Texts) -> Result<Self> {
        let written: Map<String, Value> = texts.json("graph.json")?;
        if !(2..=26).contains(&written.len()) {
            return Err(texts.fault("graph.json", "it must name 2 to 26 instruments"));
        }
        let entry = |(instrument, actions): (String, Value)| {
            let actions: Vec<String> = serde_json::from_value(actions).map_err(|_| {
                texts.fault("graph.json", format!("{instrument:?} has no list of actions"))
            })?;
            Ok((plain(&instrument), actions.iter().map(|action| plain(action)).collect()))
        };
        let graph = Self(written.into_iter().map(entry).collect::<Result<_>>()?);
        if graph.actions().len() > 26 {
            return Err(texts.fault("graph.json", "it names more than 26 actions"));
        }
        Ok(graph)
    }

    fn actions(&self) -> BTreeSet<String> {
        self.0.iter().flat_map(|entry| entry.1.clone()).collect()
    }

    fn allows(&self, instrument: &str, action: &str) -> bool {
        self.0
            .iter()
            .any(|(name, actions)| name == instrument && actions.iter().any(|a| a == action))
    }
}

fn plain(name: &str) -> String {
    words(name).join(" ")
}

#[derive(Default, Serialize)]
struct Candidate {
    instrument: String,
    action: String,
    is_allowed: bool,
    coherence: usize,
    synergy: usize,
    action_reply: String,
}

impl Candidate {
    fn passes(&self) -> bool {
        self.is_allowed && self.coherence > MIDDLING && self.synergy > MIDDLING
    }
}

/// The action reply that the panel settles on, and how many candidates it had.
pub(super) fn discuss(team: &Team, graph: &Graph, question: &str) -> Result<(String, usize)> {
    let mut candidates = vec![propose(team, graph, question, false)?];
    while candidates.len() <= REFINEMENTS && !candidates.iter().any(Candidate::passes) {
        candidates.push(propose(team, graph, question, true)?);
    }
    let count = candidates.len();
    let mut chosen = 1;
    if count > 1 {
        let pick = team
            .consult("panel-pick.txt", json!({"question": question, "candidates": candidates}))?;
        chosen = statement::number_up_to(count, &pick).unwrap_or(1);
    }
    Ok((candidates.swap_remove(chosen - 1).action_reply, count))
}

fn propose(team: &Team, graph: &Graph, question: &str, is_refinement: bool) -> Result<Candidate> {
    let instruments = Choices(graph.0.iter().map(|entry| entry.0.clone()).collect());
    let actions = Choices(graph.actions().into_iter().collect());
    let arm = words(question).into_iter().find(|word| word == "left" || word == "right");
    let lettered: Vec<_> = ('a'..='z').zip(&instruments.0).collect();
    let which =
        team.texts.render("panel-instrument.txt", json!({"arm": arm, "instruments": lettered}))?;
    let name = |kind: &str, question: &str, reply: &str, names: &Choices| -> Result<String> {
        let context = json!({"kind": kind, "question": question, "reply": reply, "names": names.0});
        let named = names.by_name(&team.consult("panel-name.txt", context)?);
        Ok(named.and_then(|letter| names.text(letter)).unwrap_or(UNKNOWN).to_owned())
    };

    let instrument_reply = team.look(Task::InstrumentRecognition, &which, &[], None)?;
    let instrument = name("instrument", &which, &instrument_reply, &instruments)?;
    let hint = (is_refinement && instrument != UNKNOWN).then_some(instrument.as_str());
    let action_reply = team.look(Task::ActionRecognition, question, &[], hint)?;
    let action = name("action", question, &action_reply, &actions)?;

    let both = json!({"instrument_reply": instrument_reply, "action_reply": action_reply});
    let rate = |rubric: &str| -> Result<usize> {
        for _ in 0..TRIES_FOR_A_RATING {
            if let Some(rating) =
                statement::number_up_to(BEST_RATING, &team.rate(rubric, both.clone())?)
            {
                return Ok(rating);
            }
        }
        Ok(MIDDLING)
    };
    let (coherence, synergy) = (rate("panel-coherence.txt")?, rate("panel-synergy.txt")?);
    let is_allowed = graph.allows(&instrument, &action);
    Ok(Candidate { instrument, action, is_allowed, coherence, synergy, action_reply })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_passes_if_the_graph_allows_it_and_both_ratings_are_above_three() {
        let graph = Graph::read(&Texts::load(super::super::TEXTS, None, None).unwrap()).unwrap();
        assert_eq!(
            graph.0.iter().map(|entry| entry.1.len()).collect::<Vec<_>>(),
            [2, 4, 2, 4, 5, 2, 4]
        );
        let passes = |instrument: &str, action: &str, coherence, synergy| {
            let is_allowed = graph.allows(&plain(instrument), &plain(action));
            Candidate { is_allowed, coherence, synergy, ..Candidate::default() }.passes()
        };
        assert!(passes(" Needle Driver\n", "Suturing.", 4, 4));
        assert!(!passes("needle driver", "suturing", 5, 3));
        assert!(!passes("needle driver", "cutting", 5, 5));
        assert!(!passes("unknown", "cutting", 5, 5));
        assert!(passes("grasper", "cauterization", 4, 4));
    }
}
