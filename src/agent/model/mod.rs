//! Answers from a language model: as an agent that calls the tools, or from frames alone.

mod conclusion;
mod frames;
#[cfg(test)]
mod fuzz;
mod grid;
pub(crate) mod prompts;
mod protocol;
mod reading;

use serde_json::{Value, json};

use self::conclusion::{conclude, no_answer};
pub(crate) use self::frames::ask_frames;
use self::grid::Places;
pub(crate) use self::protocol::Protocol;
use super::{Answer, Call, Question};
use crate::llm::{CUT_SHORT, Client, Image, Message, Request, Tool, ToolCall, Usage};
use crate::tools::{Output, Toolbox};
use crate::{Error, Result, monitor};

/// A model that loops can write hundreds of calls in one reply.
const MOST_CALLS_PER_TURN: usize = 32;
/// Servers limit the pictures in one request, so older ones are dropped from the history.
const MOST_IMAGES: usize = 8;

/// What the agent may do.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AgentOptions {
    /// Whether the model may fetch frames. Without that, no picture leaves the machine.
    pub frames: bool,
    /// The most replies for one question. Before the last, the model is told to answer.
    pub max_steps: usize,
    /// Once a question has cost this many tokens, sent and received, the next step is the last.
    pub token_budget: u64,
    pub(crate) protocol: Protocol,
}

impl Default for AgentOptions {
    fn default() -> Self {
        Self {
            frames: true,
            max_steps: Protocol::Lap4d.steps(true),
            token_budget: 200_000,
            protocol: Protocol::default(),
        }
    }
}

/// Lets a model call the tools until it answers.
///
/// Its mistakes go back to it as the results of its calls. If it reaches a limit or says nothing,
/// the answer is [declined](Answer::declined). Only trouble with the server or the scene is an error.
pub fn ask_model(
    toolbox: &Toolbox,
    question: &Question,
    client: &Client,
    options: &AgentOptions,
) -> Result<Answer> {
    question.timestep.map(|timestep| toolbox.checked("timestep", timestep)).transpose()?;
    toolbox.scope(question.range)?;
    let mut agent = Agent::start(toolbox, question, client, options)?;
    let (mut tokens, mut warnings) = (Usage::default(), Vec::new());
    let mut step = 0;
    let mut answer = loop {
        step += 1;
        let spent = tokens.prompt_tokens.saturating_add(tokens.completion_tokens);
        let limit = if spent >= options.token_budget {
            Some(format!("{} tokens", options.token_budget))
        } else {
            (step >= options.max_steps).then(|| format!("{step} steps"))
        };
        if limit.is_some() && step > 1 {
            agent.request.messages.push(Message::user(&prompts::PHRASES.last_step));
        }
        let reply = client.chat(&agent.request)?;
        tokens += reply.usage;
        warnings.extend(reply.warnings.clone());
        if reply.tool_calls.is_empty() {
            break conclude(toolbox.scene(), question, &reply, agent.places, Some(&agent.calls))?;
        }
        if let Some(limit) = limit {
            break no_answer(&format!("was still calling tools at the limit of {limit}"));
        }
        agent.request.messages.push(Message::Assistant(reply.clone()));
        for (index, call) in reply.tool_calls.iter().enumerate() {
            agent.serve(call, index)?;
        }
        agent.forget_old_images();
    };
    answer.doubtful = warnings.iter().any(|it| it == CUT_SHORT);
    warnings.iter().for_each(|warning| answer.remark(&format!("Warning: {warning}.")));
    let method = if options.frames { "agent-frames" } else { "agent" }.to_owned();
    Ok(Answer { method, tokens: Some(tokens), calls: agent.calls, ..answer })
}

/// One question's conversation.
struct Agent<'a> {
    toolbox: &'a Toolbox,
    places: Places,
    protocol: Protocol,
    request: Request,
    calls: Vec<Call>,
}

impl<'a> Agent<'a> {
    fn start(
        toolbox: &'a Toolbox,
        question: &Question,
        client: &Client,
        &AgentOptions { frames, protocol, .. }: &AgentOptions,
    ) -> Result<Self> {
        let (scene, coordinates) = (toolbox.scene(), client.coordinates());
        let places = Places { coordinates, size: scene.size() };
        let objects = places.for_model(toolbox.call_for_model("objects", json!({}))?.value);
        let messages = vec![
            Message::System(prompts::for_tools(
                protocol,
                scene,
                coordinates,
                &objects["objects"].to_string(),
            )),
            Message::user(prompts::question(question, true)),
        ];
        let offered =
            protocol.tools(toolbox).into_iter().filter(|spec| frames || !spec.gives_picture);
        let tools = offered.map(|spec| Tool {
            name: spec.name.to_owned(),
            description: spec.description.to_owned(),
            schema: spec.schema,
        });
        let request = Request { messages, tools: tools.collect() };
        Ok(Self { toolbox, places, protocol, request, calls: Vec::new() })
    }

    /// Runs a turn's `index`th call, and adds its result or its error to the conversation.
    fn serve(&mut self, call: &ToolCall, index: usize) -> Result<()> {
        monitor::check_interrupt()?;
        let arguments = self.places.for_tool(call.arguments.clone());
        let refusal = |text: &str| (json!({"error": text}), None);
        // The client marks a call to a tool that was not offered, `frame` included.
        let (result, image): (Value, _) = match &call.problem {
            Some(problem) => refusal(problem),
            None if index >= MOST_CALLS_PER_TURN => refusal("Too many calls in one turn."),
            None => match self.protocol.call(self.toolbox, &call.name, arguments.clone()) {
                Ok(Output { value, image }) => (value, image.as_ref().map(Image::new).transpose()?),
                Err(Error::BadInput(mistake)) if !self.is_about_the_files(&mistake) => {
                    refusal(&mistake)
                }
                Err(error) => return Err(error),
            },
        };
        let text = self.places.for_model(result.clone()).to_string();
        self.request.messages.push(Message::ToolResult { call_id: call.id.clone(), text, image });
        self.calls.push(Call { tool: call.name.clone(), arguments, result });
        Ok(())
    }

    /// A damaged scene is not the model's to mend, and its path is not the server's to know.
    fn is_about_the_files(&self, message: &str) -> bool {
        let folder = self.toolbox.scene().folder();
        [folder.join("").display().to_string(), format!("{}: ", folder.display())]
            .iter()
            .any(|start| message.starts_with(start))
    }

    fn forget_old_images(&mut self) {
        let results = self.request.messages.iter_mut().rev().filter_map(|message| match message {
            Message::ToolResult { text, image: image @ Some(_), .. } => Some((text, image)),
            _ => None,
        });
        for (text, image) in results.skip(MOST_IMAGES) {
            *image = None;
            *text += &format!(" Only the latest {MOST_IMAGES} frames are shown; this one is not.");
        }
    }
}
