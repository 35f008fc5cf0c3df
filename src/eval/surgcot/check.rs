//! Finds what would stop a run, before any request is sent.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;

use super::Options;
use super::data::{Entry, Form};
use crate::eval::evidence::{self, Evidence};
use crate::media::{Input, ReadOptions};
use crate::monitor::{self, Monitor};
use crate::{Error, Result};

/// Returns the scenes' fingerprint.
pub(super) fn inputs(
    options: &Options,
    entries: &[Entry],
    is_chat: bool,
) -> Result<Option<String>> {
    let mut videos: BTreeMap<_, Vec<&Entry>> = BTreeMap::new();
    for entry in entries {
        for video in entry.videos.iter().map(|video| options.videos.join(video)) {
            if !video.exists() {
                let cause = format!("the video {} is missing", video.display());
                return Err(Error::bad_input(&entry.place, cause, "Check --videos"));
            }
            videos.entry(video).or_default().push(entry);
        }
    }
    if is_chat && options.judge.is_none() {
        let cause = "chat records have free-text references, which need a judge";
        let remedy = "Add --judge-model NAME, and --judge-endpoint URL if it is on another server";
        return Err(Error::bad_file(&options.data, cause, remedy));
    }
    let bar = monitor::progress("checking videos", videos.len());
    let fault = videos.par_iter().find_map_first(|(path, entries)| {
        bar.inc(1);
        video(path, entries, options, videos.len()).err()
    });
    fault.map_or_else(|| options.scene.as_deref().map(evidence::fingerprint).transpose(), Err)
}

/// One of so many `videos`, with the entries that ask about it.
fn video(path: &Path, entries: &[&Entry], options: &Options, videos: usize) -> Result<()> {
    let input = Input::open(path, &ReadOptions::default(), &Monitor::default());
    let input = input.map_err(|error| match error {
        Error::BadInput(message) => Error::BadInput(format!("{}: {message}", entries[0].place)),
        other => other,
    })?;
    let duration_s = input.duration_s();
    for entry in entries {
        let Form::Staged { questions, .. } = &entry.form else { continue };
        let mut windows = questions.iter().filter_map(|question| question.clue.seconds());
        if let Some([start, _]) = windows.find(|[start, _]| *start > duration_s) {
            let cause =
                format!("a clue starts at {start} s, but the video lasts {duration_s:.1} s");
            let remedy = "Give seconds from the start of that file";
            return Err(Error::bad_input(&entry.place, cause, remedy));
        }
    }
    if let Some(scenes) = &options.scene {
        Evidence::open(&evidence::locate(scenes, &evidence::name_of(path), videos)?, &input)?;
    }
    Ok(())
}
