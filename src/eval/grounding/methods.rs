//! The ways of answering, each run through the shared runner.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::offsets::Offsets;
use super::queries::{Label, Query};
use super::rows::{Attempt, Row, Status};
use super::score::Prediction;
use crate::Result;
use crate::agent::model::{Protocol, ask_frames, prompts};
use crate::agent::{AgentOptions, Answer, ask_model, ask_rules};
use crate::eval::run::{Calls, Item, Phase, Run, digest};
use crate::llm::Client;
use crate::scene::Scene;
use crate::tools::Toolbox;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Method {
    /// The tools, chosen by rules; needs no model
    Rules,
    /// A model that calls the tools
    Agent,
    /// The same, and it may fetch frames
    AgentFrames,
    /// A model that sees only frames
    Mllm,
    /// The same, with numbered masks and their classes on the frames
    MllmSom,
}

impl Method {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Rules => "rules",
            Self::Agent => "agent",
            Self::AgentFrames => "agent-frames",
            Self::Mllm => "mllm",
            Self::MllmSom => "mllm-som",
        }
    }

    /// Whether an ablation of the geometry can change its answers.
    pub(super) fn uses_geometry(self) -> bool {
        !matches!(self, Self::Mllm | Self::MllmSom)
    }
}

/// One row's worth of asking.
pub(super) struct Trial<'a> {
    pub name: String,
    pub method: Method,
    /// The scene of each query.
    pub scenes: Vec<&'a Scene>,
    pub model: Option<&'a Client>,
    pub agent: &'a AgentOptions,
}

struct Task<'a> {
    query: &'a Query,
    scene: &'a Scene,
}

impl Item for Task<'_> {
    fn id(&self) -> String {
        format!("{}/{}/{}", self.query.task(), self.query.clip, self.query.id)
    }

    fn asked(&self) -> Value {
        let question = self.query.question();
        json!({
            "text": question.text, "timestep": question.timestep, "range": question.range,
            "expects": question.expects, "scene": digest(json!(self.scene.manifest()).to_string()),
        })
    }
}

/// What the journal keeps. Pixels are the scene's, so labels can be moved and scored again.
#[derive(Serialize, Deserialize)]
struct Saved {
    /// As in a prediction file.
    predicted: Value,
    depth: Option<f64>,
    said: String,
    calls: Vec<Value>,
}

impl Trial<'_> {
    pub(super) fn run(&self, run: &mut Run, queries: &[Query], offsets: &Offsets) -> Result<Row> {
        let is_model = self.method != Method::Rules;
        let mut settings = match self.method {
            Method::Rules => json!({}),
            Method::Mllm | Method::MllmSom => json!({"prompts": digest(prompts::ALL.concat())}),
            Method::Agent | Method::AgentFrames => json!({
                "prompts": digest(prompts::ALL.concat()),
                "max_steps": self.agent.max_steps,
                "token_budget": self.agent.token_budget,
            }),
        };
        if is_model && self.agent.protocol == Protocol::Paper {
            settings["protocol"] = json!("paper");
        }
        let model = self.model.filter(|_| is_model);
        let phase = Phase { name: &self.name, settings, model, repeated: is_model };
        let tasks: Vec<Task> =
            queries.iter().zip(&self.scenes).map(|(query, scene)| Task { query, scene }).collect();

        run.depends_on(&tasks, |task| vec![task.scene.folder().into()])?;
        // A clip's points are dropped when its last query is done.
        let mut current: Option<Arc<Toolbox>> = None;
        let tools_for = |task: &Task| {
            let folder = task.scene.folder();
            let kept = current.take().filter(|toolbox| toolbox.scene().folder() == folder);
            let open = || Ok(Arc::new(Toolbox::new(Arc::new(Scene::open(folder)?))));
            kept.map_or_else(open, Ok).inspect(|toolbox| current = Some(toolbox.clone()))
        };
        let work = |task: &Task, tools: &Arc<Toolbox>, calls: &Calls| {
            self.answer(task.query, tools, calls)
        };
        let outcomes = run.answer_prepared(&phase, &tasks, tools_for, work)?;

        let mut attempts = Vec::new();
        for (repeat, outcomes) in outcomes.into_iter().enumerate() {
            for (index, (task, outcome)) in tasks.iter().zip(outcomes).enumerate() {
                let transcript = run.transcript(&self.name, &task.id(), repeat)?;
                let attempt =
                    Attempt { query: index, run: repeat, transcript, ..Attempt::default() };
                attempts.push(match outcome {
                    Ok(saved) => saved.scored_as(attempt, task.query, offsets)?,
                    Err(said) => Attempt { status: Status::RequestFailed, said, ..attempt },
                });
            }
        }
        Ok(Row { name: self.name.clone(), sources: self.sources(), attempts })
    }

    fn answer(&self, query: &Query, tools: &Toolbox, calls: &Calls) -> Result<Saved> {
        let (question, method) = (query.question(), self.method);
        let answer = match method {
            Method::Rules => ask_rules(tools, &question)?,
            Method::Agent | Method::AgentFrames => {
                ask_model(tools, &question, calls.client()?, self.agent)?
            }
            Method::Mllm | Method::MllmSom => ask_frames(
                tools,
                &question,
                calls.client()?,
                method == Method::MllmSom,
                self.agent.protocol,
            )?,
        };
        Saved::of(&answer, query, tools.scene())
    }

    fn sources(&self) -> String {
        let describe = |scene: &&Scene| {
            let from = &scene.manifest().sources;
            match self.method {
                Method::Mllm => "frames".to_owned(),
                Method::MllmSom => format!("frames, masks: {}", from.segment),
                _ => format!(
                    "masks: {}, tracks: {}, depth: {}, preset: {}",
                    from.segment, from.track, from.depth, from.preset
                ),
            }
        };
        let distinct: std::collections::BTreeSet<String> =
            self.scenes.iter().map(describe).collect();
        distinct.into_iter().collect::<Vec<_>>().join("; or ")
    }
}

impl Saved {
    fn of(answer: &Answer, query: &Query, scene: &Scene) -> Result<Self> {
        let mut fields = crate::tools::to_json(answer)?;
        let is_of_kind = Some(answer.value.kind()) == query.question().expects;
        let given = fields["answer"].take();
        let predicted = match query.label {
            _ if !is_of_kind => Value::Null,
            Label::Direction { .. } => json!({"x": given[0], "y": given[1], "z": given[2]}),
            _ => given,
        };
        let mut depth = None;
        if let (Label::Point { timestep, .. }, Some(position)) = (&query.label, answer.position)
            && let Some(window) = scene.window_at(*timestep)?
        {
            let along_sight =
                window.camera(*timestep).map(|at| at.camera_from_world.apply(position)[2]);
            depth =
                along_sight.map(|z| f64::from(z / window.scene_depth)).filter(|z| z.is_finite());
        }
        let calls = fields["calls"].as_array().cloned().unwrap_or_default();
        Ok(Self { predicted, depth, said: crate::view::in_words(scene, answer), calls })
    }

    fn scored_as(self, attempt: Attempt, query: &Query, offsets: &Offsets) -> Result<Attempt> {
        let mut prediction = Prediction::read(&query.label, &self.predicted);
        if let Some(Prediction::Point { depth, .. }) = &mut prediction {
            *depth = self.depth;
        }
        Ok(Attempt {
            status: if prediction.is_some() { Status::Answered } else { Status::Unusable },
            prediction: prediction.map(|it| offsets.in_labels(&query.clip, it)).transpose()?,
            said: self.said,
            calls: self.calls,
            ..attempt
        })
    }
}
