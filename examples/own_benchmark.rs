//! A benchmark of your own: how many instruments does a frame show?
//!
//! `cargo run --release --example own_benchmark -- scene run [ENDPOINT MODEL]`

use lap4d::eval::{Benchmark, Case, RunOptions, evaluate};
use lap4d::geometry::Timestep;
use lap4d::llm::{Client, Settings};
use lap4d::scene::{Kind, Scene};
use lap4d::{Error, Result};

const PROMPT: &str = "How many surgical instruments do you see? Answer with one number.";

/// The scene's own masks stand in for labels.
pub struct Counting(pub Scene);

impl Benchmark for Counting {
    /// The scene's checksum is part of it, so that a run is not resumed on another scene.
    type Question = (String, Timestep);
    type Label = usize;
    type Answer = Option<usize>;

    fn name(&self) -> String {
        "counting".into()
    }

    fn cases(&self) -> Result<Vec<Case<Self::Question, usize>>> {
        let (mut cases, scene) = (Vec::new(), self.0.checksum()?);
        for timestep in (0..self.0.timesteps()).map(Timestep) {
            let Some(masks) = self.0.masks(timestep)? else { continue };
            let shown = self.0.objects().iter().filter(|it| masks.values().contains(&Some(it.id)));
            let count = shown.filter(|it| it.kind == Kind::Instrument).count();
            let mut case = Case::new(timestep.0.to_string(), (scene.clone(), timestep), count);
            case.video = "scene".into();
            cases.push(case);
        }
        Ok(cases)
    }

    fn answer(
        &self,
        (_, timestep): &Self::Question,
        model: Option<&Client>,
    ) -> Result<Option<usize>> {
        // Without a model this is the control, which always says 2.
        let Some(model) = model else { return Ok(Some(2)) };
        let frame = self.0.image(timestep.0 * self.0.stride())?;
        let frame = frame.ok_or_else(|| Error::Failed("the scene lacks this frame".into()))?;
        Ok(model.prompt(PROMPT, &[frame])?.trim().parse().ok())
    }

    fn score(&self, answer: &Option<usize>, label: &usize) -> f64 {
        f64::from(*answer == Some(*label))
    }

    fn settings(&self) -> serde_json::Value {
        PROMPT.into()
    }
}

fn main() -> Result<()> {
    let argument = |at: usize| std::env::args().nth(at);
    let benchmark = Counting(Scene::open(argument(1).unwrap_or("scene".into()))?);
    let model =
        argument(3).zip(argument(4)).map(|(url, name)| Client::new(Settings::new(url, name)));
    let run = RunOptions::new(argument(2).unwrap_or("run".into()));
    println!("{}", evaluate(&benchmark, model.transpose()?.as_ref(), &run)?.summary);
    Ok(())
}
