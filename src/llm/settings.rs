//! Which model to ask, where, and how.

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::geometry::Size;

/// A model on a server. There is no default server.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The base URL, such as `http://127.0.0.1:8000/v1`.
    pub endpoint: String,
    /// The model's name on that server.
    pub model: String,
    /// Sent as a bearer token, and removed from everything that the server sends back.
    pub api_key: Option<String>,
    /// `None` leaves it to the server.
    pub temperature: Option<f64>,
    /// `None` leaves it to the server.
    pub top_p: Option<f64>,
    /// The most tokens in one reply. `None` leaves it to the server.
    pub max_tokens: Option<u32>,
    /// Further keys for every request, such as `top_k`. A null removes that key.
    pub extra_body: Map<String, Value>,
    /// How the model writes places in a picture.
    pub coordinates: Coordinates,
    /// How long one attempt may take.
    pub timeout: Duration,
    /// How often to try again after a timeout, a lost connection, or status 429 or 5xx.
    pub retries: u32,
}

impl Settings {
    pub(crate) const TIMEOUT_S: f64 = 300.0;
    pub(crate) const RETRIES: u32 = 4;

    /// Settings with no key, which leave sampling to the server.
    pub fn new(endpoint: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            endpoint: endpoint.into(),
            model: model.into(),
            api_key: None,
            temperature: None,
            top_p: None,
            max_tokens: None,
            extra_body: Map::new(),
            coordinates: Coordinates::default(),
            timeout: Duration::from_secs_f64(Self::TIMEOUT_S),
            retries: Self::RETRIES,
        }
    }
}

/// Leaves out the key, and the URL, which may hold one.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").field("model", &self.model).finish_non_exhaustive()
    }
}

/// How a model writes places in a picture. It cannot be told from the numbers, so it is a setting.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Coordinates {
    /// Pixels of the picture.
    #[default]
    Pixels,
    /// 0 to 1000 from edge to edge on both axes, as Qwen3-VL does.
    Grid1000,
}

impl Coordinates {
    /// The pixel that the model means by `place`, in a picture of this size.
    pub(crate) fn to_pixel(self, [x, y]: [f64; 2], size: Size) -> [f64; 2] {
        let along = |place: f64, pixels: usize| place / 1000.0 * pixels as f64 - 0.5;
        match self {
            Self::Pixels => [x, y],
            Self::Grid1000 => [along(x, size.width), along(y, size.height)],
        }
    }
}
