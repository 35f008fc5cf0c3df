//! A tool of your own, which reads a scene's masks and depth.
//!
//! `cargo run --release --example own_tool -- scene [mcp]`

use std::sync::Arc;

use lap4d::geometry::Timestep;
use lap4d::scene::Scene;
use lap4d::tools::{ObjectRef, Output, Tool, Toolbox};
use lap4d::{Error, Result};
use serde_json::json;

/// The arguments. A model reads the comments on them.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Coverage {
    object: ObjectRef,
    /// When to measure
    timestep: Timestep,
}

impl Tool for Coverage {
    const NAME: &'static str = "coverage";
    const DESCRIPTION: &'static str =
        "The share of the picture that an object covers, and its nearest depth.";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        let (scene, object) = (toolbox.scene(), toolbox.find(self.object)?.id);
        let Some((masks, depth)) = scene.masks(self.timestep)?.zip(scene.depth(self.timestep)?)
        else {
            return Err(Error::BadInput(format!("Choose a timestep within {:?}.", scene.spans())));
        };
        let own = masks.values().iter().zip(depth.values()).filter(|it| *it.0 == Some(object));
        let share = own.clone().count() as f32 / masks.values().len() as f32;
        let nearest = own.map(|it| *it.1).filter(|&it| it > 0.0).reduce(f32::min);
        Output::of(json!({"share": share, "nearest": nearest}))
    }
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let scene = Scene::open(arguments.next().unwrap_or("scene".into()))?;
    // `lap4d::agent::ask_model` would offer it too.
    let toolbox = Toolbox::new(Arc::new(scene)).with_tool::<Coverage>();
    if arguments.next().is_some() {
        return lap4d::agent::serve_mcp(vec![("scene".into(), toolbox)]);
    }
    println!("{}", toolbox.call("coverage", json!({"object": 0, "timestep": 0}))?.value);
    Ok(())
}
