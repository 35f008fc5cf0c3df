//! From a question to a reply: routing, retrieval and the task agents. Nothing here reads `gold`.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::data::{Row, Task};
use super::library::Library;
use super::panel::{self, Graph};
use crate::Result;
use crate::eval::choice::Choices;
use crate::eval::run::Calls;
use crate::eval::texts::Texts;
use crate::llm::{Client, Image, Part, Request};

/// How an agent is told to reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Chain {
    None,
    Generic,
    Task,
}

/// The parts that are switched on. With none, it is the plain baseline.
pub(super) struct Workflow<'a> {
    pub texts: &'a Texts,
    pub routes: bool,
    pub chain: Chain,
    pub library: Option<Library>,
    pub panel: Option<Graph>,
    /// Rates the panel's candidates, in place of the model.
    pub judge: Option<&'a Client>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Answer {
    pub reply: String,
    /// The task that the coordinators chose.
    pub route: Option<String>,
    /// How many candidates the panel had.
    pub candidates: Option<usize>,
}

/// The agents at work on one row.
pub(super) struct Team<'a> {
    pub texts: &'a Texts,
    chain: Chain,
    image: Image,
    calls: &'a Calls,
    judge: Option<Client>,
}

impl Workflow<'_> {
    pub(super) fn answer(&self, row: &Row, image: Image, calls: &Calls) -> Result<Answer> {
        let judge = self.judge.map(|judge| calls.through(judge));
        let team = Team { texts: self.texts, chain: self.chain, image, calls, judge };
        let question = row.question.as_str();
        let task = if self.routes { team.route(question)? } else { row.task };
        let route = self.routes.then(|| task.name());
        if let (Some(graph), Task::ActionRecognition) = (&self.panel, task) {
            let (reply, candidates) = panel::discuss(&team, graph, question)?;
            return Ok(Answer { reply, route, candidates: Some(candidates) });
        }
        let library = self.library.as_ref().filter(|_| Task::COGNITIVE.contains(&task));
        let found = library.map(|library| library.search(question)).unwrap_or_default();
        let condense = |passages| {
            team.consult("condense.txt", json!({"question": question, "passages": passages}))
        };
        let notes = found.iter().map(condense).collect::<Result<Vec<_>>>()?;
        Ok(Answer { reply: team.look(task, question, &notes, None)?, route, candidates: None })
    }
}

impl Team<'_> {
    fn route(&self, question: &str) -> Result<Task> {
        let reply = self.consult("orchestrator.txt", json!({"question": question}))?;
        // The paper's names, their abbreviations, and those in the authors' code.
        let names = [
            ["visual-semantic", "cognitive-inference"],
            ["VS", "CI"],
            ["vision-based", "knowledge-based"],
        ];
        let stream = |names: [&str; 2]| Choices(names.map(str::to_owned).to_vec()).by_name(&reply);
        let visual = names.into_iter().find_map(stream) != Some('B');

        let reply =
            self.consult("coordinator.txt", json!({"question": question, "visual": visual}))?;
        let tasks: &[Task] = if visual { &Task::VISUAL } else { &Task::COGNITIVE };
        let chosen = Choices(tasks.iter().map(|task| task.name()).collect()).by_name(&reply);
        let chosen = ('A'..).zip(tasks).find(|(letter, _)| Some(*letter) == chosen);
        Ok(chosen.map_or(tasks[0], |(_, task)| *task))
    }

    /// A task agent's reply, with the image.
    pub(super) fn look(
        &self,
        task: Task,
        question: &str,
        notes: &[String],
        instrument: Option<&str>,
    ) -> Result<String> {
        let chain = match self.chain {
            Chain::None => None,
            Chain::Generic => Some("chain-generic.txt".to_owned()),
            Chain::Task => Some(format!("chain-{}.txt", task.key())),
        };
        let context =
            json!({"chain": chain, "question": question, "notes": notes, "instrument": instrument});
        let prompt = self.texts.render("question.txt", context)?;
        Ok(self.calls.ask(vec![Part::Image(self.image.clone()), Part::Text(prompt)])?.text)
    }

    /// The model's reply to a text alone.
    pub(super) fn consult(&self, text: &str, context: Value) -> Result<String> {
        Ok(self.calls.ask(vec![Part::Text(self.texts.render(text, context)?)])?.text)
    }

    /// [`Self::consult`], but of the judge if there is one.
    pub(super) fn rate(&self, rubric: &str, context: Value) -> Result<String> {
        let Some(judge) = &self.judge else { return self.consult(rubric, context) };
        let prompt = self.texts.render(rubric, context)?;
        Ok(judge.chat(&Request::from_parts(vec![Part::Text(prompt)]))?.text)
    }
}
