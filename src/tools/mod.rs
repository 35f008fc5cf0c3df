//! The spatiotemporal tools, and the registry that the CLI, the agent and MCP share.
//!
//! Each tool is a typed method of [`Toolbox`], and can be called by name with JSON through
//! [`Toolbox::call`]. A series has one entry per timestep of its [`Scope`], and `None` where the
//! value is unknown. Positions are in world axes and pixels are the input's.

mod contact_point;
mod contacts;
mod deformation;
mod displacement;
mod distance;
mod events;
mod follow;
mod frame;
mod graph;
mod measure;
mod motion;
mod moving;
mod names;
mod objects;
mod overlap;
#[cfg(test)]
mod phantom_tests;
mod picture;
mod registry;
mod relative_motion;
mod scope;
mod sheet;
#[cfg(test)]
pub(crate) mod sketch;
mod summary;
#[cfg(test)]
mod tests;
mod tip;
mod tip_distance;
mod trajectory;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

pub use contact_point::ContactPoint;
pub(crate) use contacts::ANY_TISSUE;
pub use contacts::Contacts;
pub use deformation::Deformation;
pub use displacement::Displacement;
pub use distance::Distances;
pub use events::{Event, Events};
pub use follow::Followed;
pub use graph::{Edge, Graph};
pub(crate) use measure::CAMERA;
pub use moving::Moving;
pub use names::{Near, ObjectRef};
pub use objects::{ObjectSummary, Objects};
pub use overlap::Overlap;
pub use registry::{Output, Spec, Tool, specs};
pub(crate) use registry::{PAPERS_TOOLS, signature, to_json};
pub use relative_motion::RelativeMotion;
pub use scope::Scope;
pub use tip::Tips;
pub use trajectory::Trajectory;

use self::registry::{Entry, entry};
use crate::Result;
use crate::compute::{BackendChoice, Device};
use crate::monitor::Monitor;
use crate::scene::{Instrument, Scene};

/// The paper's eight come first.
const BUILT_IN: &[Entry] = &[
    entry::<objects::Request>(),
    entry::<distance::Request>(),
    entry::<overlap::Request>(),
    entry::<contact_point::Request>(),
    entry::<trajectory::Request>(),
    entry::<displacement::Request>(),
    entry::<relative_motion::Request>(),
    entry::<frame::Request>(),
    entry::<contacts::Request>(),
    entry::<tip::Request>(),
    entry::<moving::Request>(),
    entry::<deformation::Request>(),
    entry::<events::Request>(),
    entry::<follow::Request>(),
    entry::<graph::Request>(),
    entry::<motion::Request>(),
    entry::<tip_distance::Request>(),
    entry::<sheet::Request>(),
];

/// The tools, bound to one scene. They hold one window in memory at a time.
pub struct Toolbox {
    scene: Arc<Scene>,
    tools: Vec<Entry>,
    backend: BackendChoice,
    /// Opened on first use: most tools need none.
    device: OnceLock<Result<Device>>,
    /// By window.
    instruments: Mutex<HashMap<usize, Arc<Vec<Instrument>>>>,
}

impl Toolbox {
    /// Tools on `scene` that compute on the CPU.
    pub fn new(scene: Arc<Scene>) -> Self {
        let backend = BackendChoice::Auto;
        Self {
            scene,
            tools: BUILT_IN.into(),
            backend,
            device: OnceLock::new(),
            instruments: Mutex::default(),
        }
    }

    /// Runs pair distances on another backend.
    pub fn with_backend(self, backend: BackendChoice) -> Self {
        Self { backend, device: OnceLock::new(), ..self }
    }

    /// The scene that the tools read.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    fn device(&self) -> Result<&Device> {
        let opened = self.device.get_or_init(|| match self.backend {
            // Starting a GPU takes longer than all pairs do on the CPU.
            BackendChoice::Auto => Ok(Device::cpu()),
            named => Device::open(named, &Monitor::default()),
        });
        opened.as_ref().map_err(Clone::clone)
    }
}

impl std::fmt::Debug for Toolbox {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Toolbox").field("backend", &self.backend).finish_non_exhaustive()
    }
}
