//! The flags that name a language model and its server.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Map, Value};

use crate::eval::run::RunOptions;
use crate::llm::{Client, Coordinates, Settings};
use crate::{Error, Result};

/// A week. A deadline much further off would overflow the clock.
const LONGEST_TIMEOUT_S: f64 = 604_800.0;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Language model")]
pub(crate) struct EndpointArgs {
    /// An OpenAI-compatible server, such as http://127.0.0.1:8000/v1. Its key is read from OPENAI_API_KEY
    #[arg(long, value_name = "URL", env = "OPENAI_BASE_URL", hide_env_values = true)]
    endpoint: Option<String>,
    /// The model's name on that server
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Sampling temperature [default: the benchmark's, else the server's]
    #[arg(long, value_name = "T", value_parser = number_within(0.0, 2.0))]
    temperature: Option<f64>,
    /// Nucleus sampling [default: the benchmark's, else the server's]
    #[arg(long, value_name = "P", value_parser = number_within(0.0, 1.0))]
    top_p: Option<f64>,
    /// The most tokens in one reply [default: the benchmark's, else the server's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_tokens: Option<u32>,
    /// Further keys for every request, such as '{"top_k": 40}'. A null removes that key
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    extra_body: Option<Map<String, Value>>,
    /// How the model writes places in a picture. Qwen3-VL needs grid1000 (0 to 1000 on both axes)
    #[arg(long, default_value = "pixels", value_parser = coordinates())]
    coordinates: Coordinates,
    /// Seconds that one attempt may take
    #[arg(long, value_name = "S", default_value_t = Settings::TIMEOUT_S)]
    #[arg(value_parser = number_within(0.001, LONGEST_TIMEOUT_S))]
    timeout: f64,
    /// How often to try again after a timeout or status 429 or 5xx
    #[arg(long, value_name = "N", default_value_t = Settings::RETRIES)]
    retries: u32,
}

/// A benchmark's published sampling settings, for the flags that the user left out.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Sampling {
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub max_tokens: Option<u32>,
    pub others: &'static [(&'static str, u32)],
}

impl EndpointArgs {
    /// `None` if no server is named.
    pub(crate) fn client(&self) -> Result<Option<Client>> {
        self.client_with(Sampling::default())
    }

    pub(crate) fn client_with(&self, published: Sampling) -> Result<Option<Client>> {
        let (endpoint, model) = match (self.endpoint(), &self.model) {
            (None, None) => return Ok(None),
            (None, Some(_)) => return Err(no_server("--model")),
            (Some(_), None) => {
                let cause = "a server is named (by --endpoint or OPENAI_BASE_URL), but no model";
                return Err(Error::bad_input("--model", cause, "Add --model NAME"));
            }
            (Some(endpoint), Some(model)) => (endpoint, model),
        };
        let mut settings = self.connection(endpoint, model);
        settings.temperature = self.temperature.or(published.temperature);
        settings.top_p = self.top_p.or(published.top_p);
        settings.max_tokens = self.max_tokens.or(published.max_tokens);
        let others = published.others.iter().map(|&(key, value)| (key.to_owned(), value.into()));
        settings.extra_body = others.chain(self.extra_body.clone().unwrap_or_default()).collect();
        settings.coordinates = self.coordinates;
        Client::new(settings).map(Some)
    }

    /// The model that an evaluator asks, which it needs unless it only scores.
    pub(crate) fn for_run(&self, run: &RunOptions, published: Sampling) -> Result<Option<Client>> {
        if run.score_only {
            return Ok(None);
        }
        self.client_with(published)?.ok_or_else(|| no_server("--endpoint")).map(Some)
    }

    fn endpoint(&self) -> Option<&str> {
        self.endpoint.as_deref().filter(|endpoint| !endpoint.trim().is_empty())
    }

    fn connection(&self, endpoint: &str, model: &str) -> Settings {
        let mut settings = Settings::new(endpoint, model);
        settings.api_key = std::env::var("OPENAI_API_KEY").ok();
        settings.timeout = Duration::from_secs_f64(self.timeout);
        settings.retries = self.retries;
        settings
    }
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Judge")]
pub(crate) struct JudgeArgs {
    /// The model that grades replies, at temperature 0 [default with --judge-endpoint: --model]
    #[arg(long, value_name = "NAME")]
    judge_model: Option<String>,
    /// Its server [default: --endpoint]. Its key is read from LAP4D_JUDGE_API_KEY, else OPENAI_API_KEY
    #[arg(long, value_name = "URL")]
    judge_endpoint: Option<String>,
    /// Further keys for every request to a judge. A null removes that key
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    judge_extra_body: Option<Map<String, Value>>,
}

impl JudgeArgs {
    const KEY: &str = "LAP4D_JUDGE_API_KEY";

    /// `None` if no judge is named.
    pub(crate) fn client(&self, main: &EndpointArgs) -> Result<Option<Client>> {
        let model = match (&self.judge_model, &self.judge_endpoint, &main.model) {
            (None, None, _) => return Ok(None),
            (Some(model), ..) | (None, _, Some(model)) => model,
            (None, Some(_), None) => {
                let remedy = "Add --judge-model NAME";
                return Err(Error::bad_input(
                    "--judge-endpoint",
                    "no model is named for it",
                    remedy,
                ));
            }
        };
        self.connect(main, None, model, &[Self::KEY]).map(Some)
    }

    /// Another judge, on `server` or else on the first one's.
    pub(crate) fn second(
        &self,
        main: &EndpointArgs,
        server: Option<&str>,
        model: &str,
    ) -> Result<Client> {
        let keys = ["LAP4D_SECOND_JUDGE_API_KEY", Self::KEY];
        // The first judge's key goes only to the first judge's server.
        self.connect(main, server, model, if server.is_some() { &keys[..1] } else { &keys })
    }

    fn connect(
        &self,
        main: &EndpointArgs,
        server: Option<&str>,
        model: &str,
        keys: &[&str],
    ) -> Result<Client> {
        let server =
            server.or(self.judge_endpoint.as_deref()).or(main.endpoint()).ok_or_else(|| {
                Error::bad_input(
                    "the judge",
                    "no server is named for it",
                    "Add --judge-endpoint URL",
                )
            })?;
        let mut settings = main.connection(server, model);
        settings.api_key = keys.iter().find_map(|key| std::env::var(key).ok()).or(settings.api_key);
        settings.temperature = Some(0.0);
        settings.extra_body = self.judge_extra_body.clone().unwrap_or_default();
        Client::new(settings)
    }
}

/// The error for something that needs a model when none is named.
pub(crate) fn no_server(subject: &str) -> Error {
    let remedy = "Give --endpoint URL (or set OPENAI_BASE_URL) and --model NAME";
    Error::bad_input(subject, "this needs a language model, and there is no default server", remedy)
}

pub(crate) fn number_within(
    least: f64,
    most: f64,
) -> impl Fn(&str) -> Result<f64, String> + Clone + Send + Sync {
    move |text| {
        let number = text.parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| format!("expected a number from {least} to {most}"))
    }
}

fn json_object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text).map_err(|error| format!("expected a JSON object ({error})"))
}

fn coordinates() -> impl TypedValueParser<Value = Coordinates> {
    PossibleValuesParser::new(["pixels", "grid1000"])
        .map(|name| if name == "pixels" { Coordinates::Pixels } else { Coordinates::Grid1000 })
}
