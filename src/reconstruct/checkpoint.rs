//! What lets a stopped job go on after its last finished window.

use std::path::Path;

use serde::{Deserialize, Serialize};

use sha2::{Digest, Sha256};

use super::Options;
use super::assembly::Progress;
use super::inputs::Checksums;
use super::perception::{IdentitiesAndScale, Memory};
use crate::geometry::{Camera, Size, SourceFrame};
use crate::media::Input;
use crate::perceive::networks::Model;
use crate::perceive::segment::Target;
use crate::perceive::{CarriedState, Handover, Segmented};
use crate::scene::archive::{ArchiveReader, ArchiveWriter};
use crate::scene::{Draft, Label};
use crate::{Error, Result};

pub(super) struct Checkpoint {
    pub last_frame: SourceFrame,
    pub memory: Memory,
    pub progress: Progress,
    pub warnings: Vec<String>,
}

/// All of a checkpoint but its maps.
#[derive(Serialize, Deserialize)]
struct State {
    last_frame: SourceFrame,
    /// The segmenter's, and that of the objects.
    legends: [Vec<Label>; 2],
    found: Vec<Target>,
    camera: Camera,
    notes: CarriedState,
    running: IdentitiesAndScale,
    progress: Progress,
    warnings: Vec<String>,
}

/// Differs if the version, the input, a setting or a file that a setting names differs.
pub(crate) fn job_fingerprint(input: &Input, options: &Options, inputs: &Checksums) -> Vec<u8> {
    // A path that is not UTF-8 has no JSON form, and its debug form must do.
    let settings = serde_json::to_value(options).unwrap_or_else(|_| format!("{options:?}").into());
    let mut hash = Sha256::new();
    hash.update(format!(
        "{} {} {settings} {inputs:?}",
        env!("CARGO_PKG_VERSION"),
        input.fingerprint()
    ));
    // A model that is named by its path may have been trained again.
    let models = [
        "/segment/segmenter",
        "/segment/sam",
        "/segment/finder",
        "/track/source/model",
        "/depth/source/model",
    ];
    let models =
        models.into_iter().filter_map(|key| Model::find(settings.pointer(key)?.as_str()?).ok());
    models.for_each(|model| hash.update(model.fingerprint()));
    hash.finalize().to_vec()
}

impl Checkpoint {
    pub(super) fn save(self, draft: &Draft, job: &[u8]) -> Result<()> {
        let Self { last_frame, memory, progress, warnings } = self;
        let Memory { segmented, handover, running } = memory;
        let Segmented { labels, legend: classes, found } = segmented;
        let Handover { labels: objects, legend, depth, camera, notes } = handover;
        let legends = [classes, legend];
        let state =
            State { last_frame, legends, found, camera, notes, running, progress, warnings };
        ArchiveWriter::write(&draft.checkpoint_path(), |file| {
            file.bytes("job", job)?;
            file.json("state.json", &state)?;
            file.grid("labels", &labels)?;
            file.grid("objects", &objects)?;
            file.grid("depth", &depth)
        })?
        .replace()
    }

    /// The checkpoint that this job left in `draft`, if any; otherwise the draft is emptied.
    /// Finished windows of another job are given up only if `force` says so.
    pub(super) fn resume(
        draft: &Draft,
        job: &[u8],
        size: Size,
        force: bool,
    ) -> Result<Option<Self>> {
        let path = draft.checkpoint_path();
        if path.exists() {
            match Self::read(&path, job, size) {
                Ok(Some(kept)) if draft.has_windows(kept.progress.windows.len()) => {
                    return Ok(Some(kept));
                }
                Ok(None) if !force => {
                    return Err(Error::bad_file(
                        draft.folder(),
                        "this is unfinished work from other inputs or settings",
                        "Run the original command to finish it, or pass --force to start again",
                    ));
                }
                Ok(None) => {}
                _ => log::warn!("{} is damaged; starting again", draft.folder().display()),
            }
        }
        draft.clear()?;
        Ok(None)
    }

    /// `None` if it is another job's.
    fn read(path: &Path, job: &[u8], size: Size) -> Result<Option<Self>> {
        let mut file = ArchiveReader::open(path)?;
        if file.bytes("job")? != job {
            return Ok(None);
        }
        let State { last_frame, legends, found, camera, notes, running, progress, warnings } =
            file.json("state.json")?;
        let [classes, legend] = legends;
        let segmented = Segmented { labels: file.grid("labels", size)?, legend: classes, found };
        let (labels, depth) = (file.grid("objects", size)?, file.grid("depth", size)?);
        let handover = Handover { labels, legend, depth, camera, notes };
        let memory = Memory { segmented, handover, running };
        Ok(Some(Self { last_frame, memory, progress, warnings }))
    }
}
