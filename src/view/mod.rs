//! Rerun recordings and exports. None of them carries the source's path or metadata.

mod activity;
mod answer_picture;
mod answer_recording;
mod cloud;
#[cfg(test)]
mod fuzz;
mod landmark;
mod layout;
mod masks;
mod overlay;
mod points;
mod recording;
mod sink;
mod table;
pub(crate) mod tips;
mod viewer;
mod wording;

use std::path::Path;
use std::sync::Arc;

pub(crate) use activity::touch_rows;
pub use answer_picture::save_answer_picture;
pub(crate) use answer_picture::{Marks, draw_direction};
pub use answer_recording::save_answer_recording;
pub(crate) use cloud::Sight;
pub(crate) use masks::FrameMasks;
pub(crate) use viewer::{INSTALL_VIEWER, find_viewer, try_viewer};
pub use viewer::{Shown, open_viewer};
pub(crate) use wording::{call_in_words, in_words, remarks};

use crate::geometry::{Span, Timestep};
use crate::scene::Scene;
use crate::tools::Toolbox;
use crate::{Error, Result};

/// Where the eye starts in the 3D view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, clap::ValueEnum)]
#[non_exhaustive]
pub enum Viewpoint {
    /// From just behind the scope.
    #[default]
    Front,
    /// From the right, which shows what lies in front of what.
    Side,
    /// From above.
    Top,
}

/// What a recording holds and how it opens.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ViewOptions {
    /// Where the eye starts.
    pub viewpoint: Viewpoint,
    /// Open with the points coloured by object, rather than as in the video.
    pub by_object: bool,
    /// Record only these timesteps.
    pub range: Option<Span>,
}

/// Which part of a scene [`export`] writes.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// The moment that a `.ply` shows (by default the middle one), or the window that an `.npz`
    /// holds (needed if there are several).
    pub timestep: Option<Timestep>,
    /// Fill a `.csv` with every instrument's tip on every frame.
    pub tips: bool,
}

/// Saves a Rerun recording of the scene, with its layout. Memory use is that of one window.
pub fn save_recording(scene: &Scene, options: &ViewOptions, path: impl AsRef<Path>) -> Result<()> {
    recording::save(&tools_on(scene)?, options, path.as_ref())
}

/// Writes the scene in the format that `path` ends in: the points (`npz`, `ply`), the video with
/// an overlay (`mp4`), trajectories and events (`csv`), or a timeline (`svg`).
pub fn export(scene: &Scene, options: &ExportOptions, path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    if let Some(timestep) = options.timestep {
        check_span(scene, Span { first: timestep, last: timestep })?;
    }
    if options.tips && extension_of(path) != "csv" {
        return Err(Error::bad_file(path, "--tips writes a table", "End the name in .csv"));
    }
    match extension_of(path).as_str() {
        "npz" => points::write_npz(scene, options.timestep, path),
        "ply" => points::write_ply(scene, options.timestep, path),
        "mp4" | "csv" | "svg" if options.timestep.is_some() => {
            Err(Error::bad_file(path, "this format covers the whole scene", "Leave out --timestep"))
        }
        "mp4" => overlay::write_mp4(&tools_on(scene)?, path),
        "csv" if options.tips => tips::write_csv(&tools_on(scene)?, path),
        "csv" => table::write_csv(&tools_on(scene)?, path),
        "svg" => activity::write_svg(&tools_on(scene)?, path),
        _ => Err(Error::bad_file(
            path,
            "this is not a format that lap4d exports",
            "End the name in .npz, .ply, .mp4, .csv or .svg; `lap4d view -o` saves a recording",
        )),
    }
}

/// Tools share ownership of their scene, and opening it again reads only its index.
fn tools_on(scene: &Scene) -> Result<Toolbox> {
    Ok(Toolbox::new(Arc::new(Scene::open(scene.folder())?)))
}

fn extension_of(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Refuses a name that promises another format; it may be a file that the user wants to keep.
pub(crate) fn check_extension(path: &Path, extension: &str) -> Result<()> {
    if extension_of(path) == extension {
        return Ok(());
    }
    let cause = format!("this would be written as a .{extension} file");
    Err(Error::bad_file(path, cause, format!("End the name in .{extension}")))
}

/// Refuses timesteps that the scene does not have, or at which it has no geometry at all.
fn check_span(scene: &Scene, span: Span) -> Result<()> {
    let subject = match span.count() {
        1 => format!("timestep {}", span.first),
        _ => format!("timesteps {} to {}", span.first, span.last),
    };
    if span.first > span.last || span.last.0 >= scene.timesteps() {
        let remedy = format!("Choose from 0 to {}, the earlier one first", scene.timesteps() - 1);
        return Err(Error::bad_input(subject, "not in this scene", remedy));
    }
    if !scene.spans().iter().any(|window| window.first <= span.last && span.first <= window.last) {
        let cause = "nothing was reconstructed there, as the scope was out of the body";
        return Err(Error::bad_input(subject, cause, "`lap4d info` lists the scene's windows"));
    }
    Ok(())
}
